package plan

import (
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// A timeline holds the entries that the steps declare, write and remove.
type timeline struct {
	// existing has the entries that were written before the deployment, and that the old outputs do not contradict.
	existing map[entryKey]bool
	// observed lists the entries in the old outputs, whichever resource wrote them.
	observed []entry
	// declared lists the entries that the new program and other stacks declare.
	declared []entry
	writes   []entry
	removals []removal
	// overwrites lists the writes that also affect entries outside the writer's own state.
	overwrites []overwrite
	// clearingDeletions are the overwrites with an empty list that deletions cause.
	clearingDeletions []overwrite
	// undeclared lists the entries whose steps stop declaring them without removing them.
	undeclared []undeclaredEntry
	// writeTimes and removalTimes hold the time of each entry's last write and last removal, or 0.
	writeTimes, removalTimes map[entryKey]int
}

// A removal deletes an entry from the cloud.
type removal struct {
	entry
	remover *step
	// writer is that of remover, or nil if the entry is deleted together with its subject or member.
	writer *catalog.Writer
	// isPossible reports that the remover writes an unknown entry, which may be this one.
	isPossible bool
	// isOverwrite reports that the entry stays, with the remover's value.
	isOverwrite bool
	// isAlias reports that another removal is of the same entry, under its name in the outputs.
	isAlias bool
}

// getWriteTime and getRemovalTime order the effects of the steps. The engine runs deletions last.
func (s *step) getWriteTime() int { return 2*s.index + 2 }

func (a *analysis) getRemovalTime(s *step) int {
	if s.Op == resource.Update || s.Op == resource.Create || s.Op == resource.Replace && s.Order != resource.CreateFirst {
		return s.getWriteTime() - 1
	}
	return 2*len(a.steps) + s.getWriteTime()
}

// isRestored reports whether an entry is written after its last removal.
func (t *timeline) isRestored(key entryKey) bool { return t.writeTimes[key] > t.removalTimes[key] }

// isRemoved reports whether an entry is removed after its last write.
func (t *timeline) isRemoved(key entryKey) bool { return t.removalTimes[key] > t.writeTimes[key] }

func (a *analysis) applySteps() {
	a.timeline = timeline{existing: map[entryKey]bool{}, writeTimes: map[entryKey]int{}, removalTimes: map[entryKey]int{}}
	for _, s := range a.steps {
		for _, w := range a.listWriters(s.getResource()) {
			a.applyWriter(s, w)
		}
	}
	for _, s := range a.externalSteps {
		if c := s.newInputClaims[0]; c.IsWriting() && !c.Writer.Absent {
			for _, e := range a.listEntries(s, c) {
				a.declared, a.existing[e.getKey()] = append(a.declared, e), e.isKnown()
			}
		}
	}
	a.applyOverwrites()
	a.applyObjectDeletions()
}

func (a *analysis) applyWriter(s *step, w *catalog.Writer) {
	oldClaims, newClaims := selectWritingClaims(s.oldInputClaims, w), selectWritingClaims(s.newInputClaims, w)
	observed, newEntries := a.listEntries(s, selectWritingClaims(s.oldOutputClaims, w)...), a.listEntries(s, newClaims...)
	if w.Absent {
		if s.Op != resource.Same {
			a.removeEntries(removal{remover: s, writer: w}, newEntries)
		}
		return
	}
	written := a.listEntries(s, oldClaims...)
	missing := subtractEntries(written, observed)
	a.observed = append(a.observed, observed...)
	if oldClaims != nil && !isIgnored(s.Old, w) {
		for _, e := range observed {
			a.existing[e.getKey()] = e.isKnown()
		}
	}
	if newClaims != nil && isDeclaration(s.New, w) {
		a.declared = append(a.declared, newEntries...)
	}
	if oldClaims != nil && isDeclaration(s.Old, w) {
		a.addUndeclared(s, w, newClaims != nil, subtractEntries(written, missing))
	}
	oldEntries := slices.Concat(observed, missing)
	switch {
	case s.Op == resource.Same, s.Op == resource.Replace && s.isSpuriousReplacement(w, oldEntries, newEntries):
		return
	case s.Op != resource.Update:
		if oldClaims != nil && !s.Retained && w.DeleteRemovesEntries() {
			a.removeEntries(removal{remover: s, writer: w}, subtractEntries(oldEntries, nil))
			aliases := subtractEntries(a.listEntries(s, selectWritingClaims(s.recreatedClaims, w)...), oldEntries)
			a.removeEntries(removal{remover: s, writer: w, isAlias: true}, slices.DeleteFunc(aliases, func(e entry) bool { return !e.isKnown() }))
			a.addClearingDeletion(s, oldClaims[0])
		}
		a.writeEntries(s, newEntries)
	case w.Relationship.Identity: // an update can rename its object, which removes nothing
	case s.updatesEntries(w, oldClaims != nil, newClaims != nil):
		removed := slices.DeleteFunc(subtractEntries(oldEntries, newEntries), func(e entry) bool {
			return len(newClaims) == 1 && e.isKnown() && !e.isUnnamed() && newClaims[0].Tolerates(e.objects[w.OwningSide().Opposite()])
		})
		a.removeEntries(removal{remover: s, writer: w, isPossible: containsUnknownEntry(newEntries)}, removed)
		a.writeEntries(s, subtractEntries(newEntries, observed))
		if len(newClaims) == 1 && len(newEntries) > 0 && len(newEntries) < len(oldEntries) && newEntries[0].isUnnamed() && w.Mode != catalog.Singleton {
			a.removeEntries(removal{remover: s, writer: w, isPossible: true}, oldEntries[:1])
		}
	}
	for _, c := range newClaims {
		a.addOverwrite(s, c)
	}
}

// isSpuriousReplacement reports whether a replacement is planned only because a name is unknown, and will not happen
// because the name resolves to the same object.
func (s *step) isSpuriousReplacement(w *catalog.Writer, oldEntries, newEntries []entry) bool {
	isUnknown := func(name string) bool { return classifyValue(s.New.Inputs[name]) == UnknownValue }
	isKnown := func(name string) bool { return classifyValue(s.New.Inputs[name]) == "" }
	return s.Order != resource.DeleteFirst && slices.ContainsFunc(listNamingInputs(w), isUnknown) && !slices.ContainsFunc(s.Changed, isKnown) &&
		len(subtractEntries(oldEntries, newEntries))+len(subtractEntries(newEntries, oldEntries)) == 0
}

// updatesEntries reports whether an update makes a writer's entries equal to its new inputs.
func (s *step) updatesEntries(w *catalog.Writer, wasSet, isSet bool) bool {
	removesWhenUnset, _ := w.RemovesWhenUnset(s.New.Provider.GetVersion())
	isOpaque := func(name string) bool {
		return value.ContainsSecret(s.New.Inputs[name]) || value.ContainsUnknown(s.New.Inputs[name])
	}
	input, _ := w.PropertyPath.Get(s.New.Inputs)
	isUnset := !isSet && w.Property != "" && (input == nil || w.EmptyIsUnset)
	switch {
	case isUnset && w.Unset == catalog.CloudControl:
		return wasSet
	case isUnset && w.Relationship.PlanOnly: // such a row does not say what an unset property does, but the diff does
		return wasSet && (len(s.Changed) == 0 || slices.Contains(s.Changed, getTopProperty(w)))
	case isUnset:
		return removesWhenUnset && !isIgnored(s.New, w)
	case s.changesProperty(w), slices.ContainsFunc(listNamingInputs(w), s.changesInput):
		return true
	case slices.ContainsFunc(listNamingInputs(w), isOpaque):
		return false // the provider reports no change
	case w.Unset == catalog.CloudControl:
		// Newer versions patch from the outputs to the inputs, whatever is ignored. Older ones compare inputs.
		return !removesWhenUnset
	}
	return !isIgnored(s.New, w)
}

func (a *analysis) writeEntries(s *step, entries []entry) {
	a.writes = append(a.writes, entries...)
	for _, e := range entries {
		if e.isKnown() {
			a.writeTimes[e.getKey()] = s.getWriteTime()
		}
	}
}

// removeEntries records one copy of r for each of entries.
func (a *analysis) removeEntries(r removal, entries []entry) {
	for _, r.entry = range entries {
		// An additive resource whose entry has no name removes only its own.
		if r.step == r.remover && r.isUnnamed() && !r.claim.IsAuthoritative() {
			continue
		}
		a.removals = append(a.removals, r)
		if key := r.getKey(); r.isKnown() && !r.isPossible && !r.isOverwrite {
			a.removalTimes[key] = max(a.removalTimes[key], a.getRemovalTime(r.remover))
		}
	}
}

// applyObjectDeletions removes the entries that other resources wrote, and still declare, on each deleted object.
func (a *analysis) applyObjectDeletions() {
	entriesByObject := map[ownership.Key][]entry{}
	for _, e := range a.declared {
		for _, o := range e.objects {
			if o != nil && e.isKnown() && a.existing[e.getKey()] {
				entriesByObject[o.Key] = append(entriesByObject[o.Key], e)
			}
		}
	}
	for _, s := range a.steps {
		for _, o := range s.listDeletedObjects() {
			a.removeEntries(removal{remover: s}, slices.DeleteFunc(entriesByObject[o.Key], func(e entry) bool { return e.step == s }))
			delete(entriesByObject, o.Key)
		}
	}
}
