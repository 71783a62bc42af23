package ownership

import (
	"hash/maphash"
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
)

// A ClaimFilter selects the few claims that can be part of a diagnostic. It works on hashes, so that an audit need not
// retain every claim of every stack. The policies return the same diagnostics for the selected claims as for all
// claims; a new policy on claims needs its case in traitSet.isRelevant.
type ClaimFilter struct {
	targets map[uint64]targetTraits
	// unscopedNames are the hashes of the names that some target has in an unknown scope.
	unscopedNames map[uint64]bool
}

type targetTraits struct {
	traits     traitSet
	firstStack int32
}

// A ClaimSummary is what a ClaimFilter needs of one stack's claims. It has no pointers for the garbage collector to scan.
type ClaimSummary []claimTarget

// A claimTarget is something that a claim refers to: one side of a relationship, an entry, or a relationship in a stack.
type claimTarget struct {
	// scopedHash is the hash of the target, and nameHash its hash without the scope.
	scopedHash, nameHash uint64
	claimIndex           int32
	traits               traitSet
	isScopeKnown         bool
}

type traitSet uint16

const (
	hasOwner           traitSet = 1 << iota // an authoritative claim writes the target
	hasAdditiveClaim                        // an additive claim declares the entry
	hasDuplicate                            // one of the two above occurs twice
	hasForeignEntry                         // a claim that does not own the target has an entry on it
	hasUnsetList                            // an unset list may remove entries
	hasIgnoredList                          // an ignored list
	hasUndeclaredEntry                      // an ignored list has an entry on the target that its stack does not declare
	isInSeveralStacks
	isSetOnSubjects // the stack sets a catalog.Writer.OneSide list on the subject's side
	isSetOnMembers
)

func (t traitSet) isRelevant() bool {
	hasAll := func(traits traitSet) bool { return t&traits == traits }
	return t&(hasDuplicate|hasUndeclaredEntry) != 0 || hasAll(hasOwner|hasForeignEntry) || hasAll(isSetOnSubjects|isSetOnMembers) ||
		t&(hasOwner|hasForeignEntry) != 0 && (hasAll(hasUnsetList) || hasAll(hasIgnoredList|isInSeveralStacks))
}

// NewClaimFilter returns the filter for a set of stacks.
func NewClaimFilter(stacks ...ClaimSummary) *ClaimFilter {
	f, targetCount := &ClaimFilter{unscopedNames: map[uint64]bool{}}, 0
	for _, summary := range stacks {
		for _, target := range summary {
			if !target.isScopeKnown {
				f.unscopedNames[target.nameHash] = true
			}
			if target.traits != 0 {
				targetCount++
			}
		}
	}
	f.targets = make(map[uint64]targetTraits, targetCount)
	for i, summary := range stacks {
		for _, target := range summary {
			if target.traits == 0 {
				continue
			}
			hash := f.getHash(target)
			merged, exists := f.targets[hash]
			if !exists {
				merged.firstStack = int32(i)
			} else if merged.firstStack != int32(i) {
				merged.traits |= isInSeveralStacks
			}
			if merged.traits&target.traits&(hasOwner|hasAdditiveClaim) != 0 {
				merged.traits |= hasDuplicate
			}
			merged.traits |= target.traits
			f.targets[hash] = merged
		}
	}
	return f
}

func (f *ClaimFilter) getHash(target claimTarget) uint64 {
	if f.unscopedNames[target.nameHash] {
		return target.nameHash
	}
	return target.scopedHash
}

// SelectClaims returns the ascending indexes of one stack's relevant claims.
func (f *ClaimFilter) SelectClaims(stack ClaimSummary) []int {
	var indexes []int
	for _, target := range stack {
		if f.targets[f.getHash(target)].traits.isRelevant() {
			indexes = append(indexes, int(target.claimIndex))
		}
	}
	return slices.Compact(indexes)
}

