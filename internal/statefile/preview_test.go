package statefile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

func newStep(op string, old, planned object) object {
	step := object{"op": op}
	for key, state := range map[string]object{"oldState": old, "newState": planned} {
		if state != nil {
			step[key], step["urn"] = state, state["urn"]
		}
	}
	return step
}

func mustReadPreview(t *testing.T, steps ...any) *resource.Preview {
	text := encodeJSON(object{"steps": steps, "changeSummary": object{"same": 1}, "config": object{"aws:region": "eu-north-1"}})
	preview, err := ReadPreview(strings.NewReader(text), testOptions)
	require.NoError(t, err)
	return preview
}

func TestReadPreviewMergesSteps(t *testing.T) {
	role, stack := newRecord(roleType, "api", nil), object{"urn": urnPrefix + "pulumi:pulumi:Stack::app", "type": "pulumi:pulumi:Stack"}
	for ops, expected := range map[string]resource.Step{
		"create":  {Op: resource.Create},
		"import":  {Op: resource.Same},
		"replace": {Op: resource.Replace, Order: resource.OrderHidden},
		"create-replacement replace delete-replaced": {Op: resource.Replace, Order: resource.CreateFirst},
		"delete-replaced replace create-replacement": {Op: resource.Replace, Order: resource.DeleteFirst},
		"replace create-replacement":                 {Op: resource.Replace, Order: resource.DeleteFirst},
		"delete-replaced":                            {Op: resource.Delete},
		"refresh update same":                        {Op: resource.Same},
		"refresh delete create":                      {Op: resource.Create},
	} {
		steps := []any{newStep("same", stack, stack)}
		for op := range strings.FieldsSeq(ops) {
			steps = append(steps, newStep(op, role, role))
		}
		merged := mustReadPreview(t, steps...).Steps
		require.Len(t, merged, 1, ops)
		assert.Equal(t, expected, resource.Step{Op: merged[0].Op, Order: merged[0].Order}, ops)
	}
}

func TestReadPreviewKeepsEveryInputOfChangedResources(t *testing.T) {
	group := newRecord("okta:index:Group", "staff", object{"inputs": object{"name": "staff", "__defaults": []any{}}})
	preview := mustReadPreview(t, newStep("create", nil, group), newStep("delete", newRecord("my:Component", "c", object{"provider": ""}), nil))
	require.Len(t, preview.Steps, 1)
	assert.Equal(t, object{"name": "staff"}, preview.Steps[0].New.Inputs)
	assert.Equal(t, []string{"okta"}, preview.ChangedPackages)
	assert.True(t, preview.HidesSames)
}

func TestReadPreviewTakesDefaultProviderFromConfig(t *testing.T) {
	provider := mustReadPreview(t, newStep("create", nil, newRecord(roleType, "api", nil))).Steps[0].New.Provider
	assert.Equal(t, &resource.Provider{URN: providerURN, Version: "7.48.0", Settings: object{"region": "eu-north-1"}}, provider)
}

func TestReadPreviewMarksCopiesOfSecrets(t *testing.T) {
	parameter := newRecord("aws:ssm/parameter:Parameter", "key", object{"inputs": object{"value": newSecret(secretSentinel)}})
	role := newRecord(roleType, "api", object{"inputs": object{"name": "app-" + secretSentinel}})
	preview := mustReadPreview(t, newStep("delete", role, nil), newStep("same", parameter, parameter))
	assert.True(t, value.ContainsSecret(preview.Steps[0].Old.Inputs))
}

func TestReadPreviewErrors(t *testing.T) {
	role := newRecord(roleType, "api", nil)
	encodePreview := func(step object) string { return encodeJSON(object{"steps": []any{step}, "changeSummary": object{}}) }
	failed := `{"diagnostics":[{"severity":"error"}],"changeSummary":{}}`
	for text, expected := range map[string]string{
		failed:                  "the preview failed",
		encodeState():           "a state, not a preview",
		`{"sequence":0}` + "{}": "a stream of engine events",
		`{}`:                    "not a preview",

		encodeJSON(object{"steps": []any{newStep("create", nil, role)}}): "the preview failed",
		encodePreview(newStep("refresh", role, role)):                    "the preview of a refresh",
		encodePreview(newStep("merge", role, role)):                      `has the operation "merge"`,
		encodePreview(newStep("update", nil, role)):                      `lacks "oldState"`,

		encodePreview(newStep("create", nil, newRecord(roleType, "api", object{"inputs": secretSentinel}))): "line 1: /steps/0/newState/inputs: expected a JSON object, found a string",
		encodePreview(newStep("create", nil, newRecord(roleType, "api", object{"delete": secretSentinel}))): "line 1: /steps/0/newState/delete: expected a Boolean, found a string",
	} {
		_, err := ReadPreview(strings.NewReader(text), testOptions)
		require.ErrorContains(t, err, expected)
		assert.NotContains(t, err.Error(), secretSentinel)
	}
	options := testOptions
	options.AllowFailure = true
	_, err := ReadPreview(strings.NewReader(failed), options)
	assert.NoError(t, err)
}
