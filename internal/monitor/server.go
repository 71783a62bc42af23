package monitor

import (
	"context"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/truce-iac/truce/internal/rpcproxy"
)

// Serve serves the proxy to a program in another process. Once the guard has stopped the deployment it calls onStop,
// and leaves the failed call unanswered until the server is closed, so that no SDK prints the stop as a crash.
func (p *Proxy) Serve(onStop func()) (*rpcproxy.Server, error) {
	handlers := map[string]rpcproxy.Handler{
		rpc.ResourceMonitor_RegisterResource_FullMethodName: p.serveRegistration,
		rpc.ResourceMonitor_ReadResource_FullMethodName: rpcproxy.Handle(func(ctx context.Context, request *rpc.ReadResourceRequest) (proto.Message, error) {
			return rpc.NewResourceMonitorClient(p).ReadResource(ctx, request)
		}),
		rpc.ResourceMonitor_RegisterStackTransform_FullMethodName: rpcproxy.Handle(func(ctx context.Context, request *rpc.Callback) (proto.Message, error) {
			return rpc.NewResourceMonitorClient(p).RegisterStackTransform(ctx, request)
		}),
		rpc.ResourceMonitor_SupportsFeature_FullMethodName: rpcproxy.Handle(func(ctx context.Context, request *rpc.SupportsFeatureRequest) (proto.Message, error) {
			return rpc.NewResourceMonitorClient(p).SupportsFeature(ctx, request)
		}),
		rpc.ResourceMonitor_SignalAndWaitForShutdown_FullMethodName: func(ctx context.Context, request *rpcproxy.Message) (proto.Message, error) {
			if err := p.Finish(); err != nil {
				return nil, status.Error(codes.Aborted, err.Error())
			}
			return p.client.SignalAndWaitForShutdown(ctx, request)
		},
	}
	for method, handler := range handlers {
		handlers[method] = func(ctx context.Context, request *rpcproxy.Message) (proto.Message, error) {
			response, err := handler(ctx, request)
			if err != nil && p.IsStopped() {
				onStop()
				<-ctx.Done()
			}
			return response, err
		}
	}
	return rpcproxy.Serve(p.run.Monitor, handlers)
}

// serveRegistration decodes a request only if the guard needs its inputs.
func (p *Proxy) serveRegistration(ctx context.Context, raw *rpcproxy.Message) (proto.Message, error) {
	header, err := decodeHeader(raw.ProtoReflect().GetUnknown())
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	needsInputs, err := p.observe(header)
	if err != nil {
		return nil, err
	} else if !needsInputs {
		response := &rpcproxy.Message{}
		return response, p.run.Monitor.Invoke(ctx, rpc.ResourceMonitor_RegisterResource_FullMethodName, raw, response)
	}
	return rpcproxy.Handle(func(ctx context.Context, request *rpc.RegisterResourceRequest) (proto.Message, error) {
		return rpc.NewResourceMonitorClient(p).RegisterResource(ctx, request)
	})(ctx, raw)
}

// isHeaderField marks the fields of a RegisterResourceRequest that Proxy.observe reads.
var isHeaderField = func() map[protowire.Number]bool {
	numbers, fields := map[protowire.Number]bool{}, (&rpc.RegisterResourceRequest{}).ProtoReflect().Descriptor().Fields()
	for _, name := range []string{"type", "name", "parent", "custom", "remote", "transforms", "aliases", "aliasURNs"} {
		numbers[fields.ByTextName(name).Number()] = true
	}
	return numbers
}()

func decodeHeader(data []byte) (*rpc.RegisterResourceRequest, error) {
	selected := make([]byte, 0, 256)
	for len(data) > 0 {
		number, _, length := protowire.ConsumeField(data)
		if length < 0 {
			return nil, protowire.ParseError(length)
		}
		if isHeaderField[number] {
			selected = append(selected, data[:length]...)
		}
		data = data[length:]
	}
	header := &rpc.RegisterResourceRequest{}
	return header, proto.Unmarshal(selected, header)
}
