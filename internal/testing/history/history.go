package history

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"os"
	"slices"
)

// A History is a sequence of commands on one stack.
type History struct {
	Name string `json:"name"`
	// NativeVersion is the initial aws-native release.
	NativeVersion string `json:"nativeVersion,omitzero"`
	// Unversioned programs request no aws-native release, and get the installed one.
	Unversioned bool   `json:"unversioned,omitzero"`
	Steps       []Step `json:"steps"`
}

// An Edit is the kind of a step.
type Edit string

// The edits of the steps that run no program.
const (
	Refresh       Edit = "refresh"
	Upgrade       Edit = "upgrade provider" // to simcloud.NativeNew
	AttachForeign Edit = "attach foreign entry"
	RenameStack   Edit = "stack rename"
	RenameInState Edit = "state rename" // Later programs use the new logical name.
	MoveState     Edit = "state move"   // The program's resources, without the guard's record, move to a new stack.
)

// The edits of the steps that deploy a program. Only Alias and BothSides affect the runner; the others are labels.
const (
	Deploy          Edit = "deploy"
	AddEntry        Edit = "add entry"
	RemoveEntry     Edit = "remove entry"
	DropList        Edit = "drop list"
	AddObject       Edit = "add object"
	DeleteObject    Edit = "delete object"
	Import          Edit = "import"
	Reorder         Edit = "reorder"
	Revise          Edit = "edit another property"
	Transfer        Edit = "transfer ownership"
	Replace         Edit = "replace"
	ForceReplace    Edit = "replace by flag"
	RenameWriter    Edit = "rename attachment"
	ShiftLoop       Edit = "shift loop"
	AddDuplicate    Edit = "add duplicate"
	RemoveDuplicate Edit = "remove duplicate"
	Alias           Edit = "rename with alias" // This and later programs use a new logical name, with an alias.
	BothSides       Edit = "set both sides"
)

// A Step is one command.
type Step struct {
	Edit Edit `json:"edit"`
	// Resource is the Name of the resource that RenameInState or Alias renames.
	Resource string `json:"resource,omitzero"`
	// Entry is what AttachForeign creates.
	Entry Entry `json:"entry,omitzero"`
	// Fail names a resource whose next operation in this step fails.
	Fail string `json:"fail,omitzero"`
	// Preview runs a preview before the update, as `pulumi up` does without --skip-preview.
	Preview bool `json:"preview,omitzero"`
	// Refresh passes --refresh.
	Refresh bool `json:"refresh,omitzero"`
	// Target and Replace name the resource for --target and --replace. They apply only after a complete update.
	Target  string  `json:"target,omitzero"`
	Replace string  `json:"replace,omitzero"`
	Program Program `json:"program,omitzero"`
}

// Up returns a step that deploys resources.
func Up(resources ...Resource) Step { return Step{Edit: Deploy, Program: resources} }

func (s Step) runsProgram() bool {
	return !slices.Contains([]Edit{Refresh, Upgrade, AttachForeign, RenameStack, RenameInState, MoveState}, s.Edit)
}

// HasEdit reports whether any step makes edit.
func (h History) HasEdit(edit Edit) bool {
	return slices.ContainsFunc(h.Steps, func(s Step) bool { return s.Edit == edit })
}

// String returns the content of a history file: JSON with one line for each step and resource.
func (h History) String() string {
	text, _ := json.Marshal(h, json.Deterministic(true)) // Every field has a JSON encoding.
	text = bytes.ReplaceAll(text, []byte(`{"edit":`), []byte("\n  "+`{"edit":`))
	return string(bytes.ReplaceAll(text, []byte(`{"type":`), []byte("\n    "+`{"type":`)))
}

// ReadFile reads a history file.
func ReadFile(path string) (History, error) {
	var h History
	text, err := os.ReadFile(path)
	if err != nil {
		return h, err
	}
	if err := json.Unmarshal(text, &h, json.RejectUnknownMembers(true)); err != nil {
		return h, fmt.Errorf("parse %s: %w", path, err)
	}
	return h, nil
}
