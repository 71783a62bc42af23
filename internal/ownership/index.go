package ownership

import (
	"iter"
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
)

// An Index holds claims by the objects that they refer to, and finds their conflicts as they are added. Claims can come
// from many stacks. The zero Index is empty.
type Index struct {
	// Accept, if set, is called before two claims are reported as a conflict. If it returns true, they are not.
	Accept func(owner, other *Claim) bool
	// IsExempt, if set, selects the pairs that FindPossibleConflicts omits.
	IsExempt func(owner, other *Claim) bool
	// Undecided lists the pairs in which it is unknown whether the exclusive owner lists the other claim's entry: one of
	// them has an unknown value, or the owner MayBeRewritten.
	Undecided []ClaimPair

	claims    []*Claim
	buckets   map[bucketKey]*claimBucket
	conflicts []*Conflict
	// reportedPairs has the first conflict between two resources, so that they are reported in no other.
	reportedPairs map[[2]resourceKey]*Conflict
}

// A ClaimPair is an authoritative claim, and another that writes an entry of its owning object.
type ClaimPair struct{ Owner, Other *Claim }

type resourceKey struct {
	stack *Resolver
	urn   string
}

func (c *Claim) getResourceKey() resourceKey { return resourceKey{c.Stack, c.URN} }

// A bucketKey names one side of a relationship. The partition of its object is empty for the bucket of all entries.
type bucketKey struct {
	relationship *catalog.Relationship
	side         catalog.Side
	object       Key
}

func newBucketKey(r *catalog.Relationship, side catalog.Side, o *Object, partition string) bucketKey {
	key := bucketKey{r, side, o.Key}
	if partition != "" {
		key.object.partition = partition
	}
	return key
}

// A claimBucket holds the claims on one object in one relationship.
type claimBucket struct {
	// owners are the authoritative claims that write, and inactive those that are unset or ignored.
	owners, inactive []*Claim
	// entries are those of all claims that write.
	entries []EntryReference
	// additive holds the additive claims by inverse object, once entries is too long to scan.
	additive map[Key][]*Claim
}

// maxRedundantClaims limits the claims on one list, setting or entry that later claims are compared with, beyond
// which a claim is retained only if its conflicts with all of those were accepted. It keeps the number of comparisons
// linear where thousands of resources write the same thing.
const maxRedundantClaims = 16

// An EntryReference is one entry of a claim, seen from one of its sides.
type EntryReference struct {
	Claim *Claim
	// InverseObject is the object on the entry's other side, if known.
	InverseObject *Object
}

func (e EntryReference) getPartition() string {
	if partition := e.Claim.getLimits().partition; partition != "" || e.InverseObject == nil {
		return partition
	}
	return e.InverseObject.Key.partition
}

// A Conflict is one claim, and the entries of other claims that it overwrites or duplicates.
type Conflict struct {
	Owner              *Claim
	ConflictingEntries []EntryReference
}

// Claims returns the added claims, in order.
func (x *Index) Claims() []*Claim { return x.claims }

// Conflicts returns the conflicts, in the order in which they were found.
func (x *Index) Conflicts() []*Conflict { return x.conflicts }

// Add indexes a claim and returns the new conflicts. The claim can also join earlier ones.
func (x *Index) Add(c *Claim) []*Conflict {
	conflictCount := len(x.conflicts)
	x.claims = append(x.claims, c)
	if c.OwningObject != nil && c.IsAuthoritative() {
		x.addOwner(c)
	}
	for i := 0; i < len(c.Entries) && c.IsWriting(); i++ {
		x.addEntry(c, catalog.Subject, c.Entries[i])
		if c.Writer.Relationship.HasMemberOwners {
			x.addEntry(c, catalog.Member, c.Entries[i])
		}
	}
	return x.conflicts[conflictCount:]
}

func (x *Index) getOrCreateBucket(key bucketKey) *claimBucket {
	bucket := x.buckets[key]
	if bucket == nil {
		if x.buckets == nil {
			x.buckets = map[bucketKey]*claimBucket{}
		}
		bucket = &claimBucket{}
		x.buckets[key] = bucket
	}
	return bucket
}

