package catalog

import (
	"cmp"
	"slices"
	"sync"

	"github.com/blang/semver"

	"github.com/truce-iac/truce/internal/value"
)

// A Writer is a resource type, or one of its properties, that writes a relationship.
type Writer struct {
	Type string `json:"type"`
	// Property is the dotted path of the input that writes. Without it, the whole resource does.
	Property string `json:"property,omitempty"`
	Mode     Mode   `json:"mode,omitempty"`
	// When limits the writer to resources where each template has one of the given values.
	When map[string][]string `json:"when,omitempty"`
	// Entries is the selector of the writer's entries, such as "roles[]" or "tags{}". Without it there is one entry.
	Entries string `json:"entries,omitempty"`
	// Subject and Member name the sides: "self" for the object that the resource produces, or a template. The entries
	// of a writer without Member have no names.
	Subject string `json:"subject,omitempty"`
	Member  string `json:"member,omitempty"`
	// Key is a template that partitions the members. An authoritative writer owns only its key, unless the template
	// is absent or reads the entries.
	Key string `json:"key,omitempty"`
	// Except is the selector of the members that an authoritative writer does not remove.
	Except string `json:"except,omitempty"`
	// KeepsApex lists the prefixes of the members that the writer does not remove at the apex of a DNS zone.
	KeepsApex []string `json:"keepsApex,omitempty"`

	Unset Unset `json:"unset,omitempty"`
	// SafeFrom is the provider version from which Removes becomes Safe.
	SafeFrom string `json:"safeFrom,omitempty"`
	// GuardOnly is true if the removal is likely but not proven: the guard ignores the property, and no policy reports it.
	GuardOnly bool     `json:"guardOnly,omitzero"`
	Behavior  Behavior `json:"behavior,omitempty"`
	// Evidence and Level override those of the relationship.
	Evidence Evidence `json:"evidence,omitempty"`
	Level    Level    `json:"level,omitempty"`
	// IgnoreWith lists the properties that the guard and the fixes ignore together with Property.
	IgnoreWith []string `json:"ignoreWith,omitempty"`
	// EmptyIsUnset is true if an empty list manages nothing.
	EmptyIsUnset bool `json:"emptyIsUnset,omitzero"`
	// Exclusive marks an authoritative resource that coexists with the additive resources that it lists.
	Exclusive bool `json:"fence,omitzero"`
	// Overwrites is true if every create and update writes the whole list, including entries that the state never held.
	Overwrites bool     `json:"overwrites,omitzero"`
	OnDelete   OnDelete `json:"onDelete,omitempty"`
	// OneSide marks the lists to which the policy attachments-on-both-sides applies.
	OneSide bool `json:"oneSide,omitzero"`
	// Remote is true if the subject is in another region than the resource.
	Remote bool `json:"remote,omitzero"`
	// Repeatable is true if the writer does not conflict with another repeatable one whose Value inputs are equal.
	Repeatable bool     `json:"repeatable,omitzero"`
	Value      []string `json:"value,omitempty"`
	// Absent marks an additive writer that keeps its entry from existing.
	Absent bool `json:"absent,omitzero"`
	// IgnoreTags is true if the members are tag keys, which the provider's TagSettings can exclude.
	IgnoreTags bool `json:"ignoreTags,omitzero"`

	MoveTo *Move `json:"moveTo,omitempty"`
	// Import is the template of the id under which the resource imports an existing entry.
	Import string `json:"import,omitempty"`
	// RefusesDuplicate is true if creating the resource fails when its entry exists.
	RefusesDuplicate bool `json:"refusesDuplicate,omitzero"`
	// Rename is the input that only labels an entry with content of its own, so that renaming resolves a duplicate.
	Rename string `json:"rename,omitempty"`
	// Advice replaces the usual fix for a conflict with this writer. Caution is added to it.
	Advice  string `json:"advice,omitempty"`
	Caution string `json:"caution,omitempty"`

	Relationship *Relationship `json:"-"`
	// Names are the compiled Subject and Member, indexed by Side.
	Names       [2]Template `json:"-"`
	KeyTemplate Template    `json:"-"`
	ImportID    Template    `json:"-"`
	Conditions  []Condition `json:"-"`
	// PropertyPath, EntryPath and ExceptPath are nil if their fields are empty.
	PropertyPath value.Path `json:"-"`
	EntryPath    value.Path `json:"-"`
	ExceptPath   value.Path `json:"-"`
	safeFrom     *semver.Version
}

// A Move says how to import the entries of a list as additive resources.
type Move struct {
	Type string `json:"type"`
	// Import is the template of an entry's id. It can use {@subject} and {@each}.
	Import string `json:"import"`
	// Each are selectors in an entry. Every selected value is a resource of its own, and is {@each} in its id. A flag
	// that is true stands for its own name.
	Each []string `json:"each,omitempty"`

	ImportID  Template     `json:"-"`
	EachPaths []value.Path `json:"-"`
}

// A Condition is one compiled element of Writer.When.
type Condition struct {
	Text     string
	Template Template
	OneOf    []string
}

