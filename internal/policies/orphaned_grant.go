package policies

import (
	"cmp"

	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/plan"
	"github.com/truce-iac/truce/internal/resource"
)

// OrphanedGrant reports a step that removes the last declaration of a grant, but not the grant.
var OrphanedGrant = register(&Policy{
	Name: "orphaned-grant", DefaultLevel: diagnostic.Mandatory, Severity: "high",
	Summary:      "The program stops declaring a grant, and the plan does not revoke it.",
	Remedy:       "Revoke the grant before removing its list, or declare it in another resource.",
	NeedsEffects: true,
	Run: func(pass *Pass) {
		type groupKey struct {
			step       *resource.Step
			property   string
			isPossible bool
		}
		keys, groups := groupBy(pass.Effects.Orphans, func(o plan.Orphan) groupKey {
			return groupKey{o.Step, o.Claim.Writer.Property, o.Possible}
		})
		for _, key := range keys {
			if orphans := groups[key]; orphans[0].IsGrant {
				d := newOrphanDiagnostic(pass.Effects.Stack, orphans)
				d.Exemption = pass.FindExemption(d.Locations[0], d.Locations[0])
				pass.ReportDiagnostic(d)
			}
		}
	},
})

// newOrphanDiagnostic describes the orphans of one property of one step.
func newOrphanDiagnostic(stack string, orphans []plan.Orphan) diagnostic.Diagnostic {
	first, cause := orphans[0], locateStep(stack, orphans[0].Step)
	cause.Property = first.Claim.Writer.Property
	d := diagnostic.Diagnostic{Relationship: first.Relationship.ID, Locations: []diagnostic.Location{cause}}
	name, noun := cause.FormatResource(stack), first.Relationship.DisplayName
	// These messages omit the entries: an unknown declaration may be a secret of the same name.
	switch {
	case first.Cause == plan.Retained:
		d.Message = diagnostic.Format("is retained, which leaves its %s in the cloud without a declaration in this stack", noun)
	case first.Cause == plan.IgnoredList:
		d.Message = diagnostic.Format("now ignores %s, so dropping that from the program revokes nothing", cause.Property)
	case first.Possible:
		d.Message = diagnostic.Format("stops declaring its %s without a revocation, and the declarations that may replace it are unknown", noun)
	}
	if d.Message != nil {
		d.Level, d.Inconclusive = diagnostic.Advisory, true
		return d
	}
	entries := make([]diagnostic.Text, len(orphans))
	for i, o := range orphans {
		if entries[i] = diagnostic.Format("the %s of %s", noun, o.Subject); o.Member != nil {
			entries[i] = diagnostic.Format("%s in %s", o.Member, entries[i])
		}
	}
	if first.Claim.Writer.IsAdvisory() {
		d.Level = diagnostic.Advisory
	}
	d.Message = diagnostic.Format("This plan leaves %s, which the program no longer declares.", diagnostic.FormatList(entries))
	d.Details = []diagnostic.Text{diagnostic.Format("%s%s no longer sets %s, and that revokes nothing.", name, cause.FormatPosition(), cause.Property)}
	if first.Cause == plan.KeptOnDelete {
		d.Details[0] = diagnostic.Format("%s%s is deleted, and that revokes nothing.", name, cause.FormatPosition())
	}
	revoke := diagnostic.NewManualEdit("first deploy the old program with only that access removed from %s of %s", cmp.Or(cause.Property, "the inputs"), name)
	d.Fixes = []diagnostic.Fix{
		{Condition: diagnostic.Format("if it should go"), Edits: []diagnostic.Edit{revoke}},
		{Condition: diagnostic.Format("if it should stay"), Edits: []diagnostic.Edit{diagnostic.NewManualEdit("declare it in another resource")}},
	}
	return d
}