// SummarizeClaims returns the summary of all the claims of one stack.
func SummarizeClaims(claims []*Claim) ClaimSummary {
	var declared map[uint64]bool
	if slices.ContainsFunc(claims, func(c *Claim) bool { return c.State == Ignored && len(c.Entries) > 0 }) {
		declared = hashDeclaredEntries(claims)
	}
	summary := make(ClaimSummary, 0, 3*len(claims))
	for i, c := range claims {
		add := func(target claimTarget, traits traitSet) {
			target.claimIndex, target.traits = int32(i), traits
			summary = append(summary, target)
		}
		r, side := c.Writer.Relationship, c.Writer.OwningSide()
		if c.OwningObject != nil {
			add(newSideTarget(r, side, c.OwningObject), getOwningSideTrait(c))
		}
		if c.Writer.OneSide && c.State == Set {
			hash := maphash.Comparable(hashSeed, [2]string{c.Stack.Name, r.ID})
			add(claimTarget{scopedHash: hash, nameHash: hash, isScopeKnown: true}, isSetOnSubjects<<side)
		}
		for _, e := range c.Entries {
			switch {
			case e.InverseObject == nil:
			case c.IsWriting():
				if r.HasMemberOwners {
					add(newSideTarget(r, side.Opposite(), e.InverseObject), hasForeignEntry)
				}
				if !c.IsAuthoritative() && c.OwningObject != nil {
					add(newEntryTarget(c, e), hasAdditiveClaim)
				}
			case c.State == Ignored && (c.OwningObject == nil || !declared[newEntryTarget(c, e).scopedHash]):
				add(newSideTarget(r, side.Opposite(), e.InverseObject), hasUndeclaredEntry)
				if c.OwningObject != nil {
					add(newSideTarget(r, side, c.OwningObject), hasUndeclaredEntry)
				}
			}
		}
	}
	return slices.Clone(summary)
}

func getOwningSideTrait(c *Claim) traitSet {
	switch {
	case c.IsWriting() && c.IsAuthoritative():
		return hasOwner
	case c.IsWriting():
		return hasForeignEntry
	case c.State == Ignored:
		return hasIgnoredList
	case c.MayRemoveWhileUnset():
		return hasUnsetList
	}
	return 0
}

func hashDeclaredEntries(claims []*Claim) map[uint64]bool {
	hashes := map[uint64]bool{}
	for _, c := range claims {
		for _, e := range c.Entries {
			if c.IsWriting() && c.OwningObject != nil && e.InverseObject != nil {
				hashes[newEntryTarget(c, e).scopedHash] = true
			}
		}
	}
	return hashes
}

var hashSeed = maphash.MakeSeed()

// newSideTarget hashes the contents of the scope and not its handle, which changes once no key holds it.
func newSideTarget(r *catalog.Relationship, side catalog.Side, o *Object) claimTarget {
	scope := o.Key.scope.Value()
	nameHash := combineHashes(maphash.Comparable(hashSeed, [3]string{r.ID, o.Key.id, o.Key.partition}), uint64(side))
	return claimTarget{scopedHash: combineHashes(nameHash, maphash.Comparable(hashSeed, scope)), nameHash: nameHash, isScopeKnown: scope.IsKnown()}
}

func newEntryTarget(c *Claim, e Entry) claimTarget {
	subject := newSideTarget(c.Writer.Relationship, catalog.Subject, c.GetObject(catalog.Subject, e))
	member := newSideTarget(c.Writer.Relationship, catalog.Member, c.GetObject(catalog.Member, e))
	return claimTarget{
		scopedHash: combineHashes(subject.scopedHash, member.scopedHash), nameHash: combineHashes(subject.nameHash, member.nameHash),
		isScopeKnown: subject.isScopeKnown && member.isScopeKnown,
	}
}

func combineHashes(a, b uint64) uint64 { return maphash.Comparable(hashSeed, [2]uint64{a, b}) }
