package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/truce-iac/truce/internal/analyzer/plugin"
	"github.com/truce-iac/truce/internal/config"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/policies"
	"github.com/truce-iac/truce/internal/report"
	"github.com/truce-iac/truce/internal/testing/harness"
)

// TestMain lets copies of the test executable act as truce and as another policy pack.
func TestMain(m *testing.M) {
	switch name := filepath.Base(os.Args[0]); {
	case name == "truce" || isCheckPack(name):
		main()
	case name == "naming-pack":
		fmt.Fprintln(os.Stderr, plugin.Serve(namingPack{}))
	default:
		m.Run()
	}
}

// namingPack rejects the resource that is called "worker".
type namingPack struct {
	pulumirpc.UnimplementedAnalyzerServer
}

func (namingPack) GetAnalyzerInfo(context.Context, *emptypb.Empty) (*pulumirpc.AnalyzerInfo, error) {
	return &pulumirpc.AnalyzerInfo{Name: "naming", Version: "1.0.0"}, nil
}

func (namingPack) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{Version: "1.0.0"}, nil
}

func (namingPack) Analyze(_ context.Context, request *pulumirpc.AnalyzeRequest) (*pulumirpc.AnalyzeResponse, error) {
	if request.GetName() != "worker" {
		return &pulumirpc.AnalyzeResponse{}, nil
	}
	return &pulumirpc.AnalyzeResponse{Diagnostics: []*pulumirpc.AnalyzeDiagnostic{{
		PolicyPackName: "naming", PolicyName: "team-prefix", Message: "Use a prefix.\nSee the wiki.",
		EnforcementLevel: pulumirpc.EnforcementLevel_MANDATORY,
	}}}, nil
}

// copyTestExecutable returns the path of a copy called name. A symbolic link would not do: the launchers of `truce run`
// start os.Executable, which resolves it.
func copyTestExecutable(t *testing.T, directory, name string) string {
	executable, err := os.Executable()
	require.NoError(t, err)
	path := filepath.Join(directory, name)
	if os.Link(executable, path) != nil {
		require.NoError(t, os.WriteFile(path, []byte(readTextFile(t, executable)), 0o700))
	}
	return path
}

// newYAMLStack returns a stack whose environment is that of the process. PATH has the Pulumi CLI, and no Go.
func newYAMLStack(t *testing.T, options harness.Options) *harness.Stack {
	options.Runtime = "yaml"
	stack := harness.ForTest(t, options)
	host, err := harness.FindYAMLHost(t.Context())
	require.NoError(t, err)
	for name, setting := range stack.Environment() {
		t.Setenv(name, setting)
	}
	t.Setenv("PATH", filepath.Dir(stack.CLI)+string(filepath.ListSeparator)+filepath.Dir(host))
	return stack
}

func writeProgram(t *testing.T, stack *harness.Stack, resources props) {
	require.NoError(t, stack.WriteFile("Main.yaml", []byte(encodeJSON(props{"resources": resources}))))
}

func newYAMLRole(managedPolicies ...string) props {
	properties := props{"name": "worker", "assumeRolePolicy": encodeJSON(buildPolicy("sts:AssumeRole"))}
	if managedPolicies != nil {
		properties["managedPolicyArns"] = managedPolicies
	}
	return props{"type": awsRole, "properties": properties}
}

func newYAMLAttachment(role string) props {
	return props{"type": awsAttach, "properties": props{"role": role, "policyArn": admin}}
}

func listPolicies(r report.Report) (names []string) {
	for _, f := range r.Findings {
		names = append(names, f.Policy)
	}
	return names
}

func TestCheckThroughTheCLI(t *testing.T) {
	stack := newYAMLStack(t, harness.Options{})
	temporaryDirectory := t.TempDir()
	t.Setenv("TMPDIR", temporaryDirectory)
	t.Chdir(filepath.Dir(stack.Dir))
	check := []string{"check", "--cwd", filepath.Base(stack.Dir)}
	inline := func(actions ...string) props {
		return props{"type": awsInline, "properties": props{"role": "${worker.name}", "name": "queue", "policy": encodeJSON(buildPolicy(actions...))}}
	}
	writeProgram(t, stack, props{"worker": newYAMLRole(), "queue": inline("sqs:SendMessage"), "old": newYAMLAttachment("${worker.name}")})
	_, err := stack.Up(t.Context(), nil, "--skip-preview")
	require.NoError(t, err)

	t.Run("statement changes", func(t *testing.T) {
		writeProgram(t, stack, props{"worker": newYAMLRole(), "queue": inline("sqs:SendMessage", "sqs:PurgeQueue"), "old": newYAMLAttachment("${worker.name}")})
		actual := runTruce("", append(check, "--refresh")...)
		assert.Equal(t, exitClean, actual.code, actual.stderr)
		assert.Regexp(t, `\+ .*sqs:PurgeQueue`, actual.stdout)
		assert.NotContains(t, actual.stdout, "sqs:SendMessage")
	})
	t.Run("both packs and the plan in one report", func(t *testing.T) {
		writeProgram(t, stack, props{"worker": newYAMLRole(readOnly), "renamed": newYAMLAttachment("${worker.name}")})
		require.NoError(t, stack.WriteFile("truce.json", []byte(`{"ownership-conflict": "advisory"}`)))
		r := runJSONReport(t, exitFound, "", append(check, "--",
			"--policy-pack", copyTestExecutable(t, t.TempDir(), "naming-pack"), "--policy-pack-config", writeTempFile(t, "{}"))...)
		assert.Subset(t, listPolicies(r), []string{"naming/team-prefix", "removes-declared", "ownership-conflict"})
		assert.Equal(t, []string{"Use a prefix.", "See the wiki."}, r.Findings[0].Details)
		conflict := r.Findings[len(r.Findings)-1]
		assert.Equal(t, diagnostic.Advisory, conflict.Level)
		assert.NotEmpty(t, conflict.Fixes)
		assert.Equal(t, "organization/demo/dev", r.Stack)
		assert.NotEmpty(t, r.Changes)
	})
	t.Run("program error", func(t *testing.T) {
		writeProgram(t, stack, props{"old": newYAMLAttachment("${missing.name}")})
		r := runJSONReport(t, exitError, "", append(check, "--fail-on", "never")...)
		assert.Contains(t, strings.Join(r.Errors[0].Details, "\n"), "missing")
		assert.Nil(t, r.Changes)
	})
	t.Run("unknown stack", func(t *testing.T) {
		actual := runTruce("", append(check, "--stack", "nowhere")...)
		assert.Equal(t, exitError, actual.code)
		assert.Contains(t, actual.stderr, "nowhere")
		assert.Contains(t, actual.stdout, "Incomplete")
	})
	leftovers, err := filepath.Glob(filepath.Join(temporaryDirectory, "truce-check-*"))
	require.NoError(t, err)
	assert.Empty(t, leftovers)
}

