package plan_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/plan"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/testing/fixture"
)

func buildSteps(op resource.Op, resources []*resource.Resource) (steps []*resource.Step) {
	for _, r := range resources {
		s := &resource.Step{Op: op, URN: r.URN, Old: r, New: r}
		switch {
		case r.Passive:
			s.Op = resource.Same
		case op == resource.Create:
			s.Old = nil
		case op == resource.Delete:
			s.New = nil
		}
		steps = append(steps, s)
	}
	return steps
}

func computeEffects(steps []*resource.Step) *plan.Effects {
	return plan.ComputeEffects(catalog.Builtin(), &resource.Preview{Steps: steps}, plan.Options{})
}

func TestEveryFixtureWithoutEdits(t *testing.T) {
	for _, c := range fixture.LoadCases() {
		unchanged := computeEffects(buildSteps(resource.Same, c.BuildState()))
		changes, _ := unchanged.ListChanges()
		assert.Empty(t, changes, c)
		assert.Zero(t, len(unchanged.Removals)+len(unchanged.PossibleRemovals)+len(unchanged.Orphans), c)
		assert.Empty(t, computeEffects(buildSteps(resource.Delete, c.BuildState())).Removals, "destroy of %s", c)
		if len(c.Expected) == 0 {
			assert.Empty(t, computeEffects(buildSteps(resource.Create, c.BuildFirstPreview())).Removals, "first preview of %s", c)
		}
	}
}

// A resource that only references its subject, and whose deletion removes a named entry or a setting, needs an alias.
func TestEveryFixtureRenameIsReported(t *testing.T) {
	renameCount := 0
	for _, c := range fixture.LoadCases() {
		state := c.BuildState()
		_, claims := fixture.RunPolicies(state)
		for _, claim := range claims {
			w := claim.Writer
			isNamed := slices.ContainsFunc(claim.Entries, func(e ownership.Entry) bool { return e.InverseObject != nil })
			if claim.State != ownership.Set || claim.OwningObject == nil || !w.DeleteRemovesEntries() || w.Names[catalog.Subject].Self ||
				w.Names[catalog.Member].Self || !isNamed && w.Mode != catalog.Singleton {
				continue
			}
			steps := buildSteps(resource.Same, state)
			old := steps[slices.IndexFunc(steps, func(s *resource.Step) bool { return s.URN == claim.URN })]
			renamed := *old.New
			renamed.URN, renamed.ID, renamed.Outputs = old.URN+"-renamed", "", nil
			old.Op, old.New = resource.Delete, nil
			removals := computeEffects(append(steps, buildSteps(resource.Create, []*resource.Resource{&renamed})...)).Removals
			assert.True(t, slices.ContainsFunc(removals, func(r plan.Removal) bool {
				return r.Step == old && slices.ContainsFunc(r.Entries, func(e plan.RemovedEntry) bool { return e.DeclaredBy.URN == renamed.URN })
			}), "%s: %s", c, claim.URN)
			renameCount++
		}
	}
	assert.Greater(t, renameCount, 100)
}
