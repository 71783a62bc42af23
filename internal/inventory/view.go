package inventory

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/ownership"
)

// maxPossibleMatches limits the claims that one key selects from scopes that only may be the local one.
const maxPossibleMatches = 16

// A View is an inventory as seen from one stack, the local stack. It omits that stack's own older claims.
type View struct {
	// IsIncremental says that the local claims arrive over several calls. A secret name that no local claim has used
	// so far is then restored as unknown, and otherwise as different from every local name.
	IsIncremental bool
	// Unchecked lists the claims of other stacks that could not be restored.
	Unchecked []ownership.Note

	inventory *Inventory
	catalog   *catalog.Catalog
	now       time.Time
	isLocal   []bool // by stack index
	resolvers map[int32]*ownership.Resolver

	searchedKeys   map[searchedKey]bool
	restoredClaims map[uint32]bool

	localNames     localNames
	inferredScopes inferredScopes
}

type searchedKey struct {
	hash  uint64
	scope ownership.ScopeRecord
}

// NewView returns the view from the stack named "organization/project/stack" or "project/stack".
func (inv *Inventory) NewView(relationships *catalog.Catalog, stackName string, now time.Time) *View {
	view := &View{
		inventory: inv, catalog: relationships, now: now, resolvers: map[int32]*ownership.Resolver{},
		searchedKeys: map[searchedKey]bool{}, restoredClaims: map[uint32]bool{}, localNames: localNames{salt: inv.header.Salt},
		inferredScopes: newInferredScopes(),
	}
	for _, stack := range inv.header.Stacks {
		view.isLocal = append(view.isLocal, isSameStack(stack.Name, stackName))
	}
	return view
}

// isSameStack compares the organizations only if both names have one. An export and a preview's JSON record none, and
// every stack of a self-managed backend has the placeholder "organization".
func isSameStack(a, b string) bool {
	splitOrganization := func(name string) (organization, rest string) {
		if strings.Count(name, "/") < 2 {
			return "organization", name
		}
		organization, rest, _ = strings.Cut(name, "/")
		return organization, rest
	}
	organizationA, restA := splitOrganization(a)
	organizationB, restB := splitOrganization(b)
	return restA == restB && (organizationA == organizationB || organizationA == "organization" || organizationB == "organization")
}

// FindClaims returns the claims of other stacks that can conflict with the local claims, or that declare one of their
// entries. It also returns those with an entry on one of deletedObjects. A view returns each claim once.
func (v *View) FindClaims(claims []*ownership.Claim, deletedObjects ...*ownership.Object) ([]*ownership.Claim, error) {
	var keys []indexKey
	for _, claim := range claims {
		if err := v.inferScopes(v.inferredScopes, claim); err != nil {
			return nil, err
		}
		record := claim.ToRecord()
		keys = append(keys, listLookupKeys(claim, record)...)
		v.localNames.addObjects(append(listObjects(record), &ownership.ObjectRecord{Key: record.Key})...)
	}
	for _, object := range deletedObjects {
		keys = append(keys, v.listObjectKeys(object)...)
	}
	var claimIndexes []uint32
	for _, key := range keys {
		matches, err := v.searchKey(key)
		if err != nil {
			return nil, err
		}
		claimIndexes = append(claimIndexes, matches...)
	}
	slices.Sort(claimIndexes)
	return v.restoreClaims(claimIndexes)
}

// listObjectKeys returns the keys of all claims on an object, in every relationship.
func (v *View) listObjectKeys(object *ownership.Object) []indexKey {
	record := object.ToRecord()
	if !hasName(record) {
		return nil
	}
	v.localNames.addObjects(record)
	var keys []indexKey
	for _, relationship := range v.catalog.ListRelationships() {
		for side, kind := range relationship.Kinds {
			if kind != nil && kind.Name == object.GetIdentity().Kind {
				for _, class := range []keyClass{authoritativeKey, entryKey} {
					keys = append(keys, indexKey{class: class, relationship: relationship.ID, side: catalog.Side(side), object: record})
				}
			}
		}
	}
	return keys
}

func (v *View) getStackIndex(claimIndex uint32) int32 {
	return v.inventory.stackIndexByBlock[claimIndex/claimsPerBlock]
}

// findPostings returns the postings of other stacks that may be in scope.
func (v *View) findPostings(keyHash uint64, scope indexScope) ([]posting, error) {
	postings, err := v.inventory.findPostings(postingQuery{keyHash, scope})
	return slices.DeleteFunc(slices.Clone(postings), func(p posting) bool { return v.isLocal[v.getStackIndex(p.claimIndex)] }), err
}

// searchKey returns the indexes of the claims that a key selects, or nothing if it was searched before.
func (v *View) searchKey(key indexKey) ([]uint32, error) {
	searched := searchedKey{key.hash(v.inventory.header.Salt), v.inferredScopes.resolveScope(key.object.ScopeRecord)}
	if v.searchedKeys[searched] {
		return nil, nil
	}
	v.searchedKeys[searched] = true
	scope := newIndexScope(searched.scope)
	postings, err := v.findPostings(searched.hash, scope)
	var claimIndexes []uint32
	possibleMatchCount := 0
	for _, p := range postings {
		if !scope.isKnown() || !v.inventory.header.Scopes[p.scopeIndex].isKnown() {
			if possibleMatchCount++; possibleMatchCount > maxPossibleMatches {
				continue
			}
		}
		claimIndexes = append(claimIndexes, p.claimIndex)
	}
	return claimIndexes, err
}

func (v *View) restoreClaims(claimIndexes []uint32) ([]*ownership.Claim, error) {
	var claims []*ownership.Claim
	for _, claimIndex := range claimIndexes {
		if v.restoredClaims[claimIndex] {
			continue
		}
		v.restoredClaims[claimIndex] = true
		record, err := v.inventory.readClaim(claimIndex)
		if err != nil {
			return nil, err
		}
		resolver := v.getResolver(v.getStackIndex(claimIndex))
		v.localNames.restoreSecrets(&record, v.IsIncremental)
		claim, err := resolver.RestoreClaim(record)
		if err != nil {
			v.Unchecked = append(v.Unchecked, ownership.Note{URN: record.URN, Reason: fmt.Sprintf(
				"%v; the inventory was written by Truce %s or with another configuration", err, v.inventory.header.TruceVersion)})
			continue
		}
		if claim, err = v.localizeClaim(resolver, record, claim); err != nil {
			return nil, err
		}
		claims = append(claims, claim)
	}
	return claims, nil
}

func (v *View) getResolver(stackIndex int32) *ownership.Resolver {
	if v.resolvers[stackIndex] == nil {
		resolver := ownership.NewResolver(v.catalog, v.inventory.header.Stacks[stackIndex].Name)
		resolver.Stored, resolver.Provenance = true, v.formatProvenance(resolver.Name)
		v.resolvers[stackIndex] = resolver
	}
	return v.resolvers[stackIndex]
}

func (v *View) formatProvenance(stackName string) string {
	return fmt.Sprintf("The inventory of stack %s is %s old. If that stack has changed since, or the resource has moved "+
		"from it, run truce inventory again.", stackName, v.inventory.formatAge(v.now))
}
