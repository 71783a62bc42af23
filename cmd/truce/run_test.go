//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/simcloud"
)

// copyExecutable returns a copy of the test executable that runs as truce. A link would resolve to the test's name.
func copyExecutable(t *testing.T) string {
	source, err := os.Executable()
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "truce")
	require.NoError(t, exec.CommandContext(t.Context(), "cp", source, path).Run())
	return path
}

func writeRoleProgram(t *testing.T, stack *harness.Stack, roleList, policyList string) {
	const program = `resources:
  worker:
    type: aws-native:iam:Role
    properties: {roleName: worker, assumeRolePolicyDocument: {Statement: []}, %s}
    options: {version: 1.63.0}
  reader:
    type: aws-native:iam:ManagedPolicy
    properties: {policyDocument: {Statement: []}, %s}
    options: {version: 1.63.0}
`
	require.NoError(t, stack.WriteFile("Main.yaml", fmt.Appendf(nil, program, roleList, policyList)))
}

const roleSideList, policySideList = `managedPolicyArns: ["arn:aws:iam::aws:policy/ReadOnlyAccess"]`, `roles: ["${worker.roleName}"]`

func TestRunPassesOnTheExitCodeAndRefusesAnUnguardedRun(t *testing.T) {
	if testing.Short() {
		t.Skip("copies the executable")
	}
	truce := copyExecutable(t)
	runCommand := func(environment string, arguments ...string) (string, int) {
		command := exec.CommandContext(t.Context(), truce, append([]string{"run"}, arguments...)...)
		command.Dir, command.Env, command.Stdin = t.TempDir(), append(os.Environ(), "XDG_CACHE_HOME="+t.TempDir(), environment), strings.NewReader("input")
		output, _ := command.CombinedOutput()
		return string(output), command.ProcessState.ExitCode()
	}
	output, code := runCommand("A=1", "--explain", "sh", "-c", `cat; echo " $TRUCE_EXPLAIN"; exit 7`)
	assert.Equal(t, "input true\n", output)
	assert.Equal(t, 7, code)
	output, code = runCommand("PULUMI_IGNORE_AMBIENT_PLUGINS=true", "--", "true")
	assert.Contains(t, output, "unguarded")
	assert.Equal(t, exitError, code)
}

func TestRunGuardsAYAMLProgram(t *testing.T) {
	t.Parallel()
	stack := harness.ForTest(t, harness.Options{Runtime: "yaml", Env: map[string]string{"XDG_CACHE_HOME": t.TempDir()}})
	ctx, truce := t.Context(), copyExecutable(t)
	stack.CommandPrefix = []string{truce, "run", "--"}
	writeRoleProgram(t, stack, roleSideList, "")
	_, err := stack.Up(ctx, nil)
	require.NoError(t, err)

	writeRoleProgram(t, stack, roleSideList, policySideList)
	result, err := stack.Preview(ctx, nil)
	require.Error(t, err)
	_, diagnostics, _ := strings.Cut(result.Output(), "Diagnostics:")
	assert.Equal(t, 1, strings.Count(diagnostics, "error:"), diagnostics)
	assert.Contains(t, diagnostics, "ownership-conflict")

	stack.CommandPrefix = []string{truce, "run", "--report-only", "--"}
	result, err = stack.Preview(ctx, nil)
	require.NoError(t, err)
	assert.Contains(t, result.Output(), "would have stopped")

	stack.CommandPrefix = []string{truce, "run", "--"}
	writeRoleProgram(t, stack, "", policySideList)
	_, err = stack.Up(ctx, nil)
	require.NoError(t, err)
	members := stack.Cloud.Members(simcloud.Object{Kind: simcloud.Role, Name: "worker"}, simcloud.Attached)
	require.Len(t, members, 1)
	assert.Contains(t, members[0], "policy/reader")
}

func TestInitGuardsAPlainCommandOrFails(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("starts the CLI")
	}
	ctx, truce := t.Context(), copyExecutable(t)
	host, err := harness.FindYAMLHost(ctx)
	require.NoError(t, err)
	path := strings.Join([]string{filepath.Dir(truce), filepath.Dir(host)}, string(os.PathListSeparator))
	stack := harness.ForTest(t, harness.Options{Runtime: "yaml", Env: map[string]string{"PATH": path}})
	require.NoError(t, stack.WriteFile("Pulumi.yaml", []byte("name: demo # stays\nruntime: yaml\n")))
	for _, expected := range []string{"+       path: .truce", "Wrote the launchers"} {
		output, err := exec.CommandContext(ctx, truce, "init", stack.Dir).CombinedOutput()
		require.NoError(t, err, "%s", output)
		assert.Contains(t, string(output), expected)
	}
	writeRoleProgram(t, stack, "", policySideList)
	for _, flags := range [][]string{nil, {"--refresh"}} {
		_, err = stack.Up(ctx, nil, append(flags, "--skip-preview")...)
		require.NoError(t, err)
	}
	assert.Len(t, stack.Cloud.Edges(), 1)

	require.NoError(t, os.Remove(truce))
	_, err = stack.Up(ctx, nil, "--refresh")
	require.ErrorContains(t, err, "truce is not on PATH")
	assert.Len(t, stack.Cloud.Edges(), 1)
}
