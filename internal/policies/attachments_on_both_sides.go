package policies

import (
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/ownership"
)

const bothSidesName = "attachments-on-both-sides"

// AttachmentsOnBothSides requires each stack to write a relationship from one side only.
var AttachmentsOnBothSides = register(&Policy{
	Name: bothSidesName, DefaultLevel: diagnostic.Mandatory, Severity: "low",
	Summary: "The stack attaches policies from the principal's side in one place and from the policy's side in another.",
	Remedy:  "Keep to one side in each stack, or set this policy to advisory or disabled.",
	Run:     runAttachmentsOnBothSides,
})

func runAttachmentsOnBothSides(pass *Pass) {
	// A conflict is not reported twice, provided that ownership-conflict enforces it at least as strictly.
	skipConflicts := pass.GetLevel(ownershipConflictName) >= pass.GetLevel(bothSidesName)
	exemptConflicts := map[*ownership.Claim]bool{}
	for _, c := range pass.ExemptConflicts {
		for _, claim := range append(listClaims(c.ConflictingEntries), c.Owner) {
			exemptConflicts[claim] = true
		}
	}
	for _, c := range pass.Claims.Conflicts() {
		for _, claim := range append(listClaims(c.ConflictingEntries), c.Owner) {
			delete(exemptConflicts, claim)
		}
	}
	var lists []*ownership.Claim
	for _, c := range pass.Claims.Claims() {
		if c.Writer.OneSide && c.State == ownership.Set && !exemptConflicts[c] && (!skipConflicts || !c.HasConflict()) {
			lists = append(lists, c)
		}
	}
	type groupKey struct {
		stack        *ownership.Resolver
		relationship *catalog.Relationship
	}
	keys, groups := groupBy(lists, func(c *ownership.Claim) groupKey { return groupKey{c.Stack, c.Writer.Relationship} })
	for _, key := range keys {
		if !coverBothSides(groups[key]) {
			continue
		}
		// Every list pairs with every list of the other side, so an exemption removes its list from all pairs.
		exemptions, byExemption := groupBy(groups[key], func(c *ownership.Claim) *diagnostic.Exemption {
			return pass.FindExemption(Locate(c), Locate(c))
		})
		if coverBothSides(byExemption[nil]) {
			pass.ReportDiagnostic(newBothSidesDiagnostic(byExemption[nil]))
			continue
		}
		d := newBothSidesDiagnostic(groups[key])
		d.Exemption = exemptions[slices.IndexFunc(exemptions, func(e *diagnostic.Exemption) bool { return e != nil })]
		pass.ReportDiagnostic(d)
	}
}

func coverBothSides(lists []*ownership.Claim) bool {
	return slices.ContainsFunc(lists, func(c *ownership.Claim) bool { return !ownSameSide(c, lists[0]) })
}

func newBothSidesDiagnostic(lists []*ownership.Claim) diagnostic.Diagnostic {
	_, bySide := groupBy(lists, func(c *ownership.Claim) catalog.Side { return c.Writer.OwningSide() })
	kept, moved := bySide[catalog.Subject], bySide[catalog.Member]
	if len(moved) > len(kept) {
		kept, moved = moved, kept
	}
	if !areMovable(moved) && areMovable(kept) {
		kept, moved = moved, kept
	}
	d := newDiagnostic(moved[0], slices.Concat(moved, kept)...)
	d.Message = diagnostic.Format("This stack writes %s from both sides, so an edit that joins them starts a conflict.",
		moved[0].Writer.Relationship.DisplayName)
	for _, side := range [][]*ownership.Claim{kept, moved} {
		d.Details = append(d.Details, diagnostic.Format("%s is set on %s.", formatProperty(side[0]), formatResources(side, side[0])))
	}
	var b fixBuilder
	b.moveToInverseSide(moved)
	for _, c := range moved {
		b.removeWriter(c)
	}
	b.Cautions = append(b.Cautions, diagnostic.Format("To allow both sides, configure %s.",
		diagnostic.Literal(`{"`+bothSidesName+`": "disabled"}`)))
	d.Fixes = []diagnostic.Fix{b.Fix}
	return d
}