func (c *Claim) getBucketKey() bucketKey {
	return newBucketKey(c.Writer.Relationship, c.Writer.OwningSide(), c.OwningObject, c.getLimits().partition)
}

func (x *Index) addOwner(c *Claim) {
	bucket := x.getOrCreateBucket(c.getBucketKey())
	if !c.IsWriting() {
		bucket.inactive = append(bucket.inactive, c)
		return
	}
	if x.compareWithPeers(bucket.owners, EntryReference{Claim: c}) {
		bucket.owners = append(bucket.owners, c)
		for _, entry := range bucket.entries {
			x.compareWithOwner(c, entry)
		}
	}
}

func (x *Index) addEntry(c *Claim, side catalog.Side, e Entry) {
	o := c.GetObject(side, e)
	if o == nil {
		return
	}
	entry := EntryReference{Claim: c, InverseObject: c.GetObject(side.Opposite(), e)}
	addToBucket := func(partition string, findsDuplicates bool) {
		bucket := x.getOrCreateBucket(newBucketKey(c.Writer.Relationship, side, o, partition))
		for _, owner := range bucket.owners {
			x.compareWithOwner(owner, entry)
		}
		if findsDuplicates {
			peers := bucket.findAdditiveClaims(entry.InverseObject.Key)
			if x.compareWithPeers(peers, entry) && bucket.additive != nil {
				bucket.additive[entry.InverseObject.Key] = append(peers, c)
			}
		}
		bucket.entries = append(bucket.entries, entry)
	}
	addToBucket("", side == catalog.Subject && entry.isNamedAdditive())
	if partition := entry.getPartition(); partition != "" && side == catalog.Subject {
		addToBucket(partition, false)
	}
}

func (e EntryReference) isNamedAdditive() bool {
	return !e.Claim.IsAuthoritative() && e.InverseObject != nil
}

// findAdditiveClaims returns the additive claims on the entry with an inverse object.
func (b *claimBucket) findAdditiveClaims(inverse Key) []*Claim {
	if b.additive == nil && len(b.entries) > maxScanLength {
		b.additive = map[Key][]*Claim{}
		for _, entry := range b.entries {
			if entry.isNamedAdditive() {
				b.additive[entry.InverseObject.Key] = append(b.additive[entry.InverseObject.Key], entry.Claim)
			}
		}
	}
	claims := b.additive[inverse]
	for i := 0; i < len(b.entries) && b.additive == nil; i++ {
		if entry := b.entries[i]; entry.isNamedAdditive() && entry.InverseObject.Key == inverse {
			claims = append(claims, entry.Claim)
		}
	}
	return claims
}

// compareWithPeers reports a claim's conflict with the first earlier claim on the same list, setting or entry for
// which it is not accepted. It returns whether later claims must be compared with this one too.
func (x *Index) compareWithPeers(peers []*Claim, entry EntryReference) (retain bool) {
	isRedundant := false
	for _, peer := range peers {
		if peer.AgreesWith(entry.Claim) || peer.getResourceKey() == entry.Claim.getResourceKey() {
			isRedundant = true
		} else if x.reportConflict(peer, entry) {
			isRedundant = true
			break
		}
	}
	return !isRedundant || len(peers) < maxRedundantClaims
}

// compareWithOwner checks an entry against an authoritative claim on one of its objects.
func (x *Index) compareWithOwner(owner *Claim, entry EntryReference) {
	other := entry.Claim
	if other.IsAuthoritative() && other.Writer.OwningSide() == owner.Writer.OwningSide() {
		// compareWithPeers handles two claims on one partition. A claim on all partitions is the owner in its conflict
		// with a claim on one, which it finds through that claim's entries, if there are any.
		ownerPartition := owner.getLimits().partition
		if ownerPartition == other.getLimits().partition || ownerPartition != "" && len(owner.Entries) > 0 {
			return
		}
	}
	switch {
	case owner.Tolerates(entry.InverseObject):
	case other.Writer.Absent:
		if owner.ListsObject(entry.InverseObject) {
			x.reportConflict(owner, entry)
		}
	case !owner.Writer.Exclusive && !other.Writer.Exclusive:
		x.reportConflict(owner, entry)
	case owner.ListsObject(entry.InverseObject):
		if owner.MayBeRewritten {
			x.Undecided = append(x.Undecided, ClaimPair{owner, other})
		}
	case entry.InverseObject == nil && len(owner.Entries) > 0 || owner.Partial:
		x.Undecided = append(x.Undecided, ClaimPair{owner, other})
	default:
		x.reportConflict(owner, entry)
	}
}