// Mode is the part of a relationship that a writer owns.
type Mode string

// The modes.
const (
	AllMembers  Mode = "all-members"  // removes every member of its subject that it does not list
	AllSubjects Mode = "all-subjects" // removes its member from every subject that it does not list
	Additive    Mode = "additive"     // owns only the entries that it declares
	Singleton   Mode = "slot"         // owns one setting of its subject; the last write wins
)

// Unset is a writer's behavior when the program omits its property.
type Unset string

// The behaviors. The default is Safe.
const (
	Safe    Unset = "safe"    // changes nothing, also when the program drops the property
	Removes Unset = "removes" // removes what a refresh found, unless the property is ignored
	Empty   Unset = "empty"   // acts as an empty list
	// CloudControl is Removes before Provider.CloudControlSafeFrom, and from then on only for a property that is in the
	// state's inputs.
	CloudControl Unset = "cloud-control"
)

// Behavior is how the provider's handling of a writer's property is known.
type Behavior string

// The sources of a behavior.
const (
	BehaviorObserved Behavior = "observed"
	BehaviorInSource Behavior = "source"
	BehaviorAssumed  Behavior = "assumed"
)

// OnDelete is what deleting a writer's resource does to its entries.
type OnDelete string

// The effects of a delete. The default is DeleteKeeps for an exclusive resource, and otherwise DeleteRemoves.
const (
	DeleteKeeps   OnDelete = "keeps"
	DeleteRemoves OnDelete = "removes"
)

// OwningSide returns the side on which the writer acts.
func (w *Writer) OwningSide() Side {
	if w.Mode == AllSubjects {
		return Member
	}
	return Subject
}

// IsInline reports whether the writer is a property of the resource that creates its owning object.
func (w *Writer) IsInline() bool { return w.Property != "" && w.Names[w.OwningSide()].Self }

// IsAdvisory reports whether the writer's diagnostics must not fail a run.
func (w *Writer) IsAdvisory() bool {
	r := w.Relationship
	if level := cmp.Or(w.Level, r.Level); level != "" {
		return level == Advisory
	}
	return cmp.Or(w.Evidence, r.Evidence) == Inferred
}

// MayEdit reports whether the guard may edit the writer's property in a registration.
func (w *Writer) MayEdit() bool { return w.Behavior != BehaviorAssumed }

// DeleteRemovesEntries reports whether deleting the writer's resource removes its entries.
func (w *Writer) DeleteRemovesEntries() bool {
	return w.OnDelete == DeleteRemoves || w.OnDelete == "" && !w.Exclusive
}

// ListIgnorePaths returns the elements of ignoreChanges that together stop the writer's property from writing.
func (w *Writer) ListIgnorePaths() []string { return append([]string{w.Property}, w.IgnoreWith...) }

// Templates returns all the writer's templates.
func (w *Writer) Templates() []Template {
	templates := []Template{w.Names[Subject], w.Names[Member], w.KeyTemplate, w.ImportID}
	for _, c := range w.Conditions {
		templates = append(templates, c.Template)
	}
	if w.MoveTo != nil {
		templates = append(templates, w.MoveTo.ImportID)
	}
	return templates
}

// listProperties returns the top-level inputs and outputs that the writer reads.
func (w *Writer) listProperties() []string {
	names := slices.Clone(w.Value)
	for _, path := range []value.Path{w.PropertyPath, w.EntryPath, w.ExceptPath} {
		if path != nil {
			names = append(names, path[0].Key)
		}
	}
	for _, template := range w.Templates() {
		names = slices.Concat(names, template.Inputs(), template.listProperties(FromOutputs))
	}
	return names
}

// RemovesWhenUnset reports whether the provider at version is certain to remove other writers' entries through the
// unset property. known is false if that depends on the version, and version is empty or invalid.
func (w *Writer) RemovesWhenUnset(version string) (removes, known bool) {
	if w.GuardOnly {
		return false, true
	}
	return w.mayRemove(version)
}

func (w *Writer) mayRemove(version string) (removes, known bool) {
	if w.Unset != Removes && w.Unset != CloudControl {
		return false, true
	}
	if w.safeFrom == nil {
		return true, true
	}
	parsed := ParseVersion(version)
	return parsed != nil && parsed.LT(*w.safeFrom), parsed != nil
}

// NeedsGuard reports whether the unset property must be ignored while other writers write the relationship.
func (w *Writer) NeedsGuard(version string) bool {
	removes, known := w.mayRemove(version)
	return removes || !known || w.Unset == CloudControl
}

var parsedVersions sync.Map

// ParseVersion returns a provider's version, or nil if text is invalid. Results are cached, because an audit parses
// the same few versions millions of times.
func ParseVersion(text string) *semver.Version {
	if cached, ok := parsedVersions.Load(text); ok {
		return cached.(*semver.Version)
	}
	var parsed *semver.Version
	if version, err := semver.ParseTolerant(text); err == nil {
		parsed = &version
	}
	parsedVersions.Store(text, parsed)
	return parsed
}
