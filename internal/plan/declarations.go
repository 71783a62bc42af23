package plan

import (
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/resource"
)

// maxDeclarationsPerKey limits the declarations that are indexed under one key, separately for Create steps and for
// others, so that the cost of duplicates stays linear.
const maxDeclarationsPerKey = 5

// A declarationIndex finds the declared entries that are, or may be, a given entry.
type declarationIndex struct {
	// byKey has the known entries, byPartialKey each entry under its partial keys, and unknownByKey the others.
	byKey, byPartialKey, unknownByKey map[entryKey][]entry
	// byScopelessKey has the known entries.
	byScopelessKey map[entryKey][]entry
}

// getScopelessKey returns a key that is equal for the entries of the same names in any scope.
func (e entry) getScopelessKey() entryKey {
	key := e.getKey()
	for side, o := range key.objects {
		key.objects[side] = o.WithoutScope()
	}
	return key
}

func newDeclarationIndex(declared []entry) declarationIndex {
	index := declarationIndex{map[entryKey][]entry{}, map[entryKey][]entry{}, map[entryKey][]entry{}, map[entryKey][]entry{}}
	for _, e := range declared {
		key := e.getKey()
		for _, partialKey := range key.listPartialKeys() {
			addDeclaration(index.byPartialKey, partialKey, e)
		}
		if e.isKnown() {
			addDeclaration(index.byKey, key, e)
			addDeclaration(index.byScopelessKey, e.getScopelessKey(), e)
		} else {
			addDeclaration(index.unknownByKey, key, e)
		}
	}
	return index
}

func addDeclaration(index map[entryKey][]entry, key entryKey, e entry) {
	count := 0
	for _, other := range index[key] {
		if other.step == e.step {
			return
		}
		if (other.step.Op == resource.Create) == (e.step.Op == resource.Create) {
			count++
		}
	}
	if count < maxDeclarationsPerKey {
		index[key] = append(index[key], e)
	}
}

// findMatches returns the declarations that agree with every known object of e. For a singleton setting, those are
// all the declarations on its subject.
func (d declarationIndex) findMatches(e entry) []entry {
	switch key := e.getKey(); {
	case e.claim.Writer.Mode == catalog.Singleton:
		return d.byPartialKey[key.keepSide(catalog.Subject)]
	case !e.isKnown() || e.isUnnamed():
		return d.byPartialKey[key]
	default:
		return d.byKey[key]
	}
}

// findInUnknownScope returns the declarations that differ from e only in a scope that is unknown.
func (d declarationIndex) findInUnknownScope(e entry) []entry {
	return slices.DeleteFunc(slices.Clone(d.byScopelessKey[e.getScopelessKey()]), func(other entry) bool {
		for side, o := range e.objects {
			if o != nil && !o.MayShareScope(other.objects[side]) {
				return true
			}
		}
		return other.getKey() == e.getKey()
	})
}

// findUnknown returns the declarations whose unknown objects may be those of e.
func (d declarationIndex) findUnknown(e entry) (entries []entry) {
	for _, key := range e.getKey().listPartialKeys() {
		entries = append(entries, d.unknownByKey[key]...)
	}
	return entries
}
