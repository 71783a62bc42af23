package main

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pulumi/pulumi/pkg/v3/resource/deploy/deploytest"
	"github.com/pulumi/pulumi/pkg/v3/resource/plugin"
	"github.com/pulumi/pulumi/sdk/v3/go/common/diag"
	"github.com/pulumi/pulumi/sdk/v3/go/common/env"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/truce-iac/truce/internal/testing/harness"
)

// A providerConnector returns a connection to the provider of a package.
type providerConnector func(packageName string) grpc.ClientConnInterface

// A host gives the engine the program and the providers.
type host struct {
	plugin.Host
	connectProvider providerConnector
	runtime         *languageRuntime
	close           func() error
}

func newHost(connectProvider providerConnector, program pulumi.RunFunc, sink diag.Sink) *host {
	runtime := &languageRuntime{LanguageRuntime: deploytest.NewLanguageRuntime(nil), program: program}
	inner := deploytest.NewPluginHost(sink, sink, runtime)
	runtime.engineAddress = inner.ServerAddr()
	return &host{inner, connectProvider, runtime, sync.OnceValue(inner.Close)}
}

func (h *host) Close() error { return h.close() }

// Provider keeps the engine's own provider client, which does much of the handling of secrets and unknowns.
func (h *host) Provider(ctx *plugin.Context, descriptor workspace.PluginDescriptor, _ env.Env) (plugin.Provider, error) {
	return plugin.NewProviderWithClient(ctx, rpc.NewResourceProviderClient(h.connectProvider(descriptor.Name)), false), nil
}

// A directConnection is a gRPC connection that calls its server without a socket.
type directConnection struct{ server rpc.ResourceProviderServer }

func (d directConnection) Invoke(ctx context.Context, method string, request, reply any, _ ...grpc.CallOption) error {
	for _, m := range rpc.ResourceProvider_ServiceDesc.Methods {
		if m.MethodName != method[strings.LastIndex(method, "/")+1:] {
			continue
		}
		response, err := m.Handler(d.server, ctx, func(into any) error {
			proto.Merge(into.(proto.Message), request.(proto.Message))
			return nil
		}, nil)
		if err != nil {
			return status.Convert(err).Err()
		}
		proto.Merge(reply.(proto.Message), response.(proto.Message))
		return nil
	}
	return status.Error(codes.Unimplemented, method)
}

func (directConnection) NewStream(_ context.Context, _ *grpc.StreamDesc, method string, _ ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, status.Error(codes.Unimplemented, method)
}

type languageRuntime struct {
	plugin.LanguageRuntime
	program       pulumi.RunFunc
	engineAddress string
	programError  atomic.Pointer[error]
}

func (l *languageRuntime) Run(ctx context.Context, info plugin.RunInfo) (failure string, bail bool, _ error) {
	err := harness.RunProgram(ctx, pulumi.RunInfo{
		EngineAddr: l.engineAddress, MonitorAddr: info.MonitorAddress, Organization: info.Organization, Project: info.Project,
		Stack: info.Stack, Parallel: info.Parallel, DryRun: info.DryRun,
	}, l.program)
	if err != nil {
		l.programError.Store(&err)
		failure = err.Error()
	}
	return failure, false, nil
}
