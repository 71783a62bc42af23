package policies

import (
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
)

// UndeclaredGrant reports the entries of an ignored list that no resource declares.
var UndeclaredGrant = register(&Policy{
	Name: "undeclared-grant", DefaultLevel: diagnostic.Advisory, Severity: "medium",
	Summary: "An ignored list holds a grant that nothing in the stack declares.",
	Remedy:  "Declare the grant, or revoke it in the cloud and refresh. Exempt a resource that other stacks attach to.",
	// The guard's record shows that a stack is guarded.
	Inputs: map[string][]string{resource.GuardRecordType: {"version"}},
	Run:    runUndeclaredGrant,
})

func runUndeclaredGrant(pass *Pass) {
	guarded := map[*ownership.Resolver]bool{}
	for _, r := range pass.Resources {
		guarded[r.Stack] = guarded[r.Stack] || r.Type == resource.GuardRecordType
	}
	for _, c := range pass.Claims.Claims() {
		if c.State == ownership.Ignored && c.Writer.Relationship.Grants {
			reportUndeclaredGrants(pass, c, guarded[c.Stack])
		}
	}
}

func reportUndeclaredGrants(pass *Pass, list *ownership.Claim, guarded bool) {
	location := Locate(list)
	declared, hasUnknownEntry, shared := map[ownership.Key]bool{}, false, false
	for e := range pass.Claims.FindOtherEntries(list) {
		shared = shared || e.Claim.Stack != list.Stack
		if e.InverseObject == nil {
			hasUnknownEntry = true // it could be any of the list's entries
		} else {
			declared[e.InverseObject.Key] = true
		}
	}
	if shared {
		// A pack without an inventory sees one stack and needs the exemption, so an audit must count it as used.
		pass.FindExemption(location, location)
	}
	// The guard ignores every unset list, also one that the stack leaves wholly to others.
	if hasUnknownEntry || guarded && len(declared) == 0 {
		return
	}
	var undeclared []diagnostic.Entry
	for _, e := range list.Entries {
		if o := e.InverseObject; o != nil && !declared[o.Key] && !isResolvedByInverseSide(pass.Claims, list, o) {
			undeclared = append(undeclared, newEntry(list, o))
		}
	}
	if len(undeclared) == 0 {
		return
	}
	d := newDiagnostic(list)
	d.Exemption = pass.FindExemption(location, location)
	d.Message = diagnostic.Format("%s has %s in %s, which nothing declares.",
		formatResource(list, list), formatEntries(undeclared), formatProperty(list))
	d.Details = []diagnostic.Text{diagnostic.Format("%s ignores %s, so no update will revoke it through that list. This is as of the last refresh.",
		formatDeclaration(list, list), formatProperty(list))}
	refresh := diagnostic.Edit{Operation: diagnostic.RunCommand, Value: "pulumi refresh"}
	d.Fixes = []diagnostic.Fix{
		{Condition: diagnostic.Format("if its resource was deleted since that refresh"), Edits: []diagnostic.Edit{refresh}},
		{Edits: []diagnostic.Edit{diagnostic.NewManualEdit("declare it")}},
		{
			Edits:    []diagnostic.Edit{diagnostic.NewManualEdit("revoke it in the cloud"), refresh},
			Cautions: []diagnostic.Text{diagnostic.Format("If another stack declares it, configure an inventory or exempt this resource.")},
		},
	}
	pass.ReportDiagnostic(d)
}

// isResolvedByInverseSide reports whether the list of an entry's inverse object will revoke the entry, has done so
// since the refresh that found it, or reports it itself.
func isResolvedByInverseSide(claims *ownership.Index, list *ownership.Claim, inverseObject *ownership.Object) bool {
	side := list.Writer.OwningSide().Opposite()
	inverse := claims.FindAuthoritativeClaim(list.Writer.Relationship, side, inverseObject)
	return inverse != nil && (inverse.IsWriting() || !inverse.ListsObject(list.OwningObject) ||
		inverse.State == ownership.Ignored && side < list.Writer.OwningSide())
}
