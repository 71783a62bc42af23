package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/diagnostic"
)

// parseFindings takes findings separated by ";", each the arguments of newConflict. "?" marks an inconclusive one.
func parseFindings(text string) *Report {
	var diagnostics []diagnostic.Diagnostic
	for finding := range strings.SplitSeq(text, ";") {
		finding, isInconclusive := strings.CutSuffix(finding, "?")
		d := newConflict(diagnostic.Mandatory, strings.Fields(finding)...)
		d.Inconclusive = isInconclusive
		if strings.HasPrefix(strings.TrimSpace(finding), "List::") {
			d.Locations[0].Property = "members"
		}
		diagnostics = append(diagnostics, d)
	}
	return newReport(diagnostics...)
}

func TestApplyBaseline(t *testing.T) {
	for name, c := range map[string]struct {
		earlier, current string
		expectedNewCount int
	}{
		"unchanged":                        {"Role::r Link::a", "Role::r Link::a", 0},
		"resource leaves":                  {"Role::r Link::a Link::b", "Role::r Link::b", 0},
		"resource joins":                   {"Role::r Link::a", "Role::r Link::a Link::b", 1},
		"finding is split":                 {"Role::r Link::a Link::b", "Role::r Link::a; Role::r Link::b", 0},
		"resources of two findings":        {"Role::r Link::a; Role::s Link::b", "Role::r Link::b", 1},
		"first duplicate leaves":           {"Link::a Link::b Link::c", "Link::b Link::c", 0},
		"affected resources conflict":      {"Role::r Link::a Link::b", "Role::r Link::a Link::b; Link::a Link::b", 1},
		"second list is reported apart":    {"Role::r List::l Link::a", "Role::r List::l Link::a; List::l Link::a", 0},
		"affected lists conflict":          {"Role::r List::a List::b", "List::a List::b", 1},
		"stack name gains an organization": {"Role::r Link::a", "Role::r@x Link::a@x", 0},
		"same URNs in another stack":       {"Role::r Link::a", "Role::r Link::a; Role::r@2 Link::a@2", 1},
		"same URNs in both earlier stacks": {"Role::r Link::a; Role::r@2 Link::a@2", "Role::r Link::a; Role::r@2 Link::a@2", 0},
		"same URN joins from other stack":  {"Role::r Link::a", "Role::r Link::a Link::a@2", 1},
		"possible stays possible":          {"Role::r Link::a?", "Role::r Link::a?", 0},
		"possible becomes certain":         {"Role::r Link::a?", "Role::r Link::a", 1},
		"certain becomes possible":         {"Role::r Link::a", "Role::r Link::a?", 0},
	} {
		baseline, err := ParseBaseline([]byte(renderReport(t, "json", parseFindings(c.earlier), Options{})))
		require.NoError(t, err)
		r := parseFindings(c.current)
		r.ApplyBaseline(baseline)
		assert.Len(t, r.listNewFindings(), c.expectedNewCount, name)
		assert.Equal(t, c.expectedNewCount > 0, r.FailsAt(diagnostic.Mandatory), name)
	}
}

func TestParseBaselineRejectsOtherJSON(t *testing.T) {
	for _, text := range []string{"", "{", "{}", "[]", `{"findings":[{}]}`, `{"findings":[null]}`, `{"findings":[],"unchecked":[{"finding":{}}]}`} {
		_, err := ParseBaseline([]byte(text))
		assert.ErrorIs(t, err, errNotBaseline, text)
	}
}

// FuzzBaseline checks that a finding is known only if one entry has its policy, its relationship and all its URNs.
func FuzzBaseline(f *testing.F) {
	for _, seed := range []string{"Role::r Link::a", "Role::r Link::b; Role::s Link::a", "Role::r Link::a Link::b?"} {
		f.Add(renderReport(f, "json", parseFindings(seed), Options{}))
	}
	f.Fuzz(func(t *testing.T, text string) {
		baseline, err := ParseBaseline([]byte(text))
		if err != nil {
			require.ErrorIs(t, err, errNotBaseline)
			return
		}
		r := parseFindings("Role::r Link::a")
		r.ApplyBaseline(baseline)
		finding, hasEntry, hasEqualEntry := r.Findings[0], false, false
		for _, entry := range baseline.byResource[resourceKey{finding.Policy, finding.Relationship, finding.URNs[0]}] {
			covers := !entry.Inconclusive && entry.urnCounts[finding.URNs[1]] > 0
			hasEntry, hasEqualEntry = hasEntry || covers, hasEqualEntry || covers && entry.URNs[0] == finding.URNs[0]
		}
		require.True(t, hasEntry || !finding.InBaseline)
		require.True(t, finding.InBaseline || !hasEqualEntry)
	})
}
