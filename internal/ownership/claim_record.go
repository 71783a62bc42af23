package ownership

import (
	"cmp"
	"fmt"
	"slices"
	"unique"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/resource"
)

// A ClaimRecord is a claim without pointers into the catalog or a resolver. Its JSON is part of the inventory format.
type ClaimRecord struct {
	URN          string `json:"urn"`
	Source       string `json:"source,omitempty"`
	Parent       string `json:"parent,omitempty"`
	Version      string `json:"version,omitempty"`
	Relationship string `json:"relationship"`
	Type         string `json:"type"`
	Property     string `json:"property,omitempty"`
	// WriterIndex counts the earlier writers of the relationship with the same Type and Property.
	WriterIndex              int      `json:"writerIndex,omitzero"`
	State                    string   `json:"state"`
	IsPartial                bool     `json:"partial,omitzero"`
	WritesOtherRelationships bool     `json:"writesOthers,omitzero"`
	IgnoredKeys              []string `json:"ignoredKeys,omitempty"`
	IgnoredPrefixes          []string `json:"ignoredPrefixes,omitempty"`
	MayBeRewritten           bool     `json:"mayBeRewritten,omitzero"`
	// Key is the only partition that the claim writes. It is secret if the entries are.
	Key          string          `json:"key,omitempty"`
	Exceptions   []*ObjectRecord `json:"exceptions,omitempty"`
	ValueDigest  string          `json:"valueDigest,omitempty"`
	OwningObject *ObjectRecord   `json:"object,omitempty"`
	// Entries are the inverse objects; nil stands for one that is not known.
	Entries []*ObjectRecord `json:"entries,omitempty"`
}

// An ObjectRecord identifies a remote object. The relationship and the side give its kind.
type ObjectRecord struct {
	// Name is the normalized name, also of a secret. It is empty if the name is not known.
	Name string `json:"name,omitempty"`
	// Text is the name as written, if that differs.
	Text string `json:"text,omitempty"`
	// Key is the member's partition.
	Key string `json:"key,omitempty"`
	ScopeRecord
	IsSecret bool `json:"secret,omitzero"`
	// URN is the producing resource, and ManagedType its type unless it is passive.
	URN         string `json:"urn,omitempty"`
	ManagedType string `json:"managedType,omitempty"`
}

// A ScopeRecord is a scope. An unknown part holds a token that is equal only where the part is certain to be equal.
type ScopeRecord struct {
	Account          string `json:"account,omitempty"`
	Region           string `json:"region,omitempty"`
	IsAccountUnknown bool   `json:"accountUnknown,omitzero"`
	IsRegionUnknown  bool   `json:"regionUnknown,omitzero"`
}

var stateNames = []string{Set: "set", Unset: "unset", Ignored: "ignored", Implied: "implied"}

// ToRecord returns nil for a nil object.
func (o *Object) ToRecord() *ObjectRecord {
	if o == nil {
		return nil
	}
	scope := o.Key.scope.Value()
	record := &ObjectRecord{
		Key: o.Key.partition, IsSecret: o.isSecret, URN: o.URN,
		ScopeRecord: ScopeRecord{scope.Account.Value, scope.Region.Value, scope.Account.Unknown, scope.Region.Unknown},
	}
	if !o.isUnnamed {
		record.Name = o.Key.id
	}
	if o.text != record.Name {
		record.Text = o.text
	}
	if o.managedType != nil {
		record.ManagedType = o.managedType.Producers[0].Type
	}
	return record
}

func findWriters(relationship *catalog.Relationship, typeToken, property string) []*catalog.Writer {
	return slices.DeleteFunc(slices.Clone(relationship.Writers), func(w *catalog.Writer) bool {
		return w.Type != typeToken || w.Property != property
	})
}

