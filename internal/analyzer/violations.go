package analyzer

import (
	"fmt"
	"slices"
	"strings"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"

	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/plaintext"
	"github.com/truce-iac/truce/internal/policies"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/version"
)

// newResponse converts diagnostics to violations.
func newResponse(diagnostics []diagnostic.Diagnostic) *pulumirpc.AnalyzeResponse {
	response := &pulumirpc.AnalyzeResponse{}
	for _, d := range diagnostics {
		// Description stays empty: the CLI would print it before every message.
		response.Diagnostics = append(response.Diagnostics, &pulumirpc.AnalyzeDiagnostic{
			PolicyName: d.Policy, PolicyPackName: packName, PolicyPackVersion: version.String(),
			EnforcementLevel: convertLevel(d.Level), Urn: d.FindLocalLocation().URN, Message: d.FormatBody(),
		})
	}
	return response
}

// formatNotes lists the diagnostics that gained resources after they were reported, the exemptions that applied, and
// what could not be checked.
func formatNotes(result policies.Result, extended []diagnostic.Diagnostic) string {
	return formatSection("in all", extended, func(d diagnostic.Diagnostic, cause string) string {
		return fmt.Sprintf("%s on %s involves %d resources: %s", d.Policy, cause, len(d.Locations), d.Message)
	}) + formatSection("exempted", result.Exempted, func(d diagnostic.Diagnostic, cause string) string {
		return fmt.Sprintf("%s on %s: %s", d.Policy, cause, d.Exemption.Reason)
	}) + formatSection("not checked", result.Inconclusive, func(d diagnostic.Diagnostic, cause string) string {
		return fmt.Sprintf("%s: %s", cause, d.Message)
	})
}

// formatSection prints the first distinct lines of diagnostics, and counts the rest.
func formatSection(heading string, diagnostics []diagnostic.Diagnostic, format func(d diagnostic.Diagnostic, cause string) string) string {
	lines := make([]string, len(diagnostics))
	for i, d := range diagnostics {
		lines[i] = format(d, resource.FormatURN(d.Locations[0].URN))
	}
	slices.Sort(lines)
	if lines = slices.Compact(lines); len(lines) > diagnostic.MaxListedItems+1 {
		lines = append(lines[:diagnostic.MaxListedItems], fmt.Sprintf("%d more", len(lines)-diagnostic.MaxListedItems))
	}
	var text strings.Builder
	for _, line := range lines {
		fmt.Fprintf(&text, "%s: %s: %s\n", packName, heading, plaintext.Line(line))
	}
	return text.String()
}
