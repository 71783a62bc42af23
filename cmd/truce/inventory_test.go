package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/inventory"
	"github.com/truce-iac/truce/internal/testing/harness"
)

func TestInventoryIsReplacedOnlyOnSuccess(t *testing.T) {
	const states = "testdata/v0.1.0/states"
	directory := t.TempDir()
	outputPath, brokenPath := filepath.Join(directory, "truce.inventory"), filepath.Join(directory, "broken.json")
	const brokenState = `{"version": 3, "deployment": {"resources": [`
	require.NoError(t, os.WriteFile(brokenPath, []byte(brokenState), 0o600))
	runInventory := func(args ...string) (exitCode int, output string) {
		var text strings.Builder
		return run(append([]string{"inventory"}, args...), strings.NewReader(""), &text, &text), text.String()
	}

	exitCode, output := runInventory("--output", outputPath, states)
	require.Zero(t, exitCode, output)
	assert.Contains(t, output, "stacks: 2")
	require.NoError(t, inventory.VerifyFile(outputPath))
	expectedContent, err := os.ReadFile(outputPath)
	require.NoError(t, err)

	for expected, args := range map[string][]string{
		brokenPath:            {"--output", outputPath, states, brokenPath},
		"no Pulumi state":     {"--output", outputPath, t.TempDir()},
		"name the states":     {"--output", outputPath},
		"--output":            {states},
		"is not an inventory": {"--output", brokenPath, states},
		"expected a local":    {"--output", "s3://bucket/truce.inventory", states},
	} {
		exitCode, output := runInventory(args...)
		assert.Equal(t, 2, exitCode, args)
		assert.Contains(t, output, expected)
	}
	for path, expected := range map[string]string{outputPath: string(expectedContent), brokenPath: brokenState} {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, expected, string(content))
	}
}

// Both stacks have ambient credentials, so the first preview of billing shows no account.
func TestCheckRejectsConflictsWithInventory(t *testing.T) {
	platform := newYAMLStack(t, harness.Options{Project: "platform"})
	inventoryPath := filepath.Join(t.TempDir(), "truce.inventory")
	deployStack := func(stack *harness.Stack, resources props) {
		writeProgram(t, stack, resources)
		_, err := stack.Up(t.Context(), nil, "--skip-preview")
		require.NoError(t, err)
		require.Zero(t, run([]string{"inventory", "--output", inventoryPath, platform.Backend}, nil, io.Discard, io.Discard))
	}
	deployStack(platform, props{"worker": newYAMLRole(readOnly)})
	billing := newYAMLStack(t, harness.Options{Project: "billing", Cloud: platform.Cloud, Backend: platform.Backend})
	assertFinding := func(expectedPolicy, expectedOtherStack string) {
		t.Helper()
		r := runJSONReport(t, 1, "", "check", "--cwd", billing.Dir, "--inventory", inventoryPath)
		require.Equal(t, []string{expectedPolicy}, listPolicies(r))
		var stackNames []string
		for _, resource := range r.Findings[0].Resources {
			stackNames = append(stackNames, resource.Stack)
		}
		assert.ElementsMatch(t, []string{"organization/billing/dev", expectedOtherStack}, stackNames)
	}
	writeProgram(t, billing, props{"admin": newYAMLAttachment("worker")})
	assertFinding("ownership-conflict", "organization/platform/dev")

	// Once both stacks have deployed one attachment, deleting it from either removes it for both.
	deployStack(platform, props{"worker": newYAMLRole(), "admin": newYAMLAttachment("${worker.name}")})
	deployStack(billing, props{"admin": newYAMLAttachment("worker")})
	writeProgram(t, billing, props{})
	assertFinding("removes-declared", "organization/platform/dev")

	// The reported fix completes the move.
	retained := newYAMLAttachment("worker")
	retained["options"] = props{"retainOnDelete": true}
	deployStack(billing, props{"admin": retained})
	writeProgram(t, billing, props{})
	assert.Empty(t, runJSONReport(t, 0, "", "check", "--cwd", billing.Dir, "--inventory", inventoryPath).Findings)

	assert.NotEmpty(t, runJSONReport(t, 2, "", "check", "--cwd", billing.Dir, "--inventory", inventoryPath+".missing").Errors)
}
