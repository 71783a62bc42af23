package harness

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// BridgeOptions configure the provider that tools/bridge serves.
type BridgeOptions struct {
	// Package and Version identify the Pulumi package.
	Package, Version string
	// Executable is the path of the Terraform provider. Its name starts with "terraform-provider-".
	Executable string
	// Tokens maps each Terraform resource type to its Pulumi type token.
	Tokens map[string]string
	// IDProperties maps a Terraform type without an id attribute to the output that is its ID.
	IDProperties map[string]string
	// DeleteBeforeReplace lists the Terraform types whose replacement always deletes first.
	DeleteBeforeReplace []string
	// Env is the Terraform provider's whole environment, as NAME=value. It inherits no variable, and so no credential.
	Env []string
}

// A Bridge is a running Terraform provider behind the Pulumi Terraform bridge. It holds one configuration at a time.
type Bridge struct {
	// Port is the loopback port, for PULUMI_DEBUG_PROVIDERS.
	Port int

	cmd   *exec.Cmd
	stdin io.Closer
	home  string
}

// StartBridge starts tools/bridge, which is built once into the user's cache directory. The caller closes it.
func StartBridge(ctx context.Context, options BridgeOptions) (*Bridge, error) {
	executable, err := buildBridge(ctx)
	if err != nil {
		return nil, err
	}
	args := []string{
		"-package", options.Package, "-version", options.Version, "-provider", options.Executable,
		"-delete-before-replace", strings.Join(options.DeleteBeforeReplace, ","),
	}
	for terraformType, token := range options.Tokens {
		args = append(args, strings.TrimSuffix(terraformType+"="+token+"="+options.IDProperties[terraformType], "="))
	}
	b := &Bridge{cmd: exec.Command(executable, args...)}
	stdout, err := b.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if b.stdin, err = b.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if b.home, err = os.MkdirTemp("", "truce-bridge-"); err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	b.cmd.Stderr, b.cmd.Env = &stderr, append([]string{"HOME=" + b.home}, options.Env...)
	if err = b.cmd.Start(); err == nil {
		_, err = fmt.Fscanln(stdout, &b.Port)
	}
	if err != nil {
		err = errors.Join(err, b.Close())
		return nil, fmt.Errorf("start the bridge for %s: %w\n%s", options.Executable, err, &stderr)
	}
	return b, nil
}

// Close stops the bridge and its Terraform provider.
func (b *Bridge) Close() error {
	return errors.Join(b.stdin.Close(), b.cmd.Wait(), os.RemoveAll(b.home))
}

// buildBridge returns the executable, cached by a hash of the module's files.
func buildBridge(ctx context.Context) (string, error) {
	module, err := findStandaloneModule(ctx, "tools/bridge")
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	for _, name := range []string{"go.mod", "main.go"} {
		content, err := os.ReadFile(filepath.Join(module.directory, name))
		if err != nil {
			return "", err
		}
		hash.Write(content)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	output := filepath.Join(cache, "truce", fmt.Sprintf("bridge-%.6x", hash.Sum(nil)), addExecutableSuffix("bridge"))
	return output, buildOnce(output, func(temporaryPath string) error { return module.buildExecutable(ctx, ".", temporaryPath, "") })
}
