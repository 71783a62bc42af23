package ownership

import (
	"iter"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/catalog"
)

// A Claim holds the entries that one resource declares through one writer.
type Claim struct {
	URN, Source string
	// Parent is the URN of the resource's parent, or empty.
	Parent string
	Stack  *Resolver
	Writer *catalog.Writer
	// Version is that of the resource's provider, if known.
	Version string
	State   State
	// Partial is true if the writer has entries whose inverse object is unknown.
	Partial bool
	// WritesOtherRelationships is true if the resource also names other objects, in another relationship.
	WritesOtherRelationships bool
	// IsWrapped is true if the resource is a catalog.Wrapper, whose inputs are not at the writer's paths.
	IsWrapped bool
	// MayBeRewritten is true if a refresh may have replaced the entries that the program declared.
	MayBeRewritten bool
	hasConflict    bool
	// OwningObject is the object that the writer acts on, or nil if that is unknown.
	OwningObject *Object
	// Entries are those that a Set claim declares. In the other states they are those that the last refresh found.
	Entries []Entry
	// Moves are the ids under which additive resources import the entries, if the catalog has a template for them.
	Moves []Move

	// limits is nil for most claims.
	limits *claimLimits
	// listed indexes Entries on first use.
	listed map[Key]bool
	// conflict is the one that the claim owns.
	conflict *Conflict
}

// claimLimits restrict the entries that a claim conflicts with.
type claimLimits struct {
	// partition is the only catalog.Writer.Key that the claim writes, or empty.
	partition string
	// ignoredKeys are the map keys in ignoreChanges and in the provider's settings.
	ignoredKeys tagFilter
	// exceptions are the members in catalog.Writer.Except. A nil element is unknown.
	exceptions []*Object
	// valueDigest is the digest of the inputs in catalog.Writer.Value, or empty if one is unknown or secret.
	valueDigest string
}

var noLimits claimLimits

func (c *Claim) getLimits() *claimLimits {
	if c.limits == nil {
		return &noLimits
	}
	return c.limits
}

// State is what the program does with a writer's property.
type State uint8

// The states.
const (
	Set State = iota
	Unset
	Ignored
	// Implied is a property that is unset and acts as an empty list.
	Implied
)

// IsWriting reports whether the claim takes effect.
func (c *Claim) IsWriting() bool { return c.State == Set || c.State == Implied }

// IsAuthoritative reports whether the claim removes the entries of its owning object that it does not list.
func (c *Claim) IsAuthoritative() bool { return c.Writer.Mode != catalog.Additive }

// MayRemoveWhileUnset reports whether the claim is unset, and its provider is not known to be safe in that state.
func (c *Claim) MayRemoveWhileUnset() bool {
	if c.State != Unset {
		return false
	}
	removes, known := c.Writer.RemovesWhenUnset(c.Version)
	// A refresh that filled the outputs and not the inputs shows that the provider is safe.
	return removes || !known && (!c.Stack.Stored || len(c.Entries) == 0)
}

// HasConflict reports whether the claim is in a conflict, including one that Index.Accept accepted.
func (c *Claim) HasConflict() bool { return c.hasConflict }

// An Entry associates the claim's owning object with another object.
type Entry struct {
	// InverseObject is nil if it is unknown, or if the writer's entries have no names.
	InverseObject *Object
	// Import is the id that imports the entry, if the catalog has a template and no part is secret or unknown.
	Import string
	// Index is the entry's position among the values that the writer's EntryPath selects.
	Index int32
}

// GetObject returns the object on one side of an entry.
func (c *Claim) GetObject(side catalog.Side, e Entry) *Object {
	if side == c.Writer.OwningSide() {
		return c.OwningObject
	}
	return e.InverseObject
}

// listKnownSides yields the sides of an entry whose objects are known.
func (c *Claim) listKnownSides(e Entry) iter.Seq2[catalog.Side, *Object] {
	return func(yield func(catalog.Side, *Object) bool) {
		for _, side := range [...]catalog.Side{catalog.Subject, catalog.Member} {
			if o := c.GetObject(side, e); o != nil && !yield(side, o) {
				return
			}
		}
	}
}

// maxScanLength is the length up to which scanning a slice is cheaper than building a map.
const maxScanLength = 8

// ListsObject reports whether o is the inverse object of one of the claim's entries.
func (c *Claim) ListsObject(o *Object) bool {
	if o == nil {
		return false
	}
	relative := o.Key.kind != nil && o.Key.kind.Relative
	if len(c.Entries) <= maxScanLength && !relative {
		return slices.ContainsFunc(c.Entries, func(e Entry) bool { return e.InverseObject != nil && e.InverseObject.Key == o.Key })
	}
	if c.listed == nil {
		c.listed = make(map[Key]bool, len(c.Entries))
		for _, e := range c.Entries {
			if e.InverseObject == nil {
				continue
			}
			for key, more := e.InverseObject.Key, true; more; more = more && relative {
				c.listed[key] = true
				key.id, _, more = strings.CutLast(key.id, ".")
			}
		}
	}
	return c.listed[o.Key]
}

// IsMovable reports whether the resource of each entry's inverse object has a list to which the entry can move. An
// object that the stack does not manage has none.
func (c *Claim) IsMovable() bool {
	return !slices.ContainsFunc(c.Entries, func(e Entry) bool {
		return e.InverseObject != nil && e.InverseObject.FindInverseList(c.Writer) == nil
	})
}

// Tolerates reports whether an authoritative claim leaves the entry with inverse object o in place although it does
// not list it. An unknown object, nil, is tolerated if the claim ignores any map key or has any exception.
func (c *Claim) Tolerates(o *Object) bool {
	limits := c.getLimits()
	if o == nil {
		return c.Writer.IgnoreTags && !limits.ignoredKeys.isEmpty() || len(limits.exceptions) > 0
	}
	isException := func(exception *Object) bool { return exception == nil || exception.Key == o.Key }
	return limits.partition != "" && limits.partition != o.Key.partition ||
		limits.ignoredKeys.matches(o.text) || slices.ContainsFunc(limits.exceptions, isException) || c.mayKeepAtApex(o)
}

// mayKeepAtApex reports whether o has a prefix in catalog.Writer.KeepsApex and can be at the apex of the zone. The
// zone's name is not among the inputs, but every listed name is at or below it.
func (c *Claim) mayKeepAtApex(o *Object) bool {
	if !slices.ContainsFunc(c.Writer.KeepsApex, func(prefix string) bool {
		return len(o.Key.id) >= len(prefix) && strings.EqualFold(o.Key.id[:len(prefix)], prefix)
	}) {
		return false
	}
	getDottedName := func(o *Object) string { return "." + o.Key.id[strings.LastIndexByte(o.Key.id, '/')+1:] }
	return !slices.ContainsFunc(c.Entries, func(e Entry) bool {
		return e.InverseObject != nil && !strings.HasSuffix(getDottedName(e.InverseObject), getDottedName(o))
	})
}

// AgreesWith reports whether two claims on the same entry, list or setting can coexist.
func (c *Claim) AgreesWith(other *Claim) bool {
	if c.Writer.Absent || other.Writer.Absent {
		return c.Writer.Absent == other.Writer.Absent
	}
	a, b := c.getLimits().valueDigest, other.getLimits().valueDigest
	return c.Writer.Repeatable && other.Writer.Repeatable && (a == b || a == "" || b == "") ||
		len(c.Entries)+len(other.Entries) == 0
}
