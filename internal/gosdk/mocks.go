package gosdk

import (
	"context"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/plugin"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/monitor"
)

// guardedMocks puts the guard in front of the mocks of a test. It has every optional method, and does as the SDK
// would for one that they lack.
type guardedMocks struct {
	pulumi.MockResourceMonitor
	ctx   context.Context
	proxy *monitor.Proxy
}

func (m *guardedMocks) NewResource(args pulumi.MockResourceArgs) (id string, state resource.PropertyMap, err error) {
	callMocks := func() (*structpb.Struct, error) {
		if id, state, err = m.MockResourceMonitor.NewResource(args); err != nil {
			return nil, err
		}
		return plugin.MarshalProperties(state, plugin.MarshalOptions{KeepSecrets: true, KeepResources: true, KeepUnknowns: true})
	}
	if args.RegisterRPC == nil {
		err = m.proxy.ReadResource(args.ReadRPC, func() (*rpc.ReadResourceResponse, error) {
			outputs, err := callMocks()
			return &rpc.ReadResourceResponse{Properties: outputs}, err
		})
	} else {
		err = m.proxy.RegisterResource(m.ctx, args.RegisterRPC, func() (*rpc.RegisterResourceResponse, error) {
			outputs, err := callMocks()
			return &rpc.RegisterResourceResponse{Id: id, Object: outputs}, err
		})
	}
	return id, state, err
}

func (m *guardedMocks) MethodCall(args pulumi.MockCallArgs) (resource.PropertyMap, error) {
	if inner, ok := m.MockResourceMonitor.(pulumi.MockResourceMonitorWithMethodCall); ok {
		return inner.MethodCall(args)
	}
	return nil, status.Error(codes.Unimplemented, "the mocks have no MethodCall")
}

func (m *guardedMocks) RegisterTransform(t pulumi.ResourceTransform) {
	if inner, ok := m.MockResourceMonitor.(pulumi.MockResourceMonitorWithTransforms); ok {
		inner.RegisterTransform(t)
	}
}

func (m *guardedMocks) RegisterInvokeTransform(t pulumi.InvokeTransform) {
	if inner, ok := m.MockResourceMonitor.(pulumi.MockResourceMonitorWithTransforms); ok {
		inner.RegisterInvokeTransform(t)
	}
}

func (m *guardedMocks) RegisterResourceOutputs() (*emptypb.Empty, error) {
	if inner, ok := m.MockResourceMonitor.(interface {
		RegisterResourceOutputs() (*emptypb.Empty, error)
	}); ok {
		return inner.RegisterResourceOutputs()
	}
	return &emptypb.Empty{}, nil
}

func (m *guardedMocks) SignalAndWaitForShutdown() (*emptypb.Empty, error) {
	if inner, ok := m.MockResourceMonitor.(interface {
		SignalAndWaitForShutdown() (*emptypb.Empty, error)
	}); ok {
		return inner.SignalAndWaitForShutdown()
	}
	return &emptypb.Empty{}, nil
}
