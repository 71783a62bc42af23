package policies

import (
	"slices"

	"github.com/truce-iac/truce/internal/diagnostic"
)

// A grantKey is a principal on a target, without the scope.
type grantKey struct {
	role                       grantRole
	principal, database, table grantName
}

// wildcardName stands for every name in a grantKey.
var wildcardName = grantName{text: "\x00"}

// A grantIndex holds the grants that can override another, and the evidence of hybrid access mode.
type grantIndex struct {
	grants map[grantKey][]*grant
	// hybridScopes are those of data locations in hybrid access mode, and of opt-ins with an unknown name.
	hybridScopes map[grantScope]bool
}

func newGrantIndex(grants []*grant) grantIndex {
	index := grantIndex{map[grantKey][]*grant{}, map[grantScope]bool{}}
	type identity struct {
		grantKey
		scope        grantScope
		allowsSelect bool
	}
	seen := map[identity]bool{}
	for _, g := range grants {
		t := g.target
		exact := grantKey{g.role, g.principal, t.database, t.table}
		switch id := (identity{exact, t.scope, g.allowsSelect}); {
		case g.role == dataLocation, g.role == optIn && (!t.isKnown() || g.principal == unknownName):
			index.hybridScopes[t.scope] = true
		case g.role == permission && g.onColumns && g.principal != allowedPrincipals, seen[id]:
		default:
			seen[id] = true
			index.grants[exact] = append(index.grants[exact], g)
			index.addSample(grantKey{g.role, wildcardName, wildcardName, wildcardName}, g)
			index.addSample(grantKey{g.role, g.principal, wildcardName, wildcardName}, g)
			if !t.isKnown() {
				index.addSample(grantKey{g.role, g.principal, unknownName, wildcardName}, g)
			} else if !t.isDatabase() {
				inDatabase := grantKey{g.role, g.principal, t.database, wildcardName}
				index.grants[inDatabase] = append(index.grants[inDatabase], g)
			}
		}
	}
	return index
}

// addSample keeps only the first grants under a key whose matches are inconclusive, so that unknown names do not
// compare every grant with every other.
func (x grantIndex) addSample(key grantKey, g *grant) {
	const maxSamples = 64
	if len(x.grants[key]) < maxSamples {
		x.grants[key] = append(x.grants[key], g)
	}
}

// findOverlapping returns the grants of a principal on a target with the same names, or with unknown ones.
func (x grantIndex) findOverlapping(role grantRole, principal grantName, t grantTarget) []*grant {
	find := func(table grantName) []*grant { return x.grants[grantKey{role, principal, t.database, table}] }
	unknown := x.grants[grantKey{role, principal, unknownName, wildcardName}]
	switch {
	case !t.isKnown():
		return x.grants[grantKey{role, principal, wildcardName, wildcardName}]
	case t.isDatabase():
		return slices.Concat(find(t.table), unknown)
	case t.table == allTables:
		return slices.Concat(find(wildcardName), unknown)
	}
	return slices.Concat(find(t.table), find(allTables), unknown)
}

// findOverride returns the grant that voids the limits of g, or nil. uncertainty is set if it only may do so.
func (x grantIndex) findOverride(g *grant) (override *grant, uncertainty diagnostic.Text) {
	candidates := x.findOverlapping(permission, allowedPrincipals, g.target)
	if g.onColumns {
		candidates = slices.Concat(candidates, x.findOverlapping(permission, g.principal, g.target))
	}
	for _, wide := range candidates {
		toAll, name := wide.principal == allowedPrincipals, wide.location.FormatResource(g.location.Stack)
		switch {
		case !wide.target.scope.mayEqual(g.target.scope), !wide.target.database.mayEqual(g.target.database):
		case toAll && x.isOptedIn(g, wide), !toAll && !areIncompatible(wide, g):
		case !g.target.isKnown() || !wide.target.isKnown() || !toAll && g.principal == unknownName:
			override, uncertainty = wide, diagnostic.Format("may be overridden by %s, but a name is not known", name)
		case wide.target.scope != g.target.scope:
			override, uncertainty = wide, diagnostic.Format("is overridden by %s if both are in one catalog and region, which is unknown", name)
		case toAll && x.mayBeOptedIn(g):
			override, uncertainty = wide, diagnostic.Format("takes effect in hybrid access mode only if its principal is opted in, and no resource declares that")
		default:
			return wide, nil
		}
	}
	return override, uncertainty
}

// areIncompatible reports whether one principal cannot hold both grants. AWS allows no permission on a table beside a
// selection of its columns.
func areIncompatible(onTable, onColumns *grant) bool {
	return onTable.allowsSelect || onColumns.limitsColumns && onTable.target.table != allTables
}

// isOptedIn reports whether the principal of g is opted in where g overlaps a grant to all principals.
func (x grantIndex) isOptedIn(g, toAll *grant) bool {
	overlap := g.target
	if overlap.table == allTables {
		overlap.table = toAll.target.table
	}
	return overlap.isKnown() && slices.ContainsFunc(x.findOverlapping(optIn, g.principal, overlap), func(o *grant) bool {
		return o.target.scope.mayEqual(overlap.scope) && (o.target.table == overlap.table || o.target.table == allTables)
	})
}

// mayBeOptedIn reports whether an opt-in for g may exist outside the input. Only a data lake administrator can create
// one, and aws-native has no type for it.
func (x grantIndex) mayBeOptedIn(g *grant) bool {
	for scope := range x.hybridScopes {
		if scope.mayEqual(g.target.scope) {
			return true
		}
	}
	if g.principal == unknownName && len(x.grants[grantKey{optIn, wildcardName, wildcardName, wildcardName}]) > 0 {
		return true
	}
	return len(x.grants[grantKey{optIn, g.principal, g.target.database, grantName{}}]) > 0
}
