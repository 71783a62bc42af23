package harness

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func declareQueue(ctx *pulumi.Context) error {
	inputs := pulumi.Map{"token": pulumi.ToSecret("hunter2")}
	return ctx.RegisterResource("aws:sqs/queue:Queue", "jobs", inputs, &pulumi.CustomResourceState{})
}

func TestStackLifecycle(t *testing.T) {
	ctx, s := t.Context(), ForTest(t, Options{Config: map[string]any{"aws:region": "eu-west-1"}})
	_, err := s.Up(ctx, declareQueue)
	require.NoError(t, err)
	require.Len(t, s.Cloud.Objects(), 1)
	assert.Equal(t, "eu-west-1", s.Cloud.Objects()[0].Region)

	state, err := s.Export(ctx)
	require.NoError(t, err)
	assert.NotContains(t, string(state), "hunter2")
	_, err = s.Destroy(ctx, nil)
	require.NoError(t, err)
	assert.Empty(t, s.Cloud.Objects())

	require.NoError(t, s.Import(ctx, state))
	changes, err := s.Changes(ctx, declareQueue)
	require.NoError(t, err)
	assert.Empty(t, changes)
	_, err = s.Refresh(ctx, declareQueue, "--run-program")
	require.NoError(t, err)
	changes, err = s.Changes(ctx, declareQueue)
	require.NoError(t, err)
	require.Len(t, changes, 1)
	assert.Equal(t, apitype.OpCreate, changes[0].Op)
}

func TestCancellationInterruptsCLI(t *testing.T) {
	s := ForTest(t, Options{})
	ctx, cancel := context.WithCancel(t.Context())
	_, err := s.Up(ctx, func(ctx *pulumi.Context) error {
		cancel()
		<-ctx.Context().Done()
		return nil
	}, "--skip-preview")
	require.ErrorIs(t, err, context.Canceled)
}

func TestCommandErrorWrapsProgramError(t *testing.T) {
	_, err := ForTest(t, Options{}).Up(t.Context(), func(*pulumi.Context) error { return os.ErrDeadlineExceeded })
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
}

func TestYAMLProjectRunsFromDisk(t *testing.T) {
	s := ForTest(t, Options{Runtime: "yaml"})
	require.NoError(t, s.WriteFile("Main.yaml", []byte("resources: {staff: {type: 'aws:iam:Group', properties: {name: staff}}}")))
	_, err := s.Up(t.Context(), nil)
	require.NoError(t, err)
	assert.Len(t, s.Cloud.Objects(), 1)
}

func TestAutomationAPIDrivesStack(t *testing.T) {
	ctx, s := t.Context(), ForTest(t, Options{})
	t.Setenv("PATH", filepath.Dir(s.CLI)+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("PULUMI_AUTOMATION_API_SKIP_VERSION_CHECK", "true") // A CLI from a plain `go build` has no version.
	stack, err := auto.SelectStackInlineSource(ctx, s.Stack, s.Project, declareQueue, auto.WorkDir(s.Dir), auto.EnvVars(s.Environment()))
	require.NoError(t, err)
	_, err = stack.Up(ctx)
	require.NoError(t, err)
	assert.Len(t, s.Cloud.Objects(), 1)
}

func TestConcurrentCallersBuildOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bin", "tool")
	var builds atomic.Int32
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			assert.NoError(t, buildOnce(path, func(temporaryPath string) error {
				builds.Add(1)
				return os.WriteFile(temporaryPath, nil, 0o600)
			}))
		})
	}
	group.Wait()
	assert.EqualValues(t, 1, builds.Load())
	assert.FileExists(t, path)
}

func BenchmarkPreview(b *testing.B) {
	for name, passphrase := range map[string]bool{"default": false, "passphrase": true} {
		b.Run(name, func(b *testing.B) {
			s := ForTest(b, Options{Passphrase: passphrase})
			for b.Loop() {
				_, err := s.Preview(b.Context(), declareQueue)
				require.NoError(b, err)
			}
		})
	}
}
