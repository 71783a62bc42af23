package inventory

import (
	"encoding/binary"
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/ownership"
)

// A keyClass says how a claim relates to the object that an index key names.
type keyClass string

const (
	// authoritativeKey selects the authoritative claims on the object, in any state.
	authoritativeKey keyClass = "authoritative"
	// entryKey selects the other claims that write an entry with the object.
	entryKey keyClass = "entry"
	// pairKey selects the additive claims on one subject and member.
	pairKey keyClass = "pair"
)

var sideNames = [...]string{catalog.Subject: "subject", catalog.Member: "member"}

// An indexKey selects claims by object name. The postings hold the scopes, so that a lookup can match unknown ones.
type indexKey struct {
	class        keyClass
	relationship string
	side         catalog.Side
	object       *ownership.ObjectRecord
	// memberName is set for a pairKey, whose object is the subject.
	memberName string
}

func (k indexKey) hash(s salt) uint64 {
	sum := s.hash(string(k.class), k.relationship, sideNames[k.side], k.object.Name, k.memberName)
	return binary.BigEndian.Uint64(sum[:]) &^ producerBit
}

// producerBit is set in the hashes of producer keys only. Their postings name a stack's first block, and no claim.
const producerBit = 1

// hashProducerKey returns the hash of the key that selects the stacks which create an object.
func hashProducerKey(s salt, identity ownership.ObjectIdentity) uint64 {
	sum := s.hash("producer", identity.Kind, identity.Name)
	return binary.BigEndian.Uint64(sum[:]) | producerBit
}

func hasName(object *ownership.ObjectRecord) bool { return object != nil && object.Name != "" }

// listKeys returns the keys under which a claim is stored.
func listKeys(claim *ownership.Claim, record ownership.ClaimRecord) []indexKey {
	var keys []indexKey
	side := claim.Writer.OwningSide()
	if hasName(record.OwningObject) {
		class := entryKey
		if claim.IsAuthoritative() {
			class = authoritativeKey
		}
		keys = append(keys, indexKey{class: class, relationship: record.Relationship, side: side, object: record.OwningObject})
	}
	for _, inverse := range record.Entries {
		if !claim.IsWriting() || !hasName(inverse) {
			continue
		}
		keys = append(keys, indexKey{class: entryKey, relationship: record.Relationship, side: side.Opposite(), object: inverse})
		if !claim.IsAuthoritative() && hasName(record.OwningObject) {
			keys = append(keys, indexKey{pairKey, record.Relationship, side, record.OwningObject, inverse.Name})
		}
	}
	return keys
}

// listLookupKeys returns the keys of the claims that can conflict with a claim, or declare what it removes.
func listLookupKeys(claim *ownership.Claim, record ownership.ClaimRecord) []indexKey {
	var keys []indexKey
	for _, key := range listKeys(claim, record) {
		counterpart := key
		switch key.class {
		case authoritativeKey:
			counterpart.class = entryKey
			keys = append(keys, key)
		case entryKey:
			counterpart.class = authoritativeKey
		case pairKey:
		}
		keys = append(keys, counterpart)
	}
	return keys
}

// An indexScope is a scope without the tokens of its unknown parts, which mean nothing in another stack.
type indexScope ownership.ScopeRecord

func newIndexScope(scope ownership.ScopeRecord) indexScope {
	if scope.IsAccountUnknown {
		scope.Account = ""
	}
	if scope.IsRegionUnknown {
		scope.Region = ""
	}
	return indexScope(scope)
}

func (s *indexScope) isKnown() bool { return !s.IsAccountUnknown && !s.IsRegionUnknown }

func (s *indexScope) mayOverlap(other *indexScope) bool {
	return (s.IsAccountUnknown || other.IsAccountUnknown || s.Account == other.Account) &&
		(s.IsRegionUnknown || other.IsRegionUnknown || s.Region == other.Region)
}

// listObjects returns the known objects of a record.
func listObjects(record ownership.ClaimRecord) []*ownership.ObjectRecord {
	objects := make([]*ownership.ObjectRecord, 0, 1+len(record.Entries)+len(record.Exceptions))
	for _, object := range slices.Concat([]*ownership.ObjectRecord{record.OwningObject}, record.Entries, record.Exceptions) {
		if object != nil {
			objects = append(objects, object)
		}
	}
	return objects
}
