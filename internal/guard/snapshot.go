package guard

import (
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
)

// A snapshot is the claims of a whole stack: in the prior state, in a dry run, or at the end of the program.
type snapshot struct {
	catalog   *catalog.Catalog
	resolver  *ownership.Resolver
	index     ownership.Index
	resources map[string]*resource.Resource
	claims    map[string][]*ownership.Claim
	byNames   map[entryKey][]entry
	byObject  map[objectKey][]entry
	// isIncomplete says that the program may declare anything else.
	isIncomplete bool
}

// An entry is one entry of a claim.
type entry struct {
	claim *ownership.Claim
	ownership.Entry
}

// An entryKey has the normalized names of an entry's subject and member. Scopes are compared separately, because
// they can be unknown.
type entryKey struct {
	relationship *catalog.Relationship
	names        [2]string
}

type objectKey struct {
	relationship *catalog.Relationship
	side         catalog.Side
	name         string
}

// The names that no object has.
const (
	unknownName = "\x00unknown" // any object
	newName     = "\x00new"     // an object that does not exist yet
	noName      = ""            // the member of a singleton setting, or of a writer that does not name its entries
)

func getName(o *ownership.Object) string {
	if o == nil {
		return unknownName
	}
	switch identity := o.GetIdentity(); {
	case identity.Name == "":
		return newName
	case identity.Key != "":
		return identity.Key + "\x01" + identity.Name
	default:
		return identity.Name
	}
}

func (e entry) getObject(side catalog.Side) *ownership.Object {
	return e.claim.GetObject(side, e.Entry)
}

func (e entry) getKey() entryKey {
	key := entryKey{e.claim.Writer.Relationship, [2]string{getName(e.getObject(catalog.Subject)), getName(e.getObject(catalog.Member))}}
	if !hasNamedEntries(e.claim.Writer) {
		key.names[catalog.Member] = noName
	} else if e.hasGeneratedName() {
		key.names[catalog.Member] = newName
	}
	return key
}

// hasGeneratedName reports whether the request leaves the name of the entry's member to the provider.
func (e entry) hasGeneratedName() bool {
	return e.InverseObject == nil && !e.claim.Partial && hasNamedEntries(e.claim.Writer) && e.claim.Writer.OwningSide() == catalog.Subject
}

// isIdentified reports whether the entry can be compared with those of other writers.
func (e entry) isIdentified() bool {
	names := e.getKey().names
	return !slices.Contains(names[:], unknownName) && !slices.Contains(names[:], newName) &&
		(names[catalog.Member] != noName || e.claim.Writer.Mode == catalog.Singleton)
}

func listEntries(claims ...*ownership.Claim) (entries []entry) {
	for _, c := range claims {
		for _, e := range c.Entries {
			if c.IsWriting() && !declaresAbsence(c.Writer) {
				entries = append(entries, entry{c, e})
			}
		}
	}
	return entries
}

// newSnapshot indexes resources. Those of the prior state are evidence for the accounts of the providers.
func (g *Guard) newSnapshot(resources []*resource.Resource) *snapshot {
	s := &snapshot{
		catalog: g.Catalog, resolver: g.newResolver(), resources: map[string]*resource.Resource{},
		claims: map[string][]*ownership.Claim{}, byNames: map[entryKey][]entry{}, byObject: map[objectKey][]entry{},
	}
	s.index.Accept = g.allowsConflict
	evidence := slices.Clone(resources)
	if g.prior != nil {
		for _, p := range g.prior.guarded {
			evidence = append(evidence, &p.Resource)
		}
	}
	s.resolver.InferScopes(evidence)
	for _, r := range resources {
		s.resources[r.URN] = r
		s.resolver.IndexObjects(r)
	}
	for _, r := range resources {
		s.claims[r.URN] = s.resolver.ExtractClaims(r)
		for _, c := range s.claims[r.URN] {
			s.index.Add(c)
		}
		for _, e := range listEntries(s.claims[r.URN]...) {
			key := e.getKey()
			s.byNames[key] = append(s.byNames[key], e)
			for side, name := range key.names {
				object := objectKey{key.relationship, catalog.Side(side), name}
				s.byObject[object] = append(s.byObject[object], e)
			}
		}
	}
	return s
}

// readClaims returns the claims of a resource that is not part of the snapshot, with the snapshot's objects.
func (s *snapshot) readClaims(r *resource.Resource) []*ownership.Claim {
	outside := *r
	outside.URN, outside.Dependencies = r.URN+"#outside", nil
	s.resolver.IndexObjects(&outside)
	claims := s.resolver.ExtractClaims(&outside)
	for _, c := range claims {
		c.URN = r.URN
	}
	return claims
}

// matches are the entries of a snapshot that are, or may be, equal to one entry.
type matches struct {
	certain []entry
	// possible have an unknown name or scope.
	possible []entry
	// unnamed belong to writers of the same subject that do not name their entries.
	unnamed []entry
}

// findMatches compares an entry from readClaims with those of every resource but ownURN.
func (s *snapshot) findMatches(e entry, ownURN string) (found matches) {
	key := e.getKey()
	subject, member := key.names[catalog.Subject], key.names[catalog.Member]
	candidates := slices.Clone(s.byNames[entryKey{key.relationship, [2]string{unknownName, unknownName}}])
	if member == noName {
		candidates = slices.Concat(s.byObject[objectKey{key.relationship, catalog.Subject, subject}],
			s.byObject[objectKey{key.relationship, catalog.Subject, unknownName}])
	} else {
		for _, names := range [][2]string{key.names, {subject, unknownName}, {unknownName, member}, {subject, noName}, {unknownName, noName}} {
			candidates = append(candidates, s.byNames[entryKey{key.relationship, names}]...)
		}
	}
	for _, other := range candidates {
		isSame, mayBeSame := compareScopes(e, other)
		// Two resources cannot both have created one object.
		side := e.claim.Writer.OwningSide()
		mayBeSame = mayBeSame && (isSame || !e.claim.Writer.Names[side].Self || !other.claim.Writer.Names[side].Self)
		switch otherKey := other.getKey(); {
		case other.claim.URN == ownURN || !mayBeSame:
		case !isSame || slices.Contains(otherKey.names[:], unknownName):
			found.possible = append(found.possible, other)
		case otherKey == key && e.isIdentified():
			found.certain = append(found.certain, other)
		default:
			found.unnamed = append(found.unnamed, other)
		}
	}
	return found
}

func compareScopes(a, b entry) (isSame, mayBeSame bool) {
	isSame, mayBeSame = true, true
	for _, side := range []catalog.Side{catalog.Subject, catalog.Member} {
		if x, y := a.getObject(side), b.getObject(side); x != nil && y != nil && x.Key != y.Key {
			isSame, mayBeSame = false, mayBeSame && x.MayShareScope(y)
		}
	}
	return isSame, mayBeSame
}

// isDeclared reports whether a resource other than ownURN is known to declare an entry, or to write its subject in a
// way that cannot be compared. mayBeDeclared is also true where that cannot be ruled out.
func (s *snapshot) isDeclared(e entry, ownURN string) (isDeclared, mayBeDeclared bool) {
	found := s.findMatches(e, ownURN)
	isDeclared = len(found.certain)+len(found.unnamed) > 0
	return isDeclared, isDeclared || len(found.possible) > 0 || s.isIncomplete
}

func findClaim(claims []*ownership.Claim, w *catalog.Writer) *ownership.Claim {
	if i := slices.IndexFunc(claims, func(c *ownership.Claim) bool { return c.Writer == w }); i >= 0 {
		return claims[i]
	}
	return nil
}
