package history

import (
	"fmt"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/testing/simcloud"
)

// applyEdit changes the model and sets the step's arguments. It returns false if its random choices do not apply.
func (g *generation) applyEdit(step *Step) bool {
	index := g.IntN(len(g.objects))
	object := &g.objects[index]
	switch step.Edit {
	case AddEntry:
		return g.addEntry(object.Name)
	case AddObject, Import:
		object = g.addObject(chooseOne(g, simcloud.Role, simcloud.User, simcloud.Group, simcloud.Policy, simcloud.Policy))
		if step.Edit == Import {
			// An import reads the default path as an input, and leaving it unset would then replace the object.
			*object = Resource{Type: object.Type, Name: object.Name, PhysicalName: object.Name, Path: "/", Import: true}
		}
		return g.addEntry(object.Name) || step.Edit == AddObject
	case DeleteObject:
		return g.deleteObject(index)
	case Reorder:
		g.Shuffle(len(g.objects), func(i, j int) { g.objects[i], g.objects[j] = g.objects[j], g.objects[i] })
		g.Shuffle(len(g.entries), func(i, j int) { g.entries[i], g.entries[j] = g.entries[j], g.entries[i] })
	case Revise:
		object.Revision++
		return !object.Read
	case Replace:
		g.serialNumber++
		if kind := object.getKind(); (kind == simcloud.Role || kind == simcloud.Policy) && g.drawPercent(70) {
			object.Path = fmt.Sprintf("/p%d/", g.serialNumber)
		} else {
			object.PhysicalName = fmt.Sprintf("%s-v%d", object.Name, g.serialNumber)
		}
		return g.prepareReplacement(*object)
	case ForceReplace:
		step.Replace = object.Name
		return g.prepareReplacement(*object)
	case Alias:
		step.Resource = object.Name
		return !object.Read
	case Deploy:
	default:
		if step.Edit == BothSides {
			g.addEntry(object.Name)
		}
		return len(g.entries) > 0 && g.editEntry(step.Edit, g.IntN(len(g.entries)))
	}
	return true
}

// editEntry applies an edit that starts from g.entries[index].
func (g *generation) editEntry(edit Edit, index int) bool {
	e := &g.entries[index]
	elements, ok := g.findWriters(*e)
	if !ok {
		return false
	}
	last, style := elements[len(elements)-1], g.getStyle(*e)
	switch edit {
	case RemoveEntry:
		// A list that loses its last element either stays, empty, or is dropped.
		if last.writer.isObject() {
			g.objects = g.objects.putResource(chooseOne(g, last.writer.With(last.property), last.writer.Without(last.property)))
		} else if style >= exclusive {
			g.emptyExclusives[e.Subject] = g.drawPercent(50)
		}
		g.entries = slices.Delete(g.entries, index, index+1)
	case DropList:
		isInList := func(other modelEntry) bool {
			others, _ := g.findWriters(other)
			return others[len(others)-1].writer.Name == last.writer.Name && others[len(others)-1].property == last.property
		}
		g.entries = slices.DeleteFunc(slices.Clone(g.entries), isInList)
		g.dropEmptyLists()
		return style != additive
	case ShiftLoop:
		hasSuccessor := slices.ContainsFunc(g.entries[index+1:], func(other modelEntry) bool { return other.relationship == e.relationship })
		g.entries = slices.Delete(g.entries, index, index+1)
		return hasSuccessor && g.isLoopElement(elements[0].writer)
	case RenameWriter:
		writer := chooseOne(g, elements...).writer
		g.renameCounts[writer.Name]++
		return !writer.isObject() && !g.isLoopElement(writer)
	case AddDuplicate:
		applies := style == additive && e.relation == simcloud.Attached && len(elements) == 1
		e.hasDuplicate, e.omitsOriginal = true, false
		return applies
	case RemoveDuplicate:
		e.omitsOriginal = g.drawPercent(50)
		e.hasDuplicate = e.omitsOriginal
		return style == additive && len(elements) == 2
	case BothSides:
		e.conflictingStyle = g.chooseStyle(e.relationship)
		return e.conflictingStyle != style && slices.ContainsFunc(g.entries, func(other modelEntry) bool {
			return other.relationship == e.relationship && other.Entry != e.Entry && (other.Subject == e.Subject || other.Member == e.Member)
		})
	case Transfer:
		return g.transferOwnership(*e)
	}
	return true
}

// transferOwnership moves the relationship of e to another style, with all, some or none of its entries.
func (g *generation) transferOwnership(e modelEntry) bool {
	oldStyle, newStyle := g.styles[e.relationship], g.chooseStyle(e.relationship)
	g.styles[e.relationship] = newStyle
	g.dropEmptyLists()
	dropPercent := chooseOne(g, 0, 0, 0, 40, 40, 100)
	g.entries = slices.DeleteFunc(slices.Clone(g.entries), func(other modelEntry) bool {
		return other.relationship == e.relationship && (g.drawPercent(dropPercent) || strings.HasPrefix(other.Member, autoNamedPrefix))
	})
	if dropPercent == 100 || g.drawPercent(20) {
		g.addEntry(e.Subject, e.relationship)
	}
	return newStyle != oldStyle
}

