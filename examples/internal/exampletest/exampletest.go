// Package exampletest tests a Go example under mocks and through the CLI.
package exampletest

import (
	"sync"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/simcloud"
	"github.com/truce-iac/truce/transforms"
)

// mocks return the outputs by which other resources refer to a resource.
type mocks struct{}

func (mocks) NewResource(args pulumi.MockResourceArgs) (string, resource.PropertyMap, error) {
	outputs := args.Inputs.Copy()
	outputs["name"], outputs["roleName"] = resource.NewProperty(args.Name), resource.NewProperty(args.Name)
	outputs["arn"] = resource.NewProperty("arn:aws:iam::123456789012:mock/" + args.Name)
	return args.Name, outputs, nil
}

func (mocks) Call(pulumi.MockCallArgs) (resource.PropertyMap, error) { return nil, nil }

// CollectDecisions wraps a program and runs it under mocks, as a unit test of your own would. It returns Truce's actions,
// under keys such as "worker.managedPolicyArns".
func CollectDecisions(program pulumi.RunFunc) (map[string]transforms.Action, error) {
	var mu sync.Mutex
	actions := map[string]transforms.Action{}
	record := transforms.OnDecision(func(d transforms.Decision) {
		mu.Lock()
		defer mu.Unlock()
		actions[resource.URN(d.URN).Name()+"."+d.Property] = d.Action
	})
	err := pulumi.RunErr(transforms.Wrap(program, record), pulumi.WithMocks("example", "test", mocks{}))
	return actions, err
}

// AssertStable wraps a program that declares one attachment, and deploys it with the real CLI on the simulated cloud.
// After a refresh, a preview must show no change and an update must keep the attachment, on both behaviours of aws-native.
func AssertStable(t *testing.T, program pulumi.RunFunc) {
	t.Helper()
	for _, version := range []string{simcloud.NativeOld, simcloud.NativeNew} {
		t.Run("aws-native "+version, func(t *testing.T) {
			t.Parallel()
			ctx, stack, wrapped := t.Context(), harness.ForTest(t, harness.Options{}), transforms.Wrap(program)
			stack.Cloud.InstallNative(version)
			_, err := stack.Up(ctx, wrapped)
			require.NoError(t, err)
			_, err = stack.Refresh(ctx, nil)
			require.NoError(t, err)
			changes, err := stack.Changes(ctx, wrapped)
			require.NoError(t, err)
			assert.Empty(t, changes)
			_, err = stack.Up(ctx, wrapped, "--skip-preview")
			require.NoError(t, err)
			assert.Len(t, stack.Cloud.Edges(), 1)
		})
	}
}
