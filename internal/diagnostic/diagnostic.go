// Package diagnostic defines the result of a policy: its locations, level, structured fixes and exemptions, and the
// text that is rendered from them.
package diagnostic

import (
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/plaintext"
	"github.com/truce-iac/truce/internal/resource"
)

// A Diagnostic says what will happen, to which resources, and the edits that prevent it. It holds no secret value.
type Diagnostic struct {
	Policy string
	// Relationship is the id of the catalog's relationship, if there is one.
	Relationship string
	// Level is set by the runner. A policy that sets it gives an upper bound for the configured level.
	Level Level
	// Locations are the resources involved, each once. The first is the cause.
	Locations []Location
	Message   Text
	Details   []Text
	// Fixes are alternatives, the recommended one first.
	Fixes []Fix
	// Inconclusive marks a violation that an unknown value or scope neither confirms nor rules out. Its Message is
	// a predicate whose subject is the first location, such as "may conflict with ...".
	Inconclusive bool
	// Exemption is the exemption that suppresses the diagnostic, or nil.
	Exemption *Exemption
}

// A Location is a resource in a diagnostic.
type Location struct {
	URN, Stack, Property string
	// Source is the position of the declaration, as file:line.
	Source string
	// Parent is the URN of the resource's parent, if known.
	Parent string
	// External marks a resource that is known only from an inventory, and is not part of the checked input.
	External bool
}

// FormatResource names the resource, with its stack if that differs from currentStack.
func (l Location) FormatResource(currentStack string) Text {
	name := NewText(Literal(resource.FormatURN(l.URN)))
	if l.Stack == currentStack {
		return name
	}
	return Format("%s of stack %s", name, l.Stack)
}

// FormatPosition returns the source position and the parent in parentheses, after a space. It is empty if there is
// neither.
func (l Location) FormatPosition() string {
	var parts []string
	if l.Source != "" {
		parts = append(parts, l.Source)
	}
	if parent, ok := resource.ParseURN(l.Parent); ok && parent.Type != resource.RootStackType {
		parts = append(parts, "child of "+resource.FormatURN(l.Parent))
	}
	if parts == nil {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

// FindLocalLocation returns the first location that is not external, or the zero Location.
func (d Diagnostic) FindLocalLocation() Location {
	if i := slices.IndexFunc(d.Locations, func(l Location) bool { return !l.External }); i >= 0 {
		return d.Locations[i]
	}
	return Location{}
}

// FormatFixes renders all the fixes as one paragraph, which starts in lower case to follow "Fix: ".
func (d Diagnostic) FormatFixes() Text {
	var currentStack string
	if len(d.Locations) > 0 {
		currentStack = d.Locations[0].Stack
	}
	paragraphs := make([]Text, len(d.Fixes))
	for i, fix := range d.Fixes {
		paragraphs[i] = fix.Format(currentStack)
	}
	return Join(paragraphs, " Or ")
}

// FormatBody renders the message, the details and the fixes on one line each, with control characters escaped.
func (d Diagnostic) FormatBody() string {
	texts := slices.Concat([]Text{d.Message}, d.Details)
	if len(d.Fixes) > 0 {
		texts = append(texts, Format("Fix: %s", d.FormatFixes()))
	}
	lines := make([]string, len(texts))
	for i, text := range texts {
		lines[i] = plaintext.Line(text.String())
	}
	return strings.Join(lines, "\n  ")
}

// String is the policy's name followed by FormatBody.
func (d Diagnostic) String() string { return d.Policy + ": " + d.FormatBody() }

// OmitGuardEdits returns a copy without the edits that the guard makes itself, for a stack known to be guarded.
func (d Diagnostic) OmitGuardEdits() Diagnostic {
	d.Fixes = slices.Clone(d.Fixes)
	for i := range d.Fixes {
		d.Fixes[i].Edits = slices.DeleteFunc(slices.Clone(d.Fixes[i].Edits), func(e Edit) bool { return e.MadeByGuard })
	}
	return d
}
