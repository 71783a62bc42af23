package guard

import (
	"cmp"
	"maps"
	"slices"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/guard/record"
	"github.com/truce-iac/truce/internal/ownership"
)

// writeJournal records what a changed registration adds before the engine sees it, because the record itself is not
// written if the update fails. It may release the lock.
func (g *Guard) writeJournal(r *Registration) error {
	journal := record.New()
	for _, l := range r.lists {
		change := l.change
		declared := record.List{IsSet: true, Entries: collectDigests(change.declared), IsSecret: hasSecret(change.declared)}
		if l.state == ownership.Set && (!change.recorded.IsSet || r.replacement.isRenamed) ||
			slices.ContainsFunc(change.declared, func(e element) bool { return !change.recorded.Entries[e.digest] }) {
			journal.Lists[hashNewList(r.key, l.writer)] = declared
			if r.prior != nil {
				journal.Lists[g.hashList(listSource{&r.prior.Resource, l.writer}, r.prior.outputs, r.providerKey)] = declared
			}
		}
	}
	if r.prior == nil && (r.providerKey.Key != "" || r.isRetained || len(selectDefiningClaims(r.catalogType, r.claims)) > 0) {
		journal.Resources[r.key] = record.Resource{Provider: r.providerKey, IsRetained: r.isRetained}
	}
	if r.replacement.isPredicted {
		for _, name := range g.hashProducedObjects(r) {
			journal.Recreated[name] = true
		}
	}
	if len(journal.Lists)+len(journal.Resources)+len(journal.Recreated) == 0 {
		journal = nil
	}
	return g.storeJournal(journal)
}

// recordMovedLists handles an unchanged registration whose object has a new identity, as after --replace with a
// generated name. It may release the lock.
func (g *Guard) recordMovedLists(r *Registration, outputs *structpb.Struct) error {
	if r.isChanged || g.engine == nil || r.ID == "" || !slices.ContainsFunc(r.lists, func(l *list) bool {
		_, isRecorded := g.history.Record.Lists[g.hashList(listSource{&r.Resource, l.writer}, outputs, r.providerKey)]
		return l.state == ownership.Set && !isRecorded
	}) && r.name == r.recorded.Name {
		return nil
	}
	if err := g.loadPriorState(); err != nil {
		return err
	}
	g.hasChanges, r.isChanged, r.outputs = true, true, outputs
	g.planLists(r)
	return g.writeJournal(r)
}

// recordRecalledLists keeps what was recalled from a state that the registration has now overwritten. It may release
// the lock.
func (g *Guard) recordRecalledLists(r *Registration) error {
	journal := record.New()
	for _, l := range r.lists {
		if l.change != nil && l.change.isRecalled {
			journal.Lists[g.hashList(listSource{&r.Resource, l.writer}, r.outputs, r.providerKey)] = l.change.recorded
		}
	}
	if len(journal.Lists) == 0 {
		return nil
	}
	return g.storeJournal(journal)
}

func (g *Guard) storeJournal(journal *record.Record) (err error) {
	if !g.IsPreview && !g.ReportOnly {
		g.withoutLock(func() { err = g.engine.WriteJournal(journal) })
	}
	return err
}

// updateRecord makes next follow what the engine has applied. It returns the first stop.
func (g *Guard) updateRecord(next *record.Record, final *snapshot) (stop error) {
	g.pruneRecord(next)
	for _, r := range g.registrations {
		if r.prior != nil && r.prior.key != r.key && r.responseURN != r.prior.URN {
			delete(next.Resources, r.prior.key)
		}
		if r.isSkipped || !r.isComplete {
			continue
		}
		isSettled := r.isSettled()
		for _, l := range r.lists {
			if l.change == nil {
				continue
			}
			list, err := g.checkOrphans(r, l, final)
			maps.DeleteFunc(list.Entries, func(_ record.Digest, isRecorded bool) bool { return !isRecorded })
			source := listSource{&r.Resource, l.writer}
			key, shown := g.hashList(source, r.outputs, r.providerKey), g.splitList(source, r.outputs)
			delete(next.Lists, hashNewList(r.key, l.writer))
			if r.prior != nil {
				delete(next.Lists, hashNewList(r.prior.key, l.writer))
			}
			// An empty list still says that what the state shows is not the program's.
			if next.Lists[key] = list; !l.isSet() && len(list.Entries)+len(shown) == 0 {
				delete(next.Lists, key)
			}
			visible := collectDigests(shown)
			isApplied := !hasNamedEntries(l.writer) || !slices.ContainsFunc(l.change.declared, func(e element) bool { return e.name != "" && !visible[e.digest] })
			stop, isSettled = cmp.Or(stop, err), isSettled && isApplied && len(list.Entries) <= len(l.change.declared)
		}
		recorded := record.Resource{Provider: r.providerKey, Name: r.name, Instance: r.instance, IsRead: r.Passive, IsRetained: r.isRetained}
		// Under --target the state keeps a resource's old dependencies, so only those that it has always had count.
		recorded.IsDependent = dependsOnOwner(r) && (r.recorded.IsDependent || r.isChanged && r.prior == nil)
		if isSettled {
			recorded.Fingerprint = r.fingerprint
		}
		next.Resources[r.key] = recorded
	}
	return stop
}

// isSettled reports whether an equal registration needs no decision. One that the guard has edited does, because the
// engine may not have applied it.
func (r *Registration) isSettled() bool {
	isEdited := r.Name != "" || r.AliasURN != "" || r.ImportID != "" || len(r.RefreshedValues) > 0
	return !isEdited && !r.isMoved && !r.replacement.isPredicted && !r.replacement.isRenamed &&
		!slices.ContainsFunc(r.lists, func(l *list) bool {
			return l.isStale || l.change != nil && l.change.isSent || l.needsIgnore && len(l.writer.IgnoreWith) > 0
		})
}

// pruneRecord removes what belongs to no resource of the prior state. The others stay or are added, so that
// the next update checks them again if the engine does not get to delete them.
func (g *Guard) pruneRecord(next *record.Record) {
	isUsed := map[record.Digest]bool{}
	for _, p := range g.prior.guarded {
		recorded, isRecorded := next.Resources[p.key]
		if !isRecorded {
			recorded.IsUnseen = true
		}
		if g.owners[p.key] == "" {
			recorded.Fingerprint = "" // declaring it again is a change
		}
		next.Resources[p.key] = recorded
		isUsed[p.key] = true
		for _, w := range p.catalogType.Writers {
			if isRecordedWriter(w) {
				isUsed[g.hashList(listSource{&p.Resource, w}, p.outputs, p.recorded.Provider)], isUsed[hashNewList(p.key, w)] = true, true
			}
		}
	}
	maps.DeleteFunc(next.Resources, func(key record.Digest, _ record.Resource) bool { return !isUsed[key] })
	maps.DeleteFunc(next.Lists, func(key record.Digest, _ record.List) bool { return !isUsed[key] })
}
