package main

import (
	"encoding/json/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/simcloud"
)

const (
	attachmentType = "aws:iam/rolePolicyAttachment:RolePolicyAttachment"
	workerURN      = "urn:pulumi:main::platform::" + roleType + "::worker"
	invoicesURN    = "urn:pulumi:main::billing::" + policyType + "::invoices"
	attachmentURN  = "urn:pulumi:main::platform::" + attachmentType + "::read-only"
)

func registerUnlistedRole(ctx *pulumi.Context) error {
	_, err := registerResource(ctx, roleType, "worker", pulumi.Map{"roleName": pulumi.String("worker"), "assumeRolePolicyDocument": trustPolicy},
		pulumi.IgnoreChanges([]string{"managedPolicyArns"}))
	return err
}

// addAttachment returns a program that also attaches ReadOnlyAccess to the role.
func addAttachment(program pulumi.RunFunc) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		if err := program(ctx); err != nil {
			return err
		}
		return ctx.RegisterResource(attachmentType, "read-only",
			pulumi.Map{"role": pulumi.String("worker"), "policyArn": pulumi.String(readOnlyARN)}, &pulumi.CustomResourceState{})
	}
}

// runFixedPlatform is runPlatform after the fix that the finding prints.
var runFixedPlatform = addAttachment(registerUnlistedRole)

type testEstate struct {
	*estate
	t *testing.T
}

func openTestEstate(t *testing.T) testEstate {
	t.Helper()
	if testing.Short() {
		t.Skip("builds Truce and starts the Pulumi CLI")
	}
	e := testEstate{&estate{}, t}
	t.Cleanup(func() { assert.NoError(t, e.close()) })
	require.NoError(t, e.open(t.Context(), t.TempDir()))
	return e
}

func (e testEstate) updateInventory() {
	e.t.Helper()
	_, err := e.writeInventory(e.t.Context())
	require.NoError(e.t, err)
}

func (e testEstate) deployStack(stack *harness.Stack, program pulumi.RunFunc, flags ...string) string {
	e.t.Helper()
	result, err := stack.Up(e.t.Context(), program, append([]string{"--skip-preview", "--refresh"}, flags...)...)
	require.NoError(e.t, err)
	return result.Output()
}

func (e testEstate) listAttachedPolicies() []string {
	return e.platform.Cloud.Members(simcloud.Object{Kind: simcloud.Role, Name: "worker"}, simcloud.Attached)
}

