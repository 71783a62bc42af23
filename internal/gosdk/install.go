// Package gosdk installs the monitor proxy in the context of a Go program.
package gosdk

import (
	"context"
	"errors"
	"os"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/status"

	"github.com/truce-iac/truce/internal/monitor"
)

var errInlineProgram = errors.New("truce: an inline program does not tell when it has ended. Wrap it with transforms.Wrap")

// installing serializes the check for a guard with its installation.
var installing sync.Mutex

// A Session is the guard's connection in one run of a program.
type Session struct {
	*monitor.Proxy
	state    *privateState
	stackURN string
	// bodyResult receives what the wrapped function returns. It is nil if there is none.
	bodyResult chan error
}

// Install guards the resources that ctx registers from now on. program is the function that is about to run, if that
// is known. The result is nil if ctx is guarded already.
func Install(ctx *pulumi.Context, program pulumi.RunFunc, options monitor.Options) (*Session, error) {
	state, err := readPrivateState(ctx)
	if err != nil {
		return nil, err
	}
	// Once the stack has its URN, no goroutine that the SDK has started by itself uses the monitor.
	urn, err := internals.UnsafeAwaitOutput(ctx.Context(), state.stack.URN())
	if err != nil {
		return nil, err
	}
	installing.Lock()
	defer installing.Unlock()
	run := monitor.Run{
		Organization: ctx.Organization(), Project: ctx.Project(), Stack: ctx.Stack(), IsPreview: ctx.DryRun(),
		ProjectDirectory: state.info.RootDirectory, Config: state.info.Config, Log: newLogFunction(ctx.Log),
	}
	if state.mocks != nil {
		// The SDK recognizes mocks by the monitor's type, so the guard goes behind it.
		if _, isGuarded := (*state.mocks).(*guardedMocks); !isGuarded {
			*state.mocks = &guardedMocks{*state.mocks, ctx.Context(), monitor.New(context.WithoutCancel(ctx.Context()), run, options)}
		}
		return nil, nil
	}
	feature := monitor.GuardedFeature
	if program != nil && !options.ReportOnly {
		feature = monitor.TakeOverFeature
	}
	if response, err := (*state.monitor).SupportsFeature(ctx.Context(), &rpc.SupportsFeatureRequest{Id: feature}); err != nil || response.GetHasSupport() {
		return nil, err
	}
	run.Monitor, run.RunProgram, run.IsPartial = state.connection, runExecutable, program == nil || state.hasResources()
	if isInline := os.Getenv(pulumi.EnvMonitor) != state.info.MonitorAddr; isInline && program == nil {
		return nil, errInlineProgram
	} else if isInline {
		run.RunProgram = func(ctx context.Context, address string) error { return runInline(ctx, state.info, program, address) }
	}
	s := &Session{Proxy: monitor.New(ctx.Context(), run, options), state: state}
	stackURN, _ := urn.Value.(pulumi.URN)
	if s.stackURN = string(stackURN); program != nil {
		s.bodyResult = make(chan error, 1)
	}
	// The client has the type of the SDK's own, so a goroutine that reads the field meanwhile gets one or the other.
	*state.monitor, ctx.Log = rpc.NewResourceMonitorClient(s), quietLog{ctx.Log, s.Proxy}
	go s.closeWithContext()
	return s, nil
}

// EndBody takes the result of the wrapped function.
func (s *Session) EndBody(err error) {
	if s != nil {
		s.bodyResult <- err
	}
}

// Invoke implements grpc.ClientConnInterface. It finishes the guard at the last call that a successful program makes.
// For a wrapped one that is the registration of the stack's outputs, since an inline program sends no signal.
func (s *Session) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	outputs, _ := request.(*rpc.RegisterResourceOutputsRequest)
	switch {
	case outputs.GetUrn() == s.stackURN && s.bodyResult != nil:
		if err := s.finishBody(); err != nil {
			return err
		}
	case method == rpc.ResourceMonitor_SignalAndWaitForShutdown_FullMethodName:
		if err := s.Finish(); err != nil {
			return status.Error(codes.Aborted, err.Error()) // the SDK ignores any other type of error here
		}
	}
	return s.Proxy.Invoke(ctx, method, request, response, options...)
}

func (s *Session) finishBody() error {
	// The SDK reports the error of the body or of a call itself.
	if <-s.bodyResult == nil {
		if s.state.outputs.Wait(); s.state.getCallError() == nil {
			return s.Finish()
		}
	}
	return nil
}

// closeWithContext closes the proxy when the SDK closes its connection, which every way of ending a program does.
func (s *Session) closeWithContext() {
	connection := s.state.connection
	for state := connection.GetState(); state != connectivity.Shutdown; state = connection.GetState() {
		connection.WaitForStateChange(context.Background(), state)
	}
	s.Close()
}

func newLogFunction(log pulumi.Log) func(rpc.LogSeverity, string) {
	functions := map[rpc.LogSeverity]func(string, *pulumi.LogArgs) error{
		rpc.LogSeverity_INFO: log.Info, rpc.LogSeverity_WARNING: log.Warn, rpc.LogSeverity_ERROR: log.Error,
	}
	return func(severity rpc.LogSeverity, message string) {
		_ = functions[severity](message, nil) // logging fails only once the engine has gone
	}
}

// quietLog drops the errors that follow a stop, which pulumi.Run would print as an unhandled error.
type quietLog struct {
	pulumi.Log
	proxy *monitor.Proxy
}

func (l quietLog) Error(message string, args *pulumi.LogArgs) error {
	if l.proxy.IsStopped() {
		return l.Debug(message, args)
	}
	return l.Log.Error(message, args)
}
