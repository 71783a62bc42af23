package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/truce-iac/truce/internal/resource"
)

// Definitions is the format of the catalog's files and of a user's configuration.
type Definitions struct {
	Providers     []*Provider     `json:"providers,omitempty"`
	Kinds         []*Kind         `json:"kinds,omitempty"`
	Relationships []*Relationship `json:"relationships,omitempty"`
	Documents     []*Document     `json:"documents,omitempty"`
}

// IsEmpty reports whether there is no definition.
func (d Definitions) IsEmpty() bool {
	return len(d.Providers)+len(d.Kinds)+len(d.Relationships)+len(d.Documents) == 0
}

// maxUserParts limits the total of a user's writers, producers, patterns, providers and documents.
const maxUserParts = 10_000

func (d Definitions) countParts() int {
	count := len(d.Providers) + len(d.Documents)
	for _, k := range d.Kinds {
		if k != nil {
			count += len(k.Producers) + len(k.Patterns)
		}
	}
	for _, r := range d.Relationships {
		if r != nil {
			count += len(r.Writers) + len(r.Patterns)
		}
	}
	return count
}

// The packages whose definitions apply to a user's writers in a package that has none, or none for "cloud-control".
const (
	fallbackPackage     = "aws"
	cloudControlPackage = "aws-native"
)

// A store holds the compiled definitions. After construction, its methods require the mutex.
type store struct {
	mutex       sync.RWMutex
	directories map[string]*directory

	userProviders     map[string]*Provider
	userPackages      map[string]bool
	userKinds         map[string]*Kind
	userRelationships []*Relationship
	userIDs           map[string]bool
	userTypes         map[string]*typeParts
}

// typeParts are the definitions that name one type token.
type typeParts struct {
	writers   []*Writer
	producers []*Producer
	documents []*Document
}

func newStore() *store {
	return &store{
		directories: map[string]*directory{}, userProviders: map[string]*Provider{}, userPackages: map[string]bool{},
		userKinds: map[string]*Kind{}, userIDs: map[string]bool{}, userTypes: map[string]*typeParts{},
	}
}

func (s *store) loadDirectory(packageName string) *directory {
	name := getDirectoryName(packageName)
	if s.directories[name] == nil {
		s.directories[name] = indexDirectory(name)
	}
	return s.directories[name]
}

func (s *store) loadProvider(packageName string) *Provider {
	if p := s.userProviders[packageName]; p != nil {
		return p
	}
	p := loadRow(s.loadDirectory(packageName).findRow(providerRow, packageName), (*Provider).compile)
	if p == nil && s.userPackages[packageName] {
		fallback := *s.loadProvider(fallbackPackage) // for its scopes and tags, not for the behavior of its resources
		fallback.ImportRegionSeparator, fallback.RefreshRewritesLists = "", false
		return &fallback
	}
	return p
}

func (d *directory) loadKind(name string) *Kind {
	return loadRow(d.findRow(kindRow, name), (*Kind).compile)
}

func (s *store) loadRelationship(d *directory, r *row) *Relationship {
	return loadRow(r, func(relationship *Relationship) error { return relationship.compile(d.loadKind, s.loadProvider) })
}

// loadType returns the definitions for a token, or else for its canonical spelling. The user's come first.
func (s *store) loadType(token string) typeParts {
	packageName := resource.PackageName(token)
	d := s.loadDirectory(packageName)
	var parts typeParts
	for _, spelling := range slices.Compact([]string{token, s.loadProvider(packageName).normalizeToken(token)}) {
		if user := s.userTypes[spelling]; user != nil {
			parts.writers = append(parts.writers, user.writers...)
			parts.producers = append(parts.producers, user.producers...)
			parts.documents = append(parts.documents, user.documents...)
		}
		for _, r := range d.findRowsByToken(spelling) {
			switch {
			case r.section == documentRow:
				parts.documents = append(parts.documents, loadRow(r, (*Document).compile))
			case r.section == kindRow:
				parts.producers = append(parts.producers, loadRow(r, (*Kind).compile).findProducers(spelling)...)
			case r.section == relationshipRow && !s.userIDs[r.name]:
				parts.writers = append(parts.writers, s.loadRelationship(d, r).findWriters(spelling)...)
			}
		}
	}
	return parts
}

