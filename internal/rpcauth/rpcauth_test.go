package rpcauth

import (
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
)

func TestServerEnforcesToken(t *testing.T) {
	for name, c := range map[string]struct {
		mode, serverToken, clientToken string
		metadata                       []string
		expected                       codes.Code
		warningCount                   int
	}{
		"default mode":           {serverToken: "a"},
		"disable":                {mode: "disable", serverToken: "a", clientToken: "b"},
		"warn, missing":          {mode: "warn", serverToken: "a", warningCount: 1},
		"warn, valid":            {mode: "warn", serverToken: "a", clientToken: "a"},
		"require, valid":         {mode: "require", serverToken: "a", clientToken: "a"},
		"require, wire format":   {mode: "require", serverToken: "a", metadata: []string{"authorization", "Bearer a"}},
		"require, missing":       {mode: "require", serverToken: "a", expected: codes.Unauthenticated},
		"require, another token": {mode: "require", serverToken: "a", clientToken: "b", expected: codes.Unauthenticated},
		"require, empty token":   {mode: "require", metadata: []string{"authorization", "Bearer "}, expected: codes.Unauthenticated},
		"require, two values": {
			mode: "require", serverToken: "a", clientToken: "a", metadata: []string{"authorization", "Bearer a"}, expected: codes.Unauthenticated,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(ModeVariable, c.mode)
			t.Setenv(TokenVariable, c.serverToken)
			var warnings strings.Builder
			options, err := NewServerOptions(&warnings)
			require.NoError(t, err)
			server := grpc.NewServer(append(options, grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
				return stream.SendMsg(&emptypb.Empty{})
			}))...)
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			require.NoError(t, err)
			go func() { assert.NoError(t, server.Serve(listener)) }()

			t.Setenv(TokenVariable, c.clientToken)
			connection, err := grpc.NewClient(listener.Addr().String(), NewDialOptions()...)
			require.NoError(t, err)
			defer connection.Close()
			for range 2 {
				err = connection.Invoke(metadata.AppendToOutgoingContext(t.Context(), c.metadata...), "/test.Service/Method", &emptypb.Empty{}, &emptypb.Empty{})
				assert.Equal(t, c.expected, status.Code(err))
			}
			server.Stop()
			assert.Equal(t, c.warningCount, strings.Count(warnings.String(), "\n"))
		})
	}
}

func TestUnknownModeIsAnError(t *testing.T) {
	t.Setenv(ModeVariable, "required")
	_, err := NewServerOptions(nil)
	assert.EqualError(t, err, `PULUMI_GRPC_AUTH is "required"; expected disable, warn or require`)
}
