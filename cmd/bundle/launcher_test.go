//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// writeStubPack writes a pack whose executables are a shell script, without execute permission.
func writeStubPack(t *testing.T, script string, platformNames ...string) string {
	t.Helper()
	directory := filepath.Join(t.TempDir(), "policy pack")
	require.NoError(t, writePackageFiles(directory, bundleOptions{packVersion: "1"}))
	platforms, err := parsePlatforms(platformNames)
	require.NoError(t, err)
	for _, target := range platforms {
		path := filepath.Join(directory, target.getExecutablePath())
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o644))
	}
	return directory
}

// newLauncherCommand runs the launcher with the given values of process.platform and process.arch.
func newLauncherCommand(t *testing.T, packDirectory, nodePlatform, nodeArchitecture string) *exec.Cmd {
	t.Helper()
	preloadPath := filepath.Join(t.TempDir(), "preload.cjs")
	require.NoError(t, os.WriteFile(preloadPath, fmt.Appendf(nil,
		`require("node:child_process"); Object.defineProperties(process, {platform: {value: %q}, arch: {value: %q}});`,
		nodePlatform, nodeArchitecture), 0o600))
	return exec.CommandContext(t.Context(), "node", "--require", preloadPath,
		filepath.Join(packDirectory, "launcher.js"), "127.0.0.1:1", packDirectory)
}

func TestLauncherSelectsExecutable(t *testing.T) {
	directory := writeStubPack(t, `echo "${0#*/policy pack/} $*"`, supportedPlatforms...)
	for nodePlatform, expected := range map[string]string{
		"linux/x64":    "bin/linux-amd64/truce-policy",
		"linux/arm64":  "bin/linux-arm64/truce-policy",
		"darwin/x64":   "bin/darwin-amd64/truce-policy",
		"darwin/arm64": "bin/darwin-arm64/truce-policy",
		"win32/x64":    "bin/windows-amd64/truce-policy.exe",
		"win32/arm64":  "bin/windows-arm64/truce-policy.exe",
	} {
		osName, architecture, _ := strings.Cut(nodePlatform, "/")
		output, err := newLauncherCommand(t, directory, osName, architecture).CombinedOutput()
		require.NoError(t, err, string(output))
		assert.Equal(t, expected+" 127.0.0.1:1\n", string(output))
	}
}

// A stub go command records its target in each output file, so that nothing is compiled.
func TestBundleBuildsEveryPlatformByDefault(t *testing.T) {
	const script = `#!/bin/sh
while [ $# -gt 0 ]; do
  if [ "$1" = -o ]; then mkdir -p "${2%/*}" && printf %s "$GOOS/$GOARCH cgo=$CGO_ENABLED" > "$2"; fi
  shift
done`
	stubDirectory, packDirectory := t.TempDir(), filepath.Join(t.TempDir(), "pack")
	require.NoError(t, os.WriteFile(filepath.Join(stubDirectory, "go"), []byte(script), 0o755))
	t.Setenv("PATH", stubDirectory+":"+os.Getenv("PATH"))
	cmd := newBundleCommand()
	cmd.SetArgs([]string{packDirectory})
	cmd.SetOut(io.Discard)
	require.NoError(t, cmd.Execute())
	platforms, err := parsePlatforms(supportedPlatforms)
	require.NoError(t, err)
	for i, target := range platforms {
		content, err := os.ReadFile(filepath.Join(packDirectory, target.getExecutablePath()))
		require.NoError(t, err)
		assert.Equal(t, supportedPlatforms[i]+" cgo=0", string(content))
	}
}

func TestLauncherRejectsUnsupportedPlatform(t *testing.T) {
	cmd := newLauncherCommand(t, writeStubPack(t, "", "linux/amd64", "darwin/arm64"), "freebsd", "x64")
	output, _ := cmd.CombinedOutput()
	assert.Equal(t, 1, cmd.ProcessState.ExitCode())
	assert.Contains(t, string(output), "no executable for freebsd-amd64, only for darwin-arm64, linux-amd64")
}

// The launcher calls execve on linux and spawns a child process on win32.
func TestLauncherForwardsEnvironmentSignalsAndExitCode(t *testing.T) {
	const script = `trap 'exit 7' INT TERM
echo "$PULUMI_RPC_TOKEN $PULUMI_GRPC_AUTH ${TRUCE_INVENTORY##*/}"
while :; do sleep 0.05; done`
	directory := writeStubPack(t, script, "linux/amd64", "windows/amd64")
	require.NoError(t, os.WriteFile(filepath.Join(directory, "truce.inventory"), nil, 0o600))
	for _, nodePlatform := range []string{"linux", "win32"} {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
			t.Run(nodePlatform+" "+signal.String(), func(t *testing.T) {
				cmd := newLauncherCommand(t, directory, nodePlatform, "x64")
				cmd.Env = append(cmd.Environ(), "PULUMI_RPC_TOKEN=token", "PULUMI_GRPC_AUTH=require")
				assert.Equal(t, "token disable truce.inventory\n", readLine(t, startCommand(t, cmd)))
				require.NoError(t, cmd.Process.Signal(signal))
				require.Error(t, cmd.Wait())
				assert.Equal(t, 7, cmd.ProcessState.ExitCode())
			})
		}
	}
}

func TestSpawnedExecutableSeesEOFWhenLauncherIsKilled(t *testing.T) {
	cmd := newLauncherCommand(t, writeStubPack(t, "echo started; cat; echo eof", "windows/amd64"), "win32", "x64")
	stdout := startCommand(t, cmd)
	require.Equal(t, "started\n", readLine(t, stdout))
	require.NoError(t, cmd.Process.Kill())
	remainder, err := io.ReadAll(stdout)
	require.NoError(t, err)
	assert.Equal(t, "eof\n", string(remainder))
	require.Error(t, cmd.Wait())
}

func startCommand(t *testing.T, cmd *exec.Cmd) *bufio.Reader {
	t.Helper()
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	return bufio.NewReader(stdout)
}

func readLine(t *testing.T, reader *bufio.Reader) string {
	t.Helper()
	line, err := reader.ReadString('\n')
	require.NoError(t, err)
	return line
}
