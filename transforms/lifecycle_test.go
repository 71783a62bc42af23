package transforms_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/simcloud"
	"github.com/truce-iac/truce/transforms"
)

func TestStopBlocksNeitherRefreshNorDestroy(t *testing.T) {
	t.Parallel()
	for name, deployed := range map[string]func(stack) pulumi.RunFunc{
		"with a record": func(s stack) pulumi.RunFunc { return s.wrap(declarePolicySide) },
		"without one":   func(s stack) pulumi.RunFunc { return s.skipGuard(declareBothSides) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t, simcloud.NativeOld)
			s.up(deployed(s))
			result, err := s.Refresh(t.Context(), s.wrap(declareBothSides), "--run-program")
			require.NoError(t, err)
			assert.Contains(t, result.Output(), "an update of this program would be stopped")

			s.requireStop(s.wrap(declareBothSides), "--skip-preview", "--continue-on-error")
			assert.Empty(t, s.listDetached())

			_, err = s.Destroy(t.Context(), s.wrap(declareBothSides), "--run-program")
			require.NoError(t, err)
			assert.Empty(t, s.Cloud.Objects())
		})
	}
}

func TestConflictInFirstUpdateStopsBeforeSecondWriter(t *testing.T) {
	s := newStack(t, simcloud.NativeNew)
	output := s.requireStop(s.wrap(declareBothSides))
	assert.Equal(t, 1, countInDiagnostics(output, "ownership-conflict"), output)
	assert.NotContains(t, output, "truce-stop")
	assert.Empty(t, s.Cloud.Objects())
	s.requireStop(s.wrap(declareBothSides), "--skip-preview")
	assert.Equal(t, []string{admin}, s.listMembers(simcloud.Attached))
}

func TestRefreshAndTargetFlagsDetachNothing(t *testing.T) {
	runOnBothVersions(t, func(t *testing.T, s stack) {
		two := s.wrap(func(a app) {
			worker := a.addRole("worker", withRoleName("worker"))
			a.addPolicy("reader", newList(worker.RoleName))
			a.addPolicy("writer", newList(worker.RoleName))
		})
		s.up(s.wrap(declarePolicySide))
		s.up(s.wrap(declarePolicySide), "--refresh")
		s.up(two, "--target", "**::writer")
		s.up(two, "--refresh", "--run-program")
		assert.Empty(t, s.listChanges(two, "--refresh"))
		assert.Len(t, s.listMembers(simcloud.Attached), 2)
		assert.Empty(t, s.listDetached())
	})
}

func TestUpdatePlansAreSatisfied(t *testing.T) {
	t.Parallel()
	s := stack{harness.ForTest(t, harness.Options{Env: map[string]string{"PULUMI_EXPERIMENTAL": "true"}}), t, simcloud.NativeNew}
	plan := filepath.Join(t.TempDir(), "plan.json")
	for _, body := range []func(app){declareRoleList(admin, readOnly), declareRoleList(admin, readOnly), declareAttachments(readOnly), declareAttachments(readOnly)} {
		_, err := s.Preview(t.Context(), s.wrap(body), "--save-plan", plan)
		require.NoError(t, err)
		s.up(s.wrap(body), "--plan", plan)
	}
	assert.Equal(t, []string{readOnly}, s.listMembers(simcloud.Attached))
	assert.Equal(t, []string{admin}, s.listDetached())
}

func TestDefaultProvidersMayBeDisabled(t *testing.T) {
	t.Parallel()
	s := stack{harness.ForTest(t, harness.Options{Config: map[string]any{"pulumi:disable-default-providers": []string{"*"}}}), t, simcloud.NativeOld}
	run := s.wrap(func(a app) {
		provider := &pulumi.ProviderResourceState{}
		must(a.RegisterResource("pulumi:providers:aws-native", "own", nil, provider, pulumi.Version(a.nativeVersion)))
		a.addPolicy("reader", newList(a.addRole("worker", nil, pulumi.Provider(provider)).RoleName), pulumi.Provider(provider))
	})
	s.up(run)
	s.refresh()
	assert.Empty(t, s.listChanges(run))
}

