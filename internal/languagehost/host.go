// Package languagehost stands in for a Pulumi language host. It starts the real host, forwards every call to it, and
// gives the program the guard as its resource monitor.
package languagehost

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"sync/atomic"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/proto"

	"github.com/truce-iac/truce/internal/monitor"
	"github.com/truce-iac/truce/internal/rpcproxy"
)

// A Host is the stand-in for one real host.
type Host struct {
	// Executable is the real host, and Arguments are what the Pulumi CLI passes it. The last is the engine's address.
	Executable string
	Arguments  []string
	Options    monitor.Options
	// Stdout receives the port first, as Pulumi's plugin protocol requires.
	Stdout, Stderr io.Writer

	process   *process
	handshake atomic.Pointer[rpc.LanguageHandshakeRequest]
}

// Serve serves until the real host exits, which it is told to when ctx ends. It returns the real host's error.
func (h *Host) Serve(ctx context.Context) error {
	if len(h.Arguments) == 0 {
		return errors.New("the engine's address is missing. The Pulumi CLI runs this command; see `truce run` and `truce init`")
	}
	var err error
	if h.process, err = startProcess(ctx, h.Executable, h.Arguments, h.Stderr); err != nil {
		return err
	}
	server, err := rpcproxy.Serve(h.process.connection, map[string]rpcproxy.Handler{
		rpc.LanguageRuntime_Run_FullMethodName: rpcproxy.Handle(h.run),
		rpc.LanguageRuntime_Handshake_FullMethodName: rpcproxy.Handle(func(ctx context.Context, request *rpc.LanguageHandshakeRequest) (proto.Message, error) {
			h.handshake.Store(request)
			return h.process.client.Handshake(ctx, request)
		}),
	})
	if err != nil {
		return errors.Join(err, h.process.kill())
	}
	defer server.Close()
	_, port, _ := net.SplitHostPort(server.Address)
	fmt.Fprintln(h.Stdout, port)
	if err := h.process.wait(h.Stdout); ctx.Err() == nil {
		return err
	}
	return nil
}

func (h *Host) getEngineAddress() string {
	if address := h.handshake.Load().GetEngineAddress(); address != "" {
		return address
	}
	return h.Arguments[len(h.Arguments)-1]
}

func (h *Host) run(ctx context.Context, request *rpc.RunRequest) (proto.Message, error) {
	monitorConnection, err := rpcproxy.Dial(request.GetMonitorAddress())
	if err != nil {
		return nil, err
	}
	defer monitorConnection.Close()
	monitorConnection.Connect() // while the program starts
	engineConnection, err := rpcproxy.Dial(h.getEngineAddress())
	if err != nil {
		return nil, err
	}
	defer engineConnection.Close()
	options := h.Options
	if options.ConfigFile != "" && !filepath.IsAbs(options.ConfigFile) {
		options.ConfigFile = filepath.Join(request.GetInfo().GetRootDirectory(), options.ConfigFile)
	}
	proxy := monitor.New(ctx, monitor.Run{
		Organization: request.GetOrganization(), Project: request.GetProject(), Stack: request.GetStack(), Config: request.GetConfig(),
		ProjectDirectory: request.GetInfo().GetRootDirectory(), IsPreview: request.GetDryRun(), Monitor: monitorConnection, CanYield: true,
		RunProgram: func(ctx context.Context, address string) error { return h.runDry(ctx, request, address) },
		Log: func(severity rpc.LogSeverity, message string) {
			// Logging fails only once the engine has gone.
			_, _ = rpc.NewEngineClient(engineConnection).Log(ctx, &rpc.LogRequest{Severity: severity, Message: message})
		},
	}, options)
	defer proxy.Close()
	programContext, cancelProgram := context.WithCancel(ctx)
	defer cancelProgram()
	server, err := proxy.Serve(cancelProgram)
	if err != nil {
		return nil, err
	}
	defer server.Close()
	guarded := proto.CloneOf(request)
	guarded.MonitorAddress = server.Address
	response, err := h.process.client.Run(programContext, guarded)
	if err == nil && response.GetError() == "" && !response.GetBail() {
		if err := proxy.Finish(); err != nil { // an older SDK sends no signal at its end
			response.Error = err.Error()
		}
	}
	if proxy.IsStopped() {
		return &rpc.RunResponse{Bail: true}, nil
	}
	return response, err
}

// runDry runs the program in a second real host, which keeps its output and its logs away from the user.
func (h *Host) runDry(ctx context.Context, request *rpc.RunRequest, address string) error {
	arguments := slices.Clone(h.Arguments)
	arguments[len(arguments)-1] = address
	dryHost, err := startProcess(ctx, h.Executable, arguments, io.Discard)
	if err != nil {
		return err
	}
	go dryHost.wait(io.Discard) //nolint:errcheck // It is killed below.
	defer dryHost.kill()        //nolint:errcheck // It may have exited already.
	if handshake := proto.CloneOf(h.handshake.Load()); handshake != nil {
		handshake.EngineAddress = address
		_, _ = dryHost.client.Handshake(ctx, handshake) // optional for a host, and Run fails if it was needed
	}
	request = proto.CloneOf(request)
	request.DryRun, request.MonitorAddress, request.AttachDebugger = true, address, false
	response, err := dryHost.client.Run(ctx, request)
	if err == nil && (response.GetError() != "" || response.GetBail()) {
		err = errors.New("the program failed")
	}
	return err
}
