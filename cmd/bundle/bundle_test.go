package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/inventory"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/policies"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/simcloud"
)

const (
	hostPlatform   = runtime.GOOS + "/" + runtime.GOARCH
	attachmentType = "aws:iam/rolePolicyAttachment:RolePolicyAttachment"
	readOnlyARN    = "arn:aws:iam::aws:policy/ReadOnlyAccess"
)

// registerAttachment declares the attachment that writeInventory's stack also declares.
func registerAttachment(ctx *pulumi.Context) error {
	return ctx.RegisterResource(attachmentType, "read-only",
		pulumi.Map{"role": pulumi.String("worker"), "policyArn": pulumi.String(readOnlyARN)}, &pulumi.CustomResourceState{})
}

func writeInventory(t *testing.T) string {
	t.Helper()
	resolver, writer := ownership.NewResolver(catalog.Builtin(), "acme/platform/dev"), inventory.NewWriter(time.Now())
	resources := []*resource.Resource{{
		URN: "urn:pulumi:dev::platform::" + attachmentType + "::original", Type: attachmentType,
		Inputs: map[string]any{"role": "worker", "policyArn": readOnlyARN},
		Provider: resource.NewProvider("urn:pulumi:dev::platform::pulumi:providers:aws::default",
			map[string]any{"allowedAccountIds": []any{simcloud.DefaultAccount}}),
	}}
	stack, err := writer.EncodeStack(resolver, resources, resolver.ExtractAllClaims(resources))
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "inventory")
	require.NoError(t, writer.WriteFile(path, []*inventory.EncodedStack{stack}))
	return path
}

// newHostBuilder builds with the test's own settings, which reuses Go's build cache.
func newHostBuilder(ctx context.Context) func(platform, string, string) error {
	return func(_ platform, _, outputPath string) error {
		path, err := harness.Build(ctx, "./policypack", filepath.Dir(outputPath))
		return errors.Join(err, os.Rename(path, outputPath))
	}
}

func TestPublishInstallAndRunWithoutGo(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the pack and starts the Pulumi CLI")
	}
	const packVersion = "0.1.0-inventory.7"
	packDirectory := filepath.Join(t.TempDir(), "dist", "policypack")
	require.NoError(t, writeBundle(packDirectory, bundleOptions{
		platforms: []string{hostPlatform}, packVersion: packVersion, inventoryPath: writeInventory(t), buildExecutable: newHostBuilder(t.Context()),
	}))
	assert.FileExists(t, filepath.Join(packDirectory, "licenses", "google.golang.org", "grpc", "LICENSE"))

	// Each user has a Pulumi home of their own, no Go, and no npm registry.
	service, path := newFakeService(t), createPathWithoutGo(t)
	newUser := func() *harness.Stack {
		return harness.ForTest(t, harness.Options{
			Passphrase: true, Config: map[string]any{"aws:allowedAccountIds": []any{simcloud.DefaultAccount}},
			Env: map[string]string{
				"PATH": path, "npm_config_offline": "true", "npm_config_cache": t.TempDir(), "npm_config_update_notifier": "false",
				"PULUMI_ACCESS_TOKEN": "unused", "PULUMI_BACKEND_URL": service.URL, "PULUMI_API": service.URL,
			},
		})
	}
	administrator, developer := newUser(), newUser()
	runPolicyCommand := func(args ...string) error {
		_, err := administrator.Run(t.Context(), nil, append([]string{"policy"}, args...)...)
		return err
	}

	require.NoError(t, runPolicyCommand("publish", "acme", "--cwd", packDirectory))
	require.NoError(t, os.RemoveAll(packDirectory))
	assert.True(t, service.isPublished)
	assert.Equal(t, packVersion, service.createRequest.VersionTag)
	require.NotEmpty(t, service.createRequest.Policies)
	for _, published := range service.createRequest.Policies {
		policy := policies.Lookup(published.Name)
		assert.EqualValues(t, policy.DefaultLevel.String(), published.EnforcementLevel)
		assert.EqualValues(t, policy.Severity, published.Severity)
		assert.Contains(t, published.ConfigSchema.Properties, "exemptions")
	}

	runWithConfig := func(command, configText string, flags ...string) error {
		configPath := filepath.Join(administrator.Dir, "truce.json")
		require.NoError(t, os.WriteFile(configPath, []byte(configText), 0o600))
		return runPolicyCommand(append([]string{command, "acme/truce", packVersion, "--config", configPath}, flags...)...)
	}
	const exemptionConfig = `{"ownership-conflict": {"exemptions": [{"stack": "acme/demo/dev", "reason": "moving"}]}}`
	require.NoError(t, runWithConfig("validate-config", exemptionConfig))
	require.ErrorContains(t, runWithConfig("validate-config", `{"ownership-conflict": {"exemptions": "dev"}}`), "Expected: array")

	require.NoError(t, runWithConfig("enable", `{"all": "mandatory"}`, "--policy-group", "production"))
	_, err := developer.Preview(t.Context(), registerAttachment)
	require.ErrorContains(t, err, "[mandatory] [severity: high]  ownership-conflict")
	require.ErrorContains(t, err, "acme/platform/dev", "the stack in the bundled inventory")

	require.NoError(t, runWithConfig("enable", exemptionConfig, "--policy-group", "production"))
	result, err := developer.Preview(t.Context(), registerAttachment)
	require.NoError(t, err)
	assert.Contains(t, result.Output(), "truce: exempted: ownership-conflict")
}

func TestInvalidOptionsLeaveNoDirectory(t *testing.T) {
	errBuild := errors.New("build failed")
	for name, test := range map[string]struct {
		options  bundleOptions
		expected string
	}{
		"platform":    {bundleOptions{platforms: []string{"linux"}, packVersion: "1"}, `--platform "linux"`},
		"no platform": {bundleOptions{packVersion: "1"}, "--platform"},
		"version":     {bundleOptions{platforms: supportedPlatforms, packVersion: "1+2"}, `--version "1+2"`},
		"inventory":   {bundleOptions{platforms: supportedPlatforms, packVersion: "1", inventoryPath: "main.go"}, inventory.ErrNotInventory.Error()},
		"build": {
			bundleOptions{platforms: supportedPlatforms, packVersion: "1", buildExecutable: func(platform, string, string) error { return errBuild }},
			errBuild.Error(),
		},
	} {
		parentDirectory := t.TempDir()
		require.ErrorContains(t, writeBundle(filepath.Join(parentDirectory, "pack"), test.options), test.expected, name)
		files, err := os.ReadDir(parentDirectory)
		require.NoError(t, err)
		assert.Empty(t, files, name)
	}
}

func TestExistingDirectoryIsNotOverwritten(t *testing.T) {
	assert.ErrorIs(t, writeBundle(t.TempDir(), bundleOptions{platforms: supportedPlatforms, packVersion: "1"}), fs.ErrExist)
}
