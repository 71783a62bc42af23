package policies_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/testing/fixture"
)

func TestFixturesGiveExpectedDiagnostics(t *testing.T) {
	for _, c := range fixture.LoadCases() {
		t.Run(c.String(), func(t *testing.T) {
			state := c.BuildState()
			diagnostics, _ := fixture.RunPolicies(state)
			require.ElementsMatch(t, c.Expected, fixture.SummarizeDiagnostics(diagnostics), "deployed")
			var text strings.Builder
			for _, d := range diagnostics {
				assert.Equal(t, c.Relationship, d.Relationship)
				text.WriteString(d.FormatBody())
			}
			for _, part := range c.ExpectedText {
				assert.Contains(t, text.String(), fixture.ExpandRefs(part, c.ResolveOutput))
			}

			slices.Reverse(state)
			diagnostics, _ = fixture.RunPolicies(state)
			assert.ElementsMatch(t, c.Expected, fixture.SummarizeDiagnostics(diagnostics), "in reverse order")

			diagnostics, _ = fixture.RunPolicies(c.BuildFirstPreview())
			if c.NeedsOutputs {
				assert.Empty(t, diagnostics, "first preview")
			} else {
				assert.ElementsMatch(t, c.Expected, fixture.SummarizeDiagnostics(diagnostics), "first preview")
			}
		})
	}
}

func TestEveryRelationshipHasConflictAndNearMiss(t *testing.T) {
	hasConflict, hasNearMiss := map[string]bool{}, map[string]bool{}
	for _, c := range fixture.LoadCases() {
		if len(c.Expected) > 0 {
			hasConflict[c.Relationship] = true
			continue
		}
		// A program that does not write the relationship at all is no near miss.
		_, claims := fixture.RunPolicies(c.BuildState())
		hasNearMiss[c.Relationship] = hasNearMiss[c.Relationship] || slices.ContainsFunc(claims, func(claim *ownership.Claim) bool {
			return claim.IsWriting() && claim.Writer.Relationship.ID == c.Relationship
		})
	}
	for _, r := range catalog.Builtin().ListRelationships() {
		if r.Identity || r.PlanOnly {
			continue // generated, and tested with the generator
		}
		assert.True(t, hasConflict[r.ID], "%s has no fixture with a diagnostic", r.ID)
		assert.True(t, hasNearMiss[r.ID], "%s has no near miss", r.ID)
	}
}
