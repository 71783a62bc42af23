package policies

import (
	"slices"

	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/ownership"
)

// UnguardedSide reports an unset list that will remove the entries of other writers.
var UnguardedSide = register(&Policy{
	Name: "unguarded-side", DefaultLevel: diagnostic.Mandatory, Severity: "high",
	Summary: "One side is unset and not ignored, and this provider version will detach through it.",
	Remedy: "Guard the stack with `truce init`, `truce run -- pulumi up` or transforms.Wrap, " +
		"or add ignoreChanges for that property.",
	InheritsExemptions: ownershipConflictName,
	Run:                func(pass *Pass) { reportUnguardedSides(pass, pass.Claims.Claims()) },
	RunIncremental:     runUnguardedSideIncremental,
})

func runUnguardedSideIncremental(pass *Pass) {
	for _, added := range pass.AddedClaims {
		lists := []*ownership.Claim{added}
		if added.IsWriting() {
			// Only a pair that blocks the resource justifies a scan of all the list's other writers.
			lists = slices.DeleteFunc(slices.Collect(pass.Claims.FindAffectedClaims(added)), func(list *ownership.Claim) bool {
				removes, _ := list.Writer.RemovesWhenUnset(list.Version)
				return !removes || list.State != ownership.Unset || pass.Reported[list] || isAdvisory(list, added) ||
					pass.FindExemption(Locate(list), Locate(added)) != nil
			})
		}
		reportUnguardedSides(pass, lists)
	}
}

// An unguardedPair is an unset list and a writer whose entries it may remove.
type unguardedPair struct{ list, writer *ownership.Claim }

// reportUnguardedSides reports one diagnostic for each list, or for all the lists that affect only one same writer.
func reportUnguardedSides(pass *Pass, lists []*ownership.Claim) {
	type groupKey struct {
		claim           *ownership.Claim
		exemption       *diagnostic.Exemption
		known, advisory bool
	}
	var keys []groupKey
	var groups map[groupKey][]unguardedPair
	for _, list := range lists {
		if !list.MayRemoveWhileUnset() || pass.Reported[list] {
			continue
		}
		_, known := list.Writer.RemovesWhenUnset(list.Version)
		writers := listClaims(slices.Collect(pass.Claims.FindOtherEntries(list)))
		for _, writer := range writers {
			key := groupKey{list, pass.FindExemption(Locate(list), Locate(writer)), known, isAdvisory(list, writer)}
			if len(writers) == 1 {
				key.claim = writer
			}
			if groups == nil {
				groups = map[groupKey][]unguardedPair{}
			}
			if groups[key] == nil {
				keys = append(keys, key)
			}
			groups[key] = append(groups[key], unguardedPair{list, writer})
			pass.Reported[list] = pass.Reported[list] || key.exemption == nil && !key.advisory
		}
	}
	for _, key := range keys {
		if key.claim.IsWriting() && key.exemption == nil && key.known && !key.advisory {
			if pass.Reported[key.claim] {
				continue
			}
			pass.Reported[key.claim] = true
		}
		d := newUnguardedDiagnostic(groups[key], key.known)
		d.Exemption = key.exemption
		pass.ReportDiagnostic(d)
	}
}

func newUnguardedDiagnostic(pairs []unguardedPair, versionKnown bool) diagnostic.Diagnostic {
	lists, _ := groupBy(pairs, func(p unguardedPair) *ownership.Claim { return p.list })
	writers, _ := groupBy(pairs, func(p unguardedPair) *ownership.Claim { return p.writer })
	first := lists[0]
	d := newDiagnostic(first, writers...)
	d.Locations = locateAll(slices.Concat(lists[:1], writers, lists))
	if !versionKnown {
		d.Inconclusive, d.Level = true, diagnostic.Advisory
		d.Message = diagnostic.Format("may remove entries through its unset %s, as older providers do, and its provider's version is unknown",
			formatProperty(first))
		return d
	}
	d.Message = diagnostic.Format("%s will remove the %s written by %s after the next refresh.",
		formatResources(lists, first), first.Writer.Relationship.DisplayName, formatResources(writers, first))
	provider := "its provider"
	if first.Version != "" {
		provider = "version " + first.Version + " of its provider"
	}
	d.Details = []diagnostic.Text{diagnostic.Format("%s leaves %s unset, and %s treats that as an empty list.",
		formatDeclaration(first, first), formatProperty(first), provider)}
	var ignore fixBuilder
	for _, list := range lists {
		ignore.ignoreChanges(list, false)
	}
	guard := diagnostic.NewManualEdit("guard the stack, which adds that option: run %s once, deploy with %s, or use %s in Go",
		diagnostic.Command("truce init"), diagnostic.Command(diagnostic.GuardCommand), diagnostic.Literal("transforms.Wrap"))
	if d.Fixes = []diagnostic.Fix{ignore.Fix}; first.Writer.MayEdit() && !first.IsWrapped {
		d.Fixes = append(d.Fixes, diagnostic.Fix{Edits: []diagnostic.Edit{guard}})
	}
	return d
}
