package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/util/fsutil"
)

const (
	rootModule = "github.com/truce-iac/truce"
	cliModule  = "github.com/pulumi/pulumi/pkg/v3"
	// yamlHostPackage is a tool of the tools/pulumi module.
	yamlHostPackage = "github.com/pulumi/pulumi-yaml/cmd/pulumi-language-yaml"
)

// CLI returns the path of the Pulumi CLI: the one that TRUCE_PULUMI names, else the one on PATH, else the release
// that the tools/pulumi module pins, built once into the user's cache directory.
func CLI(ctx context.Context) (string, error) {
	if name := os.Getenv("TRUCE_PULUMI"); name != "" {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("TRUCE_PULUMI: %w", err)
		}
		return filepath.Abs(path)
	}
	return findPulumiExecutable(ctx, cliModule+"/cmd/pulumi")
}

// FindYAMLHost returns the path of pulumi-language-yaml: the one on PATH, else the release that the tools/pulumi module
// pins, built once into the user's cache directory.
func FindYAMLHost(ctx context.Context) (string, error) {
	return findPulumiExecutable(ctx, yamlHostPackage)
}

func findPulumiExecutable(ctx context.Context, mainPackage string) (string, error) {
	name := path.Base(mainPackage)
	if found, err := exec.LookPath(name); err == nil {
		return found, nil
	}
	tools, err := findStandaloneModule(ctx, "tools/pulumi")
	if err != nil {
		return "", err
	}
	version, err := tools.runGo(ctx, "list", "-m", "-f", "{{.Version}}", cliModule)
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	output := filepath.Join(cache, "truce", "pulumi-"+version, "bin", addExecutableSuffix(name))
	return output, buildOnce(output, func(temporaryPath string) error {
		fmt.Fprintf(os.Stderr, "No %s on PATH: building %s. This takes minutes, once.\n", name, output)
		return tools.buildExecutable(ctx, mainPackage, temporaryPath, "-X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version="+version)
	})
}

// buildOnce calls build unless path exists. A file lock makes concurrent processes wait for one build.
func buildOnce(path string, build func(temporaryPath string) error) (err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	lock := fsutil.NewFileMutex(path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	// The rename is atomic, so an interrupted build leaves nothing at path.
	if err := build(path + ".partial"); err != nil {
		return err
	}
	return os.Rename(path+".partial", path)
}

// Root returns the directory of the checkout that the process runs in.
func Root(ctx context.Context) (string, error) {
	return goModule{}.runGo(ctx, "list", "-m", "-f", "{{.Dir}}", rootModule)
}

// Build compiles a main package of the workspace, named from the checkout's root as in "./policypack", to an executable
// in outputDirectory, and returns its path.
func Build(ctx context.Context, mainPackage, outputDirectory string) (string, error) {
	root, err := Root(ctx)
	if err != nil {
		return "", err
	}
	output, err := filepath.Abs(filepath.Join(outputDirectory, addExecutableSuffix(path.Base(mainPackage))))
	if err != nil {
		return "", err
	}
	return output, goModule{directory: root, tags: releaseTags}.buildExecutable(ctx, mainPackage, output, "")
}

func addExecutableSuffix(name string) string {
	if runtime.GOOS == "windows" {
		return name + ".exe"
	}
	return name
}

// releaseTags are the build tags of .goreleaser.yaml.
const releaseTags = "disable_grpc_modules"

// A goModule is where the go command runs. The zero value is the working directory.
type goModule struct {
	directory string
	tags      string
	// isStandalone is set for a module that go.work does not list.
	isStandalone bool
}

func findStandaloneModule(ctx context.Context, relativePath string) (goModule, error) {
	root, err := Root(ctx)
	return goModule{directory: filepath.Join(root, relativePath), isStandalone: true}, err
}

func (m goModule) buildExecutable(ctx context.Context, mainPackage, output, linkerFlags string) error {
	_, err := m.runGo(ctx, "build", "-buildvcs=false", "-tags", m.tags, "-ldflags", "-s -w "+linkerFlags, "-o", output, mainPackage)
	return err
}

func (m goModule) runGo(ctx context.Context, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Stderr = m.directory, &stderr
	if m.isStandalone {
		cmd.Env = append(os.Environ(), "GOWORK=off")
	}
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}
