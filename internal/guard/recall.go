package guard

import (
	"slices"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/guard/record"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
)

// planRecall handles an unset list without a record, as in the first guarded update or after `state move`. If it shows
// an entry that nothing declares, only the inputs in its state tell whether the program used to list that entry.
func (g *Guard) planRecall(r *Registration, l *list) {
	change, w, source := l.change, l.writer, listSource{&r.prior.Resource, l.writer}
	canRecall := !r.isRemoteChild && !g.ReportOnly && g.engine.SupportsMigrations()
	if r.prior.storedInputs != nil && len(change.stored) == 0 {
		// The provider stores no input that equals what the cloud has already, so only a marker can tell of one.
		if canRecall && w.Relationship.Grants && len(change.shown) > 0 {
			g.addRecall(r, func(inputs *structpb.Struct, _, hideDiffs []string) {
				if declared, _ := findMarker(w, hideDiffs); len(declared) > 0 {
					change.recall(declared, hasSecret(g.splitList(source, inputs)))
				}
			})
		}
		return
	}
	if !w.Relationship.Grants && !l.needsIgnore {
		return
	}
	isSeparate := func(e entry) bool { return !isPropertyWriter(e.claim.Writer) }
	if !slices.ContainsFunc(change.shown, func(e element) bool {
		if change.recorded.Entries[e.digest] {
			return false
		}
		held := g.getHeldEntries()
		for _, entry := range held.readEntries(source, e) {
			found := held.findMatches(entry, r.prior.URN)
			if slices.ContainsFunc(slices.Concat(found.certain, found.possible, found.unnamed), isSeparate) {
				return false
			}
		}
		isDeclared, _ := g.getLookAhead().isElementDeclared(source, e, r.getProgramURN())
		return !isDeclared
	}) {
		return
	}
	if change.isAmbiguous = true; !canRecall {
		return
	}
	g.addRecall(r, func(inputs *structpb.Struct, ignoreChanges, hideDiffs []string) {
		elements := g.splitList(source, inputs)
		declared, hasMarker := findMarker(w, hideDiffs)
		switch {
		case len(declared) > 0:
			change.recall(declared, hasSecret(elements))
		case ownership.Ignores(ignoreChanges, w.Property) || slices.Contains(ignoreChanges, resource.RevocationMarkerPrefix+w.Property):
		case mirrorsOnRefresh(w, r.Provider.Version) && !hasMarker:
			return
		default:
			change.recall(collectDigests(elements), hasSecret(elements))
		}
		change.isAmbiguous = false
	})
}

// addRecall adds to r.Recall a function that runs with the lock.
func (g *Guard) addRecall(r *Registration, recall func(inputs *structpb.Struct, ignoreChanges, hideDiffs []string)) {
	previous := r.Recall
	r.Recall = func(inputs *structpb.Struct, ignoreChanges, hideDiffs []string) {
		if previous != nil {
			previous(inputs, ignoreChanges, hideDiffs)
		}
		g.mutex.Lock()
		defer g.mutex.Unlock()
		recall(inputs, ignoreChanges, hideDiffs)
	}
}

func (c *listChange) recall(entries map[record.Digest]bool, isSecret bool) {
	c.recorded, c.isRecalled = c.recorded.Union(record.List{Entries: entries, IsSecret: isSecret}), true
}
