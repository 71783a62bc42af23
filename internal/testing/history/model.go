package history

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/testing/simcloud"
)

// A writerStyle is the kind of writer through which a program declares a relationship.
type writerStyle int

const (
	subjectList          writerStyle = iota + 1 // managedPolicyArns, policies, inlinePolicies, a user's groups
	policyList                                  // a ManagedPolicy's roles, users and groups
	additive                                    // RolePolicyAttachment, RolePolicy, UserGroupMembership and the like
	memberResource                              // PolicyAttachment, GroupMembership
	exclusive                                   // RolePolicyAttachmentsExclusive and the like
	exclusiveAndAdditive                        // an exclusive resource, and an additive one for each entry
)

// A relationship is the set of entries that a one-sided program writes in one style.
type relationship struct {
	relation    simcloud.Relation
	subjectKind simcloud.Kind
}

// A modelEntry is an entry with the way in which the program declares it.
type modelEntry struct {
	Entry
	relationship
	form Form
	// conflictingStyle, if not zero, overrides the style of the relationship.
	conflictingStyle writerStyle
	// hasDuplicate adds a second additive resource, and omitsOriginal then removes the first.
	hasDuplicate, omitsOriginal bool
}

// A programModel is a set of objects and entries, from which buildProgram derives the resources.
type programModel struct {
	// objects have no lists, except for empty ones that the program keeps.
	objects Program
	entries []modelEntry
	styles  map[relationship]writerStyle
	// isDeployed holds the objects that certainly exist under their current name, so that a literal may precede them.
	isDeployed map[string]bool
	// emptyExclusives holds the objects that keep an exclusive resource without entries.
	emptyExclusives map[string]bool
	// renameCounts is indexed by the original name of a writer.
	renameCounts map[string]int
	// namesByIndex names additive resources by their index in a loop.
	namesByIndex bool
	// optionPercent is the probability of each option such as InApply, and optionSeed selects the resources.
	optionPercent int
	optionSeed    uint64
}

func (m programModel) clone() programModel {
	m.objects, m.entries, m.styles = slices.Clone(m.objects), slices.Clone(m.entries), maps.Clone(m.styles)
	m.isDeployed, m.emptyExclusives, m.renameCounts = maps.Clone(m.isDeployed), maps.Clone(m.emptyExclusives), maps.Clone(m.renameCounts)
	return m
}

func (m programModel) getStyle(e modelEntry) writerStyle {
	return cmp.Or(e.conflictingStyle, m.styles[e.relationship])
}

// hasOption is a pseudo-random choice that is the same in every program of the history.
func (m programModel) hasOption(option, resourceName string) bool {
	hash := fnv.New32a()
	fmt.Fprint(hash, m.optionSeed, option, resourceName)
	return int(hash.Sum32()>>8)%100 < m.optionPercent
}

// A listElement is the position of an entry in a program.
type listElement struct {
	writer   Resource // without the elements of its lists
	property string
	ref      Ref
}

// findWriter returns where style declares e. It returns false if the types of e's ends do not support style.
func (m programModel) findWriter(e modelEntry, style writerStyle) (listElement, bool) {
	subject, _ := m.objects.findResource(e.Subject)
	member, _ := m.objects.findResource(e.Member)
	buildRef := func(name string, object Resource) Ref {
		if object.Name == "" || e.form == Literal && object.PhysicalName == "" {
			return Ref{Name: name}
		}
		return Ref{name, e.form}
	}
	subjectRef, memberRef := buildRef(e.Subject, subject), buildRef(e.Member, member)
	buildBridged := func(typeName, name string, owner Ref) Resource {
		return Resource{Type: Token(simcloud.Bridged, typeName), Name: name, Of: owner}
	}
	typeName, subjectsProperty := typeNamesByKind[e.subjectKind], string(e.subjectKind)+"s"
	memberName := strings.TrimPrefix(e.Member, awsPolicyPrefix)
	additiveName := memberName + "-" + e.Subject // An auto-named inline policy gets its member as a prefix.
	type key struct {
		simcloud.Relation
		writerStyle
	}
	switch (key{e.relation, style}) {
	case key{simcloud.Attached, subjectList}:
		return listElement{subject, "managedPolicyArns", memberRef}, !subject.Read && (subject.isNative() || e.subjectKind == simcloud.Role)
	case key{simcloud.Attached, policyList}:
		return listElement{member, subjectsProperty, subjectRef}, member.isNative() && !member.Read
	case key{simcloud.Attached, additive}:
		return listElement{buildBridged(typeName+"PolicyAttachment", additiveName, subjectRef), "policyArn", memberRef}, true
	case key{simcloud.Attached, memberResource}:
		// PolicyAttachment is authoritative for the policy's roles, users and groups together.
		hasOtherWriter := slices.ContainsFunc(m.entries, func(other modelEntry) bool {
			return other.Member == e.Member && m.styles[other.relationship] != memberResource
		})
		if member.Name == "" && subject.getAccount() == secondAccount {
			memberName += secondAccountSuffix
		}
		writer := buildBridged("PolicyAttachment", memberName+"-attachments", Ref{Name: e.Member})
		return listElement{writer, subjectsProperty, subjectRef}, !hasOtherWriter || e.conflictingStyle != 0
	case key{simcloud.Attached, exclusive}:
		// pulumi-aws cannot delete a group that has policies, and deleting this resource detaches none.
		return listElement{buildExclusive(subject), "policyArns", memberRef}, e.subjectKind != simcloud.Group
	case key{simcloud.Inline, subjectList}:
		property := "inlinePolicies"
		if subject.isNative() {
			property = "policies"
		}
		isSupported := !subject.Read && (subject.isNative() || e.subjectKind == simcloud.Role)
		return listElement{subject, property, memberRef}, isSupported && !strings.HasPrefix(e.Member, autoNamedPrefix)
	case key{simcloud.Inline, additive}:
		packageName, _ := subject.getPackage("")
		writer := Resource{Type: Token(packageName, typeName+"Policy"), Name: additiveName, Of: subjectRef}
		return listElement{writer, typeSchemas[writer.Type].scalarInput, memberRef}, true
	case key{simcloud.MemberOf, subjectList}:
		return listElement{subject, "groups", memberRef}, subject.isNative()
	case key{simcloud.MemberOf, additive}:
		return listElement{buildBridged("UserGroupMembership", additiveName, subjectRef), "groups", memberRef}, true
	case key{simcloud.MemberOf, memberResource}:
		return listElement{buildBridged("GroupMembership", e.Member+"-members", Ref{Name: e.Member}), "users", subjectRef}, true
	}
	return listElement{}, false
}

