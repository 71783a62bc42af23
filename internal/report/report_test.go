package report

import (
	"encoding/json/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/policies"
)

// newConflict takes resources as "TYPE::NAME" or "TYPE::NAME@STACK". The first is the cause.
func newConflict(level diagnostic.Level, resources ...string) diagnostic.Diagnostic {
	d := diagnostic.Diagnostic{Policy: policies.OwnershipConflict.Name, Relationship: "r", Level: level, Message: diagnostic.Format("text")}
	for _, r := range resources {
		typeAndName, stack, _ := strings.Cut(r, "@")
		d.Locations = append(d.Locations, diagnostic.Location{URN: "urn:pulumi:prod::app::" + typeAndName, Stack: "app/prod" + stack})
	}
	return d
}

func newReport(diagnostics ...diagnostic.Diagnostic) *Report {
	var result policies.Result
	for _, d := range diagnostics {
		switch {
		case d.Inconclusive:
			result.Inconclusive = append(result.Inconclusive, d)
		case d.Exemption != nil:
			result.Exempted = append(result.Exempted, d)
		default:
			result.Diagnostics = append(result.Diagnostics, d)
		}
	}
	r := &Report{Command: "audit"}
	r.AddResult(result, nil)
	r.Sort()
	return r
}

func markInconclusive(d diagnostic.Diagnostic) diagnostic.Diagnostic {
	d.Inconclusive = true
	return d
}

func renderReport(t testing.TB, name string, r *Report, options Options) string {
	var text strings.Builder
	require.NoError(t, Formats[slices.IndexFunc(Formats, func(f Format) bool { return f.Name == name })].Write(&text, r, options))
	return text.String()
}

func TestFailsAt(t *testing.T) {
	mandatory, advisory := newConflict(diagnostic.Mandatory, "Role::a"), newConflict(diagnostic.Advisory, "Role::a")
	exempted := mandatory
	exempted.Exemption = &diagnostic.Exemption{}
	for name, c := range map[string]struct {
		diagnostic diagnostic.Diagnostic
		expected   [3]bool // at mandatory, advisory and never
	}{
		"mandatory":              {mandatory, [3]bool{true, true, false}},
		"advisory":               {advisory, [3]bool{false, true, false}},
		"possible and mandatory": {markInconclusive(mandatory), [3]bool{true, true, false}},
		"note":                   {markInconclusive(advisory), [3]bool{}},
		"exempted":               {exempted, [3]bool{}},
	} {
		r := newReport(c.diagnostic)
		assert.Equal(t, c.expected, [3]bool{r.FailsAt(diagnostic.Mandatory), r.FailsAt(diagnostic.Advisory), r.FailsAt(0)}, name)
	}
}

func TestSortIgnoresInputOrder(t *testing.T) {
	diagnostics := []diagnostic.Diagnostic{
		newConflict(diagnostic.Mandatory, "Role::b"), newConflict(diagnostic.Mandatory, "Role::a@2"), newConflict(diagnostic.Advisory, "Role::a"),
		markInconclusive(newConflict(diagnostic.Mandatory, "Role::c", "Link::a")),
		markInconclusive(newConflict(diagnostic.Mandatory, "Role::c", "Link::b")),
	}
	reversed := slices.Clone(diagnostics)
	slices.Reverse(reversed)
	findings := newReport(reversed...).listFindings()
	require.Len(t, findings, len(diagnostics))
	for i, f := range findings {
		assert.Equal(t, newFinding(diagnostics[i], nil).Resources, f.Resources)
	}
}

func TestSummaryCountsEveryGap(t *testing.T) {
	r := newReport(newConflict(diagnostic.Advisory, "Role::a"), markInconclusive(newConflict(diagnostic.Mandatory, "Role::b")),
		markInconclusive(newConflict(diagnostic.Advisory, "Role::c")))
	r.StackCount, r.ResourceCount, r.UncoveredProviders, r.Errors = 1, 9, []string{"okta"}, []Problem{{}}
	assert.Equal(t, "Incomplete, with 1 error: 1 finding (0 mandatory, 1 advisory) in 9 resources of 1 stack; "+
		"1 that cannot be ruled out; 1 not checked; 1 provider not covered.", r.formatSummary())
}

func TestJSONHasFixTextAndEdits(t *testing.T) {
	d := newConflict(diagnostic.Mandatory, "Role::a")
	d.Locations[0].Property = "policies"
	d.Fixes = []diagnostic.Fix{{Edits: []diagnostic.Edit{
		{Operation: diagnostic.AddEntries, Target: d.Locations[0], Entries: []diagnostic.Entry{{Label: "reader", ImportID: "a/reader"}}},
	}}}
	var actual struct{ Findings []map[string]any }
	require.NoError(t, json.Unmarshal([]byte(renderReport(t, "json", newReport(d), Options{})), &actual, json.MatchCaseInsensitiveNames(true)))
	assert.Equal(t, d.FormatFixes().String(), actual.Findings[0]["fix"])
	fixes, err := json.Marshal(actual.Findings[0]["fixes"])
	require.NoError(t, err)
	assert.JSONEq(t, `[{"edits": [{"operation": "add-entries", "urn": "urn:pulumi:prod::app::Role::a", "stack": "app/prod",
		"property": "policies", "entries": [{"label": "reader", "importId": "a/reader"}]}]}]`, string(fixes))
}
