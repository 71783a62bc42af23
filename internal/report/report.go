// Package report holds the result of an audit, a plan or a check, compares it with a baseline, and writes it in each
// output format.
package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/plan"
	"github.com/truce-iac/truce/internal/policies"
	"github.com/truce-iac/truce/internal/resource"
)

// A Report is the whole result of a command. Its JSON form is read back as a baseline.
type Report struct {
	Command string `json:"command"`
	// Stack names the stack of a command that reads only one.
	Stack    string    `json:"stack,omitempty"`
	Findings []Finding `json:"findings"`
	Exempted []Finding `json:"exempted"`
	// Unchecked lists what could be neither confirmed nor ruled out.
	Unchecked []Note `json:"unchecked"`
	// UncoveredProviders are the packages that the input uses and the catalog does not describe.
	UncoveredProviders []string         `json:"uncoveredProviders"`
	StaleExemptions    []StaleExemption `json:"staleExemptions"`
	Changes            []plan.Target    `json:"changes,omitzero"`
	// Errors are the inputs that could not be used, and Skipped those that were not needed.
	Errors        []Problem `json:"errors"`
	Skipped       []Problem `json:"skipped"`
	StackCount    int       `json:"stacks"`
	ResourceCount int       `json:"resources"`

	hasBaseline bool
}

// A Note says what could not be checked, and why.
type Note struct {
	Stack  string `json:"stack,omitempty"`
	URN    string `json:"urn,omitempty"`
	Reason string `json:"reason"`
	// Finding is set for a possible violation of a mandatory policy, which fails the run as a certain one does.
	Finding *Finding `json:"finding,omitempty"`
}

func (n Note) formatText() diagnostic.Text {
	var subject []diagnostic.Text
	if n.URN != "" {
		subject = append(subject, diagnostic.NewText(diagnostic.Literal(resource.FormatURN(n.URN))))
	}
	if n.Stack != "" {
		subject = append(subject, diagnostic.Format("stack %s", n.Stack))
	}
	if subject == nil {
		return diagnostic.Format("%s", n.Reason)
	}
	return diagnostic.Format("%s: %s", diagnostic.Join(subject, " of "), n.Reason)
}

// A StaleExemption is an exemption that suppresses nothing.
type StaleExemption struct {
	Status  ExemptionStatus `json:"status"`
	Policy  string          `json:"policy"`
	Stack   string          `json:"stack,omitempty"`
	URN     string          `json:"urn,omitempty"`
	Reason  string          `json:"reason"`
	Expires string          `json:"expires,omitempty"`
}

// An ExemptionStatus is the reason why an exemption is stale.
type ExemptionStatus string

// The statuses.
const (
	Unused  ExemptionStatus = "unused"
	Expired ExemptionStatus = "expired"
)

func (e StaleExemption) formatText() diagnostic.Text {
	exemption := diagnostic.Exemption{Policy: e.Policy, Stack: e.Stack, URN: e.URN}
	if e.Status == Expired {
		return diagnostic.Format("%s expired after %s (%s)", exemption, e.Expires, e.Reason)
	}
	return diagnostic.Format("%s is unused (%s)", exemption, e.Reason)
}

// A Problem concerns a whole input.
type Problem struct {
	File    string `json:"file"`
	Message string `json:"message"`
	// Details are lines of another program's output.
	Details []string `json:"details,omitempty"`
}

// formatLines returns the problem and its details on one line each, with control characters escaped.
func (p Problem) formatLines() string {
	return joinEscapedLines(append([]string{p.String()}, p.Details...))
}

func (p Problem) String() string { return fmt.Sprintf("%s: %s", p.File, p.Message) }

func (p Problem) formatText() diagnostic.Text {
	return diagnostic.Format("%s: %s", diagnostic.Literal(p.File), p.Message)
}

