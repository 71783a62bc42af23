package policies

import (
	"cmp"
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/plan"
	"github.com/truce-iac/truce/internal/resource"
)

// RemovesDeclared reports a step that removes an entry or a remote object that the program still declares.
var RemovesDeclared = register(&Policy{
	Name: "removes-declared", DefaultLevel: diagnostic.Mandatory, Severity: "high",
	Summary:            "The plan removes something that the program still declares.",
	Remedy:             "Make the edit that the finding prints, such as an alias or ignoreChanges, and preview again.",
	InheritsExemptions: ownershipConflictName, NeedsEffects: true,
	Run: func(pass *Pass) {
		stack := pass.Effects.Stack
		locate := func(e plan.RemovedEntry) diagnostic.Location { return locateDeclaration(e.Declaration) }
		for _, removal := range pass.Effects.Removals {
			reportPairs(pass, locateStep(stack, removal.Step), removal.Entries, locate, func(entries []plan.RemovedEntry) diagnostic.Diagnostic {
				removal.Entries = entries
				return newRemovalDiagnostic(stack, removal)
			})
		}
		for _, possible := range pass.Effects.PossibleRemovals {
			d := newPossibleRemovalDiagnostic(stack, possible)
			d.Exemption = pass.FindExemption(d.Locations[0], locateDeclaration(possible.Declaration))
			pass.ReportDiagnostic(d)
		}
	},
})

func locateStep(stack string, s *resource.Step) diagnostic.Location {
	r := cmp.Or(s.New, s.Old)
	return diagnostic.Location{URN: s.URN, Stack: stack, Source: r.Source, Parent: r.Parent}
}

func locateDeclaration(d plan.Declaration) diagnostic.Location {
	return locateStep(d.DeclaringStack, d.DeclaredBy)
}

// newPossibleRemovalDiagnostic is advisory for an unknown value, which no edit can make known before the update.
func newPossibleRemovalDiagnostic(stack string, possible plan.PossibleRemoval) diagnostic.Diagnostic {
	cause, declarer := locateStep(stack, possible.Step), locateDeclaration(possible.Declaration)
	d := diagnostic.Diagnostic{Inconclusive: true, Locations: slices.Compact([]diagnostic.Location{cause, declarer})}
	noun := "remote object"
	if r := possible.Relationship; r != nil {
		d.Relationship, noun = r.ID, r.DisplayName
	}
	d.Message = diagnostic.Format("may remove the %s that %s declares", noun, declarer.FormatResource(stack))
	if c := possible.DeclaringClaim; !possible.UnknownScope || c != nil && c.Writer.IsAdvisory() {
		d.Level = diagnostic.Advisory
		return d
	}
	d.Details = []diagnostic.Text{diagnostic.Format("The names are equal, and the account or region of a provider is not known.")}
	d.Fixes = []diagnostic.Fix{{Edits: []diagnostic.Edit{diagnostic.NewManualEdit(
		"set the account and region in each provider's settings, or set %s in the configuration", diagnostic.Literal("defaultAccounts"))}}}
	if possible.Step.Op == resource.Delete || possible.Step.Op == resource.Replace {
		d.Fixes = append(d.Fixes, diagnostic.Fix{
			Condition: diagnostic.Format("if both are in one account"), Edits: []diagnostic.Edit{{Operation: diagnostic.RetainOnDelete, Target: cause}},
		})
	}
	return d
}

// newRemovalDiagnostic says what a step removes, why, and the edit that prevents it.
func newRemovalDiagnostic(stack string, removal plan.Removal) diagnostic.Diagnostic {
	cause := locateStep(stack, removal.Step)
	d := diagnostic.Diagnostic{Locations: []diagnostic.Location{cause}}
	declarers, _ := groupBy(removal.Entries, func(e plan.RemovedEntry) diagnostic.Location { return locateDeclaration(e.Declaration) })
	for _, declarer := range declarers {
		if declarer != cause {
			d.Locations = append(d.Locations, declarer)
		}
	}
	var removed []diagnostic.Text
	var first plan.RemovedEntry
	permanent := false
	for _, e := range removal.Entries {
		if e.Relationship == nil {
			continue
		}
		if first.Relationship == nil {
			first, d.Relationship = e, e.Relationship.ID
		}
		entry := diagnostic.Format("the %s of %s", e.Relationship.DisplayName, e.Subject)
		if e.Relationship.Identity {
			entry = diagnostic.Format("the %s %s", e.Relationship.DisplayName, e.Subject)
		} else if e.Member != nil {
			entry = diagnostic.Format("%s from %s", e.Member, entry)
		}
		removed, permanent = append(removed, entry), permanent || e.Permanent
	}
	if !slices.ContainsFunc(removal.Entries, func(e plan.RemovedEntry) bool { return !isAdvisoryRemoval(e) }) {
		d.Level = diagnostic.Advisory
	}
	names := diagnostic.FormatResources(declarers, stack)
	switch {
	case first.Overwritten:
		d.Message = diagnostic.Format("This plan overwrites %s, still declared by %s.", diagnostic.FormatList(removed), names)
	case removal.Object != nil:
		d.Message = diagnostic.Format("This plan deletes %s, although the program still declares one of that name.", cause.FormatResource(stack))
	case permanent:
		d.Message = diagnostic.Format("This plan removes %s, still declared by %s.", diagnostic.FormatList(removed), names)
	default:
		d.Message = diagnostic.Format("This plan removes %s, and only afterwards is that put back by %s.", diagnostic.FormatList(removed), names)
	}
	detail, fixes := explainRemoval(stack, removal, first, names)
	d.Details, d.Fixes = []diagnostic.Text{detail}, fixes
	return d
}