// ToRecord returns all of the claim but its import ids.
func (c *Claim) ToRecord() ClaimRecord {
	w, limits := c.Writer, c.getLimits()
	record := ClaimRecord{
		URN: c.URN, Source: c.Source, Parent: c.Parent, Version: c.Version, Relationship: w.Relationship.ID, Type: w.Type, Property: w.Property,
		WriterIndex: slices.Index(findWriters(w.Relationship, w.Type, w.Property), w), State: stateNames[c.State],
		IsPartial: c.Partial, WritesOtherRelationships: c.WritesOtherRelationships,
		IgnoredKeys: limits.ignoredKeys.keys, IgnoredPrefixes: limits.ignoredKeys.prefixes, MayBeRewritten: c.MayBeRewritten,
		Key: limits.partition, ValueDigest: limits.valueDigest, OwningObject: c.OwningObject.ToRecord(),
	}
	for _, exception := range limits.exceptions {
		record.Exceptions = append(record.Exceptions, exception.ToRecord())
	}
	for _, entry := range c.Entries {
		record.Entries = append(record.Entries, entry.InverseObject.ToRecord())
	}
	return record
}

// RestoreClaim is the inverse of Claim.ToRecord. It fails if the catalog lacks the record's writer.
func (s *Resolver) RestoreClaim(record ClaimRecord) (*Claim, error) {
	var writers []*catalog.Writer
	if t := s.catalog.LookupType(record.Type); t != nil {
		if i := slices.IndexFunc(t.Writers, func(w *catalog.Writer) bool { return w.Relationship.ID == record.Relationship }); i >= 0 {
			writers = findWriters(t.Writers[i].Relationship, record.Type, record.Property)
		}
	}
	state := slices.Index(stateNames, record.State)
	if record.WriterIndex < 0 || record.WriterIndex >= len(writers) || state < 0 {
		return nil, fmt.Errorf("the catalog has no writer %s of relationship %q", record.Type, record.Relationship)
	}
	w := writers[record.WriterIndex]
	claim := &Claim{
		URN: record.URN, Source: record.Source, Parent: record.Parent, Stack: s, Writer: w, Version: record.Version, State: State(state),
		Partial: record.IsPartial, WritesOtherRelationships: record.WritesOtherRelationships, MayBeRewritten: record.MayBeRewritten,
		limits: &claimLimits{
			partition: record.Key, ignoredKeys: tagFilter{record.IgnoredKeys, record.IgnoredPrefixes}, valueDigest: record.ValueDigest,
		},
		OwningObject: s.restoreObject(w.Relationship.Kinds[w.OwningSide()], record.OwningObject),
	}
	inverseKind := w.Relationship.Kinds[w.OwningSide().Opposite()]
	for _, object := range record.Exceptions {
		claim.limits.exceptions = append(claim.limits.exceptions, s.restoreObject(inverseKind, object))
	}
	for i, object := range record.Entries {
		claim.Entries = append(claim.Entries, Entry{InverseObject: s.restoreObject(inverseKind, object), Index: int32(i)})
	}
	return claim, nil
}

func (s *Resolver) restoreObject(kind *catalog.Kind, record *ObjectRecord) *Object {
	if record == nil {
		return nil
	}
	scope := unique.Make(Scope{ScopePart{record.Account, record.IsAccountUnknown}, ScopePart{record.Region, record.IsRegionUnknown}})
	return &Object{
		Key: Key{kind, cmp.Or(record.Name, s.Name+record.URN), record.Key, scope}, URN: record.URN, producerScope: scope,
		managedType: s.catalog.LookupType(record.ManagedType), text: cmp.Or(record.Text, record.Name),
		isSecret: record.IsSecret, isUnnamed: record.Name == "",
	}
}

// ListManagedObjects returns the objects that the resources of a whole stack create. Call it after ExtractAllClaims.
func (s *Resolver) ListManagedObjects(resources []*resource.Resource) []*Object {
	var objects []*Object
	for _, r := range resources {
		if !r.Passive {
			s.IndexObjects(r)
			objects = append(objects, s.ListProducedObjects(r.URN)...)
		}
	}
	s.objects, s.produced = map[Key]*Object{}, map[string][]*Object{}
	return objects
}
