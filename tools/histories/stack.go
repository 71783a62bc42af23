package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/pulumi/pulumi/pkg/v3/backend"
	"github.com/pulumi/pulumi/pkg/v3/display"
	"github.com/pulumi/pulumi/pkg/v3/engine"
	"github.com/pulumi/pulumi/pkg/v3/engine/lifecycletest/framework"
	"github.com/pulumi/pulumi/pkg/v3/resource/deploy"
	"github.com/pulumi/pulumi/pkg/v3/resource/deploy/deploytest"
	"github.com/pulumi/pulumi/pkg/v3/resource/edit"
	"github.com/pulumi/pulumi/pkg/v3/resource/plugin"
	"github.com/pulumi/pulumi/pkg/v3/resource/stack"
	"github.com/pulumi/pulumi/pkg/v3/secrets/b64"
	"github.com/pulumi/pulumi/pkg/v3/util/cancel"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/diag"
	"github.com/pulumi/pulumi/sdk/v3/go/common/diag/colors"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"google.golang.org/grpc"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/history"
	"github.com/truce-iac/truce/internal/testing/simcloud"
)

// An inProcessStack runs Pulumi's engine without the CLI. Its state is serialized between operations as a backend's is,
// with secrets in base64.
type inProcessStack struct {
	name            string
	connectProvider providerConnector
	closeCloud      func() error
	saved           atomic.Pointer[apitype.TypedDeployment]
}

// openSimulatedStack is the history.Opener of an inProcessStack on a simulated cloud.
func openSimulatedStack(context.Context) (history.Stack, history.Cloud, error) {
	cloud := simcloud.New()
	connect := func(packageName string) grpc.ClientConnInterface {
		return directConnection{cloud.Provider(packageName)}
	}
	return &inProcessStack{name: history.InitialStackName, connectProvider: connect, closeCloud: func() error { return nil }}, cloud, nil
}

func (s *inProcessStack) Up(ctx context.Context, update history.Update) error {
	_, err := s.runOperation(ctx, engine.Update, update, false)
	return err
}

func (s *inProcessStack) Preview(ctx context.Context, update history.Update) ([]harness.Change, error) {
	return s.runOperation(ctx, engine.Update, update, true)
}

func (s *inProcessStack) Refresh(ctx context.Context) error {
	_, err := s.runOperation(ctx, engine.Refresh, history.Update{}, false)
	return err
}

func (s *inProcessStack) RenameStack(ctx context.Context, stackName string) error {
	options := edit.RenameStackOptions{OldName: tokens.MustParseStackName(s.name)}
	s.name = stackName
	// The round trip through JSON converts secrets to the form that edit.RenameStack expects.
	if err := s.replaceInState(ctx, "", ""); err != nil || s.saved.Load().Deployment == nil {
		return err
	}
	return edit.RenameStack(s.saved.Load().Deployment, tokens.MustParseStackName(stackName), "", options)
}

func (s *inProcessStack) RenameResource(ctx context.Context, urn, logicalName string) error {
	return s.replaceInState(ctx, strconv.Quote(urn), strconv.Quote(string(resource.URN(urn).Rename(logicalName))))
}

func (s *inProcessStack) replaceInState(ctx context.Context, old, replacement string) error {
	state, err := s.ExportState(ctx)
	if err != nil {
		return err
	}
	return s.ImportState(ctx, bytes.ReplaceAll(state, []byte(old), []byte(replacement)))
}

func (s *inProcessStack) MoveResources(ctx context.Context, stackName string) error {
	if err := s.RenameStack(ctx, stackName); err != nil || s.saved.Load().Deployment == nil {
		return err
	}
	deployment := s.saved.Load().Deployment
	deployment.Resources = slices.DeleteFunc(deployment.Resources, func(r apitype.ResourceV3) bool {
		isCopied := r.Type == resource.RootStackType || strings.HasPrefix(string(r.Type), "pulumi:providers:")
		return !isCopied && !history.IsMoved(r.Type)
	})
	return nil
}

func (s *inProcessStack) ExportState(context.Context) ([]byte, error) {
	// The engine's types are written for the semantics of encoding/json.
	return json.Marshal(cmp.Or(s.saved.Load(), &apitype.TypedDeployment{}).Deployment)
}

func (s *inProcessStack) ImportState(_ context.Context, state []byte) error {
	var deployment apitype.TypedDeployment
	if err := json.Unmarshal(state, &deployment.Deployment); err != nil {
		return err
	}
	return s.Save(deployment)
}

func (s *inProcessStack) Close() error { return s.closeCloud() }

// Save receives each checkpoint.
func (s *inProcessStack) Save(deployment apitype.TypedDeployment) error {
	s.saved.Store(&deployment)
	return nil
}

