package policies_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/policies"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/testing/fixture"
)

const stackCount = 3

// distributeResources assigns a case's resources, one of them twice, to random stacks. It varies what the filter
// depends on: the provider's version and account, and whether a list is set, only found by a refresh, or ignored.
func distributeResources(c *fixture.Case, random *rand.Rand) (stacks [stackCount][]*resource.Resource) {
	var versions, accounts [stackCount]string
	for i := range stackCount {
		versions[i] = []string{"", "1.63.0", "1.74.1"}[random.IntN(3)]
		accounts[i] = []string{fixture.Account, fixture.Account, "", "210987654321"}[random.IntN(4)]
	}
	resources := c.BuildState()
	for i, r := range append(resources, resources[random.IntN(len(resources))]) {
		stack := random.IntN(1 + random.IntN(stackCount))
		moved := *r
		moved.URN, moved.Provider = fmt.Sprint(r.URN, i), &resource.Provider{Version: versions[stack], Settings: maps.Clone(r.Provider.Settings)}
		moved.Provider.Settings["allowedAccountIds"] = []any{accounts[stack]}
		moved.Inputs, moved.Outputs = maps.Clone(r.Inputs), map[string]any{}
		maps.Copy(moved.Outputs, r.Outputs)
		if t := catalog.Builtin().LookupType(r.Type); t != nil {
			for _, w := range t.Writers {
				if list := moved.Inputs[w.Property]; list != nil && random.IntN(3) == 0 {
					moved.Outputs[w.Property] = list
					delete(moved.Inputs, w.Property)
				}
				if random.IntN(4) == 0 {
					moved.IgnoreChanges = append(slices.Clip(moved.IgnoreChanges), w.Property)
				}
			}
		}
		stacks[stack] = append(stacks[stack], &moved)
	}
	return stacks
}

// traceRun returns the diagnostics and exemption lookups of a run, and the number of claims that it was given.
func traceRun(stacks [stackCount][]*resource.Resource, filtered bool) (trace []string, claimCount int) {
	var claims [stackCount][]*ownership.Claim
	var summaries [stackCount]ownership.ClaimSummary
	for i, resources := range stacks {
		resolver := ownership.NewResolver(catalog.Builtin(), fmt.Sprint("p/s", i))
		resolver.Stored = true
		claims[i] = resolver.ExtractAllClaims(resources)
		summaries[i] = ownership.SummarizeClaims(claims[i])
	}
	runner := policies.NewRunner(diagnostic.Settings{FindExemption: func(policy string, pair ...diagnostic.Location) *diagnostic.Exemption {
		trace = append(trace, fmt.Sprint(policy, pair))
		return nil
	}})
	filter := ownership.NewClaimFilter(summaries[:]...)
	for i := range stacks {
		selected := filter.SelectClaims(summaries[i])
		for index, c := range claims[i] {
			if !filtered || slices.Contains(selected, index) {
				runner.AddClaims([]*ownership.Claim{c})
				claimCount++
			}
		}
	}
	result := runner.RunPolicies()
	for _, d := range slices.Concat(result.Diagnostics, result.Inconclusive) {
		trace = append(trace, fmt.Sprint(d, d.Locations))
	}
	return trace, claimCount
}

// An audit gives the policies only the claims that ownership.ClaimFilter selects, so a new policy on claims that the
// filter drops fails here.
func TestClaimFilterPreservesDiagnostics(t *testing.T) {
	random, totalCount, selectedCount := rand.New(rand.NewPCG(1, 2)), 0, 0
	cases := fixture.LoadCases()
	for range 3000 {
		c := cases[random.IntN(len(cases))]
		stacks := distributeResources(c, random)
		expected, total := traceRun(stacks, false)
		actual, selected := traceRun(stacks, true)
		require.Equal(t, expected, actual, c.String())
		totalCount, selectedCount = totalCount+total, selectedCount+selected
	}
	assert.Less(t, selectedCount, totalCount*3/4)
}
