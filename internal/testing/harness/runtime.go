package harness

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
)

// RunProgram runs a program against an engine as the Automation API runs an inline one. A panic becomes an error.
func RunProgram(ctx context.Context, info pulumi.RunInfo, program pulumi.RunFunc) (err error) {
	pulumiContext, err := pulumi.NewContext(ctx, info)
	if err != nil {
		return err
	}
	defer pulumiContext.Close()
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("the program panicked: %v", r)
		}
	}()
	return pulumi.RunWithContext(pulumiContext, program)
}

// languageRuntime is what the CLI's --client flag connects to.
type languageRuntime struct {
	rpc.UnimplementedLanguageRuntimeServer
	program pulumi.RunFunc
	// programError holds the result of the last run, if it failed.
	programError atomic.Pointer[error]
}

func (l *languageRuntime) startServer() (address string, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	server := grpc.NewServer()
	rpc.RegisterLanguageRuntimeServer(server, l)
	go server.Serve(listener) //nolint:errcheck // The CLI reports a failed connection.
	return listener.Addr().String(), server.Stop, nil
}

func (l *languageRuntime) Run(ctx context.Context, req *rpc.RunRequest) (*rpc.RunResponse, error) {
	info := pulumi.RunInfo{
		MonitorAddr: req.GetMonitorAddress(), Config: req.GetConfig(), ConfigSecretKeys: req.GetConfigSecretKeys(),
		Organization: req.GetOrganization(), Project: req.GetProject(), Stack: req.GetStack(),
		Parallel: req.GetParallel(), DryRun: req.GetDryRun(),
	}
	if args := req.GetArgs(); len(args) > 0 {
		info.EngineAddr = args[0]
	}
	response := &rpc.RunResponse{}
	if err := RunProgram(ctx, info, l.program); err != nil {
		l.programError.Store(&err)
		response.Error = err.Error()
	}
	return response, nil
}

func (*languageRuntime) GetRequiredPackages(context.Context, *rpc.GetRequiredPackagesRequest) (*rpc.GetRequiredPackagesResponse, error) {
	return &rpc.GetRequiredPackagesResponse{}, nil
}

func (*languageRuntime) GetPluginInfo(context.Context, *emptypb.Empty) (*rpc.PluginInfo, error) {
	return &rpc.PluginInfo{Version: "1.0.0"}, nil
}