func (s *inProcessStack) loadSnapshot(ctx context.Context) (*deploy.Snapshot, error) {
	saved := s.saved.Load()
	if saved == nil || saved.Deployment == nil {
		return nil, nil
	}
	return stack.DeserializeDeploymentV3(ctx, *saved.Deployment, stack.Base64SecretsProvider{})
}

// readResourceOutputs answers the builtin readStackResourceOutputs, as the backends do.
func (s *inProcessStack) readResourceOutputs(ctx context.Context, _ string) (property.Map, error) {
	snapshot, err := s.loadSnapshot(ctx)
	if snapshot == nil {
		return property.Map{}, err
	}
	all := map[string]property.Value{}
	for _, r := range snapshot.Resources {
		if !r.Delete {
			all[string(r.URN)] = property.New(map[string]property.Value{
				"type": property.New(string(r.Type)), "outputs": property.New(resource.FromResourcePropertyMap(r.Outputs)),
			})
		}
	}
	return property.NewMap(all), nil
}

type operation func(engine.UpdateInfo, *engine.Context, engine.UpdateOptions, bool) (*deploy.Plan, display.ResourceChanges, error)

func (s *inProcessStack) runOperation(ctx context.Context, run operation, update history.Update, preview bool) ([]harness.Change, error) {
	snapshot, err := s.loadSnapshot(ctx)
	if err != nil {
		return nil, err
	}
	cancelContext, source := cancel.NewContext(context.Background())
	defer source.Terminate()
	defer context.AfterFunc(ctx, source.Terminate)()

	events, summaries := make(chan engine.Event), make(chan eventSummary)
	go func() { summaries <- summarizeEvents(events) }()
	engineContext := &engine.Context{
		Cancel: cancelContext, Events: events, PluginManager: framework.NopPluginManager{},
		BackendClient:               &deploytest.BackendClient{GetStackResourceOutputsF: s.readResourceOutputs},
		SnapshotManagerCapabilities: engine.SnapshotManagerCapabilities{StateMigrations: true},
	}
	if !preview {
		engineContext.SnapshotManager = backend.NewSnapshotManager(s, b64.NewBase64SecretsManager(), snapshot, nil)
	}
	sink := diag.DefaultSink(io.Discard, io.Discard, diag.FormatOptions{Color: colors.Never})
	host := newHost(s.connectProvider, update.Run, sink)
	defer host.Close()
	info := engine.UpdateInfo{
		Root:    "/",
		Project: &workspace.Project{Name: history.ProjectName, Runtime: workspace.NewProjectRuntimeInfo("go", nil)},
		Target: &deploy.Target{
			Name: tokens.MustParseStackName(s.name), Organization: "organization", Snapshot: snapshot, Decrypter: config.NopDecrypter,
		},
	}
	_, _, err = run(info, engineContext, engine.UpdateOptions{
		Parallel: 8, Refresh: update.Refresh,
		Targets: deploy.NewUrnTargets(strings.Fields(update.TargetURN)), ReplaceTargets: deploy.NewUrnTargets(strings.Fields(update.ReplaceURN)),
		HostFactory: func(context.Context, diag.Sink, diag.Sink, plugin.DebugContext) (plugin.Host, error) {
			return host, nil
		},
	}, preview)
	if !preview {
		err = errors.Join(err, engineContext.SnapshotManager.Close())
	}
	close(events)
	summary := <-summaries
	if err != nil {
		err = fmt.Errorf("%s%w", strings.Join(summary.errors, ""), err)
		if programError := host.runtime.programError.Load(); programError != nil {
			err = harness.WrapProgramError(err, *programError)
		}
		return nil, err
	}
	return summary.changes, nil
}

type eventSummary struct {
	changes []harness.Change
	errors  []string
}

func summarizeEvents(events <-chan engine.Event) (summary eventSummary) {
	getInputs := func(state *engine.StepEventStateMetadata) map[string]any {
		if state == nil {
			return nil
		}
		return state.State.Inputs.Mappable()
	}
	for event := range events {
		switch payload := event.Payload().(type) {
		case engine.DiagEventPayload:
			if payload.Severity == diag.Error {
				summary.errors = append(summary.errors, colors.Never.Colorize(payload.Message))
			}
		case engine.ResourcePreEventPayload:
			// Default providers are internal: the CLI does not show them.
			if step := payload.Metadata; payload.Planning && !payload.Internal && harness.IsChange(apitype.OpType(step.Op)) {
				summary.changes = append(summary.changes, harness.Change{
					Op: apitype.OpType(step.Op), URN: step.URN, Old: getInputs(step.Old), New: getInputs(step.New),
					IsStateOnly: !step.Res.Custom || step.Op == deploy.OpDelete && step.Old.RetainOnDelete,
				})
			}
		}
	}
	return summary
}
