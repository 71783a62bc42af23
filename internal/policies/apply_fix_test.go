package policies_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/policies"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/testing/fixture"
)

// A fixApplier applies the edits of a diagnostic. Edits of resources, properties and options are made to the program.
// Edits of entries are made to the claims of the edited program, which needs no inverse of the catalog's templates.
type fixApplier struct {
	t            *testing.T
	relationship string
	// before holds the claims of the original program, and after those of the edited one.
	before, after []*ownership.Claim
}

func extractClaims(resources []*resource.Resource) []*ownership.Claim {
	return ownership.NewResolver(catalog.Builtin(), "dev").ExtractAllClaims(resources)
}

func editResources(resources []*resource.Resource, edits []diagnostic.Edit) []*resource.Resource {
	for _, edit := range edits {
		i := slices.IndexFunc(resources, func(r *resource.Resource) bool { return r.URN == edit.Target.URN })
		if i < 0 {
			continue // removed by an earlier edit
		}
		switch r := resources[i]; edit.Operation {
		case diagnostic.RemoveResource:
			resources = slices.Delete(resources, i, i+1)
		case diagnostic.UnsetProperty:
			keys, parent := strings.Split(edit.Target.Property, "."), r.Inputs
			for _, key := range keys[:len(keys)-1] {
				parent, _ = parent[key].(map[string]any)
			}
			delete(parent, keys[len(keys)-1])
		case diagnostic.IgnoreChanges:
			r.IgnoreChanges = append(slices.Clip(r.IgnoreChanges), edit.Target.Property)
		case diagnostic.Rename:
			r.Inputs[edit.Target.Property] = "renamed-" + r.URN
		}
	}
	return resources
}

func (a *fixApplier) findClaim(claims []*ownership.Claim, location diagnostic.Location) *ownership.Claim {
	i := slices.IndexFunc(claims, func(c *ownership.Claim) bool {
		return c.URN == location.URN && c.Writer.Property == location.Property && c.Writer.Relationship.ID == a.relationship
	})
	if i < 0 {
		return nil
	}
	return claims[i]
}

// resolveEntry returns the subject and member of each original entry that has the label at the given side.
func (a *fixApplier) resolveEntry(entry diagnostic.Entry, labelledSide catalog.Side) (pairs [][2]*ownership.Object) {
	source := a.findClaim(a.before, entry.DeclaredBy)
	require.NotNil(a.t, source, "%v", entry)
	for _, e := range source.Entries {
		pair := [2]*ownership.Object{source.GetObject(catalog.Subject, e), source.GetObject(catalog.Member, e)}
		if o := pair[labelledSide]; o == nil || o.String() == entry.Label {
			pairs = append(pairs, pair)
		}
	}
	require.NotEmpty(a.t, pairs, "%v", entry)
	return pairs
}

func (a *fixApplier) findWriter(token, property string) *catalog.Writer {
	writers := catalog.Builtin().LookupType(token).Writers
	i := slices.IndexFunc(writers, func(w *catalog.Writer) bool {
		return w.Relationship.ID == a.relationship && (w.Property == property || property == "" && w.Mode == catalog.Additive)
	})
	require.GreaterOrEqual(a.t, i, 0, "%s has no writer %q of %s", token, property, a.relationship)
	return writers[i]
}

func (a *fixApplier) editEntries(edit diagnostic.Edit) {
	target := a.findClaim(a.after, edit.Target)
	for _, entry := range edit.Entries {
		switch edit.Operation {
		case diagnostic.AddEntries:
			var writer *catalog.Writer
			if urn, _ := resource.ParseURN(edit.Target.URN); target == nil {
				writer = a.findWriter(urn.Type, edit.Target.Property)
			} else {
				writer = target.Writer
			}
			side := writer.OwningSide()
			for _, pair := range a.resolveEntry(entry, side.Opposite()) {
				if target == nil && pair[side].URN == edit.Target.URN {
					target = &ownership.Claim{URN: edit.Target.URN, Stack: a.after[0].Stack, Writer: writer, OwningObject: pair[side]}
					a.after = append(a.after, target)
				}
				if target != nil && target.OwningObject.Key == pair[side].Key {
					target.State, target.Entries = ownership.Set, append(target.Entries, ownership.Entry{InverseObject: pair[side.Opposite()]})
				}
			}
		case diagnostic.RemoveEntries:
			target.Entries = slices.DeleteFunc(target.Entries, func(e ownership.Entry) bool { return e.InverseObject.String() == entry.Label })
		case diagnostic.MergeValues:
			target.Entries = append(target.Entries, a.findClaim(a.before, entry.DeclaredBy).Entries...)
		case diagnostic.DeclareResources:
			list, writer := a.findClaim(a.before, edit.Target), a.findWriter(edit.Value, "")
			for _, pair := range a.resolveEntry(entry, list.Writer.OwningSide().Opposite()) {
				// An entry that takes several resources is listed once for each.
				urn := edit.Target.URN + "-" + entry.Label
				a.after = append(a.after, &ownership.Claim{
					URN: urn, Stack: list.Stack, Writer: writer, OwningObject: pair[catalog.Subject],
					Entries: []ownership.Entry{{InverseObject: pair[catalog.Member]}},
				})
			}
		}
	}
}

