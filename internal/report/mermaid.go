package report

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/truce-iac/truce/internal/plaintext"
	"github.com/truce-iac/truce/internal/policies"
	"github.com/truce-iac/truce/internal/resource"
)

// A larger diagram is unreadable, and would take the space of the findings in a comment.
const (
	maxDiagramEdges    = 40
	maxEdgesPerFinding = 8
	maxLabelLength     = 60
)

// renderMermaid draws an edge from the cause of each finding to each affected resource, grouped by stack.
func renderMermaid(findings []*Finding) string {
	type node struct{ stack, urn string }
	ids, members := map[node]string{}, map[string][]string{}
	var stacks, edges []string
	getNodeID := func(r Resource) string {
		n := node{r.Stack, r.URN}
		if ids[n] == "" {
			ids[n] = fmt.Sprint("n", len(ids))
			if members[r.Stack] == nil {
				stacks = append(stacks, r.Stack)
			}
			members[r.Stack] = append(members[r.Stack], ids[n]+renderLabel(resource.FormatURN(r.URN)))
		}
		return ids[n]
	}
	omittedCount := 0
	for _, f := range findings {
		if f.Policy == policies.AttachmentsOnBothSides.Name { // its resources do not affect each other
			continue
		}
		for i, affected := range f.Resources[1:] {
			if i >= maxEdgesPerFinding || len(edges) == maxDiagramEdges {
				omittedCount++
			} else {
				edges = append(edges, fmt.Sprintf("  %s -->|%s| %s\n", getNodeID(f.Resources[0]), strings.Trim(renderLabel(f.Policy), "[]"), getNodeID(affected)))
			}
		}
	}
	if len(edges) == 0 {
		return ""
	}
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	for i, stack := range stacks {
		fmt.Fprintf(&out, "  subgraph s%d%s\n    %s\n  end\n", i, renderLabel(stack), strings.Join(members[stack], "\n    "))
	}
	out.WriteString(strings.Join(edges, ""))
	if omittedCount > 0 {
		fmt.Fprintf(&out, "  more%s\n", renderLabel(fmt.Sprintf("and %d more", omittedCount)))
	}
	return out.String()
}

// renderLabel writes as an entity code every character that Mermaid, or the Markdown and HTML inside it, could interpret.
func renderLabel(text string) string {
	runes := []rune(plaintext.Line(text))
	if len(runes) > maxLabelLength {
		runes = append(runes[:maxLabelLength], '…')
	}
	var out strings.Builder
	for i, r := range runes {
		// Mermaid takes "direction LR" for a statement even between quotes.
		space := r == ' ' && !strings.HasSuffix(out.String(), "direction")
		if unicode.IsLetter(r) || unicode.IsDigit(r) || i > 0 && (space || r == '-' || r == '/') {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return `["` + out.String() + `"]`
}
