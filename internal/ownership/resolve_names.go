package ownership

import (
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/value"
)

// buildKey normalizes a known name. Unless the provider has QualifiedNames, the scope in a long spelling counts only
// if the resource's own is known: otherwise the long and the short name of one object would get different keys.
func (e evaluator) buildKey(kind *catalog.Kind, name operand) Key {
	text, _ := name.value.(string)
	if kind == nil {
		return Key{id: text, scope: globalScope}
	}
	normalized := kind.NormalizeName(text)
	if kind.Scope == catalog.Global {
		return Key{kind: kind, id: normalized.ID, scope: globalScope}
	}
	definition, scope := e.provider.definition, e.provider.resolveScope(e.resource, kind.Scope)
	if name.account != "" {
		scope.Account = ScopePart{Value: definition.NormalizeScope(catalog.Account, name.account)}
	}
	if normalized.Account != "" && (definition.QualifiedNames || !scope.Account.Unknown) {
		scope.Account = ScopePart{Value: definition.NormalizeScope(catalog.Account, normalized.Account)}
	}
	if normalized.Region != "" && kind.Scope != catalog.Account && (definition.QualifiedNames || !scope.Region.Unknown) {
		scope.Region = ScopePart{Value: definition.NormalizeScope(kind.Scope, normalized.Region)}
	}
	return Key{kind: kind, id: normalized.ID, scope: e.resolver.internScope(scope)}
}

// resolveNames returns the object for each name of one side of a writer, or nil where that is undetermined. The result
// uses buffer, which must be new, if that is large enough.
func (e evaluator) resolveNames(buffer []*Object, w *catalog.Writer, side catalog.Side, names []operand) []*Object {
	kind := w.Relationship.Kinds[side]
	objects := slices.Grow(buffer[:0], len(names))[:len(names)]
	var unresolved []int // the indexes of the unknown names that have only their property's dependencies
	for i, name := range names {
		switch v := name.value.(type) {
		case nil:
			if w.Names[side].Self {
				objects[i] = e.resolver.findProducedObject(e.resource.URN, kind)
			}
		case string:
			if side == catalog.Subject && w.Relationship.Scope != "" { // a short form's kind has no producer to look up
				key := e.buildKey(kind, name)
				objects[i] = &Object{Key: key, text: v, producerScope: key.scope, isSecret: name.secret}
			} else {
				objects[i] = e.resolveKnownName(kind, v, name)
			}
		case value.Unknown:
			if v.From == nil {
				unresolved = append(unresolved, i)
			} else if len(v.From) == 1 {
				objects[i] = e.resolveDependency(kind, v.From[0])
			}
		}
	}
	if len(unresolved) > 0 {
		e.resolveByDependencies(kind, objects, unresolved, e.resource.Dependencies[names[unresolved[0]].property])
	}
	return objects
}

// resolveKnownName returns the object with a name. If no producer has that name, the property's only dependency can
// still be its producer: one whose generated name the reader does not receive, or one of that name whose region is
// unknown.
func (e evaluator) resolveKnownName(kind *catalog.Kind, text string, name operand) *Object {
	s, key := e.resolver, e.buildKey(kind, name)
	if from := e.resource.Dependencies[name.property]; len(from) == 1 && kind != nil && s.objects[key] == nil {
		if o := s.findProducedObject(from[0], kind); o != nil {
			scope, producerScope := key.scope.Value(), o.producerScope.Value()
			// A qualified name can give the account that the producer's provider leaves unknown.
			sameAccount := scope.Account == producerScope.Account || e.provider.definition.QualifiedNames
			hasSameName := o.Key.id == key.id && sameAccount
			hasMissingName := o.isUnnamed && o.hasUnknownName && kind.Generated && !s.Stored && e.resource.Outputs != nil
			if (hasSameName || hasMissingName) && scope.MayOverlap(producerScope) {
				return o
			}
		}
	}
	return s.internObject(key, text, name.secret)
}

// resolveDependency returns the object that an unknown name stands for if it depends on urn alone, or nil.
//
// A dependency is not an identity. So this holds only while some name of the producer is unknown too, while no other
// producer's name is derived from it, and if the resource can refer to the producer's scope. The remaining error is a
// name that is derived from a value which does not exist yet, for an object outside the stack.
func (e evaluator) resolveDependency(kind *catalog.Kind, urn string) *Object {
	o := e.resolver.findProducedObject(urn, kind)
	if o == nil || !o.hasUnknownName || o.hasDerivedName {
		return nil
	}
	scope := e.provider.resolveScope(e.resource, kind.Scope)
	scope.Region.Unknown = scope.Region.Unknown || e.ignoresRegion
	if !e.provider.definition.QualifiedNames && !scope.MayOverlap(o.producerScope.Value()) {
		return nil
	}
	return o
}

// resolveByDependencies assigns to the unresolved names the dependencies that no resolved name accounts for, unless
// there are more of those than names.
func (e evaluator) resolveByDependencies(kind *catalog.Kind, objects []*Object, unresolved []int, dependencies []string) {
	resolved := map[string]bool{}
	for _, o := range objects {
		if o != nil {
			resolved[o.URN] = true
		}
	}
	remaining := slices.DeleteFunc(slices.Clone(dependencies), func(urn string) bool { return resolved[urn] })
	if len(remaining) > len(unresolved) {
		return
	}
	slices.Sort(remaining)
	for i, urn := range remaining {
		objects[unresolved[i]] = e.resolveDependency(kind, urn)
	}
}

// expandUnknownList replaces the one entry of a list that is unknown as a whole by an entry without dependency, and
// one for each producer that the list depends on.
func (e evaluator) expandUnknownList(w *catalog.Writer, kind *catalog.Kind, entries []operand) []operand {
	if len(entries) != 1 {
		return entries
	}
	list, _ := w.EntryPath[:slices.IndexFunc(w.EntryPath, func(s value.Step) bool { return s.Kind != value.Key })].Get(e.resource.Inputs)
	unknown, ok := list.(value.Unknown)
	if !ok {
		return entries
	}
	entry := entries[0]
	entries[0].value = unknownWithoutDependency
	if unknown.From == nil {
		unknown.From = e.resource.Dependencies[entry.property]
	}
	for _, urn := range unknown.From {
		if e.resolver.findProducedObject(urn, kind) != nil {
			entry.value = value.Unknown{From: []string{urn}}
			entries = append(entries, entry)
		}
	}
	return entries
}
