package policies

import "github.com/truce-iac/truce/internal/diagnostic"

// UnrevocableGrant reports Lake Formation grants whose narrowing revokes nothing.
var UnrevocableGrant = register(&Policy{
	Name: "lakeformation-unrevocable-grant", DefaultLevel: diagnostic.Mandatory, Severity: "high",
	Summary: "A Lake Formation grant stands beside a wider one, so narrowing it reports success and revokes nothing.",
	Remedy:  "Remove the wider grant. In hybrid access mode, opt the principal in.",
	Inputs:  listGrantInputs(),
	Run:     runUnrevocableGrant,
})

// runUnrevocableGrant reports one diagnostic for each grant that overrides others.
func runUnrevocableGrant(pass *Pass) {
	var grants []*grant
	for _, r := range pass.Resources {
		if g := readGrant(r); g != nil {
			grants = append(grants, g)
		}
	}
	index, overridden := newGrantIndex(grants), map[*grant][]*grant{}
	for _, g := range grants {
		if g.role != permission || g.principal == allowedPrincipals {
			continue
		}
		if wide, uncertainty := index.findOverride(g); uncertainty != nil {
			pass.ReportDiagnostic(diagnostic.Diagnostic{
				Inconclusive: true, Level: diagnostic.Advisory, Exemption: pass.FindExemption(wide.location, g.location),
				Locations: []diagnostic.Location{g.location, wide.location}, Message: uncertainty,
			})
		} else if wide != nil {
			overridden[wide] = append(overridden[wide], g)
		}
	}
	for _, wide := range grants {
		locate := func(g *grant) diagnostic.Location { return g.location }
		reportPairs(pass, wide.location, overridden[wide], locate, func(narrow []*grant) diagnostic.Diagnostic {
			return newOverrideDiagnostic(wide, narrow)
		})
	}
}

func newOverrideDiagnostic(wide *grant, narrow []*grant) diagnostic.Diagnostic {
	d := diagnostic.Diagnostic{Locations: []diagnostic.Location{wide.location}}
	var removeNarrow []diagnostic.Edit
	for _, g := range narrow {
		d.Locations = append(d.Locations, g.location)
		removeNarrow = append(removeNarrow, diagnostic.Edit{Operation: diagnostic.RemoveResource, Target: g.location})
	}
	removeWide := diagnostic.Edit{Operation: diagnostic.RemoveResource, Target: wide.location}
	stack, position := wide.location.Stack, wide.location.FormatPosition()
	name, others := wide.location.FormatResource(stack), diagnostic.FormatResources(d.Locations[1:], stack)
	if wide.principal == allowedPrincipals {
		d.Message = diagnostic.Format("Narrowing or deleting %s will revoke nothing.", others)
		d.Details = []diagnostic.Text{diagnostic.Format("%s%s opens %s to %s, so IAM alone decides who has access.",
			name, position, wide.formatTarget(), allowedPrincipals.text)}
		d.Fixes = []diagnostic.Fix{
			{Edits: []diagnostic.Edit{diagnostic.NewManualEdit("give every principal that needs access a grant of its own"), removeWide}},
			{
				Condition: diagnostic.Format("to keep it for hybrid access mode"),
				Edits:     []diagnostic.Edit{diagnostic.NewManualEdit("add an OptIn for each of these principals on the same target")},
			},
		}
		return d
	}
	d.Message = diagnostic.Format("Narrowing the columns of %s will revoke nothing.", others)
	if !wide.allowsSelect {
		d.Message = diagnostic.Format("Lake Formation cannot limit the columns of %s beside %s.", others, name)
	}
	d.Details = []diagnostic.Text{diagnostic.Format("%s%s gives the same principal permissions on the whole of %s.",
		name, position, wide.formatTarget())}
	d.Fixes = []diagnostic.Fix{
		{Condition: diagnostic.Format("to limit the columns"), Edits: []diagnostic.Edit{removeWide}},
		{Condition: diagnostic.Format("to allow all"), Edits: removeNarrow, Cautions: []diagnostic.Text{diagnostic.Format(
			"Revoking one grant can revoke part of the other, so run %s once more afterwards.", diagnostic.Command("pulumi up --refresh"))}},
	}
	return d
}
