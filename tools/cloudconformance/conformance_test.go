package cloudconformance

import (
	"encoding/json/v2"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/transforms"
)

func (d deployment) update(t *testing.T, program pulumi.RunFunc, flags ...string) {
	t.Helper()
	_, err := d.Up(t.Context(), program, append(flags, "--skip-preview")...)
	require.NoError(t, err)
}

func (d deployment) assertMembers(t *testing.T, p provider, scenarioIndex int, expected []string, description string) {
	t.Helper()
	for relationshipIndex, r := range p.relationships {
		assert.Equal(t, expected, d.api.listMembers(p.formatTarget(relationshipIndex, scenarioIndex)), "%s: %s", r.additiveType, description)
	}
}

// assertNoChanges asserts that a preview after a refresh changes none of the provider's resources.
func (d deployment) assertNoChanges(t *testing.T, program pulumi.RunFunc) {
	t.Helper()
	changes, err := d.Changes(t.Context(), program, "--refresh")
	require.NoError(t, err)
	assert.Empty(t, slices.DeleteFunc(changes, func(c harness.Change) bool { return c.IsStateOnly || string(c.URN.Type().Package()) != d.packageName }))
}

// countFindings returns the number of findings of a truce command that must exit with status 1, by policy.
func countFindings(t *testing.T, d deployment, input []byte, command string) map[string]int {
	t.Helper()
	executable, err := harness.Build(t.Context(), "./cmd/truce", d.Dir)
	require.NoError(t, err)
	require.NoError(t, d.WriteFile("input.json", input))
	process := exec.CommandContext(t.Context(), executable, command, "--format", "json", filepath.Join(d.Dir, "input.json"))
	output, _ := process.Output() // The exit status is checked next.
	require.Equal(t, 1, process.ProcessState.ExitCode(), "%s", output)
	var report struct {
		Findings []struct {
			Policy string `json:"policy"`
		} `json:"findings"`
	}
	require.NoError(t, json.Unmarshal(output, &report))
	counts := map[string]int{}
	for _, finding := range report.Findings {
		counts[finding.Policy]++
	}
	return counts
}

func TestAuthoritativeWriterRemovesAdditiveEntryUnlessGuarded(t *testing.T) {
	for _, p := range providers {
		t.Run(p.packageName, func(t *testing.T) {
			d := startDeployment(t, p)
			member := newMember("member", "bob")
			conflicting := p.buildProgram([]writer{member, newList("list", "ada")})
			d.update(t, transforms.Wrap(p.buildProgram([]writer{member})))

			_, err := d.Up(t.Context(), transforms.Wrap(conflicting), "--skip-preview")
			require.ErrorAs(t, err, new(*transforms.StopError))
			d.assertMembers(t, p, 0, []string{"bob"}, "after the guard's stop")

			// A Google binding removes the member when it is created. TeamMembers 5.45.0 does so after a refresh.
			d.update(t, conflicting)
			if p.packageName == "github" {
				preview, err := d.Preview(t.Context(), conflicting, "--refresh", "--json", "--show-sames")
				require.NoError(t, err)
				assert.Equal(t, 1, countFindings(t, d, []byte(preview.Stdout), "plan")["removes-declared"])
				d.update(t, conflicting, "--refresh")
			}
			d.assertMembers(t, p, 0, []string{"ada"}, "without the guard")

			state, err := d.Export(t.Context())
			require.NoError(t, err)
			assert.Equal(t, len(p.relationships), countFindings(t, d, state, "audit")["ownership-conflict"])
		})
	}
}

// edits are changes to a program that has no conflict before or after them.
var edits = []struct {
	name          string
	before, after []writer
	// expected is what the program declares after the edit. unguarded is what the provider leaves without the guard.
	expected, unguarded []string
}{
	{
		name: "rename a member", before: []writer{newMember("old", "ada")}, after: []writer{newMember("new", "ada")},
		expected: []string{"ada"},
	},
	{
		name: "rename a list", before: []writer{newList("old", "ada", "bob")}, after: []writer{newList("new", "ada", "bob")},
		expected: []string{"ada", "bob"},
	},
	{
		name: "members become a list", before: []writer{newMember("ada", "ada"), newMember("bob", "bob")}, after: []writer{newList("list", "ada")},
		expected: []string{"ada"},
	},
	{
		name: "a list becomes members", before: []writer{newList("list", "ada", "bob")},
		after: []writer{newMember("ada", "ada"), newMember("bob", "bob")}, expected: []string{"ada", "bob"},
	},
	{
		// The guard cannot edit the JSON text of a policy, so it stops this edit of one.
		name: "a list becomes fewer members", after: []writer{newMember("ada", "ada")},
		before:   []writer{{name: "list", isAuthoritative: true, users: []string{"ada", "bob"}, isOmittedForPolicy: true}},
		expected: []string{"ada"},
	},
	{
		name: "delete a duplicate", before: []writer{newMember("first", "ada"), newMember("second", "ada")},
		after: []writer{newMember("first", "ada")}, expected: []string{"ada"},
	},
	{
		name: "a loop of members shifts", before: []writer{newMember("0", "ada"), newMember("1", "bob")},
		after: []writer{newMember("0", "bob")}, expected: []string{"bob"},
	},
	{
		name: "revoke a member", before: []writer{newMember("ada", "ada"), newMember("bob", "bob")}, after: []writer{newMember("ada", "ada")},
		expected: []string{"ada"}, unguarded: []string{"ada"},
	},
}