// reportConflict returns false if the two claims belong to one resource, or if Accept accepts them.
func (x *Index) reportConflict(owner *Claim, entry EntryReference) bool {
	a, b := owner.getResourceKey(), entry.Claim.getResourceKey()
	if a == b {
		return false
	}
	owner.hasConflict, entry.Claim.hasConflict = true, true
	if x.Accept != nil && x.Accept(owner, entry.Claim) {
		return false
	}
	earlier := x.reportedPairs[[2]resourceKey{a, b}]
	if earlier != nil && earlier.Owner != owner || x.reportedPairs[[2]resourceKey{b, a}] != nil {
		return true
	}
	if owner.conflict == nil {
		owner.conflict = &Conflict{Owner: owner}
		x.conflicts = append(x.conflicts, owner.conflict)
	}
	owner.conflict.ConflictingEntries = append(owner.conflict.ConflictingEntries, entry)
	if x.reportedPairs == nil {
		x.reportedPairs = map[[2]resourceKey]*Conflict{}
	}
	x.reportedPairs[[2]resourceKey{a, b}] = owner.conflict
	return true
}

// FindOtherEntries yields the entries that other resources write on a claim's owning object, except those that the
// claim tolerates.
func (x *Index) FindOtherEntries(c *Claim) iter.Seq[EntryReference] {
	return func(yield func(EntryReference) bool) {
		for _, entry := range x.findBucket(c.Writer.Relationship, c.Writer.OwningSide(), c.OwningObject, c.getLimits().partition).entries {
			if entry.Claim.getResourceKey() != c.getResourceKey() && !c.Tolerates(entry.InverseObject) && !yield(entry) {
				return
			}
		}
	}
}

// FindAffectedClaims yields the unset and ignored claims on whose owning objects c writes.
func (x *Index) FindAffectedClaims(c *Claim) iter.Seq[*Claim] {
	return func(yield func(*Claim) bool) {
		for _, e := range c.Entries {
			for side, o := range c.listKnownSides(e) {
				owners := x.findBucket(c.Writer.Relationship, side, o, "").inactive
				if partition := (EntryReference{c, e.InverseObject}).getPartition(); partition != "" && side == catalog.Subject {
					owners = slices.Concat(owners, x.findBucket(c.Writer.Relationship, side, o, partition).inactive)
				}
				for _, owner := range owners {
					if owner.getResourceKey() != c.getResourceKey() && !yield(owner) {
						return
					}
				}
			}
		}
	}
}

// FindEntries yields the entries that are written on one side of a relationship.
func (x *Index) FindEntries(r *catalog.Relationship, side catalog.Side, o *Object) iter.Seq[EntryReference] {
	return slices.Values(x.findBucket(r, side, o, "").entries)
}

// FindAuthoritativeClaim returns the first claim that owns all entries on one side of a relationship, or nil. It
// prefers one that writes.
func (x *Index) FindAuthoritativeClaim(r *catalog.Relationship, side catalog.Side, o *Object) *Claim {
	bucket := x.findBucket(r, side, o, "")
	for _, claims := range [...][]*Claim{bucket.owners, bucket.inactive} {
		if len(claims) > 0 {
			return claims[0]
		}
	}
	return nil
}

var emptyBucket claimBucket

func (x *Index) findBucket(r *catalog.Relationship, side catalog.Side, o *Object, partition string) *claimBucket {
	if o != nil {
		if bucket := x.buckets[newBucketKey(r, side, o, partition)]; bucket != nil {
			return bucket
		}
	}
	return &emptyBucket
}
