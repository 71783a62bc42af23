package main

import (
	"encoding/json/v2"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/tools/internal/npmsdk"
)

func TestTargetPatternsNormalizeEverySpelling(t *testing.T) {
	const taskFormat = "projects/{project}/locations/{location}/lakes/{lake}/tasks/{name}"
	task, err := parseTarget(taskFormat, npmsdk.Properties{"lake": {}, "taskId": {}, "project": {}, "location": {}, "role": {}})
	require.NoError(t, err)
	assert.Equal(t, "{lake}/{taskId}", task.Subject)
	assert.Equal(t, "location", task.Scope)
	kind := catalog.Kind{Patterns: task.Patterns}
	for taskID, expected := range map[string]catalog.Name{
		"t":       {ID: "l/t"},
		"r/l/t":   {ID: "l/t", Region: "r"},
		"p/r/l/t": {ID: "l/t", Account: "p", Region: "r"},
		"https://example.com/v1/projects/p/locations/r/lakes/l/tasks/t": {ID: "l/t", Account: "p", Region: "r"},
	} {
		assert.Equal(t, expected, kind.NormalizeName("l/"+taskID), taskID)
	}

	_, err = parseTarget(taskFormat, npmsdk.Properties{"lakeId": {}, "taskId": {}})
	assert.ErrorContains(t, err, `does not match the inputs ["lakeId" "taskId"]`)
}

func TestCheckRejectsWhatTheSDKLacks(t *testing.T) {
	sdk := npmsdk.Parse(map[string]string{
		"team.js":          `__pulumiType = 'example:index:Team'`,
		"team.d.ts":        "export interface TeamArgs {\n    name: string;\n    members?: inputs.Member[];\n}\n",
		"types/input.d.ts": "export interface Member {\n    login: string;\n}\n",
	})
	for name, test := range map[string]struct{ token, entries, member, expectedError string }{
		"valid":         {"Team", "members[]", "{.login}", ""},
		"token":         {"Teams", "members[]", "{.login}", "no such type"},
		"nested field":  {"Team", "members[]", "{.username}", `no input "username"`},
		"list as a map": {"Team", "members{}", "{.}", "not a map"},
		"input as list": {"Team", "members[].login[]", "{.}", "not a list"},
	} {
		t.Run(name, func(t *testing.T) {
			var definitions catalog.Definitions
			require.NoError(t, json.Unmarshal([]byte(`{"relationships": [{"id": "example", "what": "members", "scope": "global", "writers": [
				{"type": "example:index:`+test.token+`", "property": "members", "mode": "all-members", "subject": "{name}",
				 "entries": "`+test.entries+`", "member": "`+test.member+`"}]}]}`), &definitions))
			c, err := catalog.New(definitions)
			require.NoError(t, err)
			err = errors.Join(checkRelationships(c.ListRelationships(), "example", sdk).errs...)
			if test.expectedError == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, test.expectedError)
			}
		})
	}
}

func TestCatalogMatchesPublishedSDKs(t *testing.T) {
	if testing.Short() {
		t.Skip("downloads the SDKs with npm")
	}
	require.NoError(t, checkBuiltinCatalog(t.Context()))

	sdk, err := loadSDK(t.Context(), "gcp")
	require.NoError(t, err)
	files, err := generateFiles(sdk)
	require.NoError(t, err)
	for path, expected := range files {
		committed, err := os.ReadFile(filepath.Join("..", "..", path))
		require.NoError(t, err)
		assert.True(t, string(expected) == string(committed), "%s is outdated: run go run ./tools/cloudcatalog generate", path) //nolint:testifylint // A diff would be too long.
	}
}
