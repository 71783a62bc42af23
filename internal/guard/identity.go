package guard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
)

// selectDefiningClaims returns the claims that are all there is to a resource, as an attachment's is. Deleting the
// resource removes their entries, whichever other resource declares them.
func selectDefiningClaims(t *catalog.Type, claims []*ownership.Claim) []*ownership.Claim {
	isSeparate := len(t.Producers) == 0 && !slices.ContainsFunc(t.Writers, isPropertyWriter)
	return slices.DeleteFunc(slices.Clone(claims), func(c *ownership.Claim) bool {
		return !c.IsWriting() || c.IsWrapped || !isEditable(c.Writer) || declaresAbsence(c.Writer) || c.Writer.Property != "" && !isSeparate
	})
}

// formatIdentity returns a text that is equal for two resources of one type that manage the same thing. It is empty
// if a name is not known.
func formatIdentity(claims []*ownership.Claim) string {
	var parts []string
	for _, c := range claims {
		names := []string{getName(c.OwningObject)}
		if c.Writer.EntryPath == nil {
			for _, e := range listEntries(c) {
				key := e.getKey()
				if names = key.names[:]; e.hasGeneratedName() || key.names[catalog.Member] == noName && c.Writer.Mode != catalog.Singleton {
					return ""
				}
			}
		}
		if slices.Contains(names, unknownName) {
			return ""
		}
		parts = append(parts, c.Writer.Type+"\x01"+c.Writer.Relationship.ID+"\x01"+strings.Join(names, "\x01"))
	}
	slices.Sort(parts)
	return strings.Join(slices.Compact(parts), "\x02")
}

// getProgramURN returns the URN that the program gave the resource, under which a dry run has it.
func (r *Registration) getProgramURN() string { return cmp.Or(r.programURN, r.URN) }

// matchPriorResource sets r.prior. It matches a separate resource by what it manages rather than by its name, because
// the engine would otherwise create the entry again and then delete it. It may release the lock.
func (g *Guard) matchPriorResource(r *Registration) error {
	own := g.prior.byURN[g.program.resolvePriorURN(r.URN, g.prior.exists)]
	claims := selectDefiningClaims(r.catalogType, r.claims)
	identity := formatIdentity(claims)
	var holder *priorResource
	var isHarmful bool
	if identity != "" && r.request.GetImportId() == "" && (own == nil || !g.canKeep(r, claims, own)) {
		r.isMoved = own != nil
		isHarmful = own != nil && g.removesDeclaredEntry(r, claims, own)
		holder = g.findHolder(r, claims, own)
	} else if p := g.prior.byURN[r.URN+temporarySuffix]; own == nil && p != nil && identity == "" && len(claims) > 0 && g.owners[p.key] == "" {
		holder = p // its entry has a generated name, so only its temporary name identifies it
	}
	// Another resource may have taken the prior resource over meanwhile.
	isTaken := own != nil && g.owners[own.key] != ""
	switch {
	case (isTaken || own != nil && holder != nil || isHarmful) && r.isRemoteChild:
		if isTaken || isHarmful {
			return g.stopRemoteChild(r)
		}
	case isTaken || own != nil && holder != nil || isHarmful:
		g.rename(r, holder, "Under its own name, the engine would remove an entry that the program still declares.")
		return nil
	case holder != nil:
		g.addAlias(r, holder)
		own = holder
	}
	if r.prior, g.owners[r.key] = own, r.URN; own != nil {
		g.owners[own.key] = r.URN
	}
	return nil
}

func (g *Guard) getDefiningClaims(p *priorResource) []*ownership.Claim {
	return selectDefiningClaims(p.catalogType, g.getHeldEntries().claims[p.URN])
}

// hasIdentity reports whether a prior resource manages the same thing as r, through the same provider.
func (g *Guard) hasIdentity(r *Registration, claims []*ownership.Claim, p *priorResource) bool {
	old := g.getDefiningClaims(p)
	if formatIdentity(old) != formatIdentity(claims) || p.hasProvider && p.recorded.Provider.Key != r.providerKey.Key {
		return false
	}
	current := findClaim(g.getHeldEntries().readClaims(r.toResource()), old[0].Writer)
	return current == nil || current.OwningObject == nil || current.OwningObject.MayShareScope(old[0].OwningObject)
}

// listDroppedEntries returns the entries of a prior resource that claims lack.
func (g *Guard) listDroppedEntries(p *priorResource, claims []*ownership.Claim) []entry {
	kept := map[entryKey]bool{}
	for _, e := range listEntries(claims...) {
		kept[e.getKey()] = true
	}
	return slices.DeleteFunc(listEntries(g.getDefiningClaims(p)...), func(e entry) bool { return kept[e.getKey()] || !e.isIdentified() })
}

// canKeep reports whether the engine's update of a prior resource cannot remove an entry that another writer declares.
// An authoritative list cannot, because a second writer would be a conflict.
func (g *Guard) canKeep(r *Registration, claims []*ownership.Claim, p *priorResource) bool {
	if formatIdentity(g.getDefiningClaims(p)) == "" {
		return true
	}
	return g.hasIdentity(r, claims, p) && (claims[0].IsAuthoritative() || len(g.listDroppedEntries(p, claims)) == 0)
}

