package main

import (
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// cloudConflicts lists the resources in each conflict between the stacks "owner" and "conflicting" of
// testdata/clouds/CLOUD. The stack "unrelated" uses the same names in another project, subscription or organization.
// The states are hand-built, with the ids and outputs that the providers' sources assign.
var cloudConflicts = map[string][]string{
	"gcp":    {"editor editors", "publisher publishers", "reader readers"},
	"azure":  {"database hub"},
	"github": {"bob members"},
}

// listConflictingNames runs a command that writes JSON, and returns the sorted resource names of each conflict.
func listConflictingNames(t *testing.T, stdin string, args ...string) (conflicts []string) {
	t.Helper()
	var stdout, stderr strings.Builder
	exitCode := run(append(args, "--format", "json"), strings.NewReader(stdin), &stdout, &stderr)
	var output struct {
		Findings []struct {
			Policy    string `json:"policy"`
			Resources []struct {
				URN string `json:"urn"`
			} `json:"resources"`
		} `json:"findings"`
	}
	require.NoError(t, json.Unmarshal([]byte(stdout.String()), &output), stderr.String())
	for _, finding := range output.Findings {
		assert.Equal(t, "ownership-conflict", finding.Policy)
		var names []string
		for _, r := range finding.Resources {
			_, name, _ := strings.CutLast(r.URN, "::")
			names = append(names, name)
		}
		conflicts = append(conflicts, strings.Join(slices.Sorted(slices.Values(names)), " "))
	}
	assert.Equal(t, min(len(conflicts), 1), exitCode, stdout.String())
	slices.Sort(conflicts)
	return conflicts
}

// buildCreatePreview returns a preview that creates the resources of a state, except for its provider and its resource
// group, which exist.
func buildCreatePreview(t *testing.T, statePath string) string {
	t.Helper()
	content, err := os.ReadFile(statePath)
	require.NoError(t, err)
	var state struct {
		Deployment struct {
			Resources []map[string]any `json:"resources"`
		} `json:"deployment"`
	}
	require.NoError(t, json.Unmarshal(content, &state))
	var steps []any
	for _, r := range state.Deployment.Resources {
		if r["provider"] == nil || strings.HasSuffix(fmt.Sprint(r["type"]), ":ResourceGroup") {
			steps = append(steps, map[string]any{"op": "same", "urn": r["urn"], "oldState": r, "newState": r})
			continue
		}
		delete(r, "outputs")
		delete(r, "id")
		steps = append(steps, map[string]any{"op": "create", "urn": r["urn"], "newState": r})
	}
	encoded, err := json.Marshal(map[string]any{"steps": steps, "changeSummary": map[string]int{"create": len(steps)}})
	require.NoError(t, err)
	return string(encoded)
}

func TestAuditFindsConflictsBetweenStacksOfEachCloud(t *testing.T) {
	for cloud, expected := range cloudConflicts {
		t.Run(cloud, func(t *testing.T) {
			assert.Equal(t, expected, listConflictingNames(t, "", "audit", filepath.Join("testdata", "clouds", cloud)))
		})
	}
}

func TestPlanFindsConflictsWithInventoryOfEachCloud(t *testing.T) {
	for cloud, expected := range cloudConflicts {
		t.Run(cloud, func(t *testing.T) {
			directory, inventoryPath := filepath.Join("testdata", "clouds", cloud), filepath.Join(t.TempDir(), "truce.inventory")
			var output strings.Builder
			args := []string{"inventory", "--output", inventoryPath, filepath.Join(directory, "owner.json")}
			require.Zero(t, run(args, strings.NewReader(""), &output, &output), output.String())
			for stack, conflicts := range map[string][]string{"conflicting": expected, "unrelated": nil} {
				preview := buildCreatePreview(t, filepath.Join(directory, stack+".json"))
				assert.Equal(t, conflicts, listConflictingNames(t, preview, "plan", "--inventory", inventoryPath), stack)
			}
		})
	}
}
