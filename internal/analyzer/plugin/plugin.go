// Package plugin runs an analyzer as a Pulumi plugin. It has no policy logic, so that the benchmark's idle pack can
// use the same runtime settings.
package plugin

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net"
	"os"
	"runtime/debug"
	"slices"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/truce-iac/truce/internal/rpcauth"
	"github.com/truce-iac/truce/internal/version"
)

// Serve listens on a loopback port, prints the port for the Pulumi CLI, and serves analyzer until the CLI exits.
func Serve(analyzer pulumirpc.AnalyzerServer) error {
	// Nearly all allocations are requests, which are garbage after their call. The soft limit restores frequent
	// collection for a very large stack.
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(1 << 30)
	server, err := NewServer(analyzer)
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	// The CLI holds a pipe to an executable pack, whose closing shows that the CLI was killed.
	if info, err := os.Stdin.Stat(); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			server.Stop()
		}()
	}
	return server.Serve(listener)
}

// NewServer returns the gRPC server of an analyzer that has no remediations.
func NewServer(analyzer pulumirpc.AnalyzerServer) (*grpc.Server, error) {
	options, err := rpcauth.NewServerOptions(os.Stderr)
	if err != nil {
		return nil, err
	}
	const windowSize = 16 << 20
	server := grpc.NewServer(append(options,
		grpc.MaxRecvMsgSize(math.MaxInt32), // a whole stack is one message
		grpc.UnaryInterceptor(recoverPanic),
		// The CLI makes two sequential calls for each resource. These options save each call a new goroutine and a
		// bandwidth probe.
		grpc.NumStreamWorkers(2), grpc.StaticStreamWindowSize(windowSize), grpc.StaticConnWindowSize(windowSize),
	)...)
	service := pulumirpc.Analyzer_ServiceDesc
	service.Methods = slices.Clone(service.Methods)
	for i, method := range service.Methods {
		if method.MethodName == "Remediate" {
			service.Methods[i].Handler = skipRemediation
		}
	}
	server.RegisterService(&service, analyzer)
	return server, nil
}

// skipRemediation responds without decoding the resource, which the CLI sends again to Analyze.
func skipRemediation(_ any, _ context.Context, receive func(any) error, _ grpc.UnaryServerInterceptor) (any, error) { //nolint:revive // gRPC's signature
	return &pulumirpc.RemediateResponse{}, receive(&emptypb.Empty{})
}

// recoverPanic turns a panic into an error, which fails the Pulumi operation.
func recoverPanic(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (response any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = status.Errorf(codes.Internal, "an internal error in Truce %s left this program unchecked; please report it: %v\n%s",
				version.String(), cause, debug.Stack())
		}
	}()
	return handle(ctx, request)
}
