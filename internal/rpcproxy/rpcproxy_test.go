package rpcproxy_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/truce-iac/truce/internal/rpcauth"
	"github.com/truce-iac/truce/internal/rpcproxy"
)

const echoMethod, failMethod = "/future.Service/Echo", "/future.Service/Fail"

func serve(t *testing.T, upstream grpc.ClientConnInterface, handlers map[string]rpcproxy.Handler) (*rpcproxy.Server, *grpc.ClientConn) {
	server, err := rpcproxy.Serve(upstream, handlers)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	connection, err := rpcproxy.Dial(server.Address)
	require.NoError(t, err)
	t.Cleanup(func() { connection.Close() })
	return server, connection
}

func TestProxyForwardsUnknownMethodsOnlyWithTheToken(t *testing.T) {
	t.Setenv(rpcauth.TokenVariable, "token-of-this-run")
	t.Setenv(rpcauth.ModeVariable, "require")
	_, upstream := serve(t, nil, map[string]rpcproxy.Handler{
		echoMethod: rpcproxy.Handle(func(ctx context.Context, request *wrapperspb.StringValue) (proto.Message, error) {
			return wrapperspb.String(request.GetValue() + metadata.ValueFromIncomingContext(ctx, "pulumi-runtime")[0]), nil
		}),
		failMethod: func(ctx context.Context, _ *rpcproxy.Message) (proto.Message, error) {
			if err := grpc.SetTrailer(ctx, metadata.Pairs("pulumi-error-already-reported", "true")); err != nil {
				return nil, err
			}
			return nil, status.Error(codes.Aborted, "expected failure")
		},
	})
	proxy, client := serve(t, upstream, nil)

	response, ctx := &wrapperspb.StringValue{}, metadata.AppendToOutgoingContext(t.Context(), "pulumi-runtime", "nodejs")
	require.NoError(t, client.Invoke(ctx, echoMethod, wrapperspb.String("from "), response))
	assert.Equal(t, "from nodejs", response.GetValue())

	stream, err := client.NewStream(ctx, &grpc.StreamDesc{}, failMethod)
	require.NoError(t, err)
	require.NoError(t, stream.SendMsg(response))
	assert.Equal(t, codes.Aborted, status.Code(stream.RecvMsg(response)))
	assert.Equal(t, []string{"true"}, stream.Trailer().Get("pulumi-error-already-reported"))

	anonymous, err := grpc.NewClient(proxy.Address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer anonymous.Close()
	assert.Equal(t, codes.Unauthenticated, status.Code(anonymous.Invoke(ctx, echoMethod, response, response)))
}