// removesDeclaredEntry reports whether replacing or updating p with r could remove an entry that the program declares,
// or would leave behind those of an exclusive resource. It releases the lock.
func (g *Guard) removesDeclaredEntry(r *Registration, claims []*ownership.Claim, p *priorResource) bool {
	ahead, held := g.getLookAhead(), map[entryKey]bool{}
	entries := listEntries(g.getDefiningClaims(p)...)
	if g.hasIdentity(r, claims, p) {
		entries = g.listDroppedEntries(p, claims)
	}
	for _, e := range entries {
		held[e.getKey()] = e.isIdentified()
	}
	return slices.ContainsFunc(listEntries(selectDefiningClaims(p.catalogType, ahead.readClaims(&p.Resource))...), func(e entry) bool {
		w := e.claim.Writer
		if !held[e.getKey()] {
			return false
		}
		found := ahead.findMatches(e, "")
		if !w.DeleteRemovesEntries() {
			isOwnerDeleted := entries[0].claim.OwningObject.URN != "" && ahead.resources[e.claim.OwningObject.URN] == nil
			return len(found.certain) == 0 && !isOwnerDeleted && !p.recorded.IsRetained
		}
		// Only for a grant is a needless temporary name, which creates the resource anew, sure to be harmless.
		return len(found.certain) > 0 && (w.Relationship.Grants || found.certain[0].claim.URN != r.URN) ||
			w.Relationship.Grants && !w.RefusesDuplicate && (ahead.isIncomplete || len(found.possible) > 0)
	})
}

// findHolder returns a prior resource other than own that manages the same thing as r, and that no resource of the
// program keeps. It may release the lock.
func (g *Guard) findHolder(r *Registration, claims []*ownership.Claim, own *priorResource) *priorResource {
	if g.prior.byIdentity == nil {
		g.prior.byIdentity = map[string][]*priorResource{}
		for _, p := range g.prior.guarded {
			identity := formatIdentity(g.getDefiningClaims(p))
			g.prior.byIdentity[identity] = append(g.prior.byIdentity[identity], p)
		}
	}
	identity := formatIdentity(claims)
	for _, p := range g.prior.byIdentity[identity] {
		if p == own || p.Type != r.Type || g.owners[p.key] != "" || !g.hasIdentity(r, claims, p) || len(g.listDroppedEntries(p, claims)) > 0 {
			continue
		}
		ahead := g.getLookAhead()
		keeperURN := g.dryRun.owners[p.URN]
		isKept := keeperURN != "" && slices.Contains([]string{identity, ""}, formatIdentity(selectDefiningClaims(p.catalogType, ahead.claims[keeperURN])))
		// An incomplete dry run may have missed the keeper, which then needs a temporary name.
		if !isKept && g.owners[p.key] == "" && (!ahead.isIncomplete || keeperURN != "" || claims[0].Writer.Relationship.Grants) {
			return p
		}
	}
	return nil
}

func (g *Guard) addAlias(r *Registration, holder *priorResource) {
	r.AliasURN = holder.URN
	g.report(r.URN, "", Aliased, "It manages the same thing as %s.", resource.FormatURN(holder.URN))
}

// rename gives r a temporary name, because the engine prefers a resource's own URN to its aliases. The next update
// finds it by what it manages, and gives it its name back.
func (g *Guard) rename(r *Registration, holder *priorResource, reason string) {
	g.report(r.URN, "", Renamed, "%s", reason)
	r.programURN, r.Name, r.prior = r.getProgramURN(), r.request.GetName(), holder
	for isFree := false; !isFree; {
		r.Name += temporarySuffix
		r.URN = g.buildURN(r.Parent, r.Type, r.Name)
		r.key = hashURN(r.URN)
		isFree = g.owners[r.key] == "" && (!g.prior.exists(r.URN) || holder != nil && holder.URN == r.URN)
	}
	g.inputDigests[r.URN] = r.inputDigest
	if g.owners[r.key] = r.URN; holder != nil && holder.URN != r.URN {
		g.owners[holder.key] = r.URN
		g.addAlias(r, holder)
	}
}

func (g *Guard) stopRemoteChild(r *Registration) error {
	location := g.locate(&r.Resource, "")
	return g.stop(newDiagnostic(diagnostic.Format(
		"Changing %s could remove an entry that the program still declares, and the child of a component in another language cannot be renamed.",
		formatLocation(location)), []diagnostic.Location{location},
		diagnostic.NewManualEdit("keep the order of the component's inputs, and remove entries only from their end")))
}

// adoptEntry imports an entry that another of the program's writers has held, where creating it again would fail. It
// may release the lock.
func (g *Guard) adoptEntry(r *Registration) {
	if r.prior != nil || r.request.GetImportId() != "" {
		return
	}
	for _, e := range listEntries(r.claims...) {
		if !e.claim.Writer.RefusesDuplicate || e.Import == "" || !isEditable(e.claim.Writer) || !e.isIdentified() {
			continue
		}
		holders := g.getHeldEntries().byNames[e.getKey()]
		if len(holders) == 0 {
			continue
		}
		var exists bool
		var err error
		if g.withoutLock(func() { exists, err = g.checkExists(r.request, e.Import) }); exists || err != nil {
			r.ImportID = e.Import
			g.report(r.URN, "", Adopted, "%s has declared this entry so far.", resource.FormatURN(holders[0].claim.URN))
		}
		return
	}
}
