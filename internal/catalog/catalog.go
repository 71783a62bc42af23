// Package catalog holds the data on providers, kinds, relationships, writers and policy documents, built in or
// configured. Built-in definitions are loaded on first use.
package catalog

import (
	"slices"
	"strings"
	"sync"

	"github.com/truce-iac/truce/internal/resource"
)

// A Catalog is the built-in definitions plus those of a user. It is safe for concurrent use.
type Catalog struct {
	store *store
	// planView is the catalog that WithPlanRows returns. It is nil in that catalog.
	planView *Catalog
	// These cache the lookups, including those that found nothing. The store's mutex protects them.
	types         map[string]*Type
	providers     map[string]*Provider
	documents     map[string][]*Document
	wrappedTokens map[string]string
}

// Type is the catalog's data on one resource type.
type Type struct {
	Writers   []*Writer
	Producers []*Producer
	// Properties are the top-level inputs and outputs that the writers, the producers and the provider's scopes read,
	// sorted, so that readers can skip the others.
	Properties []string
	// IsWrapper is true for a type whose resources stand for another type: see Catalog.Unwrap.
	IsWrapper bool
}

// FindProducer returns the type's producer of a kind, or nil.
func (t *Type) FindProducer(kind *Kind) *Producer {
	for _, p := range t.Producers {
		if p.Kind == kind {
			return p
		}
	}
	return nil
}

// Builtin returns the catalog without user definitions.
var Builtin = sync.OnceValue(func() *Catalog { return newCatalog(newStore()) })

// New returns the built-in catalog extended by a user's definitions, which it takes ownership of. An error gives the
// position in those definitions and the cause.
func New(definitions Definitions) (*Catalog, error) {
	s := newStore()
	if err := s.addUserDefinitions(definitions); err != nil {
		return nil, err
	}
	return newCatalog(s), nil
}

func newCatalog(s *store) *Catalog { return &Catalog{store: s, planView: &Catalog{store: s}} }

// WithPlanRows returns a view of the catalog whose types also have the writers of planOnly relationships. The two
// share their kinds, relationships and writers.
func (c *Catalog) WithPlanRows() *Catalog {
	if c.planView == nil {
		return c
	}
	return c.planView
}

// loadCached returns cache[key], which load computes under the store's lock on first use.
func loadCached[T any](c *Catalog, cache *map[string]T, key string, load func(string) T) T {
	c.store.mutex.RLock()
	result, ok := (*cache)[key]
	c.store.mutex.RUnlock()
	if ok {
		return result
	}
	c.store.mutex.Lock()
	defer c.store.mutex.Unlock()
	if *cache == nil {
		*cache = map[string]T{}
	}
	if _, ok := (*cache)[key]; !ok {
		(*cache)[strings.Clone(key)] = load(key)
	}
	return (*cache)[key]
}

// LookupType returns the data on a type token, or nil if the type neither writes nor produces anything.
func (c *Catalog) LookupType(token string) *Type { return loadCached(c, &c.types, token, c.buildType) }

// LookupProvider returns the provider definition for a resource's or provider's type token, or for a package name. It
// returns nil if the catalog does not cover the package.
func (c *Catalog) LookupProvider(token string) *Provider {
	return loadCached(c, &c.providers, resource.PackageName(token), c.store.loadProvider)
}

// CoversPackage reports whether the catalog has definitions for a package.
func (c *Catalog) CoversPackage(name string) bool { return c.LookupProvider(name) != nil }

// FindDocuments returns the policy document locations of a type. Callers must not modify the result.
func (c *Catalog) FindDocuments(token string) []*Document {
	return loadCached(c, &c.documents, token, func(token string) []*Document { return c.store.loadType(token).documents })
}

// ListRelationships loads every relationship, and returns them with the user's last.
func (c *Catalog) ListRelationships() []*Relationship {
	c.store.mutex.Lock()
	defer c.store.mutex.Unlock()
	return c.store.loadAllRelationships()
}

func (c *Catalog) buildType(token string) *Type {
	provider := c.store.loadProvider(resource.PackageName(token))
	if provider == nil {
		return nil
	}
	if w := provider.Wrapper; w != nil && w.Type == token {
		return &Type{IsWrapper: true, Properties: sortUnique([]string{w.TypeInput, w.Properties, w.Outputs})}
	}
	parts := c.store.loadType(token)
	t := &Type{Producers: parts.producers}
	// Two resources are reported once, in the first relationship in which they conflict, so the short forms come last.
	slices.SortStableFunc(parts.writers, func(a, b *Writer) int {
		return min(len(a.Relationship.Scope), 1) - min(len(b.Relationship.Scope), 1)
	})
	for _, w := range parts.writers {
		if c.planView == nil || !w.Relationship.PlanOnly {
			t.Writers = append(t.Writers, w)
			t.Properties = append(t.Properties, w.listProperties()...)
		}
	}
	for _, p := range t.Producers {
		for _, name := range p.NameTemplates {
			t.Properties = append(t.Properties, name.Inputs()...)
		}
	}
	if t.Writers == nil && t.Producers == nil {
		return nil
	}
	t.Properties = sortUnique(slices.Concat(t.Properties, provider.ListScopeProperties(token)))
	return t
}

func sortUnique(names []string) []string {
	slices.Sort(names)
	return slices.Clip(slices.Compact(names))
}
