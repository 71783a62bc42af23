package guard

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/guard/record"
	"github.com/truce-iac/truce/internal/ownership"
)

// planLists compares each list with the record, and decides what to revoke. It may release the lock.
func (g *Guard) planLists(r *Registration) {
	for _, l := range r.lists {
		change := &listChange{revoked: map[record.Digest]bool{}, absent: map[record.Digest]bool{}}
		if l.change = change; l.isSet() {
			change.declared = g.splitList(listSource{&r.Resource, l.writer}, r.request.GetObject())
		}
		if r.prior == nil {
			continue
		}
		source := listSource{&r.prior.Resource, l.writer}
		change.recorded, change.isKnown = g.findRecordedList(r.prior, l.writer)
		change.shown, change.stored = g.splitList(source, r.prior.outputs), g.splitList(source, r.prior.storedInputs)
		if l.isSet() || r.replacement.isRenamed || g.Checks.AllowsUnguarded(g.locate(&r.Resource, l.writer.Property)) {
			continue
		}
		change.wasStale = g.isStale(r, l, r.prior.outputs)
		if l.state == ownership.Ignored {
			continue
		}
		change.isCarried = r.replacement.isPredicted && hasNamedEntries(l.writer)
		if change.isKnown {
			g.planRevocation(r, l)
		}
		if !change.isKnown || g.isOnlyJournaled(r.prior, l.writer) {
			g.planRecall(r, l)
		}
	}
}

// isOnlyJournaled reports whether no completed update has recorded a known list. A journal has only what its update
// added, so it does not replace a record.
func (g *Guard) isOnlyJournaled(p *priorResource, w *catalog.Writer) bool {
	if p.isRecorded {
		return false
	}
	_, isCompleted := g.findCompletedList(p, w)
	return !isCompleted
}

// planRevocation selects the recorded entries of a dropped list that nothing else in the program declares.
func (g *Guard) planRevocation(r *Registration, l *list) {
	change, w := l.change, l.writer
	held := selectElements(change.shown, func(e element) bool { return change.recorded.Entries[e.digest] })
	if len(held) == 0 && !hasNamedEntries(w) && len(change.recorded.Entries) > 0 {
		held = change.stored
	}
	if len(held) == 0 {
		return
	}
	ahead, isTransferred := g.getLookAhead(), false
	for _, e := range held {
		isDeclared, mayBeDeclared := ahead.isElementDeclared(listSource{&r.prior.Resource, w}, e, r.getProgramURN())
		if isTransferred = isTransferred || isDeclared; !isDeclared && (!mayBeDeclared || change.recorded.IsPending) {
			change.revoked[e.digest] = true
		}
	}
	// Entries without names can be revoked only all together, and a setting only by a provider that removes it.
	isShared := isTransferred || len(change.shown) > len(change.recorded.Entries)
	if !hasNamedEntries(w) && (isShared || w.Mode == catalog.Singleton && !l.needsIgnore) {
		if w.Mode != catalog.Singleton || !isTransferred && w.Relationship.Grants {
			location := g.locate(&r.Resource, w.Property)
			g.warn(newDiagnostic(diagnostic.Format("%s no longer sets %s. The %s that it declared stay in the cloud.",
				formatLocation(location), diagnostic.Literal(w.Property), w.Relationship.DisplayName), []diagnostic.Location{location},
				diagnostic.NewManualEdit("import what should stay as separate resources, and remove the rest in the cloud")))
		}
		change.revoked, change.recorded = nil, record.List{}
	}
}