func TestCheckRejectsConflictWithAnotherStack(t *testing.T) {
	owner := harness.ForTest(t, harness.Options{Project: "platform", Runtime: "yaml"})
	writeProgram(t, owner, props{"worker": newYAMLRole(readOnly)})
	_, err := owner.Up(t.Context(), nil, "--skip-preview")
	require.NoError(t, err)
	stack := newYAMLStack(t, harness.Options{Project: "team", Cloud: owner.Cloud})
	writeProgram(t, stack, props{"admin": newYAMLAttachment("worker")})
	t.Chdir(t.TempDir()) // the pack must resolve the relative path from another directory
	require.Equal(t, exitClean, runTruce("", "inventory", "--output", "truce.inventory", "file://"+owner.Backend).code)

	r := runJSONReport(t, exitFound, "", "check", "--cwd", stack.Dir, "--inventory", "truce.inventory")
	require.Equal(t, []string{"ownership-conflict"}, listPolicies(r))
	stacks := []string{r.Findings[0].Resources[0].Stack, r.Findings[0].Resources[1].Stack}
	assert.ElementsMatch(t, []string{"organization/platform/dev", "organization/team/dev"}, stacks)
	assert.Contains(t, runTruce("", "check", "--cwd", stack.Dir, "--inventory", "missing.inventory").stderr, "missing.inventory")
}

func TestPreviewFailure(t *testing.T) {
	mandatory, advisory := []policyViolation{{Level: "mandatory"}}, []policyViolation{{Level: "advisory"}}
	exitErr := &exec.ExitError{}
	for name, c := range map[string]struct {
		outcome              previewOutcome
		isComplete, expected bool
	}{
		"success":                     {previewOutcome{}, true, false},
		"policies did not run":        {previewOutcome{}, false, true},
		"mandatory violation":         {previewOutcome{exitErr: exitErr, violations: mandatory, errorCount: 1}, true, false},
		"violation and another error": {previewOutcome{exitErr: exitErr, violations: mandatory, errorCount: 2}, true, true},
		"violation and missing steps": {previewOutcome{exitErr: exitErr, violations: mandatory}, false, true},
		"advisory violation":          {previewOutcome{exitErr: exitErr, violations: advisory}, true, true},
	} {
		assert.Equal(t, c.expected, c.outcome.findFailure(c.isComplete) != nil, name)
	}
}

func TestPublishedPackIsNotRepeated(t *testing.T) {
	builtin := []diagnostic.Diagnostic{{Policy: "p", Level: diagnostic.Advisory, Locations: []diagnostic.Location{{URN: "a"}, {URN: "b"}}}}
	for violation, expectedCount := range map[policyViolation]int{
		{Policy: "p", URN: "b", Level: "advisory"}: 0, {Policy: "p", URN: "b", Level: "mandatory"}: 1,
		{Policy: "p", URN: "c", Level: "advisory"}: 1, {Policy: "q", URN: "a", Level: "advisory"}: 1,
	} {
		outcome := previewOutcome{violations: []policyViolation{violation}}
		assert.Len(t, outcome.listViolations("", builtin), expectedCount, violation)
	}
}

func TestCheckReportsPositionsRelativeToWorkingDirectory(t *testing.T) {
	attachment := team.buildAttachment("a", "worker", props{"sourcePosition": "project:///iam.go#9"})
	workDirectory := writeFiles(t, "preview.json", buildRenamePreview([]any{attachment}), "infra/Pulumi.yaml", "name: team\nruntime: go\n", "infra/lib/a.go", "")
	t.Chdir(workDirectory)
	locations := []diagnostic.Location{{Source: "main.go:3"}, {Source: "other.go:4", External: true}}
	require.NoError(t, writeJSONFile(checkResultFile, checkPackResult{"acme/team/prod", policies.Result{
		Diagnostics: []diagnostic.Diagnostic{{Policy: "ownership-conflict", Level: diagnostic.Advisory, Locations: locations}},
	}}))
	flags := checkFlags{directory: "infra/lib"}
	r, err := flags.newReport(t.Context(), config.Default(), workDirectory, previewOutcome{previewPath: "preview.json"})
	require.NoError(t, err)
	require.Equal(t, []string{"removes-declared", "ownership-conflict"}, listPolicies(*r))
	assert.Equal(t, "acme/team/prod", r.Findings[0].Resources[0].Stack)
	assert.Equal(t, []string{"infra/iam.go:9", "infra/main.go:3", "other.go:4"},
		[]string{r.Findings[0].Resources[0].Source, r.Findings[1].Resources[0].Source, r.Findings[1].Resources[1].Source})
}
