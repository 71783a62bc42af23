package guard

import (
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/ownership"
)

// allowsConflict reports whether two claims may coexist. Resources with equal inputs may, because the guard keeps the
// entry when one of them is deleted.
func (g *Guard) allowsConflict(a, b *ownership.Claim) bool {
	isDuplicate := a.Writer == b.Writer && a.Writer.Mode == catalog.Additive && g.inputDigests[a.URN] == g.inputDigests[b.URN]
	return isDuplicate || a.Writer.IsAdvisory() || b.Writer.IsAdvisory() || g.Checks.AllowsConflict(g.locateClaim(a), g.locateClaim(b))
}

// checkConflicts sets r.claims, and stops if they conflict with those of an earlier registration.
func (g *Guard) checkConflicts(r *Registration) error {
	if r.catalogType == nil {
		return nil
	}
	g.inputDigests[r.URN] = r.inputDigest
	g.resolver.IndexObjects(&r.Resource)
	r.claims = g.resolver.ExtractClaims(&r.Resource)
	var conflicts []*ownership.Conflict
	for _, claim := range r.claims {
		conflicts = append(conflicts, g.index.Add(claim)...)
	}
	return g.stopConflicts(conflicts)
}

func (g *Guard) stopConflicts(conflicts []*ownership.Conflict) error {
	if len(conflicts) == 0 {
		return nil
	}
	return g.stop(g.Checks.DescribeConflict(conflicts[0]).OmitGuardEdits())
}

// checkFutureConflicts looks ahead before an authoritative writer removes an entry that the stack has held, so
// that an update without a preview stops before the damage. It may release the lock.
func (g *Guard) checkFutureConflicts(r *Registration) error {
	if !slices.ContainsFunc(r.claims, func(c *ownership.Claim) bool { return g.removesHeldEntry(r, c) }) {
		return nil
	}
	urn := r.getProgramURN()
	return g.stopConflicts(slices.DeleteFunc(slices.Clone(g.getLookAhead().index.Conflicts()), func(c *ownership.Conflict) bool {
		return c.Owner.URN != urn &&
			!slices.ContainsFunc(c.ConflictingEntries, func(e ownership.EntryReference) bool { return e.Claim.URN == urn })
	}))
}

func (g *Guard) removesHeldEntry(r *Registration, c *ownership.Claim) bool {
	if !c.IsWriting() || !c.IsAuthoritative() || c.OwningObject == nil {
		return false
	}
	listed := map[entryKey]bool{}
	for _, e := range listEntries(c) {
		listed[e.getKey()] = hasNamedEntries(c.Writer)
	}
	name := getName(c.OwningObject)
	if r.prior != nil && name == newName { // the request lacks a generated name
		for _, o := range g.getHeldEntries().resolver.ListProducedObjects(r.prior.URN) {
			if o.Kind() == c.OwningObject.Kind() {
				name = getName(o)
			}
		}
	}
	return slices.ContainsFunc(g.getHeldEntries().byObject[objectKey{c.Writer.Relationship, c.Writer.OwningSide(), name}], func(e entry) bool {
		key := e.getKey()
		key.names[c.Writer.OwningSide()] = getName(c.OwningObject)
		return !listed[key] && (hasNamedEntries(c.Writer) || r.prior == nil || e.claim.URN != r.prior.URN)
	})
}

// stopUnknownScope stops where equal names may or may not be one entry.
func (g *Guard) stopUnknownScope(location diagnostic.Location, other entry) error {
	locations := []diagnostic.Location{location, g.locateClaim(other.claim)}
	return g.stop(newDiagnostic(diagnostic.Format(
		"%s no longer declares one of its %s, and %s may declare it. Nothing tells whether both are in one account and region.",
		formatLocation(location), other.claim.Writer.Relationship.DisplayName, formatLocation(locations[1])), locations,
		diagnostic.NewManualEdit("give each provider its account and region, for AWS in %s and %s, and deploy that before this edit",
			diagnostic.Literal("allowedAccountIds"), diagnostic.Literal("region"))))
}
