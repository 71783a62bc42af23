package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/policies"
)

func TestExplainPolicies(t *testing.T) {
	for _, p := range policies.All {
		assert.True(t, strings.HasPrefix(runTruce("", "explain", p.Name).stdout, "# "+p.Name+"\n"), p.Name)
		assert.Contains(t, runTruce("", "explain").stdout, p.Summary)
		assert.Contains(t, runTruce("", "__complete", "explain", "").stdout, p.Name)
	}
	assert.Contains(t, runTruce("", "explain", "nothing").stderr, "ownership-conflict")
}

func TestExplainType(t *testing.T) {
	for name, expectedParts := range map[string][]string{
		awsRole:            {"managedPolicyArns writes", "Authoritative", "    " + awsAttach + "\n", "  assumeRolePolicy\n"},
		"aws.iam.Role":     {awsRole + "\n\n"},
		"aws:iam:Role":     {awsRole + "\n\n"},
		nativeRole:         {"Unset, it"},
		awsAttach:          {"Additive"},
		"aws:iam:role":     {"not covered", "Did you mean " + awsRole},
		"okta:index:Group": {"not covered", "the provider okta"},
		"a:\x1b:":          {`a:\x1b: is not covered`},

		"aws:lakeformation/permissions:Permissions": {"the policy lakeformation-unrevocable-grant"},
	} {
		actual := runTruce("", "explain", name)
		assert.Equal(t, exitClean, actual.code, name)
		for _, expected := range expectedParts {
			assert.Contains(t, actual.stdout, expected)
		}
	}
	assert.Contains(t, runTruce("", "__complete", "explain", "aws:iam/role:").stdout, awsRole+"\n")
}

func TestExplainDescribesEveryWriter(t *testing.T) {
	c := catalog.Builtin().WithPlanRows()
	for _, r := range c.ListRelationships() {
		for _, w := range r.Writers {
			assert.Contains(t, modeDescriptions, w.Mode, r.ID)
			assert.Contains(t, explainType(c, w.Type), "("+r.ID+")")
		}
	}
}
