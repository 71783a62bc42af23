package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/plan"
)

// A section is a list that follows the findings in the formats other than JSON.
type section struct {
	title string
	items []diagnostic.Text
}

// listSections returns the sections that have items.
func (r *Report) listSections() []section {
	var exempted, uncovered []diagnostic.Text
	for _, f := range r.Exempted {
		exempted = append(exempted, diagnostic.Format("%s: %s Reason: %s", f.Policy, f.messageText, f.Reason))
	}
	if len(r.UncoveredProviders) > 0 {
		uncovered = append(uncovered, diagnostic.Format("the catalog has no relationships for %s",
			diagnostic.Literal(strings.Join(r.UncoveredProviders, ", "))))
	}
	return slices.DeleteFunc([]section{
		{"Not checked", formatItems(r.listPlainNotes())},
		{"Providers not covered", uncovered},
		{"Exempted", exempted},
		{"Exemptions to remove or renew", formatItems(r.StaleExemptions)},
		{"Skipped", formatItems(r.Skipped)},
	}, func(s section) bool { return len(s.items) == 0 })
}

// listPlainNotes returns the notes that are not shown as findings.
func (r *Report) listPlainNotes() []Note {
	return slices.DeleteFunc(slices.Clone(r.Unchecked), func(n Note) bool { return n.Finding != nil })
}

func formatItems[T interface{ formatText() diagnostic.Text }](items []T) []diagnostic.Text {
	texts := make([]diagnostic.Text, len(items))
	for i, item := range items {
		texts[i] = item.formatText()
	}
	return texts
}

// formatSummary returns the report in one line, which counts everything that was not checked.
func (r *Report) formatSummary() string {
	levelCounts, possibleCount, knownCount := map[diagnostic.Level]int{}, 0, 0
	for _, f := range r.listFindings() {
		switch {
		case f.InBaseline:
			knownCount++
		case f.Inconclusive:
			possibleCount++
		default:
			levelCounts[f.Level]++
		}
	}
	noun := "finding"
	if r.hasBaseline {
		noun = "new finding"
	}
	text := formatCount(levelCounts[diagnostic.Mandatory]+levelCounts[diagnostic.Advisory], noun)
	if len(levelCounts) > 0 {
		text += fmt.Sprintf(" (%d mandatory, %d advisory)", levelCounts[diagnostic.Mandatory], levelCounts[diagnostic.Advisory])
	}
	text += fmt.Sprintf(" in %s of %s", formatCount(r.ResourceCount, "resource"), formatCount(r.StackCount, "stack"))
	appendPart := func(count int, format string) {
		if count > 0 {
			text += "; " + fmt.Sprintf(format, count)
		}
	}
	appendPart(possibleCount, "%d that cannot be ruled out")
	appendPart(knownCount, "%d in the baseline")
	appendPart(len(r.Exempted), "%d exempted")
	appendPart(len(r.listPlainNotes()), "%d not checked")
	if len(r.UncoveredProviders) > 0 {
		text += "; " + formatCount(len(r.UncoveredProviders), "provider") + " not covered"
	}
	switch {
	case len(r.Errors) > 0:
		return fmt.Sprintf("Incomplete, with %s: %s.", formatCount(len(r.Errors), "error"), text)
	case r.Changes != nil && len(r.Changes)+len(r.listFindings())+len(r.UncoveredProviders) == 0:
		return "No grant or policy document changes. " + text + "."
	}
	return text + "."
}

func formatCount(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprint(count, " ", noun, "s")
}

const maxListedPrincipals = 10

// formatHeading names a target, and the principals that its change reaches.
func formatHeading(t plan.Target) diagnostic.Text {
	name, principalCount := diagnostic.Literal(t.Name), len(t.AttachedTo)
	principals := diagnostic.Literal(strings.Join(t.AttachedTo[:min(principalCount, maxListedPrincipals)], ", "))
	switch {
	case principalCount == 0:
		return diagnostic.NewText(name)
	case principalCount > maxListedPrincipals:
		return diagnostic.Format("%s, attached to %s and %s more", name, principals, principalCount-maxListedPrincipals)
	}
	return diagnostic.Format("%s, attached to %s", name, principals)
}

// formatLines returns one line per item, with control characters escaped.
func (s section) formatLines() string {
	lines := make([]string, len(s.items))
	for i, item := range s.items {
		lines[i] = item.String()
	}
	return joinEscapedLines(lines)
}