// rewriteLists sends `current − revoked` for each list that has to be written in this update. It may release the lock.
func (g *Guard) rewriteLists(r *Registration) error {
	for _, l := range r.lists {
		change, w := l.change, l.writer
		if !change.needsRewrite() {
			continue
		}
		source, current := listSource{&r.prior.Resource, w}, change.shown
		// These providers replace the whole list in the cloud, so the prior state is not recent enough.
		if w.Unset == catalog.CloudControl || w.Overwrites || change.isCarried {
			live, err := g.readLiveOutputs(r)
			if err != nil {
				return err
			}
			if l.state == ownership.Ignored {
				if err := g.refreshProperty(r, w, live); err != nil {
					return err
				}
				continue
			}
			current = restoreSpelling(g.splitList(source, live), change.stored)
		} else if hasNamedEntries(w) {
			var err error
			if current, err = g.readCurrentElements(r, l); err != nil {
				return err
			}
		}
		remaining := selectElements(current, func(e element) bool {
			return !change.revoked[e.digest] && (!change.isCarried || g.survivesReplacement(r, source, e))
		})
		if !hasNamedEntries(w) && len(change.revoked) > 0 {
			remaining = nil
		} else {
			present := collectDigests(current)
			for digest := range change.revoked {
				change.absent[digest] = !present[digest]
			}
			if len(remaining) == len(current) && !change.wasStale && (!change.isCarried || len(current) == 0) {
				continue
			}
		}
		g.sendList(r, l, remaining, len(current)-len(remaining))
	}
	return nil
}

// readCurrentElements returns a list as the cloud has it, for a provider that applies the difference from the state.
// Under --refresh, that state is newer than the outputs that the guard has read. It may release the lock.
func (g *Guard) readCurrentElements(r *Registration, l *list) ([]element, error) {
	live, err := g.readLiveOutputs(r)
	isReadable := err == nil // some types cannot be read by id
	current := g.splitList(listSource{&r.prior.Resource, l.writer}, live)
	switch {
	case !isReadable, haveEqualNames(current, l.change.shown):
		return l.change.shown, nil
	case live == nil, l.writer.Relationship.Grants: // granting twice is harmless
		return current, nil
	}
	return current, g.refreshProperty(r, l.writer, live)
}

func (c *listChange) needsRewrite() bool { return len(c.revoked) > 0 || c.wasStale || c.isCarried }

func (g *Guard) sendList(r *Registration, l *list, remaining []element, removedCount int) {
	change, w := l.change, l.writer
	stored, _ := lookupPath(r.prior.storedInputs, splitProperty(w))
	// An unset property empties the list where the provider takes it so, and leaves no stale input behind.
	if len(remaining) > 0 || w.Unset != catalog.Removes && stored == nil && !change.isCarried {
		r.setValue(splitProperty(w), encodeList(listSource{&r.Resource, w}, remaining, change.recorded.IsSecret))
	}
	switch change.isSent = true; {
	case change.isCarried:
		g.report(r.URN, w.Property, Restored, "The replacement has the same name, so it is created with the %s of other writers.",
			w.Relationship.DisplayName)
	case len(change.revoked) > 0:
		g.report(r.URN, w.Property, Emptied, "The program has dropped it: %d of its entries are revoked, and %d stay.",
			removedCount, len(remaining))
	default:
		g.report(r.URN, w.Property, Cleaned, "The provider would write an old value of it back, so the current one is sent.")
	}
}

// encodeList returns the input that makes a writer's property hold exactly the given outputs.
func encodeList(source listSource, elements []element, isSecret bool) *structpb.Value {
	elements = slices.Clone(elements)
	for i := range elements {
		if source.writer.Unset != catalog.CloudControl {
			elements[i].value = omitBlankFields(elements[i].value)
		}
	}
	if len(elements) == 0 && source.writer.EmptyIsUnset {
		elements = []element{{value: structpb.NewStructValue(&structpb.Struct{})}}
	}
	return wrapSecretIf(isSecret || hasSecret(elements), source.joinList(elements))
}

// restoreSpelling prefers a stored input to an output that differs only in case: older releases of a provider change
// the case of the keys inside policy documents when they read them.
func restoreSpelling(current, stored []element) []element {
	storedByDigest := map[record.Digest]element{}
	for _, e := range stored {
		storedByDigest[e.digest] = e
	}
	for i, e := range current {
		original := storedByDigest[e.digest]
		if e.value.GetStructValue() != nil && strings.EqualFold(formatCanonical(e.value), formatCanonical(original.value)) {
			current[i].value, current[i].isSecret = original.value, e.isSecret || original.isSecret
		}
	}
	return current
}
