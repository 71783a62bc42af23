package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3"
	"github.com/pulumi/pulumi/sdk/v3/go/common/util/rpcutil"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
)

const languageHostName = "pulumi-language-nodejs"

// TestMain serves the stub language host when the test binary is started under its name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != languageHostName {
		m.Run()
		return
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		fmt.Println(listener.Addr().(*net.TCPAddr).Port)
		server := grpc.NewServer()
		pulumirpc.RegisterLanguageRuntimeServer(server, stubLanguageHost{})
		err = server.Serve(listener)
	}
	panic(err)
}

// createPathWithoutGo returns a PATH with only node, npm and a language host: the real one if it is on PATH, else the stub.
func createPathWithoutGo(t *testing.T) string {
	t.Helper()
	directory := t.TempDir()
	for _, name := range []string{"node", "npm", languageHostName} {
		target, err := exec.LookPath(name)
		if err != nil && name == languageHostName {
			target, err = os.Executable()
		}
		require.NoError(t, err)
		t.Logf("%s: %s", name, target)
		require.NoError(t, os.Symlink(target, filepath.Join(directory, name)))
	}
	return directory
}

// stubLanguageHost runs the commands that the real host runs for a policy pack, behind the SDK's own policy proxy.
type stubLanguageHost struct {
	pulumirpc.UnimplementedLanguageRuntimeServer
}

func (stubLanguageHost) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{}, nil
}

func runCommand(directory, name string, args ...string) (string, error) {
	cmd := exec.Command(name, args...)
	cmd.Dir = directory
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", name, err, output)
	}
	return strings.TrimSpace(string(output)), nil
}

func (stubLanguageHost) InstallDependencies(
	request *pulumirpc.InstallDependenciesRequest, _ pulumirpc.LanguageRuntime_InstallDependenciesServer,
) error {
	directory := request.GetInfo().GetProgramDirectory()
	if _, err := runCommand(directory, "npm", "install", "--loglevel=error"); err != nil {
		return err
	}
	_, err := os.Stat(filepath.Join(directory, "node_modules"))
	return err
}

func (stubLanguageHost) RunPlugin(request *pulumirpc.RunPluginRequest, server pulumirpc.LanguageRuntime_RunPluginServer) error {
	ctx, directory := server.Context(), request.GetInfo().GetProgramDirectory()
	entryPoint, err := runCommand(directory, "node", "-e", "console.log(require.resolve('@pulumi/pulumi/cmd/run-policy-pack'))")
	if err != nil {
		return err
	}
	streams, stdout, stderr, err := rpcutil.MakeRunPluginStreams(server, false)
	if err != nil {
		return err
	}
	defer streams.Close()
	proxy, stdout, err := sdk.NewPolicyProxy(ctx, stdout)
	if err != nil {
		return err
	}
	if _, err := proxy.AwaitConfiguration(ctx); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "node", append(append([]string{entryPoint}, request.GetArgs()...), directory)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = directory, request.GetEnv(), stdout, stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	return proxy.Attach(ctx, cmd)
}
