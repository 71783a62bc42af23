package ownership

import (
	"strconv"
	"unique"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// A Key identifies a remote object, also across stacks that share a catalog.
type Key struct {
	kind *catalog.Kind
	id   string
	// partition is the value of catalog.Writer.Key for a member.
	partition string
	scope     unique.Handle[Scope]
}

var globalScope = unique.Make(Scope{})

// WithoutScope returns a key that is equal for the objects of one kind and name in any scope.
func (k Key) WithoutScope() Key {
	k.scope = globalScope
	return k
}

// An Object is a remote object on one side of a relationship: a role, a policy, a route's destination.
type Object struct {
	Key Key
	// URN is the resource that produces the object, if the stack has one.
	URN string
	// managedType is that resource's type, unless it is passive.
	managedType *catalog.Type
	// producerScope is the scope of Key, or that of the producer for an unnamed object.
	producerScope unique.Handle[Scope]
	// text is the first spelling of the name.
	text string
	// resolvedName is the name of an unnamed object, once its outputs are known.
	resolvedName string
	isSecret     bool
	// isUnnamed is true if no name of the producer was known when it was indexed.
	isUnnamed bool
	// hasUnknownName is true if at least one name of the producer is unknown.
	hasUnknownName bool
	// hasDerivedName is true if an unknown name that depends on the producer can be that of another object.
	hasDerivedName bool
}

// An ObjectIdentity is the comparable, serializable identity of an object. Name and Key are in plain text even if the
// object is secret: see Object.Name.
type ObjectIdentity struct {
	// Kind is empty for a member that is compared as text.
	Kind string `json:"kind,omitempty"`
	// Name is the normalized name. It is empty while the name is unknown.
	Name string `json:"name,omitempty"`
	// Key is the member's partition: see catalog.Writer.Key.
	Key string `json:"key,omitempty"`
	Scope
}

// GetIdentity returns the object's identity. Once an unnamed object is indexed again with its outputs, the identity is
// the one that it has in later runs.
func (o *Object) GetIdentity() ObjectIdentity {
	identity := ObjectIdentity{Key: o.Key.partition, Scope: o.producerScope.Value()}
	identity.Name, _ = o.Name()
	if o.Key.kind != nil {
		identity.Kind = o.Key.kind.Name
	}
	return identity
}

// String returns the object's display name. It never contains a secret.
func (o *Object) String() string {
	if o == nil {
		return "an entry"
	}
	name := strconv.Quote(o.text)
	switch {
	case o.URN != "":
		name = resource.FormatURN(o.URN)
	case o.isSecret:
		name = value.RedactedText
	}
	if o.Key.partition != "" && !o.isSecret {
		return name + " in " + strconv.Quote(o.Key.partition)
	}
	return name
}

// Name returns the object's normalized name, which is empty while it is unknown, and whether it is secret.
func (o *Object) Name() (name string, secret bool) {
	if o.isUnnamed {
		return o.resolvedName, o.isSecret
	}
	return o.Key.id, o.isSecret
}

// Kind returns the object's kind, or nil for a member that is compared as text.
func (o *Object) Kind() *catalog.Kind { return o.Key.kind }

// FindInverseList returns the inline list of the object's resource that holds the other side of a writer's entries,
// or nil.
func (o *Object) FindInverseList(w *catalog.Writer) *catalog.Writer {
	if o.managedType == nil {
		return nil
	}
	for _, list := range o.managedType.Writers {
		if list.Relationship == w.Relationship && list.IsInline() && list.OwningSide() != w.OwningSide() {
			return list
		}
	}
	return nil
}

// MayShareScope reports whether the two objects can be in one account and region.
func (o *Object) MayShareScope(other *Object) bool {
	return o.Key.scope.Value().MayOverlap(other.Key.scope.Value())
}
