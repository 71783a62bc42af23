package diagnostic

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/truce-iac/truce/internal/resource"
)

// GuardCommand deploys any stack with the guard.
const GuardCommand = "truce run -- pulumi up"

// A Fix is a list of edits that together resolve a diagnostic.
type Fix struct {
	// Condition says when the fix applies, as in "if it should stay". It is empty for a fix that always does.
	Condition Text
	Edits     []Edit
	// Cautions are whole sentences that follow the edits.
	Cautions []Text
}

// An Edit is one change to the program, or one step of its deployment.
type Edit struct {
	Operation Operation
	Target    Location
	Entries   []Entry
	// Value is the operand that the Operation names.
	Value string
	// Instruction is the text of a Manual edit: a clause in the imperative, without a full stop.
	Instruction Text
	// MadeByGuard says that a guarded stack does not need the edit.
	MadeByGuard bool
}

// An Entry is an entry of a relationship that an edit moves.
type Entry struct {
	// Label names the entry's object at the end opposite to the edit's target. It is redacted if that is secret.
	Label string
	// DeclaredBy is the resource and property that declare the entry before the edit.
	DeclaredBy Location
	// ImportID is the id under which a separate resource imports the entry, if known.
	ImportID string
}

// An Operation is the kind of an edit.
type Operation uint8

// The operations. "The property" is Target.Property.
const (
	Manual              Operation = iota // follow Instruction
	AddEntries                           // add Entries to the property
	RemoveEntries                        // remove Entries from the property
	MergeValues                          // merge into the target the setting, named by Value, of each entry's resource
	DeclareResources                     // declare Entries, which the target lists, as resources of the type Value
	UnsetProperty                        // remove the property from the target's inputs
	Rename                               // give the property, or else the remote object, a new and unique name
	RemoveResource                       // remove the target from the program
	IgnoreChanges                        // add the property to the ignoreChanges option
	RetainOnDelete                       // deploy the target with the retainOnDelete option, before the other edits
	DeleteBeforeReplace                  // set the deleteBeforeReplace option
	AddAlias                             // add the URN Value to the aliases option
	RunCommand                           // run the command Value
)

var operationNames = []string{
	"manual", "add-entries", "remove-entries", "merge-values", "declare-resources", "unset-property", "rename",
	"remove-resource", "ignore-changes", "retain-on-delete", "delete-before-replace", "add-alias", "run-command",
}

// String returns the operation's name in reports.
func (o Operation) String() string { return operationNames[o] }

// MarshalText encodes the operation's name.
func (o Operation) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText decodes an operation's name.
func (o *Operation) UnmarshalText(text []byte) error {
	index := slices.Index(operationNames, string(text))
	if index < 0 {
		return fmt.Errorf("unknown operation %q", text)
	}
	*o = Operation(index)
	return nil
}

// NewManualEdit returns a Manual edit whose Instruction is Format(template, arguments...).
func NewManualEdit(template string, arguments ...any) Edit {
	return Edit{Instruction: Format(template, arguments...)}
}

// Format renders the fix as sentences, the first in lower case. It names the stack of any resource outside
// currentStack.
func (f Fix) Format(currentStack string) Text {
	var preparatory, required, unguarded []Edit
	for _, edit := range f.Edits {
		switch {
		case edit.MadeByGuard:
			unguarded = append(unguarded, edit)
		case edit.Operation == RetainOnDelete:
			preparatory = append(preparatory, edit)
		default:
			required = append(required, edit)
		}
	}
	required = append(preparatory, required...)
	sentences := []Text{Format("%s.", formatEdits(required, currentStack))}
	if f.Condition != nil {
		sentences[0] = Format("%s, %s", f.Condition, sentences[0])
	}
	if unguarded != nil {
		sentences = append(sentences, Format("Deploy that with the guard (%s), or else %s.",
			Command(GuardCommand), formatEdits(unguarded, currentStack)))
	}
	for _, edit := range required {
		if option := formatOption(edit, required); option != nil {
			sentences = append(sentences, option)
			break
		}
	}
	return Join(append(sentences, f.Cautions...), " ")
}