// findWriters returns every position at which the program declares e, or false if its style does not support it.
func (m programModel) findWriters(e modelEntry) ([]listElement, bool) {
	style := m.getStyle(e)
	if style == exclusiveAndAdditive {
		attachment, _ := m.findWriter(e, additive)
		list, ok := m.findWriter(e, exclusive)
		return []listElement{attachment, list}, ok
	}
	original, ok := m.findWriter(e, style)
	if !e.hasDuplicate || style != additive {
		return []listElement{original}, ok
	}
	duplicate := original
	if duplicate.writer.Name += "-copy"; e.omitsOriginal {
		return []listElement{duplicate}, ok
	}
	return []listElement{original, duplicate}, ok
}

func buildExclusive(object Resource) Resource {
	typeName := typeNamesByKind[object.getKind()] + "PolicyAttachmentsExclusive"
	return Resource{Type: Token(simcloud.Bridged, typeName), Name: object.Name + "-exclusive", Of: Ref{Name: object.Name}}
}

// isLoopElement reports whether namesByIndex applies to the writer.
func (m programModel) isLoopElement(writer Resource) bool {
	return m.namesByIndex && typeSchemas[writer.Type].scalarInput != "" && !strings.HasPrefix(writer.Name, autoNamedPrefix)
}

// buildProgram returns false if an entry has no writer or the references form a cycle.
func (m programModel) buildProgram() (Program, bool) {
	p := m.objects
	for _, object := range m.objects {
		if m.emptyExclusives[object.Name] {
			p = p.putResource(buildExclusive(object).With("policyArns"))
		}
	}
	for _, e := range m.entries {
		elements, ok := m.findWriters(e)
		if !ok {
			return nil, false
		}
		for _, element := range elements {
			writer, found := p.findResource(element.writer.Name)
			if !found {
				writer = element.writer
			}
			p = p.putResource(writer.With(element.property, append(slices.Clone(writer.Lists[element.property]), element.ref)...))
		}
	}
	loopLengths := map[string]int{}
	p = p.mapResources(func(r *Resource) {
		if !r.isObject() {
			m.configureWriter(r, loopLengths)
		}
	})
	return p.sortTopologically(func(ref Ref) bool { return ref.Form == Literal && m.isDeployed[ref.Name] })
}

// configureWriter sets the final name and the options of a resource that manages no object.
func (m programModel) configureWriter(r *Resource, loopLengths map[string]int) {
	name := r.Name
	if m.isLoopElement(*r) {
		packageName, _ := r.getPackage("")
		name = fmt.Sprint(packageName, r.getTypeName(), r.getAccount()[:1])
		r.Name = fmt.Sprint(name, "-", loopLengths[name])
		loopLengths[name]++
	} else {
		if count := m.renameCounts[name]; count > 0 {
			r.Name = fmt.Sprint(name, "-v", count+1)
		}
		// Any other retained attachment would make the later deletion of one of its ends fail.
		r.Retain = r.getTypeName() == "RolePolicyAttachment" && strings.HasPrefix(r.Lists["policyArn"][0].Name, awsPolicyPrefix) &&
			m.hasOption("retain", name)
	}
	r.InApply, r.DependsOnComponent = m.hasOption("apply", name), m.hasOption("dependsOn", name)
}

// resolveConflicts writes every entry in the style of its relationship.
func (m *programModel) resolveConflicts() {
	for i := range m.entries {
		m.entries[i].conflictingStyle = 0
	}
}

// dropEmptyLists removes the empty lists, which would conflict with a new style.
func (m *programModel) dropEmptyLists() {
	m.objects = m.objects.mapResources(func(r *Resource) { r.Lists = nil })
	clear(m.emptyExclusives)
}