// This is not parallel, so every goroutine that appears is its own. A listener has one too.
func TestNoGoroutineOutlivesTheRun(t *testing.T) {
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, before) })
	s := stack{harness.ForTest(t, harness.Options{}), t, simcloud.NativeOld}
	s.up(s.wrap(declarePolicySide))
	s.refresh()
	s.requireStop(s.wrap(declareBothSides))
	s.requireStop(s.wrap(declareBothSides), "--skip-preview")
	_, err := s.Up(t.Context(), s.wrap(func(a app) { a.addRole("worker", withRoleName("worker")); panic("expected failure") }), "--skip-preview")
	require.ErrorContains(t, err, "expected failure")

	ctx, cancel := context.WithCancel(t.Context())
	_, err = s.Up(ctx, s.wrap(func(a app) {
		a.addRole("worker", withRoleName("worker"))
		cancel()
		<-a.Context.Context().Done()
	}), "--skip-preview")
	require.Error(t, err)
	assert.Empty(t, s.listDetached())
}

func TestOnlyExplainPrintsDecisions(t *testing.T) {
	s := newStack(t, simcloud.NativeOld)
	assert.NotContains(t, s.up(s.wrap(declarePolicySide)), "truce: ")
	output := s.up(s.wrap(declarePolicySide, transforms.Explain()))
	assert.Contains(t, output, `managedPolicyArns of Role "worker": ignored.`)
	assert.Contains(t, output, `roles of ManagedPolicy "reader": left alone.`)
}

func TestReportOnlyChangesNothing(t *testing.T) {
	s := newStack(t, simcloud.NativeOld)
	s.up(s.skipGuard(declarePolicySide))
	before, err := s.Resources(t.Context())
	require.NoError(t, err)
	assert.Contains(t, s.up(s.wrap(declarePolicySide, transforms.ReportOnly()), "--expect-no-changes"), `would decide: managedPolicyArns of Role "worker": ignored`)
	after, err := s.Resources(t.Context())
	require.NoError(t, err)
	assert.Len(t, after, len(before))
	assert.Contains(t, s.up(s.wrap(declareBothSides, transforms.ReportOnly())), "would have stopped: ownership-conflict")
}

// editState replaces the exported state.
func (s stack) editState(edit func(string) string) {
	state, err := s.Export(s.t.Context(), "--show-secrets")
	require.NoError(s.t, err)
	require.NoError(s.t, s.Import(s.t.Context(), []byte(edit(string(state)))))
}

func TestNewerRecordVersionFails(t *testing.T) {
	s := newStack(t, "")
	s.up(s.wrap(declarePolicySide))
	s.editState(func(state string) string {
		require.Contains(t, state, `"version": 2`)
		return strings.Replace(state, `"version": 2`+"\n", `"version": 9`+"\n", 1)
	})
	_, err := s.Up(t.Context(), s.wrap(declarePolicySide))
	require.ErrorContains(t, err, "has version 9")
}

func TestPreviewOfUndeployedStack(t *testing.T) {
	t.Parallel()
	s := stack{harness.ForTest(t, harness.Options{Passphrase: true}), t, simcloud.NativeNew}
	assert.NotEmpty(t, s.listChanges(s.wrap(declarePolicySide)))
	s.up(s.wrap(declarePolicySide))
	assert.Empty(t, s.listChanges(s.wrap(declarePolicySide, transforms.StablePolicies())))
}

func TestFirstGuardedUpdateCanBeTargeted(t *testing.T) {
	s := newStack(t, "")
	s.Cloud.InstallNative(simcloud.NativeOld)
	// Without a version, nothing says which behaviour the provider has.
	unversioned := func(description string) pulumi.RunFunc {
		return func(ctx *pulumi.Context) error {
			worker := &customResource{}
			inputs := pulumi.Map{"assumeRolePolicyDocument": newDocument("sts:AssumeRole"), "description": pulumi.String(description)}
			must(ctx.RegisterResource(nativeRole, "worker", inputs, worker))
			return ctx.RegisterResource(nativePolicy, "reader",
				pulumi.Map{"policyDocument": newDocument("s3:GetObject"), "roles": newList(worker.RoleName)}, &customResource{})
		}
	}
	s.up(unversioned("first"))
	s.refresh()
	s.up(transforms.Wrap(unversioned("second")), "--target", "**::worker")
	assert.Len(t, s.Cloud.Edges(), 1)
	assert.Empty(t, s.listDetached())
}