func (e testEstate) runTruce(expectedExitCode int, stdin string, args ...string) string {
	e.t.Helper()
	var stderr strings.Builder
	cmd := e.newTruceCommand(e.t.Context(), args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	stdout, _ := cmd.Output()
	require.Equal(e.t, expectedExitCode, cmd.ProcessState.ExitCode(), "%s%s", stdout, &stderr)
	return string(stdout)
}

// listFindings returns the URNs of each finding of a JSON report, by policy. Nothing may be unchecked.
func (e testEstate) listFindings(reportJSON string) map[string][]string {
	e.t.Helper()
	var report struct {
		Findings []struct {
			Policy string   `json:"policy"`
			URNs   []string `json:"urns"`
		} `json:"findings"`
		Unchecked []any `json:"unchecked"`
	}
	require.NoError(e.t, json.Unmarshal([]byte(reportJSON), &report))
	assert.Empty(e.t, report.Unchecked)
	urnsByPolicy := map[string][]string{}
	for _, finding := range report.Findings {
		urnsByPolicy[finding.Policy] = append(urnsByPolicy[finding.Policy], finding.URNs...)
	}
	return urnsByPolicy
}

// planStack returns the findings of `truce plan` for a preview.
func (e testEstate) planStack(expectedExitCode int, stack *harness.Stack, program pulumi.RunFunc) map[string][]string {
	e.t.Helper()
	preview, err := stack.Preview(e.t.Context(), program, "--json", "--show-sames", "--show-replacement-steps")
	require.NoError(e.t, err)
	return e.listFindings(e.runTruce(expectedExitCode, preview.Stdout, "plan", "--format", "json"))
}

var roleConflict = map[string][]string{"ownership-conflict": {workerURN, invoicesURN}}

func TestInventoryRejectsConflictBeforeDeployment(t *testing.T) {
	t.Parallel()
	e, ctx := openTestEstate(t), t.Context()
	e.updateInventory()

	_, err := e.billing.Preview(ctx, runBilling, e.packFlags...)
	require.ErrorContains(t, err, "[mandatory] [severity: high]  ownership-conflict")
	require.ErrorContains(t, err, "organization/platform/main")
	assert.NotContains(t, err.Error(), "sandbox")
	_, err = e.billing.Up(ctx, runBilling, append([]string{"--skip-preview"}, e.packFlags...)...)
	require.ErrorContains(t, err, "ownership-conflict")
	assert.Equal(t, []string{readOnlyARN}, e.listAttachedPolicies())
	assert.Equal(t, roleConflict, e.planStack(1, e.billing, runBilling))

	// No stack conflicts with its own older claims, or with the same names in another account.
	e.deployStack(e.sandbox, runSandbox, e.packFlags...)
	e.deployStack(e.platform, runFixedPlatform, e.packFlags...)
	e.updateInventory()
	e.deployStack(e.billing, runBilling, e.packFlags...)
	e.updateInventory()
	assert.NotContains(t, e.deployStack(e.platform, runFixedPlatform, e.packFlags...), "[advisory]", "the inventory declares the role's other policy")
	assert.Len(t, e.listAttachedPolicies(), 2)

	// Deleting the role would remove billing's attachment.
	assert.Equal(t, map[string][]string{"removes-declared": {workerURN, invoicesURN}},
		e.planStack(1, e.platform, func(*pulumi.Context) error { return nil }))

	// The attachment moves to billing: it is a duplicate only until the inventory is written again.
	_, err = e.platform.Run(ctx, nil, "state", "move", "--yes", "--dest", "organization/billing/main", attachmentURN)
	require.NoError(t, err)
	_, err = e.billing.Preview(ctx, addAttachment(runBilling), e.packFlags...)
	require.ErrorContains(t, err, "ownership-conflict")
	e.updateInventory()
	e.deployStack(e.billing, addAttachment(runBilling), e.packFlags...)
	e.deployStack(e.platform, registerUnlistedRole, e.packFlags...)
	assert.Len(t, e.listAttachedPolicies(), 2)
}

func TestAuditFindsDeployedConflict(t *testing.T) {
	t.Parallel()
	e := openTestEstate(t)
	e.deployStack(e.billing, runBilling)
	assert.Equal(t, roleConflict, e.listFindings(e.runTruce(1, "", "audit", "--format", "json", e.backendDirectory)))

	sarif := e.runTruce(1, "", "audit", "--format", "sarif", e.backendDirectory)
	// The source of an inline program is outside its project's directory, so only the message has the position.
	position := regexp.MustCompile(`worker\\" \([^)]*stacks\.go:(\d+)\)`).FindStringSubmatch(sarif)
	require.NotNil(t, position, sarif)
	source, err := os.ReadFile("stacks.go")
	require.NoError(t, err)
	lineNumber, err := strconv.Atoi(position[1])
	require.NoError(t, err)
	assert.Contains(t, strings.Split(string(source), "\n")[lineNumber-1], `registerResource(ctx, roleType, "worker"`)

	// The pack rejects the update that would detach the policy. Without the pack, it is detached.
	e.updateInventory()
	_, err = e.platform.Up(t.Context(), runPlatform, append([]string{"--skip-preview", "--refresh"}, e.packFlags...)...)
	require.ErrorContains(t, err, "organization/billing/main")
	require.Len(t, e.listAttachedPolicies(), 2)
	e.deployStack(e.platform, runPlatform)
	require.Equal(t, []string{readOnlyARN}, e.listAttachedPolicies())

	e.deployStack(e.platform, runFixedPlatform)
	e.deployStack(e.billing, runBilling)
	assert.Empty(t, e.listFindings(e.runTruce(0, "", "audit", "--format", "json", e.backendDirectory)))
	assert.Len(t, e.listAttachedPolicies(), 2)
}
