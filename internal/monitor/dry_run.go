package monitor

import (
	"context"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/truce-iac/truce/internal/guard"
	"github.com/truce-iac/truce/internal/rpcproxy"
)

// A dryRunServer is the resource monitor and the engine of a dry run. It forwards only the calls that change nothing.
type dryRunServer struct {
	proxy      *Proxy
	dryRun     *guard.DryRun
	transforms transformChain
}

// RunProgram implements guard.Engine.
func (e *engine) RunProgram(dryRun *guard.DryRun) error {
	s := &dryRunServer{proxy: e.proxy, dryRun: dryRun}
	defer s.transforms.close()
	handlers := map[string]rpcproxy.Handler{
		rpc.ResourceMonitor_GetDeploymentInfo_FullMethodName:      rpcproxy.Handle(s.getDeploymentInfo),
		rpc.ResourceMonitor_SupportsFeature_FullMethodName:        rpcproxy.Handle(s.supportsFeature),
		rpc.ResourceMonitor_RegisterResource_FullMethodName:       rpcproxy.Handle(s.registerResource),
		rpc.ResourceMonitor_ReadResource_FullMethodName:           rpcproxy.Handle(s.readResource),
		rpc.ResourceMonitor_ExistsResource_FullMethodName:         rpcproxy.Handle(s.existsResource),
		rpc.ResourceMonitor_Invoke_FullMethodName:                 rpcproxy.Handle(s.invoke),
		rpc.ResourceMonitor_Call_FullMethodName:                   s.call,
		rpc.ResourceMonitor_RegisterStackTransform_FullMethodName: rpcproxy.Handle(s.registerStackTransform),
		rpc.ResourceMonitor_RegisterPackage_FullMethodName:        rpcproxy.Handle(s.registerPackage),
		// A language host exits if its engine is not healthy.
		health.Health_Check_FullMethodName: func(context.Context, *rpcproxy.Message) (proto.Message, error) {
			return &health.HealthCheckResponse{Status: health.HealthCheckResponse_SERVING}, nil
		},
	}
	for _, method := range []string{
		rpc.ResourceMonitor_RegisterResourceOutputs_FullMethodName, rpc.ResourceMonitor_RegisterStackInvokeTransform_FullMethodName,
		rpc.ResourceMonitor_RegisterResourceHook_FullMethodName, rpc.ResourceMonitor_RegisterErrorHook_FullMethodName,
		rpc.ResourceMonitor_SignalAndWaitForShutdown_FullMethodName,
	} {
		handlers[method] = rpcproxy.Discard
	}
	for _, method := range rpc.Engine_ServiceDesc.Methods {
		handlers["/"+rpc.Engine_ServiceDesc.ServiceName+"/"+method.MethodName] = rpcproxy.Discard
	}
	server, err := rpcproxy.Serve(nil, handlers)
	if err != nil {
		return err
	}
	defer server.Close()
	return e.proxy.run.RunProgram(e.ctx, server.Address)
}

func (s *dryRunServer) getDeploymentInfo(ctx context.Context, request *emptypb.Empty) (proto.Message, error) {
	info, err := s.proxy.client.GetDeploymentInfo(ctx, request)
	if err == nil {
		info.DryRun = true
	}
	return info, err
}

func (s *dryRunServer) supportsFeature(ctx context.Context, request *rpc.SupportsFeatureRequest) (proto.Message, error) {
	if request.GetId() == GuardedFeature || request.GetId() == TakeOverFeature {
		return &rpc.SupportsFeatureResponse{HasSupport: true}, nil
	}
	return s.proxy.client.SupportsFeature(ctx, request)
}

func (s *dryRunServer) registerPackage(ctx context.Context, request *rpc.RegisterPackageRequest) (proto.Message, error) {
	return s.proxy.client.RegisterPackage(ctx, request)
}

func (s *dryRunServer) registerStackTransform(_ context.Context, callback *rpc.Callback) (proto.Message, error) {
	s.transforms.addToStack(callback)
	return &emptypb.Empty{}, nil
}

func (s *dryRunServer) registerResource(ctx context.Context, request *rpc.RegisterResourceRequest) (proto.Message, error) {
	if callbacks := s.transforms.addResource(s.proxy.buildURN, request); request.GetCustom() && s.proxy.guard.NeedsInputs(request.GetType()) {
		var err error
		if request, err = s.transforms.apply(ctx, callbacks, request); err != nil {
			return nil, err
		}
	}
	return s.dryRun.Register(request), nil
}

func (s *dryRunServer) readResource(_ context.Context, request *rpc.ReadResourceRequest) (proto.Message, error) {
	return s.dryRun.Read(request), nil
}

func (s *dryRunServer) existsResource(ctx context.Context, request *rpc.ExistsResourceRequest) (proto.Message, error) {
	reference, isRegistered := s.dryRun.ResolveProvider(request.GetProvider())
	if !isRegistered {
		s.dryRun.MarkIncomplete("it uses a provider that is not registered yet")
		return &rpc.ExistsResourceResponse{Unknown: true}, nil
	}
	request.Provider = reference
	return s.proxy.client.ExistsResource(ctx, request)
}

func (s *dryRunServer) invoke(ctx context.Context, request *rpc.ResourceInvokeRequest) (proto.Message, error) {
	if request.GetTok() == getResourceToken {
		return &rpc.ResourceInvokeResponse{Return: s.dryRun.GetResource(getText(request.GetArgs(), "urn"))}, nil
	}
	reference, isRegistered := s.dryRun.ResolveProvider(request.GetProvider())
	if !isRegistered {
		s.dryRun.MarkIncomplete("it calls a function of a provider that is not registered yet")
		return &rpc.ResourceInvokeResponse{Return: newStruct(nil), Unknown: true}, nil
	}
	request.Provider, request.DependsOn, request.Parent = reference, nil, ""
	return s.proxy.client.Invoke(ctx, request)
}

// call leaves the result of a resource's method unknown, because a method may register resources.
func (s *dryRunServer) call(context.Context, *rpcproxy.Message) (proto.Message, error) {
	s.dryRun.MarkIncomplete("it calls a method of a resource")
	return &rpc.CallResponse{Return: newStruct(nil)}, nil
}
