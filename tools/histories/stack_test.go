package main

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/testing/history"
)

const groupURN = "urn:pulumi:dev::demo::aws-native:iam:Group::staff"

// runOnBothStacks checks that inProcessStack behaves as the CLI does.
func runOnBothStacks(t *testing.T, test func(t *testing.T, stack history.Stack, cloud history.Cloud)) {
	t.Helper()
	for name, open := range map[string]history.Opener{"in process": openSimulatedStack, "CLI": history.OpenCLIStack} {
		t.Run(name, func(t *testing.T) {
			if t.Parallel(); name == "CLI" {
				skipIfShort(t)
			}
			stack, cloud, err := open(t.Context())
			require.NoError(t, err)
			defer func() { assert.NoError(t, stack.Close()) }()
			test(t, stack, cloud)
		})
	}
}

func declareGroup(name, path string, options ...pulumi.ResourceOption) history.Update {
	return history.Update{Run: func(ctx *pulumi.Context) error {
		return ctx.RegisterResource(history.NativeGroup, name, pulumi.Map{"path": pulumi.String(path)}, &pulumi.CustomResourceState{}, options...)
	}}
}

func TestStateCommandsKeepResourcesAndMoveDropsRecord(t *testing.T) {
	runOnBothStacks(t, func(t *testing.T, stack history.Stack, cloud history.Cloud) {
		ctx := t.Context()
		// deploy returns the types in the prior state, as the guard reads them.
		deploy := func(groupName string) (types []any) {
			require.NoError(t, stack.Up(ctx, history.Update{Run: func(ctx *pulumi.Context) error {
				var prior struct {
					Outputs map[string]map[string]any `pulumi:"outputs"`
				}
				args := map[string]any{"stackName": ctx.Organization() + "/" + ctx.Project() + "/" + ctx.Stack()}
				_, err := ctx.InvokePackageRaw("pulumi:pulumi:readStackResourceOutputs", args, &prior, "")
				for _, r := range prior.Outputs {
					types = append(types, r["type"])
				}
				return errors.Join(err, declareGroup(groupName, "/").Run(ctx), ctx.RegisterComponentResource("truce:index:Record", "truce", &pulumi.ResourceState{}))
			}}))
			return types
		}
		assert.NotContains(t, deploy("staff"), history.NativeGroup)
		require.NoError(t, stack.RenameResource(ctx, groupURN, "team"))
		require.NoError(t, stack.RenameStack(ctx, "test"))
		assert.Subset(t, deploy("team"), []any{history.NativeGroup, "truce:index:Record"})
		require.NoError(t, stack.MoveResources(ctx, "production"))
		assert.NotContains(t, deploy("team"), "truce:index:Record")
		assert.Len(t, cloud.Events(), 1, "only the creation reaches the cloud")
	})
}

func TestFlagsSelectResources(t *testing.T) {
	runOnBothStacks(t, func(t *testing.T, stack history.Stack, cloud history.Cloud) {
		require.NoError(t, stack.Up(t.Context(), declareGroup("staff", "/")))
		update := declareGroup("staff", "/edited/")
		update.TargetURN = "urn:pulumi:dev::demo::pulumi:pulumi:Stack::demo-dev"
		require.NoError(t, stack.Up(t.Context(), update))
		assert.Len(t, cloud.Events(), 1)

		update = declareGroup("staff", "/")
		update.ReplaceURN = groupURN
		require.NoError(t, stack.Up(t.Context(), update))
		assert.Len(t, cloud.Events(), 3)
	})
}

func TestOnlyRetainedDeleteIsStateOnly(t *testing.T) {
	runOnBothStacks(t, func(t *testing.T, stack history.Stack, _ history.Cloud) {
		for _, isRetained := range []bool{false, true} {
			require.NoError(t, stack.Up(t.Context(), declareGroup("staff", "/", pulumi.RetainOnDelete(isRetained))))
			changes, err := stack.Preview(t.Context(), history.Update{Run: func(*pulumi.Context) error { return nil }})
			require.NoError(t, err)
			require.Len(t, changes, 1)
			assert.Equal(t, isRetained, changes[0].IsStateOnly)
		}
	})
}

func TestStateMigrationIsSaved(t *testing.T) {
	runOnBothStacks(t, func(t *testing.T, stack history.Stack, _ history.Cloud) {
		migrate := pulumi.StateMigrations([]pulumi.StateMigration{
			func(_ context.Context, args *pulumi.StateMigrationArgs) (*pulumi.StateMigrationResult, error) {
				args.OldState[0]["outputs"].(map[string]any)["marker"] = "was migrated"
				return &pulumi.StateMigrationResult{NewState: args.OldState}, nil
			},
		})
		for _, expected := range []bool{false, true} {
			require.NoError(t, stack.Up(t.Context(), declareGroup("staff", "/", migrate)))
			state, err := stack.ExportState(t.Context())
			require.NoError(t, err)
			assert.Equal(t, expected, strings.Contains(string(state), "was migrated"))
		}
	})
}
