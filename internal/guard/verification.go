package guard

import (
	"slices"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/ownership"
)

// verifyEntries finds the declared entries that the state shows but the cloud may lack. The provider would see no
// difference, and never write them. It may release the lock.
func (g *Guard) verifyEntries(r *Registration) error {
	if r.prior == nil || r.replacement.isPredicted || r.replacement.isRenamed {
		return nil
	}
	r.isVerified = !slices.ContainsFunc(listEntries(r.claims...), func(e entry) bool {
		_, isInProgress := g.findRecreatedObject(e)
		return isInProgress
	})
	for _, claim := range r.claims {
		var err error
		switch w := claim.Writer; {
		case !claim.IsWriting() || !isEditable(w) || r.prior == nil:
		case w.Property == "":
			g.verifyResource(r, claim)
		case w.EntryPath != nil && hasNamedEntries(w):
			err = g.verifyList(r, claim)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (g *Guard) verifyList(r *Registration, claim *ownership.Claim) error {
	w, source := claim.Writer, listSource{&r.prior.Resource, claim.Writer}
	declared, shown, stored := g.splitList(source, r.request.GetObject()), g.splitList(source, r.prior.outputs), g.splitList(source, r.prior.storedInputs)
	visible := collectDigests(slices.Concat(shown, stored))
	if w.Unset == catalog.CloudControl && !haveEqualNames(declared, shown) && !haveEqualNames(declared, stored) {
		return nil // the provider writes the whole list
	}
	isRecreated := slices.ContainsFunc(listEntries(claim), g.needsRepair(r))
	suspects := selectElements(declared, func(e element) bool {
		return e.name != "" && visible[e.digest] && (isRecreated || isRecordedWriter(w) && !g.isKnownToExist(r.prior, w, e))
	})
	if len(suspects) == 0 {
		return nil
	}
	live, err := g.readLiveOutputs(r)
	if err == nil && live == nil {
		return nil // the next refresh removes the resource from the state
	}
	present := collectDigests(g.splitList(source, live))
	switch {
	case err != nil && w.Unset == catalog.CloudControl:
		return err
	case err != nil:
		// Some separate resources cannot be read by id. Adding an entry twice is harmless.
		suspected := collectDigests(suspects)
		remaining := source.joinList(selectElements(shown, func(e element) bool { return !suspected[e.digest] }))
		live = replacePath(structpb.NewStructValue(r.prior.outputs), splitProperty(w), wrapSecretIf(hasSecret(shown), remaining)).GetStructValue()
	case !slices.ContainsFunc(suspects, func(e element) bool { return !present[e.digest] }):
		return nil
	}
	return g.refreshProperty(r, w, live)
}

func haveEqualNames(a, b []element) bool {
	digests := collectDigests(a)
	return len(a) == len(b) && !slices.ContainsFunc(b, func(e element) bool { return !digests[e.digest] })
}

// isKnownToExist reports whether a completed update declared an element, in this list or through another writer.
func (g *Guard) isKnownToExist(p *priorResource, w *catalog.Writer, e element) bool {
	source := listSource{&p.Resource, w}
	_, isKnown := g.findRecordedList(p, w)
	if completed, _ := g.findCompletedList(p, w); !isKnown || completed.IsSet && completed.Entries[e.digest] {
		return true
	}
	held := g.getHeldEntries()
	return !g.history.IsInterrupted && slices.ContainsFunc(held.readEntries(source, e), func(e entry) bool {
		return slices.ContainsFunc(held.findMatches(e, p.URN).certain, func(holder entry) bool {
			list, _ := g.findRecordedList(g.prior.byURN[holder.claim.URN], holder.claim.Writer)
			return list.IsSet || !isRecordedWriter(holder.claim.Writer)
		})
	})
}

// refreshProperty replaces one property in a resource's state with its value in the cloud.
func (g *Guard) refreshProperty(r *Registration, w *catalog.Writer, live *structpb.Struct) error {
	if r.isRemoteChild || !g.engine.SupportsMigrations() {
		location := g.locate(&r.Resource, w.Property)
		return g.stop(newDiagnostic(diagnostic.Format("The state of %s has an outdated %s, so the provider would not write the right %s.",
			formatLocation(location), diagnostic.Literal(w.Property), w.Relationship.DisplayName),
			[]diagnostic.Location{location}, diagnostic.NewManualEdit("run %s, and deploy again", diagnostic.Command("pulumi refresh"))))
	}
	if r.RefreshedValues == nil {
		r.RefreshedValues, r.StoredInputsName = map[string]*structpb.Value{}, g.Catalog.LookupProvider(r.Type).GetStoredInputs()
	}
	name := splitProperty(w)[0]
	r.RefreshedValues[name] = live.GetFields()[name]
	g.report(r.URN, w.Property, Cleaned, "The state has an old value of it, which would hide the difference from the cloud.")
	return nil
}

// verifyResource creates a separate resource anew if its entry was lost: with a replaced object, or to a list of an
// update that did not get to delete the resource.
func (g *Guard) verifyResource(r *Registration, claim *ownership.Claim) {
	entries := listEntries(claim)
	if claim.Writer.Mode != catalog.Additive || r.isRemoteChild || len(entries) == 0 {
		return
	}
	isUnfinished := g.history.IsInterrupted || r.prior.isRecorded && r.prior.recorded.Fingerprint == ""
	isReplaced := slices.ContainsFunc(entries, g.needsRepair(r))
	if !isReplaced && (!isUnfinished || !g.wasInConflict(r.prior)) {
		return
	}
	// Where the cloud cannot be asked, only a grant is sure to be harmless to create twice.
	exists, id := claim.Writer.RefusesDuplicate || !isReplaced && !claim.Writer.Relationship.Grants, entries[0].Import
	if held := listEntries(g.getHeldEntries().claims[r.prior.URN]...); entries[0].hasGeneratedName() && len(held) > 0 {
		id = held[0].Import
	}
	if id != "" {
		g.withoutLock(func() {
			if found, err := g.checkExists(r.request, id); err == nil {
				exists = found
			}
		})
	}
	if !exists {
		delete(g.owners, r.prior.key)
		g.rename(r, nil, "The state has it, but the cloud no longer has its entry.")
	}
}

// wasInConflict reports whether a list that the program has set omits an entry of a prior resource.
func (g *Guard) wasInConflict(p *priorResource) bool {
	if g.prior.omittedURNs == nil {
		g.prior.omittedURNs = map[string]bool{}
		for _, conflict := range g.getHeldEntries().index.Conflicts() {
			for _, e := range conflict.ConflictingEntries {
				if list, _ := g.findRecordedList(g.prior.byURN[conflict.Owner.URN], conflict.Owner.Writer); list.IsSet {
					g.prior.omittedURNs[e.Claim.URN] = true
				}
			}
		}
	}
	return g.prior.omittedURNs[p.URN]
}
