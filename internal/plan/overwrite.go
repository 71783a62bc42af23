package plan

import (
	"reflect"
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// An overwrite is a write that replaces what is in the cloud, whether or not the step's state has seen it: a whole
// list, a singleton setting, or the document of one entry.
type overwrite struct {
	step  *step
	claim *ownership.Claim
	// isDeletion reports that claim is the old one, and that its list is emptied.
	isDeletion bool
}

// addOverwrite records the new claim c of a step that is not Same, if writing it is an overwrite.
func (a *analysis) addOverwrite(s *step, c *ownership.Claim) {
	w := c.Writer
	isChanged := w.Property == "" || s.changesProperty(w) || slices.Contains(s.Changed, w.Property)
	var isOverwrite bool
	switch w.Mode {
	case catalog.Additive:
		isOverwrite = w.Property == "" && !w.RefusesDuplicate && len(a.listContents(s.New)) > 0
	case catalog.Singleton:
		isOverwrite = isChanged
	default:
		// Such a list is meant to remove entries, and an omitted resource may declare one.
		a.effects.NeedsSames = a.effects.NeedsSames || (w.Exclusive || w.Overwrites && !w.IsInline()) && a.preview.HidesSames
		isOverwrite = w.Exclusive || w.Overwrites || w.Unset == catalog.CloudControl && s.Op == resource.Update && s.changesProperty(w)
	}
	if isOverwrite && c.OwningObject != nil && !isPlanOnly(c) {
		a.overwrites = append(a.overwrites, overwrite{s, c, false})
	}
}

// addClearingDeletion records the old claim c of a step, if deleting its resource empties the whole list.
func (a *analysis) addClearingDeletion(s *step, c *ownership.Claim) {
	if w := c.Writer; w.Overwrites && !w.IsInline() && c.OwningObject != nil && (s.Op == resource.Delete || s.Order == resource.CreateFirst) {
		a.clearingDeletions = append(a.clearingDeletions, overwrite{s, c, true})
	}
}

// applyOverwrites removes, for each overwrite, the other resources' entries that exist by the time of its step.
func (a *analysis) applyOverwrites() {
	overwrites := slices.Concat(a.overwrites, a.clearingDeletions)
	if len(overwrites) == 0 {
		return
	}
	// current is indexed by whole keys, and by keys with one side. An entry leaves a list once it is removed.
	current := map[entryKey][]entry{}
	add := func(e entry) {
		if key := e.getKey(); e.isKnown() && e.isUnnamed() {
			current[key] = append(current[key], e)
		} else if e.isKnown() && a.removalTimes[key] == 0 {
			for _, k := range []entryKey{key, key.keepSide(catalog.Subject), key.keepSide(catalog.Member)} {
				current[k] = append(current[k], e)
			}
		}
	}
	isWritten, isDeclared := map[entry]bool{}, map[entry]bool{}
	for _, e := range a.writes {
		isWritten[e] = true
	}
	for _, e := range a.declared {
		if isDeclared[e] = true; a.existing[e.getKey()] && (!e.isUnnamed() || !isWritten[e]) {
			add(e)
		}
	}
	for _, e := range subtractEntries(a.observed, a.declared) {
		add(e)
	}
	pendingWrites := a.writes
	for _, o := range overwrites {
		for ; len(pendingWrites) > 0 && (o.isDeletion || pendingWrites[0].step.index < o.step.index); pendingWrites = pendingWrites[1:] {
			if e := pendingWrites[0]; isDeclared[e] && (e.isUnnamed() || !a.existing[e.getKey()]) {
				add(e)
			}
		}
		for _, key := range a.listOverwrittenKeys(o) {
			current[key] = slices.DeleteFunc(current[key], func(e entry) bool { return a.overwriteEntry(o, e, isDeclared[e]) })
		}
	}
}

func (a *analysis) listOverwrittenKeys(o overwrite) (keys []entryKey) {
	if w := o.claim.Writer; w.Mode != catalog.Additive {
		key := entryKey{relationship: w.Relationship}
		key.objects[w.OwningSide()] = o.claim.OwningObject.Key
		return []entryKey{key}
	}
	for _, e := range a.listEntries(o.step, o.claim) {
		if e.isKnown() && !e.isUnnamed() {
			keys = append(keys, e.getKey())
		}
	}
	return keys
}

// overwriteEntry applies o to an existing entry e. It reports whether later overwrites can skip e, because e is removed
// or the equal entry of o represents it. That keeps the cost of duplicates linear.
func (a *analysis) overwriteEntry(o overwrite, e entry, isDeclared bool) bool {
	w, other := o.claim.Writer, e.claim.Writer
	r := removal{remover: o.step, writer: w}
	member := e.objects[w.OwningSide().Opposite()]
	switch {
	case e.step == o.step:
		return false
	case !o.isDeletion && w.Repeatable && o.claim.AgreesWith(e.claim):
		return w.Mode == catalog.Singleton
	case w.Mode == catalog.Additive, w.Mode == catalog.Singleton && (other.Mode == catalog.Singleton || e.isUnnamed()):
		if r.isOverwrite = true; !isDeclared || other.Exclusive {
			return false
		}
		if a.haveEqualContents(o.step.New, e.step.New) {
			return true
		}
	case e.isUnnamed(), !o.isDeletion && o.claim.ListsObject(member), o.claim.Tolerates(member):
		return false
	case !isDeclared && o.step.Op == resource.Update:
		return false // the step's own outputs are more recent than those of another resource
	default:
		r.isPossible = o.claim.Partial && !o.isDeletion
	}
	a.removeEntries(r, []entry{e})
	return true
}

// listContents returns the values of the inputs of r that hold policy documents.
func (a *analysis) listContents(r *resource.Resource) (contents []any) {
	for _, location := range a.catalog.FindDocuments(r.Type) {
		if v := r.Inputs[location.Property]; v != nil {
			contents = append(contents, v)
		}
	}
	return contents
}

// haveEqualContents reports whether two resources are known to hold identical policy documents.
func (a *analysis) haveEqualContents(first, second *resource.Resource) bool {
	contents := a.listContents(first)
	return len(contents) > 0 && !value.ContainsUnknown(contents) && reflect.DeepEqual(contents, a.listContents(second))
}
