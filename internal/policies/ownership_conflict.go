package policies

import (
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/ownership"
)

const ownershipConflictName = "ownership-conflict"

// OwnershipConflict reports claims that overwrite or delete each other's entries.
var OwnershipConflict = register(&Policy{
	Name: ownershipConflictName, DefaultLevel: diagnostic.Mandatory, Severity: "high",
	Summary:        "Two writers will undo each other, or declare the same entry so that deleting one removes it for both.",
	Remedy:         "Give the relationship one writer, by the edit that the finding prints. Do not simply delete a duplicate.",
	Run:            runOwnershipConflict,
	RunIncremental: runOwnershipConflictIncremental,
})

// runOwnershipConflictIncremental leaves advisory conflicts to the final run, since they block no resource.
func runOwnershipConflictIncremental(pass *Pass) {
	reportConflicts(pass, slices.DeleteFunc(slices.Clone(pass.AddedConflicts), isAdvisoryConflict))
}

func isAdvisoryConflict(c *ownership.Conflict) bool {
	return isAdvisory(c.Owner, listClaims(c.ConflictingEntries)...)
}

func runOwnershipConflict(pass *Pass) {
	// Conflicts of different levels are never merged.
	_, byAdvisory := groupBy(pass.Claims.Conflicts(), isAdvisoryConflict)
	reportConflicts(pass, byAdvisory[false])
	clear(pass.Reported)
	reportConflicts(pass, byAdvisory[true])
	for _, exempt := range pass.ExemptConflicts {
		d := NewConflictDiagnostic(exempt.Conflict)
		d.Exemption = exempt.Exemption
		pass.ReportDiagnostic(d)
	}
	reportPossibleConflicts(pass)
	reportUndecidedPairs(pass)
}

// reportPossibleConflicts reports the conflicts that depend on an unknown scope.
func reportPossibleConflicts(pass *Pass) {
	reported := map[[2]*ownership.Claim]bool{}
	for _, c := range pass.Claims.FindPossibleConflicts() {
		other := c.ConflictingEntries[0].Claim
		if reported[[2]*ownership.Claim{other, c.Owner}] {
			continue
		}
		reported[[2]*ownership.Claim{c.Owner, other}] = true
		d := newDiagnostic(c.Owner, other)
		d.Inconclusive, d.Exemption = true, pass.FindExemption(Locate(c.Owner), Locate(other))
		d.Message = diagnostic.Format("conflicts with %s over the %s of %s if both are in one account and region, which is unknown",
			formatResource(other, c.Owner), c.Owner.Writer.Relationship.DisplayName, c.Owner.OwningObject)
		d.Fixes = []diagnostic.Fix{
			{Edits: []diagnostic.Edit{diagnostic.NewManualEdit("set the account and region in the providers of both resources")}},
			{Edits: []diagnostic.Edit{diagnostic.NewManualEdit("configure %s, or pass %s",
				diagnostic.Literal("defaultAccounts"), diagnostic.Literal("--default-account"))}},
			{Condition: diagnostic.Format("if they differ"), Edits: []diagnostic.Edit{diagnostic.NewManualEdit("exempt either resource")}},
		}
		pass.ReportDiagnostic(d)
	}
}

// reportUndecidedPairs reports the entries that an exclusive resource may not list.
func reportUndecidedPairs(pass *Pass) {
	for _, pair := range pass.Claims.Undecided {
		d := newDiagnostic(pair.Other, pair.Owner)
		d.Level, d.Message = diagnostic.Advisory, diagnostic.Format("may be missing from the list of %s, since a name is unknown", formatResource(pair.Owner, pair.Other))
		if pair.Owner.MayBeRewritten {
			d = newDiagnostic(pair.Owner, pair.Other)
			d.Fixes = []diagnostic.Fix{{Edits: []diagnostic.Edit{diagnostic.NewManualEdit(
				"check that the program lists it, and deploy, which stores the program's list again")}}}
			d.Message = diagnostic.Format("may remove the entry of %s: a refresh found more entries than %s has, and may have overwritten it",
				formatResource(pair.Other, pair.Owner), pair.Owner.Writer.Property)
		}
		d.Inconclusive, d.Exemption = true, pass.FindExemption(Locate(pair.Owner), Locate(pair.Other))
		pass.ReportDiagnostic(d)
	}
}

// reportConflicts reports one diagnostic for all the conflicts that one list has with lists on the inverse side,
// since they have one cause and one fix.
func reportConflicts(pass *Pass, conflicts []*ownership.Conflict) {
	if len(conflicts) == 0 {
		return
	}
	causes, groups := groupBy(conflicts, func(c *ownership.Conflict) *ownership.Claim {
		if list := findSoleInverseList(c); list != nil {
			return list
		}
		return c.Owner
	})
	for _, cause := range causes {
		if pass.Reported[cause] {
			continue
		}
		pass.Reported[cause] = true
		first, rest := groups[cause][0], groups[cause][1:]
		d := NewConflictDiagnostic(first)
		if len(rest) > 0 {
			var others []*ownership.Claim
			for _, c := range rest {
				others = append(append(others, c.Owner), listClaims(c.ConflictingEntries)...)
			}
			others = slices.DeleteFunc(others, func(c *ownership.Claim) bool { return c == cause })
			d.Locations = locateAll(slices.Concat([]*ownership.Claim{first.Owner}, listClaims(first.ConflictingEntries), others))
			d.Details = append(d.Details, diagnostic.Format("%s also conflicts with %s.",
				formatResource(cause, first.Owner), formatResources(others, first.Owner)))
		}
		pass.ReportDiagnostic(d)
	}
}

