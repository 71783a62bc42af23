package policies

import (
	"cmp"
	"slices"

	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/ownership"
)

// Locate returns the location of a claim.
func Locate(c *ownership.Claim) diagnostic.Location {
	return diagnostic.Location{URN: c.URN, Stack: c.Stack.Name, Property: c.Writer.Property, Source: c.Source, Parent: c.Parent}
}

// locateAll returns one location for each distinct resource of claims.
func locateAll(claims []*ownership.Claim) []diagnostic.Location {
	var locations []diagnostic.Location
	seen := map[[2]string]bool{}
	for _, c := range claims {
		if key := [2]string{c.Stack.Name, c.URN}; !seen[key] {
			seen[key], locations = true, append(locations, Locate(c))
		}
	}
	return locations
}

// newDiagnostic returns a diagnostic with the relationship, locations and highest level of a cause and the claims it affects.
func newDiagnostic(cause *ownership.Claim, affected ...*ownership.Claim) diagnostic.Diagnostic {
	d := diagnostic.Diagnostic{
		Relationship: cause.Writer.Relationship.ID, Locations: locateAll(append([]*ownership.Claim{cause}, affected...)),
	}
	if isAdvisory(cause, affected...) {
		d.Level = diagnostic.Advisory
	}
	return d
}

// isAdvisory reports whether every pair of a cause and an affected claim has a writer that the catalog makes advisory.
func isAdvisory(cause *ownership.Claim, affected ...*ownership.Claim) bool {
	return cause.Writer.IsAdvisory() ||
		len(affected) > 0 && !slices.ContainsFunc(affected, func(c *ownership.Claim) bool { return !c.Writer.IsAdvisory() })
}

// formatResource names the resource of a claim, with its stack if that differs from the stack of cause.
func formatResource(c, cause *ownership.Claim) diagnostic.Text {
	return Locate(c).FormatResource(cause.Stack.Name)
}

func formatResources(claims []*ownership.Claim, cause *ownership.Claim) diagnostic.Text {
	return diagnostic.FormatResources(locateAll(claims), cause.Stack.Name)
}

// formatDeclaration is formatResource followed by the source position and the parent.
func formatDeclaration(c, cause *ownership.Claim) diagnostic.Text {
	return diagnostic.Format("%s%s", formatResource(c, cause), Locate(c).FormatPosition())
}

func formatProperty(c *ownership.Claim) string { return cmp.Or(c.Writer.Property, "its settings") }

// listClaims returns the distinct claims of entries.
func listClaims(entries []ownership.EntryReference) []*ownership.Claim {
	claims, _ := groupBy(entries, func(e ownership.EntryReference) *ownership.Claim { return e.Claim })
	return claims
}

func isInline(c *ownership.Claim) bool { return c.Writer.IsInline() }