func (s *store) loadAllRelationships() []*Relationship {
	var all []*Relationship
	for _, name := range listDirectoryNames() {
		d := s.loadDirectory(name)
		for i := range d.rows {
			if r := &d.rows[i]; r.section == relationshipRow && !s.userIDs[r.name] {
				all = append(all, s.loadRelationship(d, r))
			}
		}
	}
	return append(all, s.userRelationships...)
}

// findKind resolves a kind's name in a user's relationship.
func (s *store) findKind(name string) *Kind {
	kind := s.userKinds[name]
	for _, directoryName := range listDirectoryNames() {
		if kind == nil {
			kind = s.loadDirectory(directoryName).loadKind(name)
		}
	}
	return kind
}

func (s *store) getUserType(token string) *typeParts {
	if s.userTypes[token] == nil {
		s.userTypes[token], s.userPackages[resource.PackageName(token)] = &typeParts{}, true
	}
	return s.userTypes[token]
}

func (s *store) addUserDefinitions(d Definitions) error {
	if count := d.countParts(); count > maxUserParts {
		return fmt.Errorf("there are %d writers, producers, patterns, providers and documents, and the limit is %d", count, maxUserParts)
	}
	for i, p := range d.Providers {
		if err := s.addUserProvider(cmp.Or(p, &Provider{})); err != nil {
			return fmt.Errorf("providers[%d]: %w", i, err)
		}
	}
	for i, k := range d.Kinds {
		if err := s.addUserKind(cmp.Or(k, &Kind{})); err != nil {
			return fmt.Errorf("kinds[%d]: %w", i, err)
		}
	}
	for i, r := range d.Relationships {
		if r == nil || r.ID == "" {
			return fmt.Errorf("relationships[%d]: id is missing", i)
		}
		if err := s.addUserRelationship(r); err != nil {
			return fmt.Errorf("relationships[%d] (%q): %w", i, r.ID, err)
		}
	}
	for i, document := range d.Documents {
		if err := cmp.Or(document, &Document{}).compile(); err != nil {
			return fmt.Errorf("documents[%d]: %w", i, err)
		}
		parts := s.getUserType(document.Type)
		parts.documents = append(parts.documents, document)
	}
	return nil
}

func (s *store) addUserProvider(p *Provider) error {
	if s.userProviders[p.Package] != nil {
		return fmt.Errorf("the package %q is defined twice", p.Package)
	}
	s.userProviders[p.Package] = p
	return cmp.Or(p.compile(), p.checkPatterns())
}

func (s *store) addUserKind(k *Kind) error {
	if s.userKinds[k.Name] != nil {
		return fmt.Errorf("the kind %q is defined twice", k.Name)
	}
	if err := cmp.Or(k.compile(), k.checkPatterns()); err != nil {
		return err
	}
	s.userKinds[k.Name] = k
	for _, p := range k.Producers {
		parts := s.getUserType(p.Type)
		parts.producers = append(parts.producers, p)
	}
	return nil
}

func (s *store) addUserRelationship(r *Relationship) error {
	if s.userIDs[r.ID] {
		return errors.New("the id is defined twice")
	}
	if err := r.compile(s.findKind, s.loadProvider); err != nil {
		return err
	}
	s.userRelationships, s.userIDs[r.ID] = append(s.userRelationships, r), true
	for _, w := range r.Writers {
		parts := s.getUserType(w.Type)
		parts.writers = append(parts.writers, w)
	}
	if r.Scope != "" {
		return r.Kinds[Subject].checkPatterns()
	}
	return nil
}