// countEntries counts the declared entries of a relationship. Those with two names count once; singleton values and
// entries without a name count under their subject.
func countEntries(claims []*ownership.Claim, relationship string) map[[2]ownership.Key]int {
	counts := map[[2]ownership.Key]int{}
	for _, c := range claims {
		if !c.IsWriting() || c.Writer.Relationship.ID != relationship {
			continue
		}
		for _, e := range c.Entries {
			subject, member := c.GetObject(catalog.Subject, e), c.GetObject(catalog.Member, e)
			if member == nil {
				counts[[2]ownership.Key{subject.Key}]++
			} else {
				counts[[2]ownership.Key{subject.Key, member.Key}] = 1
			}
		}
	}
	return counts
}

func hasOperation(fix diagnostic.Fix, operation diagnostic.Operation) bool {
	return slices.ContainsFunc(fix.Edits, func(e diagnostic.Edit) bool { return e.Operation == operation })
}

// checkReportedFix applies the first fix without manual edits of each diagnostic, and reports whether all had one.
func checkReportedFix(t *testing.T, relationship string, buildState func() []*resource.Resource) bool {
	t.Helper()
	diagnostics, before := fixture.RunPolicies(buildState())
	var all diagnostic.Fix
	for _, d := range diagnostics {
		i := slices.IndexFunc(d.Fixes, func(f diagnostic.Fix) bool { return !hasOperation(f, diagnostic.Manual) })
		if i < 0 {
			return false
		}
		all.Edits = append(all.Edits, d.Fixes[i].Edits...)
	}
	applier := fixApplier{t, relationship, before, extractClaims(editResources(buildState(), all.Edits))}
	for _, edit := range all.Edits {
		applier.editEntries(edit)
		if c := applier.findClaim(before, edit.Target); edit.Operation == diagnostic.RemoveResource && !c.Writer.Relationship.Identity {
			for _, producer := range catalog.Builtin().LookupType(c.Writer.Type).Producers {
				assert.Contains(t, c.Writer.Relationship.Kinds, producer.Kind, "the fix removes a resource that creates another object: %s", diagnostics[0])
			}
		}
	}
	runner := policies.NewRunner(diagnostic.Settings{})
	runner.AddClaims(applier.after)
	assert.Empty(t, fixture.SummarizeDiagnostics(runner.RunPolicies().Diagnostics), "after %s", diagnostics[0])

	expected, actual := countEntries(before, relationship), countEntries(applier.after, relationship)
	if hasOperation(all, diagnostic.Rename) {
		assert.Greater(t, len(actual), len(expected), "after %s", diagnostics[0])
		return true
	}
	require.NotEmpty(t, expected)
	for key := range maps.Keys(expected) {
		assert.GreaterOrEqual(t, actual[key], expected[key], "an entry is lost after %s", diagnostics[0])
	}
	return true
}

func TestReportedFixClearsDiagnosticAndPreservesEntries(t *testing.T) {
	hasFixVariant := map[string]bool{}
	for _, c := range fixture.LoadCases() {
		hasFixVariant[c.Relationship] = hasFixVariant[c.Relationship] || c.Before != nil
	}
	for _, c := range fixture.LoadCases() {
		if len(c.Expected) == 0 {
			continue
		}
		t.Run(c.String(), func(t *testing.T) {
			checkReportedFix(t, c.Relationship, func() []*resource.Resource {
				state := c.BuildState()
				slices.Reverse(state)
				return state
			})
			if !checkReportedFix(t, c.Relationship, c.BuildState) {
				assert.True(t, hasFixVariant[c.Relationship], "the fix is the catalog's advice, so a fixture variant must apply it")
			}
		})
	}
}

// The conformance command makes the edits of these variants on a real provider.
func TestFixVariantsClearDiagnostic(t *testing.T) {
	for _, c := range fixture.LoadCases() {
		if c.Before == nil {
			continue
		}
		t.Run(c.String(), func(t *testing.T) {
			before, _ := fixture.RunPolicies((&fixture.Case{Resources: c.Before}).BuildState())
			require.NotEmpty(t, before)
			after, _ := fixture.RunPolicies(c.BuildState())
			assert.Empty(t, after)

			var reportedIDs []string
			for _, edit := range before[0].Fixes[0].Edits {
				for _, entry := range edit.Entries {
					if entry.ImportID != "" {
						reportedIDs = append(reportedIDs, entry.ImportID)
					}
				}
			}
			for _, r := range c.Resources {
				if r.Import != "" && reportedIDs != nil {
					assert.Contains(t, reportedIDs, fixture.ExpandRefs(r.Import, c.ResolveOutput))
				}
			}
		})
	}
}