// AddResult adds the diagnostics of a policy run. files holds the location from which each stack was read, by name.
func (r *Report) AddResult(result policies.Result, files map[string]string) {
	for _, d := range result.Diagnostics {
		r.Findings = append(r.Findings, newFinding(d, files))
	}
	for _, d := range result.Exempted {
		r.Exempted = append(r.Exempted, newFinding(d, files))
	}
	for _, d := range result.Inconclusive {
		cause := d.Locations[0]
		note := Note{Stack: cmp.Or(cause.Stack, getStackName(cause.URN)), URN: cause.URN, Reason: d.Message.String()}
		if d.Level == diagnostic.Mandatory {
			d.Message = diagnostic.Format("%s %s.", cause.FormatResource(cause.Stack), d.Message)
			note.Finding = new(newFinding(d, files))
		}
		r.Unchecked = append(r.Unchecked, note)
	}
}

// AddNotes adds notes under stack or, if that is empty, under the stack of each note's URN.
func (r *Report) AddNotes(stack string, notes []ownership.Note) {
	for _, note := range notes {
		r.Unchecked = append(r.Unchecked, Note{Stack: cmp.Or(stack, getStackName(note.URN)), URN: note.URN, Reason: note.Reason})
	}
}

func getStackName(urn string) string {
	if parsed, ok := resource.ParseURN(urn); ok {
		return parsed.StackName()
	}
	return ""
}

// AddPackages records those of the packages that c does not cover.
func (r *Report) AddPackages(c *catalog.Catalog, packages []string) {
	for _, name := range packages {
		if !slices.Contains(r.UncoveredProviders, name) && !c.CoversPackage(name) {
			r.UncoveredProviders = append(r.UncoveredProviders, name)
		}
	}
}

// AddStaleExemptions adds exemptions that have the given status.
func (r *Report) AddStaleExemptions(status ExemptionStatus, exemptions []diagnostic.Exemption) {
	for _, e := range exemptions {
		r.StaleExemptions = append(r.StaleExemptions, StaleExemption{status, e.Policy, e.Stack, e.URN, e.Reason, e.Expires})
	}
}

// Sort removes repeated notes, and gives the report an order that does not depend on that of the inputs.
func (r *Report) Sort() {
	slices.SortStableFunc(r.Findings, compareFindings)
	slices.SortStableFunc(r.Exempted, compareFindings)
	compareNotes := func(a, b Note) int {
		order := cmp.Or(cmp.Compare(a.Stack, b.Stack), cmp.Compare(a.URN, b.URN), cmp.Compare(a.Reason, b.Reason))
		if order != 0 || a.Finding == nil && b.Finding == nil {
			return order
		}
		return slices.Compare(cmp.Or(a.Finding, &Finding{}).URNs, cmp.Or(b.Finding, &Finding{}).URNs)
	}
	slices.SortFunc(r.Unchecked, compareNotes)
	r.Unchecked = slices.CompactFunc(r.Unchecked, func(a, b Note) bool { return compareNotes(a, b) == 0 })
	slices.Sort(r.UncoveredProviders)
	for _, problems := range []*[]Problem{&r.Errors, &r.Skipped} {
		slices.SortFunc(*problems, func(a, b Problem) int {
			return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Message, b.Message))
		})
	}
}

// listFindings returns the certain findings, then the possible ones.
func (r *Report) listFindings() []*Finding {
	var findings []*Finding
	for i := range r.Findings {
		findings = append(findings, &r.Findings[i])
	}
	for _, note := range r.Unchecked {
		if note.Finding != nil {
			findings = append(findings, note.Finding)
		}
	}
	return findings
}

// listNewFindings returns those of listFindings that the baseline lacks.
func (r *Report) listNewFindings() []*Finding {
	return slices.DeleteFunc(r.listFindings(), func(f *Finding) bool { return f.InBaseline })
}

// FailsAt reports whether a certain or possible finding that the baseline lacks has at least the level threshold.
// The zero threshold never fails.
func (r *Report) FailsAt(threshold diagnostic.Level) bool {
	return slices.ContainsFunc(r.listFindings(), func(f *Finding) bool { return f.failsAt(threshold) })
}
