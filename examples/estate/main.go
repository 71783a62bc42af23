// Command estate runs three teams' stacks on the simulated cloud. It shows the policy pack rejecting the billing
// team's preview, then deploys that stack without the pack, and leaves the backend in a directory to audit:
//
//	go run ./examples/estate backend
//	go run ./cmd/truce audit backend
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/simcloud"
)

// An estate is three stacks that share a backend and a simulated cloud.
type estate struct {
	platform, billing, sandbox *harness.Stack

	backendDirectory string
	// workDirectory holds the executables, the inventory and the configuration.
	workDirectory string
	trucePath     string
	// packFlags make the Pulumi CLI run the policy pack with the inventory.
	packFlags []string
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: estate NEW_DIRECTORY")
	}
	if err := runExample(context.Background(), os.Args[1], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func runExample(ctx context.Context, backendDirectory string, output io.Writer) (err error) {
	e := &estate{}
	defer func() { err = errors.Join(err, e.close()) }()
	if err := e.open(ctx, backendDirectory); err != nil {
		return err
	}
	fmt.Fprintln(output, "Deployed platform and sandbox.\n\n$ truce inventory --output truce.inventory", backendDirectory)
	summary, err := e.writeInventory(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(output, "%s\n$ pulumi preview --policy-pack truce-policy --policy-pack-config truce.json  # billing\n", summary)
	preview, err := e.billing.Preview(ctx, runBilling, e.packFlags...)
	if err == nil {
		return errors.New("the preview of billing succeeded; expected the pack to reject it")
	}
	fmt.Fprintln(output, preview.Output())
	if _, err := e.billing.Up(ctx, runBilling, "--skip-preview"); err != nil {
		return err
	}
	fmt.Fprintln(output, "Deployed billing without the pack. To find the conflict afterwards, run: truce audit", backendDirectory)
	return nil
}

// open creates the stacks, deploys platform and sandbox, and builds Truce. The caller calls close, also after an error.
func (e *estate) open(ctx context.Context, backendDirectory string) (err error) {
	if e.backendDirectory, err = filepath.Abs(backendDirectory); err != nil {
		return err
	}
	cloud := simcloud.New()
	cloud.AddProfile("production", simcloud.DefaultAccount)
	cloud.AddProfile("sandbox", "210987654321")
	createStack := func(project, profile string) *harness.Stack {
		stack, stackErr := harness.New(ctx, harness.Options{
			Cloud: cloud, Backend: e.backendDirectory, Project: project, Stack: "main",
			Config: map[string]any{"aws-native:region": "us-east-1", "aws-native:profile": profile, "aws:profile": profile},
		})
		err = errors.Join(err, stackErr)
		return stack
	}
	e.platform, e.billing, e.sandbox = createStack("platform", "production"), createStack("billing", "production"), createStack("sandbox", "sandbox")
	if err != nil {
		return err
	}
	if _, err := e.platform.Up(ctx, runPlatform, "--skip-preview"); err != nil {
		return err
	}
	if _, err := e.sandbox.Up(ctx, runSandbox, "--skip-preview"); err != nil {
		return err
	}
	return e.installTruce(ctx)
}

func (e *estate) installTruce(ctx context.Context) (err error) {
	if e.workDirectory, err = os.MkdirTemp("", "truce-estate-"); err != nil {
		return err
	}
	if e.trucePath, err = harness.Build(ctx, "./cmd/truce", e.workDirectory); err != nil {
		return err
	}
	packPath, err := harness.Build(ctx, "./policypack", e.workDirectory)
	if err != nil {
		return err
	}
	configPath := filepath.Join(e.workDirectory, "truce.json")
	e.packFlags = []string{"--policy-pack", packPath, "--policy-pack-config", configPath}
	configText := fmt.Appendf(nil, `{"ownership-conflict": {"inventory": %q}}`, filepath.Join(e.workDirectory, "truce.inventory"))
	return os.WriteFile(configPath, configText, 0o600)
}

// newTruceCommand runs truce in workDirectory, where it finds truce.json.
func (e *estate) newTruceCommand(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, e.trucePath, args...)
	cmd.Dir = e.workDirectory
	return cmd
}

func (e *estate) writeInventory(ctx context.Context) (summary string, err error) {
	output, err := e.newTruceCommand(ctx, "inventory", "--output", "truce.inventory", e.backendDirectory).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("truce inventory: %w\n%s", err, output)
	}
	return string(output), nil
}

func (e *estate) close() error {
	err := os.RemoveAll(e.workDirectory)
	for _, stack := range []*harness.Stack{e.platform, e.billing, e.sandbox} {
		if stack != nil {
			err = errors.Join(err, stack.Close())
		}
	}
	return err
}
