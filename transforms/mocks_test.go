package transforms_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/testing/simcloud"
	"github.com/truce-iac/truce/transforms"
)

// mocks note the ignoreChanges that they are sent.
type mocks struct {
	mu      sync.Mutex
	ignored []string
}

func (m *mocks) NewResource(args pulumi.MockResourceArgs) (string, resource.PropertyMap, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, property := range args.RegisterRPC.GetIgnoreChanges() {
		m.ignored = append(m.ignored, args.Name+"."+property)
	}
	slices.Sort(m.ignored)
	outputs, name := args.Inputs.Copy(), args.Name+"-1a2b"
	for _, key := range []resource.PropertyKey{"roleName", "name"} {
		if outputs[key].IsString() {
			name = outputs[key].StringValue()
		}
	}
	if args.TypeToken == nativePolicy {
		outputs["policyArn"] = resource.NewProperty(simcloud.ARN("", simcloud.Policy, "", name))
	} else if !outputs.HasValue("roleName") {
		outputs["roleName"], outputs["name"] = resource.NewProperty(name), resource.NewProperty(name)
	}
	return name, outputs, nil
}

func (*mocks) Call(pulumi.MockCallArgs) (resource.PropertyMap, error) { return nil, nil }

func runWithMocks(run pulumi.RunFunc, options ...transforms.Option) (ignored []string, err error) {
	m := &mocks{}
	err = pulumi.RunErr(transforms.Wrap(run, options...), pulumi.WithMocks("demo", "dev", m))
	return m.ignored, err
}

func TestUnsetListsAreIgnored(t *testing.T) {
	role := []string{"worker.managedPolicyArns", "worker.policies"}
	policy := []string{"reader.groups", "reader.users"}
	for name, c := range map[string]struct {
		body     func(app)
		expected []string
	}{
		"the side declared first": {declarePolicySide, slices.Concat(policy, role)},
		"without another writer":  {func(a app) { a.addRole("worker", nil) }, role},
		"before a claim in ApplyT": {func(a app) {
			a.addRole("worker", nil).RoleName.ApplyT(func(name string) bool { return a.addPolicy("reader", newList(pulumi.String(name))) != nil })
		}, slices.Concat(policy, role)},
		"in a body that waits": {func(a app) {
			worker := a.addRole("worker", nil)
			awaitOutput(a, worker.RoleName)
			a.addPolicy("reader", newList(worker.RoleName))
		}, slices.Concat(policy, role)},
		"once if the program ignores it too": {func(a app) {
			a.addRole("worker", nil, pulumi.IgnoreChanges([]string{"tags", "managedPolicyArns"}))
		}, append(slices.Clone(role), "worker.tags")},
		"not if it is set": {func(a app) {
			a.addRole("worker", pulumi.Map{"managedPolicyArns": newList(pulumi.String(admin))})
		}, []string{"worker.policies"}},
		"not if it is safe": {func(a app) { a.addAttachment("reads", a.addBridgedRole(nil).Name, pulumi.String(readOnly)) }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			for _, version := range versions {
				ignored, err := runWithMocks(newProgram(version, c.body))
				require.NoError(t, err)
				assert.Equal(t, c.expected, ignored)
			}
		})
	}
}

func TestConflictStopsAndNamesBothSides(t *testing.T) {
	var log decisionLog
	_, err := runWithMocks(newProgram("", declareBothSides), log.newOption())
	var stop *transforms.StopError
	require.ErrorAs(t, err, &stop)
	assert.Equal(t, []string{"worker.managedPolicyArns"}, log.listSubjects(transforms.Stopped))
	require.Len(t, stop.Diagnostic.Locations, 2)
	for _, location := range stop.Diagnostic.Locations {
		assert.Regexp(t, `^program_test\.go:\d+$`, location.Source)
		assert.Contains(t, stop.Reason, location.Source)
	}
	var operations []diagnostic.Operation
	for _, edit := range stop.Diagnostic.Fixes[0].Edits {
		operations = append(operations, edit.Operation)
	}
	assert.Equal(t, []diagnostic.Operation{diagnostic.AddEntries, diagnostic.UnsetProperty}, operations)
	assert.NotEmpty(t, stop.Fix)
}

