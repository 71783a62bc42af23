package plan

import (
	"github.com/truce-iac/truce/internal/iampolicy"
	"github.com/truce-iac/truce/internal/plaintext"
	"github.com/truce-iac/truce/internal/value"
)

// A Target is a principal whose access changes, or a resource whose own policy does.
type Target struct {
	Name string `json:"name"`
	// URN is empty for an object that the stack only references.
	URN string `json:"urn,omitempty"`
	// AttachedTo names the principals that an edit to a managed policy affects.
	AttachedTo []string `json:"attachedTo,omitempty"`
	Changes    []Change `json:"changes"`
}

// A Change is the net effect on one entry or one policy document.
type Change struct {
	Kind Kind `json:"kind"`
	// Label is the relationship or the property that changes, and Name the entry of a list.
	Label string `json:"what"`
	Name  string `json:"name,omitempty"`
	// Omission is the reason why the name or the statements are not shown.
	Omission   Omission           `json:"unseen,omitempty"`
	Statements []iampolicy.Change `json:"statements,omitempty"`
	// Properties are the other inputs of a grant that has no document, such as its principal and action.
	Properties []iampolicy.Edit `json:"properties,omitempty"`
}

// Kind is the direction of a change.
type Kind string

// The kinds.
const (
	Added   Kind = "added"
	Removed Kind = "removed"
	Edited  Kind = "edited"
)

// An Omission is the reason why a part of a change is not shown. Its values are part of the JSON report.
type Omission string

// The omissions.
const (
	UnknownValue    Omission = "not known until apply"
	SecretValue     Omission = "secret"
	PossiblySecret  Omission = "may be secret"
	InvalidDocument Omission = "cannot be read"
	PossibleMatch   Omission = "unless it is an entry that cannot be seen"
)

// classifyValue returns SecretValue if any part of v is secret, else UnknownValue if any part is unknown, else "".
func classifyValue(v any) Omission {
	switch {
	case value.ContainsSecret(v):
		return SecretValue
	case value.ContainsUnknown(v):
		return UnknownValue
	}
	return ""
}

var kindSigns = map[Kind]string{Added: "+", Removed: "-", Edited: "~"}

// Lines renders c for a terminal. Each line's first character after the indent is +, - or ~.
func (c Change) Lines() []string {
	heading := kindSigns[c.Kind] + " " + c.Label
	if c.Name != "" {
		heading += ": " + c.Name
	}
	if c.Omission != "" {
		heading += " (" + string(c.Omission) + ")"
	}
	lines := []string{plaintext.Line(heading)}
	for _, statement := range c.Statements {
		for _, line := range statement.Lines() {
			lines = append(lines, "    "+line)
		}
	}
	for _, edit := range c.Properties {
		lines = append(lines, "    "+edit.String())
	}
	return lines
}