// formatEdits renders one clause for each group of edits that differ only in their resources.
func formatEdits(edits []Edit, currentStack string) Text {
	type groupKey struct {
		operation                    Operation
		property, value, instruction string
	}
	var keys []groupKey
	groups := map[groupKey][]Edit{}
	for _, edit := range edits {
		key := groupKey{edit.Operation, edit.Target.Property, edit.Value, edit.Instruction.String()}
		if edit.Operation == RemoveResource || edit.Operation == RetainOnDelete || edit.Operation == DeclareResources {
			key.property = ""
		}
		if groups[key] == nil {
			keys = append(keys, key)
		}
		groups[key] = append(groups[key], edit)
	}
	clauses := make([]Text, len(keys))
	for i, key := range keys {
		clauses[i] = formatGroup(groups[key], currentStack)
	}
	return joinLast(clauses, ", and ")
}

func formatGroup(group []Edit, currentStack string) Text {
	var targets, sources []Location
	var labels, importIDs []Text
	for _, edit := range group {
		targets = append(targets, edit.Target)
		for _, entry := range edit.Entries {
			labels, sources = append(labels, NewText(Literal(entry.Label))), append(sources, entry.DeclaredBy)
			if entry.ImportID != "" {
				importIDs = append(importIDs, NewText(Literal(strconv.Quote(entry.ImportID))))
			}
		}
	}
	edit, resources := group[0], FormatResources(targets, currentStack)
	property := edit.Target.Property
	switch edit.Operation {
	case AddEntries:
		if len(group) > 1 {
			return Format("add each of these entries to %s of its other end (%s)", property, resources)
		}
		return Format("add %s to %s of %s", FormatList(labels), property, resources)
	case RemoveEntries:
		return Format("remove %s from %s of %s", FormatList(labels), property, resources)
	case MergeValues:
		return Format("merge the %s of %s into %s", edit.Value, FormatResources(sources, currentStack), resources)
	case DeclareResources:
		clause := Format("declare the entries that only %s listed as %s resources", resources, Literal(edit.Value))
		if importIDs == nil {
			return clause
		}
		return Format("%s, with these import ids: %s", clause, Join(importIDs, ", "))
	case UnsetProperty:
		return Format("remove %s from %s", property, resources)
	case Rename:
		if property == "" {
			property = "name"
		}
		return Format("give %s a new, unique %s", resources, property)
	case RemoveResource:
		return Format("remove %s from the program", resources)
	case IgnoreChanges:
		return Format("add %s to ignoreChanges of %s", property, resources)
	case RetainOnDelete:
		return Format("first deploy %s with retainOnDelete", resources)
	case DeleteBeforeReplace:
		return Format("set deleteBeforeReplace on %s", resources)
	case AddAlias:
		return Format("add an alias to %s", resources)
	case RunCommand:
		return Format("run %s", Command(edit.Value))
	default:
		return edit.Instruction
	}
}

// formatOption renders, in each language, the resource option that e sets together with the other edits of its fix.
// It is nil for an edit that sets no option.
func formatOption(e Edit, edits []Edit) Text {
	format := func(operand string, templates ...string) Text {
		var options []Text
		for i, language := range []string{"Go", "TypeScript", "Python"} {
			code := strings.ReplaceAll(templates[i], "%s", operand)
			options = append(options, Format("%s: %s", language, Literal(code)))
		}
		return Format("%s.", Join(options, ", "))
	}
	switch e.Operation {
	case IgnoreChanges:
		var paths []string
		for _, other := range edits {
			if other.Operation == IgnoreChanges && other.Target.URN == e.Target.URN {
				paths = append(paths, strconv.Quote(other.Target.Property))
			}
		}
		return format(strings.Join(paths, ", "), "pulumi.IgnoreChanges([]string{%s})", "{ ignoreChanges: [%s] }",
			"pulumi.ResourceOptions(ignore_changes=[%s])")
	case DeleteBeforeReplace:
		return format("", "pulumi.DeleteBeforeReplace(true)", "{ deleteBeforeReplace: true }",
			"pulumi.ResourceOptions(delete_before_replace=True)")
	case AddAlias:
		// An alias by name holds in every stack.
		from, ok := resource.ParseURN(e.Value)
		if to, _ := resource.ParseURN(e.Target.URN); ok && from.QualifiedType() == to.QualifiedType() {
			return format(strconv.Quote(from.Name), "pulumi.Aliases([]pulumi.Alias{{Name: pulumi.String(%s)}})", "{ aliases: [{ name: %s }] }",
				"pulumi.ResourceOptions(aliases=[pulumi.Alias(name=%s)])")
		}
		return format(strconv.Quote(e.Value), "pulumi.Aliases([]pulumi.Alias{{URN: pulumi.URN(%s)}})", "{ aliases: [%s] }",
			"pulumi.ResourceOptions(aliases=[%s])")
	default:
		return nil
	}
}