func TestCorrectProgramsPass(t *testing.T) {
	for name, body := range map[string]func(app){
		"both sides of different entries": func(a app) {
			declarePolicySide(a)
			a.addRole("other", pulumi.Map{"managedPolicyArns": newList(pulumi.String(admin))})
		},
		"a derived name": func(a app) {
			worker := a.addRole("worker", withInput(withRoleName("w"), "managedPolicyArns", newList(pulumi.String(admin))))
			a.addPolicy("reader", newList(pulumi.Sprintf("%s-elsewhere", worker.RoleName)))
		},
		"equal names in two accounts": func(a app) {
			inAccount := func(id string) pulumi.ResourceOption {
				provider := &pulumi.ProviderResourceState{}
				must(a.RegisterResource("pulumi:providers:aws-native", id, pulumi.Map{"allowedAccountIds": newList(pulumi.String(id))}, provider))
				return pulumi.Parent(a.addComponent(id, pulumi.Providers(provider)))
			}
			a.addRole("worker", withInput(withRoleName("w"), "managedPolicyArns", newList()), inAccount("111111111111"))
			a.addPolicy("reader", newList(pulumi.String("w")), inAccount("222222222222"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := runWithMocks(newProgram("", body))
			require.NoError(t, err)
		})
	}
}

func awaitOutput(a app, output pulumi.Output) {
	_, err := internals.UnsafeAwaitOutput(a.Context.Context(), output)
	must(err)
}

func TestConcurrentDeclarations(t *testing.T) {
	ignored, err := runWithMocks(newProgram("", func(a app) {
		var group sync.WaitGroup
		for i := range 100 {
			group.Go(func() {
				a.addPolicy(fmt.Sprint("reader", i), newList(a.addRole(fmt.Sprint("worker", i), nil).RoleName))
			})
		}
		group.Wait()
	}))
	require.NoError(t, err)
	assert.Len(t, ignored, 400)
}

func TestFailedBodyKeepsItsErrorAndItsGuard(t *testing.T) {
	failure := errors.New("expected failure")
	ignored, err := runWithMocks(func(ctx *pulumi.Context) error {
		assert.True(t, ctx.RunningWithMocks())
		app{ctx, simcloud.NativeOld}.addRole("worker", nil)
		return failure
	})
	require.ErrorIs(t, err, failure)
	assert.Contains(t, ignored, "worker.managedPolicyArns")
}

func TestGuardingTwiceIsHarmless(t *testing.T) {
	once, err := runWithMocks(newProgram("", declarePolicySide))
	require.NoError(t, err)
	guardedLibrary := newProgram("", func(a app) {
		must(transforms.Guard(a.Context))
		declarePolicySide(a)
	})
	thrice, err := runWithMocks(transforms.Wrap(guardedLibrary))
	require.NoError(t, err)
	assert.Equal(t, once, thrice)

	m := &mocks{}
	require.NoError(t, pulumi.RunErr(guardedLibrary, pulumi.WithMocks("demo", "dev", m)))
	assert.Equal(t, once, m.ignored)
}

func TestReportOnlyNeverFails(t *testing.T) {
	var log decisionLog
	ignored, err := runWithMocks(newProgram("", declareBothSides), transforms.ReportOnly(), log.newOption())
	require.NoError(t, err)
	assert.Empty(t, ignored)
	assert.Len(t, log.listSubjects(transforms.Stopped), 1)

	for _, option := range []transforms.Option{writeConfigFile(t, "{"), transforms.OnDecision(func(transforms.Decision) { panic("expected") })} {
		_, err = runWithMocks(newProgram("", declareBothSides), transforms.ReportOnly(), option)
		require.NoError(t, err)
	}
}

func writeConfigFile(t *testing.T, text string) transforms.Option {
	path := filepath.Join(t.TempDir(), "truce.json")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return transforms.ConfigFile(path)
}

func TestExemptions(t *testing.T) {
	const exemption = `{"ownership-conflict": {"exemptions": [{"urn": "*::worker", "reason": "being moved"%s}]}}`
	for _, body := range []func(app){declareBothSides, declarePolicySide} {
		ignored, err := runWithMocks(newProgram("", body), writeConfigFile(t, fmt.Sprintf(exemption, "")))
		require.NoError(t, err)
		assert.Equal(t, []string{"reader.groups", "reader.users"}, ignored)
	}
	_, err := runWithMocks(newProgram("", declareBothSides), writeConfigFile(t, fmt.Sprintf(exemption, `, "expires": "2020-01-01"`)))
	require.ErrorAs(t, err, new(*transforms.StopError))
	_, err = runWithMocks(newProgram("", declarePolicySide), writeConfigFile(t, `{"misspelt-policy": "advisory"}`))
	require.ErrorContains(t, err, "misspelt-policy")
}

func TestDecisionsOmitSecretsAndControlCodes(t *testing.T) {
	var log decisionLog
	_, err := runWithMocks(newProgram("", func(a app) {
		worker := a.addRole("work\x1b[2J\ner", pulumi.Map{"roleName": pulumi.ToSecret("sentinel-1"), "managedPolicyArns": newList()})
		a.addAttachment("reads", worker.RoleName, pulumi.ToSecret("arn:aws:iam::123456789012:policy/sentinel-2"))
	}), log.newOption())
	require.ErrorAs(t, err, new(*transforms.StopError))
	for _, d := range log.decisions {
		assert.NotContains(t, d.String(), "sentinel")
		assert.NotContains(t, d.String(), "\x1b")
	}
}

func TestConfiguredRelationshipsAreGuarded(t *testing.T) {
	option := writeConfigFile(t, `{"ownership-conflict": {
		"kinds": [{"name": "team", "scope": "global", "producers": [{"type": "example:index:Team", "names": ["name"]}]}],
		"relationships": [{"id": "team-members", "what": "members", "subject": "team", "writers": [
			{"type": "example:index:Team", "property": "members", "mode": "all-members", "subject": "self",
			 "entries": "members[]", "member": "{.}", "unset": "removes"},
			{"type": "example:index:Member", "mode": "additive", "subject": "{team}", "member": "{user}"}]}]}}`)
	declareTeam := func(members pulumi.Input) pulumi.RunFunc {
		return newProgram("", func(a app) {
			team := a.addResource("example:index:Team", "team", pulumi.Map{"name": pulumi.String("web"), "members": members})
			a.addResource("example:index:Member", "member", pulumi.Map{"team": team.Name, "user": pulumi.String("second")})
		})
	}
	ignored, err := runWithMocks(declareTeam(nil), option)
	require.NoError(t, err)
	assert.Equal(t, []string{"team.members"}, ignored)
	_, err = runWithMocks(declareTeam(newList(pulumi.String("first"))), option)
	require.ErrorAs(t, err, new(*transforms.StopError))
}
