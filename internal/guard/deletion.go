package guard

import (
	"slices"

	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/plan"
	"github.com/truce-iac/truce/internal/resource"
)

// checkDeletes stops if a delete that no retirement prevents would remove a declared entry, as it can for a writer that
// the guard may not edit. It computes the effects as `truce plan` does. It may release the lock.
func (g *Guard) checkDeletes(final *snapshot, isRetired map[*priorResource]bool) error {
	preview := &resource.Preview{Stack: g.formatStackName()}
	for _, p := range g.prior.guarded {
		// Without a record, the resource may be one that is only read, or retained.
		if g.owners[p.key] == "" && p.isRecorded && p.hasProvider && !p.recorded.IsRead && !p.recorded.IsRetained && !isRetired[p] {
			preview.Steps = append(preview.Steps, &resource.Step{Op: resource.Delete, URN: p.URN, Old: g.getHeldEntries().resources[p.URN]})
		}
	}
	if len(preview.Steps) == 0 {
		return nil
	}
	for _, r := range g.registrations {
		if declared := final.resources[r.URN]; declared != nil && !r.isSkipped {
			preview.Steps = append(preview.Steps, &resource.Step{Op: resource.Same, URN: r.URN, Old: declared, New: declared})
		}
	}
	effects := plan.ComputeEffects(g.Catalog, preview, plan.Options{
		ConfigureResolver: func(resolver *ownership.Resolver) { resolver.DefaultAccounts = g.DefaultAccounts },
	})
	for _, removal := range effects.Removals {
		deleted := g.locate(removal.Step.Old, "")
		index := slices.IndexFunc(removal.Entries, func(e plan.RemovedEntry) bool {
			return e.Writer != nil && !e.Writer.IsAdvisory() && e.DeclaringClaim != nil && !e.DeclaringClaim.Writer.IsAdvisory() &&
				!g.Checks.AllowsConflict(deleted, g.locateClaim(e.DeclaringClaim))
		})
		if removal.Step.Op != resource.Delete || index < 0 || g.isDeclaredUnseen(g.prior.byURN[deleted.URN]) {
			continue
		}
		// An object that is deleted takes its entries along, which the program cannot mean to keep.
		if entry := removal.Entries[index]; !entry.Writer.IsInline() {
			declaring := g.locateClaim(entry.DeclaringClaim)
			return g.stop(newDiagnostic(diagnostic.Format("Deleting %s would remove one of the %s that %s declares.",
				formatLocation(deleted), entry.Relationship.DisplayName, formatLocation(declaring)), []diagnostic.Location{deleted, declaring},
				diagnostic.Edit{Operation: diagnostic.RetainOnDelete, Target: deleted}))
		}
	}
	return nil
}
