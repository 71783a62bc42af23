package transforms_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/simcloud"
	"github.com/truce-iac/truce/transforms"
)

// This is the path of docs/rollout.md.
func TestRolloutAndRollback(t *testing.T) {
	s, dir := newStack(t, simcloud.NativeOld), t.TempDir()
	pack, err := harness.Build(t.Context(), "./policypack", dir)
	require.NoError(t, err)
	truce, err := harness.Build(t.Context(), "./cmd/truce", dir)
	require.NoError(t, err)
	audit := func() (string, error) {
		state, err := s.Export(t.Context())
		require.NoError(t, err)
		cmd := exec.CommandContext(t.Context(), truce, "audit", "-")
		cmd.Stdin = bytes.NewReader(state)
		output, err := cmd.Output()
		return string(output), err
	}
	s.up(s.skipGuard(declarePolicySide))
	output, err := audit()
	require.Error(t, err)
	assert.Contains(t, output, "unguarded-side")

	advisory := filepath.Join(dir, "advisory.json")
	require.NoError(t, os.WriteFile(advisory, []byte(`{"all": "advisory"}`), 0o600))
	output = s.up(s.wrap(declarePolicySide, transforms.ReportOnly()), "--policy-pack", pack, "--policy-pack-config", advisory)
	assert.Contains(t, output, "unguarded-side")
	_, err = s.Up(t.Context(), s.skipGuard(declarePolicySide), "--policy-pack", pack)
	require.ErrorContains(t, err, "unguarded-side")

	s.refresh()
	assert.NotRegexp(t, "unguarded-side|undeclared-grant", s.up(s.wrap(declarePolicySide), "--policy-pack", pack))
	output, err = audit()
	require.NoError(t, err, output)

	byHand := func(a app) {
		a.addPolicy("reader", newList(a.addRole("worker", withRoleName("worker"), pulumi.IgnoreChanges([]string{"managedPolicyArns"})).RoleName))
	}
	var log decisionLog
	s.up(s.wrap(byHand, log.newOption()))
	assert.NotContains(t, log.listSubjects(transforms.Ignored), "worker.managedPolicyArns")
	s.refresh()
	s.up(s.skipGuard(byHand), "--policy-pack", pack)
	assert.Empty(t, s.listChanges(s.skipGuard(byHand), "--refresh"))
	assert.Empty(t, s.listDetached())
}
