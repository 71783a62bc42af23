package plan

import (
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
)

// An undeclaredEntry is an entry that its step stops declaring.
type undeclaredEntry struct {
	entry
	cause OrphanCause
}

// addUndeclared records the entries that s declared through w, if s stops declaring them and may not remove them.
func (a *analysis) addUndeclared(s *step, w *catalog.Writer, isSet bool, entries []entry) {
	var cause OrphanCause
	switch dropsResource := s.Op == resource.Delete || s.Op == resource.Replace; {
	case dropsResource && s.Retained, s.New != nil && isRetired(s.New):
		cause = Retained
	case dropsResource && !w.DeleteRemovesEntries():
		cause = KeptOnDelete
	case dropsResource:
		return
	case isIgnored(s.New, w):
		cause = IgnoredList
	case !isSet && w.Property != "":
		cause = UnsetList
	default:
		return
	}
	for _, e := range entries {
		if e.isKnown() && !isPlanOnly(e.claim) && (!e.isUnnamed() || a.holdsDocument(w)) {
			a.undeclared = append(a.undeclared, undeclaredEntry{e, cause})
		}
	}
}

// holdsDocument reports whether w is a singleton setting whose property is an IAM policy document.
func (a *analysis) holdsDocument(w *catalog.Writer) bool {
	return w.Mode == catalog.Singleton && slices.ContainsFunc(a.catalog.FindDocuments(w.Type), func(d *catalog.Document) bool {
		return d.Path == w.Property && d.Dialect == catalog.IAM
	})
}

// findOrphans fills in Effects.Orphans.
func (a *analysis) findOrphans() {
	isDeleted := map[ownership.Key]bool{}
	for _, s := range a.steps {
		for _, o := range s.oldObjects {
			isDeleted[o.Key] = isDeleted[o.Key] || s.deletesOld()
		}
	}
	for _, e := range a.undeclared {
		key := e.getKey()
		if a.removalTimes[key] > 0 || len(a.declarations.findMatches(e.entry)) > 0 ||
			slices.ContainsFunc(key.objects[:], func(k ownership.Key) bool { return isDeleted[k] }) {
			continue
		}
		// An unchanged resource that the preview omits may declare the entry.
		a.effects.NeedsSames = a.preview.HidesSames
		isPossible := a.preview.HidesSames || len(a.declarations.findUnknown(e.entry))+len(a.declarations.findInUnknownScope(e.entry)) > 0
		isGrant := key.relationship.Grants || e.isUnnamed()
		a.effects.Orphans = append(a.effects.Orphans, Orphan{e.step.source, e.export(), e.cause, isGrant, isPossible})
	}
}