// findSoleInverseList returns the owner's only conflicting claim if both are lists on opposite sides, or else nil.
func findSoleInverseList(c *ownership.Conflict) *ownership.Claim {
	others := listClaims(c.ConflictingEntries)
	if len(others) == 1 && others[0].IsAuthoritative() && c.Owner.IsAuthoritative() && !ownSameSide(c.Owner, others[0]) {
		return others[0]
	}
	return nil
}

// NewConflictDiagnostic describes a conflict and its fix.
func NewConflictDiagnostic(c *ownership.Conflict) diagnostic.Diagnostic {
	others := listClaims(c.ConflictingEntries)
	d := newDiagnostic(c.Owner, others...)
	d.Policy, d.Message, d.Fixes = ownershipConflictName, describeConsequence(c, others), buildConflictFixes(c, others)
	d.Details = []diagnostic.Text{describeClaim(c.Owner, c.Owner)}
	for _, other := range others[:min(len(others), diagnostic.MaxListedItems)] {
		d.Details = append(d.Details, describeClaim(other, c.Owner))
	}
	if omitted := len(others) - diagnostic.MaxListedItems; omitted > 0 {
		d.Details = append(d.Details, diagnostic.Format("%s more resources do likewise.", omitted))
	}
	return d
}

// ownSameSide reports whether both claims are authoritative for the same end of the relationship.
func ownSameSide(a, b *ownership.Claim) bool {
	return a.IsAuthoritative() && b.IsAuthoritative() && a.Writer.OwningSide() == b.Writer.OwningSide()
}

// listMissingEntries returns the conflicting entries that the owner's list lacks.
func listMissingEntries(c *ownership.Conflict) []diagnostic.Entry {
	var entries []diagnostic.Entry
	for _, e := range c.ConflictingEntries {
		if !ownSameSide(c.Owner, e.Claim) && !c.Owner.ListsObject(e.InverseObject) {
			entries = append(entries, newEntry(e.Claim, e.InverseObject))
		}
	}
	return entries
}

// newEntry returns an entry of a claim, labelled by one of its ends. object is nil if that end has no known name.
func newEntry(c *ownership.Claim, object *ownership.Object) diagnostic.Entry {
	if object == nil {
		return diagnostic.Entry{Label: "the entry of " + formatResource(c, c).String(), DeclaredBy: Locate(c)}
	}
	return diagnostic.Entry{Label: object.String(), DeclaredBy: Locate(c)}
}

func formatEntries(entries []diagnostic.Entry) diagnostic.Text {
	labels := make([]diagnostic.Text, len(entries))
	for i, e := range entries {
		labels[i] = diagnostic.NewText(diagnostic.Literal(e.Label))
	}
	return diagnostic.FormatList(labels)
}

func describeConsequence(c *ownership.Conflict, others []*ownership.Claim) diagnostic.Text {
	owner, relationship := c.Owner, c.Owner.Writer.Relationship
	describe := func(template string) diagnostic.Text {
		resources := formatResources(append([]*ownership.Claim{owner}, others...), owner)
		return diagnostic.Format(template, resources, relationship.DisplayName, owner.OwningObject)
	}
	missing := listMissingEntries(c)
	switch {
	case relationship.Identity:
		return describe("%s manage the same %s, %s, so they overwrite each other and deleting one deletes it for all.")
	case owner.Writer.Absent || others[0].Writer.Absent:
		return describe("%s disagree on whether an entry is in the %s of %s, so each undoes the other.")
	case !owner.IsAuthoritative():
		return describe("%s declare the same entry in the %s of %s, so deleting one removes it for all.")
	case ownSameSide(owner, others[0]) || owner.Writer.Mode == catalog.Singleton:
		return describe("%s each own the %s of %s, and will overwrite each other.")
	case len(missing) == 0:
		return describe("%s both write the %s of %s, so an edit to either undoes the other.")
	}
	verb := "remove"
	if relationship.Grants && relationship.Member != "" {
		verb = "detach"
	}
	return diagnostic.Format("%s will %s %s after the next refresh.", formatResource(owner, owner), verb, formatEntries(missing))
}

func describeClaim(c, cause *ownership.Claim) diagnostic.Text {
	members, property := c.Writer.Relationship.DisplayName, formatProperty(c)
	var clause diagnostic.Text
	switch {
	case c.Writer.Relationship.Identity:
		clause = diagnostic.Format("creates the %s", members)
	case c.Writer.Absent:
		clause = diagnostic.Format("removes an entry from the %s of %s", members, c.OwningObject)
	case c.State == ownership.Implied:
		clause = diagnostic.Format("leaves %s unset, which counts as an empty list", property)
	case c.Writer.Mode == catalog.Singleton && c.Writer.Property == "":
		clause = diagnostic.Format("sets the %s", members)
	case c.Writer.Mode == catalog.Singleton:
		clause = diagnostic.Format("sets the %s through %s", members, property)
	case c.IsAuthoritative() && c.OwningObject != nil && c.OwningObject.URN != c.URN:
		clause = diagnostic.Format("lists all %s of %s in %s", members, c.OwningObject, property)
	case c.IsAuthoritative():
		clause = diagnostic.Format("lists all of its %s in %s", members, property)
	default:
		clause = diagnostic.Format("adds to the %s of %s", members, c.OwningObject)
	}
	return diagnostic.Format("%s %s.", formatDeclaration(c, cause), clause)
}