func (g *generation) addObject(kind simcloud.Kind) *Resource {
	g.serialNumber++
	packageName, typeName := simcloud.Native, typeNamesByKind[kind]
	if g.drawPercent(g.bridgedPercent) {
		packageName = simcloud.Bridged
	}
	if kind == simcloud.Policy {
		typeName = map[string]string{simcloud.Native: "ManagedPolicy", simcloud.Bridged: "Policy"}[packageName]
	}
	r := Resource{Type: Token(packageName, typeName), Name: fmt.Sprint(kind, g.serialNumber)}
	if g.drawPercent(45) {
		r.PhysicalName = r.Name
	}
	if g.hasTwoAccounts && len(g.objects) > 1 && g.drawPercent(70) {
		// The second account repeats a physical name of the first.
		original := chooseOne(g, g.objects...)
		name := original.Name + secondAccountSuffix
		if original.getAccount() != secondAccount && !g.usedNames[name] {
			r, g.usedNames[name] = Resource{Type: original.Type, Name: name, PhysicalName: original.Name}, true
		}
	}
	r.InComponent, r.InApply, r.Await = g.hasOption("component", r.Name), g.hasOption("apply", r.Name), g.hasOption("await", r.Name)
	kind = r.getKind()
	switch isSelected := g.hasOption("variant", r.Name); {
	case !isSelected:
	case (kind == simcloud.Role || kind == simcloud.Policy) && g.drawPercent(35):
		r = Resource{Type: r.Type, Name: r.Name, PhysicalName: r.Name, Read: true}
	case kind == simcloud.Role && g.drawPercent(50):
		r.Retain = true
	default:
		r.PhysicalName, r.NameSource = r.Name, nameSource
	}
	g.objects = append(g.objects, r)
	return &g.objects[len(g.objects)-1]
}

func (g *generation) deleteObject(index int) bool {
	object := g.objects[index]
	// A retained role keeps its lists, which would make the later deletion of a policy fail.
	hasCustomPolicy := slices.ContainsFunc(g.entries, func(e modelEntry) bool {
		_, isObject := g.objects.findResource(e.Member)
		return e.Subject == object.Name && isObject
	})
	g.entries = slices.DeleteFunc(g.entries, func(e modelEntry) bool { return e.hasEnd(object.Name) })
	g.objects = slices.Delete(g.objects, index, index+1)
	return len(g.objects) > 1 && (!object.Retain || !hasCustomPolicy)
}

// addEntry adds a new entry of the object, in one of the allowed relationships or else in any.
func (g *generation) addEntry(objectName string, allowed ...relationship) bool {
	listNames := func(kind simcloud.Kind) (names []string) {
		for _, r := range g.objects {
			if r.getKind() == kind && r.getAccount() == getAccount(objectName) {
				names = append(names, r.Name)
			}
		}
		return names
	}
	if allowed == nil {
		allowed = relationships
	}
	var candidates []modelEntry
	for _, r := range allowed {
		members := []string{"inline1", "inline2", autoNamedPrefix + "1"}
		switch r.relation {
		case simcloud.Attached:
			members = slices.Concat(slices.Repeat(listNames(simcloud.Policy), 4),
				slices.Repeat([]string{awsPolicyPrefix + "AdministratorAccess", awsPolicyPrefix + "ReadOnlyAccess"}, 2))
		case simcloud.MemberOf:
			members = slices.Repeat(listNames(simcloud.Group), 4)
		}
		for _, subject := range listNames(r.subjectKind) {
			for _, member := range members {
				e := modelEntry{Entry: Entry{subject, member}, relationship: r}
				_, hasWriter := g.findWriters(e)
				if hasWriter && e.hasEnd(objectName) && !slices.ContainsFunc(g.entries, func(other modelEntry) bool { return other.Entry == e.Entry }) {
					candidates = append(candidates, e)
				}
			}
		}
	}
	if candidates == nil {
		return false
	}
	e := chooseOne(g, candidates...)
	e.form = chooseOne(g, Output, Output, Literal, Literal, Sprintf)
	g.entries = append(g.entries, e)
	return true
}

// prepareReplacement returns false if the provider cannot replace object, whatever the guard does.
func (g *generation) prepareReplacement(object Resource) bool {
	delete(g.isDeployed, object.Name)
	kind, isMember := object.getKind(), slices.ContainsFunc(g.entries, func(e modelEntry) bool { return e.Member == object.Name })
	switch {
	case object.Read || object.Retain:
		return false
	case object.isNative():
		return kind != simcloud.Group || !isMember
	}
	// pulumi-aws renames users and groups in place, and deletes an explicitly named policy first.
	return kind == simcloud.Role || kind == simcloud.Policy && (object.PhysicalName == "" || !isMember)
}