func TestEditsLoseEntriesUnlessGuarded(t *testing.T) {
	var before, after [][]writer
	for _, edit := range edits {
		before, after = append(before, edit.before), append(after, edit.after)
	}
	for _, p := range providers {
		t.Run(p.packageName+"/unguarded", func(t *testing.T) {
			p := p.omitPolicies() // Deleting a policy after another write fails on its stale etag.
			d := startDeployment(t, p)
			d.update(t, p.buildProgram(before...))
			d.update(t, p.buildProgram(after...))
			for index, edit := range edits {
				d.assertMembers(t, p, index, edit.unguarded, edit.name)
			}
		})
		for _, refreshFlag := range []string{"--refresh=false", "--refresh=true"} {
			t.Run(p.packageName+"/guarded/"+refreshFlag, func(t *testing.T) {
				d := startDeployment(t, p)
				d.update(t, p.buildProgram(before...))
				guarded := transforms.Wrap(p.buildProgram(after...))
				for range 2 { // The second update removes the retired resources from the state.
					d.update(t, guarded, refreshFlag)
					for index, edit := range edits {
						d.assertMembers(t, p, index, edit.expected, edit.name)
					}
				}
				d.assertNoChanges(t, guarded)
			})
		}
	}
}

func TestMemberOfAnotherRoleOrConditionCoexistsWithBinding(t *testing.T) {
	p := providers[0].omitPolicies()
	d := startDeployment(t, p)
	program := transforms.Wrap(func(ctx *pulumi.Context) (err error) {
		for index, r := range p.relationships {
			target := p.formatTarget(index, 0)
			conditional, editor := r.buildAdditiveInputs(target, "bob"), r.buildAdditiveInputs(target, "eve")
			conditional["condition"], editor["role"] = object{"title": "always", "expression": "true"}, "roles/editor"
			var first, second, binding pulumi.CustomResourceState
			err = errors.Join(err,
				ctx.RegisterResource(r.additiveType, target+"-conditional", pulumi.ToMap(conditional), &first),
				ctx.RegisterResource(r.additiveType, target+"-editor", pulumi.ToMap(editor), &second),
				ctx.RegisterResource(r.authoritativeType, target+"-binding", pulumi.ToMap(r.buildAuthoritativeInputs(target, []string{"ada"})),
					&binding, pulumi.DependsOn([]pulumi.Resource{&first, &second})))
		}
		return err
	})
	d.update(t, program, "--policy-pack", buildPack(t))
	d.assertMembers(t, p, 0, []string{"ada", "bob", "eve"}, "three bindings")
	d.assertNoChanges(t, program)
}

func TestPackMatchesSlugAndIDOfNewTeam(t *testing.T) {
	r, d := providers[1].relationships[0], startDeployment(t, providers[1])
	program := func(ctx *pulumi.Context) error {
		var team struct {
			pulumi.CustomResourceState
			Slug pulumi.StringOutput `pulumi:"slug"`
		}
		var list, membership pulumi.CustomResourceState
		members := pulumi.Array{pulumi.Map{"username": pulumi.String("ada")}}
		if err := ctx.RegisterResource("github:index/team:Team", "team", pulumi.ToMap(object{"name": "Team 7", "createDefaultMaintainer": true}), &team); err != nil {
			return err
		}
		return errors.Join(
			ctx.RegisterResource(r.authoritativeType, "list", pulumi.Map{"teamId": team.ID(), "members": members}, &list),
			ctx.RegisterResource(r.additiveType, "membership", pulumi.Map{"teamId": team.Slug, "username": pulumi.String("bob")}, &membership))
	}
	pack := buildPack(t)
	for _, stage := range []string{"first preview", "preview of the deployed stack"} {
		result, err := d.Preview(t.Context(), program, "--policy-pack", pack)
		require.Error(t, err, stage)
		assert.Contains(t, result.Output(), "ownership-conflict", stage)
		d.update(t, program)
	}
}

func TestPackMatchesNameAndIDOfNewTopic(t *testing.T) {
	d := startDeployment(t, providers[0])
	result, err := d.Preview(t.Context(), func(ctx *pulumi.Context) error {
		var topic, binding, member pulumi.CustomResourceState
		if err := ctx.RegisterResource("gcp:pubsub/topic:Topic", "topic", pulumi.ToMap(object{"name": "orders"}), &topic); err != nil {
			return err
		}
		r := newIAMRelationship("gcp:pubsub/topicIAMMember:TopicIAMMember", "gcp:pubsub/topicIAMBinding:TopicIAMBinding", "topic")
		memberInputs := pulumi.ToMap(r.buildAdditiveInputs("", "bob"))
		memberInputs["topic"] = topic.ID()
		return errors.Join(
			ctx.RegisterResource(r.authoritativeType, "binding", pulumi.ToMap(r.buildAuthoritativeInputs("orders", []string{"ada"})), &binding),
			ctx.RegisterResource(r.additiveType, "member", memberInputs, &member))
	}, "--policy-pack", buildPack(t))
	require.Error(t, err)
	assert.Contains(t, result.Output(), "ownership-conflict")
}

func buildPack(t *testing.T) string {
	t.Helper()
	pack, err := harness.Build(t.Context(), "./policypack", t.TempDir())
	require.NoError(t, err)
	return pack
}
