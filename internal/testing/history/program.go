// Package history runs edit histories of IAM programs on a Pulumi stack, and checks the transform's invariants against
// the cloud's state and event log.
package history

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/testing/simcloud"
)

// A Program is a list of resources in declaration order.
type Program []Resource

// A Resource manages a remote object (a role, user, group or managed policy), or writes an object's relationships.
type Resource struct {
	Type string `json:"type"`
	// Name identifies the resource in a history, and is its first logical name. An object's Name has no dash, and its
	// physical name is Name, optionally followed by a dash and a suffix.
	Name string `json:"name"`
	// PhysicalName is empty for an auto-named object.
	PhysicalName string `json:"physicalName,omitzero"`
	// NameSource names an earlier resource. PhysicalName is then computed from its output, and unknown until that is.
	NameSource string `json:"nameSource,omitzero"`
	Path       string `json:"path,omitzero"`
	// Revision sets a property that is updated in place and is no relationship.
	Revision int `json:"revision,omitzero"`
	// Of is the owning object of a resource that only writes relationships.
	Of Ref `json:"of,omitzero"`
	// Lists holds the relationship properties that are set. A scalar property such as policyArn has one element.
	Lists map[string][]Ref `json:"lists,omitzero"`

	// Import adopts an object, which the runner creates outside the stack together with its declared attachments.
	Import bool `json:"import,omitzero"`
	// Read reads an object that the runner creates outside the stack.
	Read bool `json:"read,omitzero"`
	// Retain sets retainOnDelete.
	Retain bool `json:"retain,omitzero"`
	// InComponent makes the resource a child of the program's component.
	InComponent bool `json:"inComponent,omitzero"`
	// DependsOnComponent adds that component to dependsOn.
	DependsOnComponent bool `json:"dependsOnComponent,omitzero"`
	// InApply registers the resource inside an ApplyT of the outputs that it uses, unless another resource refers to it.
	InApply bool `json:"inApply,omitzero"`
	// Await blocks the program's body until the resource is registered.
	Await bool `json:"await,omitzero"`

	// The runner sets these. previousNames become aliases.
	logicalName         string
	previousNames       []string
	deleteBeforeReplace bool
}

// A Ref is the Name of an object of the program, the ARN of an AWS managed policy, or the name of an inline policy.
type Ref struct {
	Name string
	Form Form
}

// A Form is the expression with which a program refers to one of its objects.
type Form string

// The forms.
const (
	Output  Form = ""        // the object's output
	Literal Form = "literal" // its PhysicalName as a constant, which may precede its declaration
	Sprintf Form = "sprintf" // a string formatted from its name output
)

// An Entry is one association, by the Names of its two ends.
type Entry struct {
	Subject string `json:"subject"`
	Member  string `json:"member"`
}

func (e Entry) String() string { return e.Subject + " ← " + abbreviateARN(e.Member) }

func (e Entry) hasEnd(name string) bool { return e.Subject == name || e.Member == name }

const (
	awsPolicyPrefix = "arn:aws:iam::aws:policy/"
	// autoNamedPrefix starts the member of an inline policy that the provider names.
	autoNamedPrefix = "auto"
	// secondAccountSuffix ends the Name of an object in secondAccount. Its physical name may omit the suffix.
	secondAccountSuffix = "_b"
	secondAccount       = "222222222222"
	componentType       = "example:index:Identities"
)

func abbreviateARN(name string) string { return strings.Replace(name, awsPolicyPrefix, "aws:", 1) }

func getAccount(objectName string) string {
	if strings.HasSuffix(objectName, secondAccountSuffix) {
		return secondAccount
	}
	return simcloud.DefaultAccount
}

// Refs returns a reference of the form Output for each name.
func Refs(names ...string) []Ref {
	refs := make([]Ref, len(names))
	for i, name := range names {
		refs[i].Name = name
	}
	return refs
}

// With returns the resource with property set to members, which may be empty.
func (r Resource) With(property string, members ...Ref) Resource {
	lists := map[string][]Ref{}
	maps.Copy(lists, r.Lists)
	lists[property] = slices.Clone(members)
	r.Lists = lists
	return r
}

// Without returns the resource with property unset.
func (r Resource) Without(property string) Resource {
	r.Lists = maps.Clone(r.Lists)
	if delete(r.Lists, property); len(r.Lists) == 0 {
		r.Lists = nil
	}
	return r
}

func (r Resource) isNative() bool { return strings.HasPrefix(r.Type, simcloud.Native+":") }

func (r Resource) getKind() simcloud.Kind { return typeSchemas[r.Type].kind }

func (r Resource) isObject() bool { return r.getKind() != "" }

func (r Resource) getLogicalName() string { return cmp.Or(r.logicalName, r.Name) }

func (r Resource) getTypeName() string { return r.Type[strings.LastIndex(r.Type, ":")+1:] }