// isAdvisoryRemoval reports whether the catalog's evidence for the removing or the declaring writer is too weak to fail a run.
func isAdvisoryRemoval(e plan.RemovedEntry) bool {
	return e.Writer != nil && (e.Writer.IsAdvisory() || e.DeclaringClaim.Writer.IsAdvisory())
}

func explainRemoval(stack string, removal plan.Removal, first plan.RemovedEntry, declarers diagnostic.Text) (diagnostic.Text, []diagnostic.Fix) {
	step, cause := removal.Step, locateStep(stack, removal.Step)
	name := cause.FormatResource(stack)
	declaration := diagnostic.Format("%s%s", name, cause.FormatPosition())
	newFix := func(edits ...diagnostic.Edit) diagnostic.Fix { return diagnostic.Fix{Edits: edits} }
	newEdit := func(operation diagnostic.Operation) diagnostic.Edit {
		return diagnostic.Edit{Operation: operation, Target: cause}
	}
	newChoice := func(keep diagnostic.Edit) []diagnostic.Fix {
		return []diagnostic.Fix{
			{Condition: diagnostic.Format("if it should stay"), Edits: []diagnostic.Edit{keep}},
			{Condition: diagnostic.Format("if it should go"), Edits: []diagnostic.Edit{diagnostic.NewManualEdit("stop declaring it in %s too", declarers)}},
		}
	}
	explainCommand := diagnostic.Command("truce explain " + ownershipConflictName)
	renamed := slices.IndexFunc(removal.Entries, func(e plan.RemovedEntry) bool {
		return step.Op == resource.Delete && e.DeclaredBy.Op == resource.Create && e.DeclaredBy.New.Type == step.Old.Type
	})
	switch {
	case first.Overwritten:
		return diagnostic.Format("%s writes to the same setting in the cloud, and the last write wins.", declaration),
			[]diagnostic.Fix{newFix(diagnostic.NewManualEdit("give it one writer, as %s says", explainCommand))}
	case renamed >= 0:
		successor := locateStep(stack, removal.Entries[renamed].DeclaredBy)
		return diagnostic.Format("%s%s is created, and then %s is deleted. Both are the same remote object.",
				successor.FormatResource(stack), successor.FormatPosition(), name),
			[]diagnostic.Fix{newFix(diagnostic.Edit{Operation: diagnostic.AddAlias, Target: successor, Value: step.URN})}
	case step.Op == resource.Replace && step.Order == resource.CreateFirst && (removal.Object != nil || first.WrittenBy == step):
		return diagnostic.Format("%s is replaced by creating it and then deleting the old one, which is the same remote object.", declaration),
			[]diagnostic.Fix{newFix(newEdit(diagnostic.DeleteBeforeReplace))}
	case step.Op == resource.Replace && removal.ReusesName && (first.Writer == nil || first.WrittenBy == step):
		return diagnostic.Format("%s is replaced under the same name, which removes the entries of other resources without a change to them.", declaration),
			[]diagnostic.Fix{newFix(newEdit(diagnostic.Rename)), newFix(diagnostic.NewManualEdit(
				"keep the name, and run %s right after this update; until then that access is missing", diagnostic.Command("pulumi up --refresh")))}
	case step.Op == resource.Delete, step.Op == resource.Replace && (first.Writer == nil || first.WrittenBy == step):
		return diagnostic.Format("Deleting the old %s removes it from the cloud, whichever other resource declares it.", name),
			newChoice(newEdit(diagnostic.RetainOnDelete))
	}
	cause.Property = first.Writer.Property
	input, _ := first.Writer.PropertyPath.Get(step.New.Inputs)
	switch property := cause.Property; {
	case property != "" && ownership.Ignores(step.New.IgnoreChanges, property):
		return diagnostic.Format("%s ignores %s, but its provider writes the stale list from the state on any update.", declaration, property),
			[]diagnostic.Fix{newFix(diagnostic.Edit{Operation: diagnostic.RunCommand, Value: "pulumi refresh"}, diagnostic.NewManualEdit("preview again"))}
	case property != "" && input == nil && step.New.Type == first.Writer.Type:
		fix := newFix(newEdit(diagnostic.IgnoreChanges))
		if removal.RevokesUndeclared {
			fix.Cautions = []diagnostic.Text{diagnostic.Format("Ignoring the list would keep the entries to revoke, so first deploy the "+
				"old program with only those removed from %s.", property)}
		}
		return diagnostic.Format("%s leaves %s unset, and the state has entries there.", declaration, property), []diagnostic.Fix{fix}
	case first.Writer.Mode == catalog.Singleton:
		return diagnostic.Format("%s replaces the whole %s.", declaration, first.Relationship.DisplayName),
			newChoice(diagnostic.NewManualEdit("move it into %s", name))
	default:
		property = cmp.Or(property, "its settings")
		return diagnostic.Format("%s writes all of %s, without it.", declaration, property),
			newChoice(diagnostic.NewManualEdit("add it to %s of %s, and then give it one writer, as %s says",
				property, name, explainCommand))
	}
}
