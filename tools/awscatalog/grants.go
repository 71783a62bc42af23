package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var grantTypePattern = regexp.MustCompile(`(Permissions?|Grant|Membership|Assignment|Authorization(Rule)?|Policy(Attachment|Association)|RoleAssociation)$`)

// buildGrantRows returns the relationships through which a plan shows grants of access. It returns an error for each
// type that is named like a grant and that no row, document or correction accounts for.
func (g *generator) buildGrantRows(identities []relationshipRow, documents []documentRow) ([]relationshipRow, error) {
	var rows []relationshipRow
	var errs []error
	for _, token := range g.listTokens() {
		_, r := g.findResource(token)
		name := formatShortName(token)
		grants := g.Grants[name]
		if boundary, exists := r.Inputs["permissionsBoundary"]; exists && isScalar(boundary) {
			grants = append(grants, []string{"permissions boundary", findSubject(identities, token), "{permissionsBoundary}"})
		}
		for _, grant := range grants {
			if len(grant) < 3 || grant[1] == "" {
				return nil, fmt.Errorf("grants of %s: %q: expected [what, subject, member] and optionally entries", name, grant)
			}
			writer := writerRow{Type: token, Mode: "additive", Subject: grant[1], Member: grant[2]}
			if len(grant) > 3 {
				writer.Entries = grant[3]
			}
			if strings.HasPrefix(writer.Member, "{permissionsBoundary") {
				writer.Property = "permissionsBoundary"
			}
			rows = append(rows, relationshipRow{
				ID: "grant-" + formatRowName(token) + "-" + strings.Join(splitWords(grant[0]), "-"), DisplayName: grant[0], PlanOnly: true,
				Scope: g.getScope(token), Evidence: "documented", Source: "the provider's schema", Writers: []writerRow{writer},
			})
		}
		isAccountedFor := len(grants) > 0 || g.grantingTypes[token] || slices.Contains(g.NotGrants, name) ||
			slices.ContainsFunc(documents, func(d documentRow) bool { return d.Type == token })
		if grantTypePattern.MatchString(token) && !isAccountedFor {
			errs = append(errs, fmt.Errorf("corrections.yaml: add %s to grants or notGrants", name))
		}
	}
	return rows, errors.Join(errs...)
}

// findSubject returns the template that names the remote object of a type, or "".
func findSubject(identities []relationshipRow, token string) string {
	for _, row := range identities {
		if i := slices.IndexFunc(row.Writers, func(w writerRow) bool { return w.Type == token }); i >= 0 {
			return row.Writers[i].Subject
		}
	}
	return ""
}
