package report

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/plaintext"
	"github.com/truce-iac/truce/internal/resource"
)

// A Finding is a diagnostic as the JSON format has it.
type Finding struct {
	Policy       string           `json:"policy"`
	Level        diagnostic.Level `json:"level"`
	Relationship string           `json:"relationship,omitempty"`
	URNs         []string         `json:"urns"`
	Message      string           `json:"message"`
	Details      []string         `json:"details"`
	// Fix is the text of Fixes, which are alternatives.
	Fix   string `json:"fix"`
	Fixes []Fix  `json:"fixes"`
	// Resources are in the order of URNs. The first is the cause.
	Resources    []Resource `json:"resources"`
	Inconclusive bool       `json:"inconclusive,omitzero"`
	InBaseline   bool       `json:"inBaseline,omitzero"`
	// Reason is that of the exemption.
	Reason string `json:"reason,omitempty"`

	// These are Message, Details and Fix with their code spans.
	messageText, fixText diagnostic.Text
	detailTexts          []diagnostic.Text
}

// A Resource is a resource in a finding.
type Resource struct {
	URN      string `json:"urn"`
	Stack    string `json:"stack"`
	Property string `json:"property,omitempty"`
	Parent   string `json:"parent,omitempty"`
	// Source is its declaration as file:line, and File the path or URL of the state or preview that holds it.
	Source string `json:"source,omitempty"`
	File   string `json:"file,omitempty"`
}

// A Fix is a diagnostic.Fix as the JSON format has it.
type Fix struct {
	Condition string `json:"condition,omitempty"`
	Edits     []Edit `json:"edits"`
}

// An Edit is a diagnostic.Edit as the JSON format has it.
type Edit struct {
	Operation   diagnostic.Operation `json:"operation"`
	URN         string               `json:"urn,omitempty"`
	Stack       string               `json:"stack,omitempty"`
	Property    string               `json:"property,omitempty"`
	Value       string               `json:"value,omitempty"`
	Entries     []EditEntry          `json:"entries,omitempty"`
	Instruction string               `json:"instruction,omitempty"`
	MadeByGuard bool                 `json:"madeByGuard,omitzero"`
}

// An EditEntry is a diagnostic.Entry as the JSON format has it.
type EditEntry struct {
	Label      string `json:"label"`
	DeclaredBy string `json:"declaredBy,omitempty"`
	ImportID   string `json:"importId,omitempty"`
}

func newFinding(d diagnostic.Diagnostic, files map[string]string) Finding {
	f := Finding{
		Policy: d.Policy, Level: d.Level, Relationship: d.Relationship, Inconclusive: d.Inconclusive,
		messageText: d.Message, detailTexts: d.Details, fixText: d.FormatFixes(),
	}
	f.Message, f.Fix = f.messageText.String(), f.fixText.String()
	for _, detail := range d.Details {
		f.Details = append(f.Details, detail.String())
	}
	if d.Exemption != nil {
		f.Reason = d.Exemption.Reason
	}
	for _, l := range d.Locations {
		f.URNs = append(f.URNs, l.URN)
		f.Resources = append(f.Resources, Resource{l.URN, l.Stack, l.Property, l.Parent, l.Source, files[l.Stack]})
	}
	for _, fix := range d.Fixes {
		edits := make([]Edit, len(fix.Edits))
		for i, e := range fix.Edits {
			edits[i] = Edit{e.Operation, e.Target.URN, e.Target.Stack, e.Target.Property, e.Value, nil, e.Instruction.String(), e.MadeByGuard}
			for _, entry := range e.Entries {
				edits[i].Entries = append(edits[i].Entries, EditEntry{entry.Label, entry.DeclaredBy.URN, entry.ImportID})
			}
		}
		f.Fixes = append(f.Fixes, Fix{fix.Condition.String(), edits})
	}
	return f
}

// compareFindings orders findings from the strictest level down, then by stack.
func compareFindings(a, b Finding) int {
	return cmp.Or(cmp.Compare(b.Level, a.Level), cmp.Compare(a.Resources[0].Stack, b.Resources[0].Stack),
		cmp.Compare(a.Policy, b.Policy), slices.Compare(a.URNs, b.URNs), cmp.Compare(a.Message, b.Message))
}

func (f *Finding) failsAt(threshold diagnostic.Level) bool {
	return threshold != 0 && f.Level >= threshold && !f.InBaseline
}

// formatStatus returns the level, and says so if the finding is only possible.
func (f *Finding) formatStatus() string {
	if f.Inconclusive {
		return f.Level.String() + ", cannot be ruled out"
	}
	return f.Level.String()
}

// formatBody returns the message, the details and the fix on one line each, with control characters escaped.
func (f *Finding) formatBody() string {
	lines := append([]string{f.Message}, f.Details...)
	if f.Fix != "" {
		lines = append(lines, "Fix: "+f.Fix)
	}
	return joinEscapedLines(lines)
}

func joinEscapedLines(lines []string) string {
	escaped := make([]string, len(lines))
	for i, line := range lines {
		escaped[i] = plaintext.Line(line)
	}
	return strings.Join(escaped, "\n")
}

func (r Resource) formatName() string { return resource.FormatURN(r.URN) + " of stack " + r.Stack }

// getPosition returns the declaration, or else the start of the local file that was read, or else that of the
// project's Pulumi.yaml. Code scanning and annotations need a file and a line for every finding.
func (r Resource) getPosition(programDirectories map[string]string) resource.Position {
	urn, _ := resource.ParseURN(r.URN)
	directory := programDirectories[urn.Project]
	// A declaration in a dependency, or in the YAML language host, is outside the repository.
	isOutside := strings.HasPrefix(r.Source, "../") && !strings.HasPrefix(directory, "..")
	if file, lineText, ok := strings.CutLast(r.Source, ":"); ok && !isOutside {
		line, _ := strconv.Atoi(lineText) // 0 if the state has no line
		return resource.Position{File: file, Line: max(line, 1)}
	}
	if r.File != "" && !strings.Contains(r.File, "://") {
		return resource.Position{File: r.File, Line: 1}
	}
	return resource.Position{File: path.Join(directory, "Pulumi.yaml"), Line: 1}
}
