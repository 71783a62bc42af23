// Package rpcauth sends and checks the bearer token with which Pulumi authenticates the gRPC traffic of one run.
//
// It implements the protocol of the SDK's rpcutil package, whose dependencies are too large for the policy pack.
package rpcauth

import (
	"context"
	"crypto/subtle"
	"fmt"
	"io"
	"os"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"
)

const (
	// TokenVariable is the environment variable that holds the token of the run.
	TokenVariable = "PULUMI_RPC_TOKEN"
	// ModeVariable says what a server does with an unauthenticated request: disable (the default), warn or require.
	ModeVariable = "PULUMI_GRPC_AUTH"

	metadataKey  = "authorization"
	bearerPrefix = "Bearer "
)

// NewServerOptions returns the options that enforce the token on every method of a server, unknown ones included,
// before a request is decoded. In the mode warn, the first unauthenticated request is reported to warnings.
func NewServerOptions(warnings io.Writer) ([]grpc.ServerOption, error) {
	mode, token := os.Getenv(ModeVariable), os.Getenv(TokenVariable)
	switch mode {
	case "", "disable":
		return nil, nil
	case "warn", "require":
	default:
		return nil, fmt.Errorf("%s is %q; expected disable, warn or require", ModeVariable, mode)
	}
	expected := []byte(bearerPrefix + token)
	var warnOnce sync.Once
	return []grpc.ServerOption{grpc.InTapHandle(func(ctx context.Context, info *tap.Info) (context.Context, error) {
		values, problem := info.Header.Get(metadataKey), "invalid"
		switch {
		case len(values) == 0:
			problem = "missing"
		case len(values) == 1 && token != "" && subtle.ConstantTimeCompare([]byte(values[0]), expected) == 1:
			return ctx, nil
		}
		if mode == "require" {
			return ctx, status.Errorf(codes.Unauthenticated, "%s run token", problem)
		}
		warnOnce.Do(func() {
			fmt.Fprintf(warnings, "truce: warning: accepting gRPC request with %s run token for %q\n", problem, info.FullMethodName)
		})
		return ctx, nil
	})}, nil
}

// NewDialOptions returns the options for a plaintext connection to a Pulumi server that send the token, if there is
// one, with every call. A proxy must not also forward the authorization metadata: servers reject two values.
func NewDialOptions() []grpc.DialOption {
	options := []grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials())}
	if token := os.Getenv(TokenVariable); token != "" {
		options = append(options, grpc.WithPerRPCCredentials(bearerCredentials{metadataKey: bearerPrefix + token}))
	}
	return options
}

type bearerCredentials map[string]string

func (c bearerCredentials) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return c, nil
}

func (bearerCredentials) RequireTransportSecurity() bool { return false }