// getAccount returns the account of the owning object or, if that is an AWS managed policy, of the resource's Name.
func (r Resource) getAccount() string {
	if r.isObject() || strings.HasPrefix(r.Of.Name, awsPolicyPrefix) {
		name, _, _ := strings.Cut(r.Name, "-")
		return getAccount(name)
	}
	return getAccount(r.Of.Name)
}

func (r Resource) buildURN(stackName string) string {
	qualifiedType := r.Type
	if r.InComponent {
		qualifiedType = componentType + "$" + r.Type
	}
	return fmt.Sprintf("urn:pulumi:%s::%s::%s::%s", stackName, ProjectName, qualifiedType, r.getLogicalName())
}

// buildObject returns the remote object of a resource that has a PhysicalName.
func (r Resource) buildObject() simcloud.Object {
	o := simcloud.Object{Account: r.getAccount(), Kind: r.getKind(), Name: r.PhysicalName}
	if o.Kind == simcloud.Policy {
		o.Name = simcloud.ARN(o.Account, o.Kind, r.Path, r.PhysicalName)
	}
	return o
}

func (r Resource) listProperties() []string { return slices.Sorted(maps.Keys(r.Lists)) }

// listRefs returns every reference, including empty ones.
func (r Resource) listRefs() []Ref {
	refs := []Ref{r.Of, {Name: r.NameSource}}
	for _, property := range r.listProperties() {
		refs = append(refs, r.Lists[property]...)
	}
	return refs
}

// buildEntry returns the entry that an element of property declares.
func (r Resource) buildEntry(property string, element Ref) Entry {
	owner := cmp.Or(r.Of.Name, r.Name)
	listsSubjects := property == "roles" || property == "users" ||
		property == "groups" && (r.Type == NativePolicy || typeSchemas[r.Type].ownerInput == "policyArn")
	if listsSubjects {
		return Entry{element.Name, owner}
	}
	return Entry{owner, element.Name}
}

// collectEntries returns the set of declared entries.
func (p Program) collectEntries() map[Entry]bool {
	entries := map[Entry]bool{}
	for _, r := range p {
		for property, elements := range r.Lists {
			for _, element := range elements {
				entries[r.buildEntry(property, element)] = true
			}
		}
	}
	return entries
}

func sortEntries(entries map[Entry]bool) []Entry {
	return slices.SortedFunc(maps.Keys(entries), func(a, b Entry) int { return strings.Compare(a.String(), b.String()) })
}

func (p Program) findResource(name string) (Resource, bool) {
	if i := slices.IndexFunc(p, func(r Resource) bool { return r.Name == name }); i >= 0 {
		return p[i], true
	}
	return Resource{}, false
}

// putResource returns a copy in which r replaces the resource with its Name, or is appended.
func (p Program) putResource(r Resource) Program {
	p = slices.Clone(p)
	if i := slices.IndexFunc(p, func(other Resource) bool { return other.Name == r.Name }); i >= 0 {
		p[i] = r
		return p
	}
	return append(p, r)
}

// mapResources returns a copy with edit applied to each resource.
func (p Program) mapResources(edit func(*Resource)) Program {
	p = slices.Clone(p)
	for i := range p {
		edit(&p[i])
	}
	return p
}

// sortTopologically returns a stable order in which each resource follows those that it refers to, except through
// references for which allowsForward is true. It returns false for a cycle.
func (p Program) sortTopologically(allowsForward func(Ref) bool) (Program, bool) {
	var sorted Program
	isFinished := map[string]bool{} // false while the resource's references are being visited
	var visit func(r Resource) bool
	visit = func(r Resource) bool {
		if finished, visited := isFinished[r.Name]; visited {
			return finished
		}
		isFinished[r.Name] = false
		for _, ref := range r.listRefs() {
			if target, found := p.findResource(ref.Name); found && !allowsForward(ref) && !visit(target) {
				return false
			}
		}
		isFinished[r.Name], sorted = true, append(sorted, r)
		return true
	}
	for _, r := range p {
		if !visit(r) {
			return nil, false
		}
	}
	return sorted, true
}

// MarshalText encodes the reference as NAME or "FORM NAME".
func (r Ref) MarshalText() ([]byte, error) {
	return []byte(strings.TrimSpace(string(r.Form) + " " + r.Name)), nil
}

// UnmarshalText is the inverse of MarshalText.
func (r *Ref) UnmarshalText(text []byte) error {
	*r = Ref{Name: string(text)}
	if form, name, found := strings.Cut(r.Name, " "); found {
		*r = Ref{name, Form(form)}
	}
	if r.Form != Output && r.Form != Literal && r.Form != Sprintf {
		return fmt.Errorf("reference %q: expected the form %q or %q", text, Literal, Sprintf)
	}
	return nil
}
