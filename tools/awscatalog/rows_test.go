package main

import (
	"encoding/json/v2"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/testing/fixture"
	"github.com/truce-iac/truce/tools/internal/npmsdk"
)

func readGeneratedRows[Row any](t *testing.T, name, section string) []Row {
	t.Helper()
	data, err := os.ReadFile("../../internal/catalog/data/aws/" + generatedPrefix + name + ".json")
	require.NoError(t, err)
	var file map[string][]Row
	require.NoError(t, json.Unmarshal(data, &file))
	require.NotEmpty(t, file[section])
	return file[section]
}

// setInput stores text at a catalog path in inputs. Each list on the path gets one element.
func setInput(inputs map[string]any, path, text string) {
	step, rest, isNested := strings.Cut(path, ".")
	name, isList := strings.CutSuffix(step, "[]")
	var element any = text
	if isNested {
		existing := inputs[name]
		if list, ok := existing.([]any); ok {
			existing = list[0]
		}
		fields, ok := existing.(map[string]any)
		if !ok {
			fields = map[string]any{}
		}
		setInput(fields, rest, text)
		element = fields
	}
	if inputs[name] = element; isList {
		inputs[name] = []any{element}
	}
}

// declareResource returns a resource whose identity has the value "partN" in part N, except in changedPart. It
// omits a part that defaults to the provider's account.
func declareResource(name string, w writerRow, changedPart int) *fixture.Resource {
	r := &fixture.Resource{Name: name, Type: w.Type, Inputs: map[string]any{}}
	for i, part := range listParts(w) {
		text := fmt.Sprint("part", i)
		if i == changedPart {
			text = "other"
		} else if strings.HasSuffix(part, accountDefault) {
			continue
		}
		setInput(r.Inputs, getFirstInput(part), text)
	}
	return r
}

func listParts(w writerRow) []string {
	if w.Subject == "" {
		return nil
	}
	return strings.Split(strings.Trim(w.Subject, "{}"), "}/{")
}

func listConflicts(resources ...*fixture.Resource) (relationships []string) {
	diagnostics, _ := fixture.RunPolicies((&fixture.Case{Resources: resources}).BuildState())
	for _, d := range diagnostics {
		relationships = append(relationships, d.Relationship)
	}
	return relationships
}

func TestEveryIdentityConflictsOnlyWhenAllPartsAndTheScopeAreEqual(t *testing.T) {
	const unchanged = -1
	for _, row := range readGeneratedRows[relationshipRow](t, "identities", "relationships") {
		first := declareResource("first", row.Writers[0], unchanged)
		for _, w := range row.Writers {
			second := declareResource("second", w, unchanged)
			assert.Equal(t, []string{row.ID}, listConflicts(first, second), w.Type)
			for i := range listParts(w) {
				assert.Empty(t, listConflicts(first, declareResource("second", w, i)), "%s with another part %d", w.Type, i)
			}
			second.Provider = map[string]any{"allowedAccountIds": []any{"210987654321"}}
			assert.Empty(t, listConflicts(first, second), "%s in another account", w.Type)
			second.Provider = map[string]any{"region": "eu-west-1"}
			assert.Equal(t, row.Scope == "region", listConflicts(first, second) == nil, "%s in another region", w.Type)
		}
	}
}

func TestEveryGrantHasAnEntryOnlyInPlans(t *testing.T) {
	for _, row := range readGeneratedRows[relationshipRow](t, "grants", "relationships") {
		w := row.Writers[0]
		r := &fixture.Resource{Name: "grant", Type: w.Type, Inputs: map[string]any{}}
		for _, path := range npmsdk.ListInputPaths(w.Entries, w.Subject, w.Member) {
			setInput(r.Inputs, path, "text")
		}
		countEntries := func(c *catalog.Catalog) (count int) {
			state := (&fixture.Case{Resources: []*fixture.Resource{r}}).BuildState()
			for _, claim := range ownership.NewResolver(c, "dev").ExtractAllClaims(state) {
				if claim.Writer.Relationship.ID == row.ID && claim.OwningObject != nil && claim.Entries[0].InverseObject != nil {
					count++
				}
			}
			return count
		}
		assert.Equal(t, 1, countEntries(catalog.Builtin().WithPlanRows()), row.ID)
		assert.Zero(t, countEntries(catalog.Builtin()), row.ID)
	}
}

func TestEveryDocumentIsInTheCatalog(t *testing.T) {
	expectedCounts := map[string]int{}
	for _, row := range readGeneratedRows[documentRow](t, "documents", "documents") {
		expectedCounts[row.Type]++
	}
	for token, expected := range expectedCounts {
		assert.Len(t, catalog.Builtin().FindDocuments(token), expected, token)
	}
}
