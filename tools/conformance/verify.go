package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/testing/fixture"
)

// observations are the results of a batch. All are indexed by the resource's name in the configuration.
type observations struct {
	errors map[string]string
	// The actions of the second apply, of the plan after it, and of a plan with the removable properties omitted.
	edit, plan, removalPlan map[string]string
	// state is from after the first apply.
	state map[string]object
}

// filterByCase returns the entries of one case, indexed by the names of its resources.
func filterByCase(c *fixture.Case, all map[string]string) map[string]string {
	own := map[string]string{}
	for name, text := range all {
		if name, ok := strings.CutPrefix(name, c.ID+"_"); ok {
			own[name] = text
		}
	}
	return own
}

func getResourceName(claim *ownership.Claim) string {
	urn, _ := resource.ParseURN(claim.URN)
	return urn.Name
}

// findConflictingClaims returns the claims that the case's expected diagnostics name.
func findConflictingClaims(c *fixture.Case) []*ownership.Claim {
	_, claims := fixture.RunPolicies(c.BuildState())
	named := strings.Fields(strings.Join(c.Expected, " "))
	return slices.DeleteFunc(claims, func(claim *ownership.Claim) bool {
		return claim.Writer.Relationship.ID != c.Relationship || !slices.Contains(named, getResourceName(claim))
	})
}

// isRemovable reports whether a fix may unset the property. A singleton setting that conflicts only with additive
// resources stays.
func isRemovable(claim *ownership.Claim) bool {
	w := claim.Writer
	if w.Mode == catalog.Singleton && !slices.ContainsFunc(w.Relationship.Writers, func(o *catalog.Writer) bool {
		return o.Mode == catalog.Singleton && !o.IsInline()
	}) {
		return false
	}
	return w.IsInline() && w.Unset == catalog.Safe && w.Advice == "" && claim.State == ownership.Set
}

// removeProperties returns the case's program without its removable properties.
func removeProperties(c *fixture.Case) []*fixture.Resource {
	resources := slices.Clone(getFinalProgram(c))
	for _, claim := range findConflictingClaims(c) {
		if i := slices.IndexFunc(resources, func(r *fixture.Resource) bool { return r.Name == getResourceName(claim) }); isRemovable(claim) {
			r := *resources[i]
			r.Inputs = maps.Clone(r.Inputs)
			delete(r.Inputs, claim.Writer.Property)
			resources[i] = &r
		}
	}
	return resources
}

// verifyCase counts the case in t if it behaved as expected, and otherwise returns an error.
func (observed observations) verifyCase(c *fixture.Case, t *outcomeCounts) error {
	failed := filterByCase(c, observed.errors)
	if c.ExpectedError != "" {
		if !strings.Contains(fmt.Sprint(failed), c.ExpectedError) {
			return fmt.Errorf("expected an error that contains %q, got %v", c.ExpectedError, failed)
		}
		t.Rejections++
		return nil
	}
	if len(failed) > 0 {
		return fmt.Errorf("the provider failed: %v", failed)
	}
	for _, r := range getInitialProgram(c) {
		if observed.state[c.ID+"_"+r.Name] == nil {
			return fmt.Errorf("%s was not created", r.Name)
		}
	}
	changes := filterByCase(c, observed.plan)
	if len(c.Expected) == 0 && len(changes) > 0 {
		return fmt.Errorf("the plan is not empty: %v", changes)
	}
	if c.Before != nil {
		for name, action := range filterByCase(c, observed.edit) {
			if action == "delete" || action == "replace" {
				return fmt.Errorf("the fix would %s %s", action, name)
			}
		}
		t.Fixes++
		return nil
	}
	// The diagnostics must also be the expected ones on the real ids and ARNs.
	diagnostics, _ := fixture.RunPolicies(c.BuildStateFrom(func(ref fixture.Ref) string {
		text, _ := observed.state[c.ID+"_"+ref.Resource][toSnakeCase(ref.Property)].(string)
		return text
	}))
	if actual := fixture.SummarizeDiagnostics(diagnostics); !slices.Equal(actual, c.Expected) {
		return fmt.Errorf("on the deployed values, the diagnostics are %q", actual)
	}
	if len(c.Expected) == 0 {
		t.NearMisses++
		return nil
	}
	claims := findConflictingClaims(c)
	if !slices.ContainsFunc(claims, func(claim *ownership.Claim) bool { return changes[getResourceName(claim)] != "" }) {
		return fmt.Errorf("no conflicting resource drifts: the plan is %v", changes)
	}
	for _, claim := range claims {
		if action := filterByCase(c, observed.removalPlan)[getResourceName(claim)]; isRemovable(claim) && action != "" {
			return fmt.Errorf("unsetting %s would %s %s", claim.Writer.Property, action, getResourceName(claim))
		}
	}
	t.Conflicts++
	for _, claim := range claims {
		if claim.State == ownership.Set {
			t.recordBehavior(claim.Writer, conflicts)
		} else {
			t.recordBehavior(claim.Writer, removesWhenUnset)
		}
		if isRemovable(claim) {
			t.recordBehavior(claim.Writer, safeToRemove)
		}
	}
	return nil
}
