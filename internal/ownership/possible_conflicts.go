package ownership

import (
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
)

// These limit the entries that a claim is compared with, so that the cost does not grow with the number of objects
// that share a name. Known and unknown scopes are counted separately.
const (
	maxScopesPerName   = 16
	maxEntriesPerScope = 32
)

// A nameKey is a bucketKey without scope. For the comparison of additive claims it also has the inverse object.
type nameKey struct {
	bucketKey
	inverse Key
}

func newNameKey(key bucketKey, inverse *Object) nameKey {
	key.object = key.object.WithoutScope()
	if inverse == nil {
		return nameKey{bucketKey: key}
	}
	return nameKey{key, inverse.Key.WithoutScope()}
}

// scopedEntries are the entries on the object with one name in one scope.
type scopedEntries struct {
	scope   Scope
	entries []EntryReference
}

type entriesByName map[nameKey][]*scopedEntries

func (m entriesByName) add(key nameKey, scope Scope, entry EntryReference) {
	scopeCount := 0
	for _, group := range m[key] {
		if group.scope == scope {
			if len(group.entries) < maxEntriesPerScope {
				group.entries = append(group.entries, entry)
			}
			return
		}
		if group.scope.IsKnown() == scope.IsKnown() {
			scopeCount++
		}
	}
	if scopeCount < maxScopesPerName {
		m[key] = append(m[key], &scopedEntries{scope, []EntryReference{entry}})
	}
}

// FindPossibleConflicts returns the conflicts that exist if objects with the same name, whose account or region is
// unknown, are one object. Each has one conflicting entry, and no two have the same pair of claims.
func (x *Index) FindPossibleConflicts() []*Conflict {
	byName := x.groupEntriesWithUnknownScope()
	var conflicts []*Conflict
	reported := map[ClaimPair]bool{}
	for _, c := range x.claims {
		if len(byName) == 0 || c.OwningObject == nil || !c.IsWriting() || c.hasConflict {
			continue
		}
		var candidates []*scopedEntries
		if c.IsAuthoritative() {
			candidates = byName[newNameKey(c.getBucketKey(), nil)]
		}
		for _, e := range c.Entries {
			if !c.IsAuthoritative() && e.InverseObject != nil {
				key := newBucketKey(c.Writer.Relationship, catalog.Subject, c.OwningObject, "")
				candidates = append(candidates, byName[newNameKey(key, e.InverseObject)]...)
			}
		}
		scope := c.OwningObject.Key.scope.Value()
		for _, group := range candidates {
			if group.scope == scope || !group.scope.MayOverlap(scope) {
				continue
			}
			i := slices.IndexFunc(group.entries, func(entry EntryReference) bool {
				return c.wouldConflict(entry) && (x.IsExempt == nil || !x.IsExempt(c, entry.Claim))
			})
			if i < 0 {
				continue
			}
			if other := group.entries[i].Claim; !reported[ClaimPair{other, c}] {
				reported[ClaimPair{c, other}] = true
				conflicts = append(conflicts, &Conflict{Owner: c, ConflictingEntries: []EntryReference{group.entries[i]}})
			}
			break
		}
	}
	return conflicts
}

// groupEntriesWithUnknownScope returns the entries on the names that some object has in an unknown scope.
func (x *Index) groupEntriesWithUnknownScope() entriesByName {
	names := map[nameKey]bool{}
	for key := range x.buckets {
		if !key.object.scope.Value().IsKnown() {
			names[newNameKey(key, nil)] = true
		}
	}
	byName := entriesByName{}
	for _, c := range x.claims {
		for i := 0; i < len(c.Entries) && len(names) > 0 && c.IsWriting(); i++ {
			for side, o := range c.listKnownSides(c.Entries[i]) {
				key := newBucketKey(c.Writer.Relationship, side, o, "")
				if !names[newNameKey(key, nil)] {
					continue
				}
				scope, entry := o.Key.scope.Value(), EntryReference{c, c.GetObject(side.Opposite(), c.Entries[i])}
				byName.add(newNameKey(key, nil), scope, entry)
				if entry.isNamedAdditive() {
					byName.add(newNameKey(key, entry.InverseObject), scope, entry)
				}
				if partition := entry.getPartition(); partition != "" && side == catalog.Subject {
					byName.add(newNameKey(newBucketKey(c.Writer.Relationship, side, o, partition), nil), scope, entry)
				}
			}
		}
	}
	return byName
}

// wouldConflict reports whether an entry would conflict with the claim if they were in one scope.
func (c *Claim) wouldConflict(entry EntryReference) bool {
	other, side := entry.Claim, c.Writer.OwningSide()
	isPeer := other.Writer.OwningSide() == side && other.IsAuthoritative() == c.IsAuthoritative()
	switch {
	case c.Writer.Relationship.Identity, c.Writer.Names[side].Self && other.Writer.Names[side].Self:
		return false // two resources that each created an object of this name are in different scopes
	case isPeer && c.AgreesWith(other):
		return false
	case !c.IsAuthoritative():
		return isPeer
	}
	isListed := entry.InverseObject != nil && slices.ContainsFunc(c.Entries, func(e Entry) bool {
		return e.InverseObject != nil && e.InverseObject.Key.WithoutScope() == entry.InverseObject.Key.WithoutScope()
	})
	if other.Writer.Absent {
		return isListed
	}
	return !c.Tolerates(entry.InverseObject) && (!isListed || !c.Writer.Exclusive)
}
