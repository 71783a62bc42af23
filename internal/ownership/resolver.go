// Package ownership converts resources to claims on relationships, and finds the claims that conflict. It does no I/O,
// and takes everything that it knows about providers and types from the catalog.
package ownership

import (
	"slices"
	"unique"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/resource"
)

// A Resolver resolves the names that one stack's resources use, and extracts their claims. Set its options before
// calling any method. It is not safe for concurrent use.
type Resolver struct {
	// Name is unique among the stacks of an audit.
	Name string
	// Stored is true if the inputs come from a state, where a refresh may have changed them.
	Stored bool
	// KeepsSafeLists also extracts claims for the unset inline lists that change nothing, if they hold grants.
	KeepsSafeLists bool
	// FindAccount, if set, returns the account of a credential key that the stack has no evidence for, or "".
	FindAccount func(credentialKey string) string
	// DefaultAccounts gives the account, by package or cloud, of the providers for which nothing else does.
	DefaultAccounts map[string]string
	// Provenance is a sentence for diagnostics that says where a restored stack's claims come from.
	Provenance string
	// Unchecked lists what could not be read from the resources so far.
	Unchecked []Note

	catalog       *catalog.Catalog
	objects       map[Key]*Object
	produced      map[string][]*Object // by URN
	providers     map[providerKey]*providerConfig
	scopeDefaults map[scopeDefaultKey]*scopeDefault
	hasNewVotes   bool
	// recentScopes caches the last handle of each level, account and regional, because consecutive names share them.
	recentScopes [2]unique.Handle[Scope]
}

// A Note says what could not be checked, and why.
type Note = resource.Note

// NewResolver returns a resolver without resources.
func NewResolver(c *catalog.Catalog, name string) *Resolver {
	return &Resolver{
		Name: name, catalog: c, objects: map[Key]*Object{}, produced: map[string][]*Object{},
		providers: map[providerKey]*providerConfig{}, scopeDefaults: map[scopeDefaultKey]*scopeDefault{},
		recentScopes: [2]unique.Handle[Scope]{globalScope, globalScope},
	}
}

// ExtractAllClaims returns the claims of a whole stack.
func (s *Resolver) ExtractAllClaims(resources []*resource.Resource) []*Claim {
	if len(s.objects)+len(s.produced) == 0 {
		s.objects, s.produced = make(map[Key]*Object, len(resources)), make(map[string][]*Object, len(resources)/2)
	}
	s.InferScopes(resources)
	for _, r := range resources {
		s.IndexObjects(r)
	}
	var claims []*Claim
	for _, r := range resources {
		claims = s.appendResourceClaims(claims, r)
	}
	// An audit retains the resolver through its claims, and no longer needs these maps.
	s.objects, s.produced = map[Key]*Object{}, map[string][]*Object{}
	return claims
}

// IndexObjects records the objects that a resource produces. It can be called again once the outputs are known.
func (s *Resolver) IndexObjects(r *resource.Resource) {
	e, t := s.newEvaluator(r)
	if t == nil {
		return
	}
	e.prefersOutputs = true
	for _, p := range t.Producers {
		if o := e.indexObject(p); o.URN == r.URN && !r.Passive {
			o.managedType = t
		}
	}
}

func (e evaluator) indexObject(p *catalog.Producer) *Object {
	s, r := e.resolver, e.resource
	o := s.findProducedObject(r.URN, p.Kind)
	isNew, hasUnknownName, previousText := o == nil, false, ""
	for i, template := range p.NameTemplates {
		name := e.evaluateName(template, p.Kind, operand{})
		text, _ := name.value.(string)
		if text == "" {
			// No analyzer request has the id, so once there are outputs its absence does not mean that it is unknown.
			hasUnknownName = hasUnknownName || name.value != nil || p.Names[i] != "id" || r.Outputs == nil
			continue
		}
		if o == nil {
			o = s.internObject(e.buildKey(p.Kind, name), text, name.secret)
		} else if text != previousText {
			if key := e.buildKey(p.Kind, name); key != o.Key && s.objects[key] == nil {
				s.objects[key] = o
			}
		}
		previousText = text
		if o.isUnnamed && o.resolvedName == "" {
			o.resolvedName = p.Kind.NormalizeName(text).ID
		}
		o.isSecret = o.isSecret || name.secret
	}
	nameDependencies := r.Dependencies[p.NameProperty]
	if o == nil && p.Kind.Generated && len(nameDependencies) == 1 {
		o = s.findProducedObject(nameDependencies[0], p.Kind) // a resource that is given a generated name adopts that object
	}
	if o == nil {
		o = &Object{Key: Key{kind: p.Kind, id: s.Name + r.URN, scope: globalScope}, isUnnamed: true}
		o.producerScope = s.internScope(e.provider.resolveScope(r, p.Kind.Scope))
		for _, urn := range nameDependencies {
			if origin := s.findProducedObject(urn, p.Kind); origin != nil && !p.Kind.Generated {
				origin.hasDerivedName = true
			}
		}
	}
	o.hasUnknownName, o.hasDerivedName = hasUnknownName, o.hasDerivedName || p.Several
	if o.URN == "" {
		o.URN = r.URN
	}
	if isNew {
		s.produced[r.URN] = append(s.produced[r.URN], o)
	}
	return o
}

// ListProducedObjects returns the objects that an indexed resource produces.
func (s *Resolver) ListProducedObjects(urn string) []*Object { return s.produced[urn] }

func (s *Resolver) findProducedObject(urn string, kind *catalog.Kind) *Object {
	i := slices.IndexFunc(s.produced[urn], func(o *Object) bool { return o.Key.kind == kind })
	if i < 0 {
		return nil
	}
	return s.produced[urn][i]
}

func (s *Resolver) internScope(scope Scope) unique.Handle[Scope] {
	recent := &s.recentScopes[min(len(scope.Region.Value), 1)]
	if recent.Value() != scope {
		*recent = unique.Make(scope)
	}
	return *recent
}

// internObject returns the one Object for a key.
func (s *Resolver) internObject(key Key, text string, secret bool) *Object {
	o := s.objects[key]
	if o == nil {
		o = &Object{Key: key, text: text, producerScope: key.scope}
		s.objects[key] = o
	}
	o.isSecret = o.isSecret || secret
	return o
}
