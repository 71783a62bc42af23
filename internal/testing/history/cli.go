package history

import (
	"context"
	"os"
	"path/filepath"

	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"

	"github.com/truce-iac/truce/internal/testing/harness"
)

// A CLIStack is a Stack that runs the Pulumi CLI with Update.Run as an inline program.
type CLIStack struct{ Harness *harness.Stack }

// OpenCLIStack is the Opener of a CLIStack on a simulated cloud.
func OpenCLIStack(ctx context.Context) (Stack, Cloud, error) {
	stack, err := harness.New(ctx, harness.Options{Project: ProjectName, Stack: InitialStackName})
	if err != nil {
		return nil, nil, err
	}
	return CLIStack{stack}, stack.Cloud, nil
}

// BuildFlags returns the update's CLI flags.
func (u Update) BuildFlags() []string {
	var flags []string
	if u.Refresh {
		flags = append(flags, "--refresh")
	}
	if u.TargetURN != "" {
		flags = append(flags, "--target", u.TargetURN)
	}
	if u.ReplaceURN != "" {
		flags = append(flags, "--replace", u.ReplaceURN)
	}
	return flags
}

// Up implements Stack.
func (s CLIStack) Up(ctx context.Context, update Update) error {
	_, err := s.Harness.Up(ctx, update.Run, append(update.BuildFlags(), "--skip-preview")...)
	return err
}

// Preview implements Stack.
func (s CLIStack) Preview(ctx context.Context, update Update) ([]harness.Change, error) {
	return s.Harness.Changes(ctx, update.Run, update.BuildFlags()...)
}

// Refresh implements Stack.
func (s CLIStack) Refresh(ctx context.Context) error {
	_, err := s.Harness.Refresh(ctx, nil)
	return err
}

func (s CLIStack) runCommand(ctx context.Context, args ...string) error {
	_, err := s.Harness.Run(ctx, nil, args...)
	return err
}

// RenameStack implements Stack.
func (s CLIStack) RenameStack(ctx context.Context, stackName string) error {
	s.Harness.Stack = stackName
	return s.runCommand(ctx, "stack", "rename", stackName)
}

// RenameResource implements Stack.
func (s CLIStack) RenameResource(ctx context.Context, urn, logicalName string) error {
	return s.runCommand(ctx, "state", "rename", "--yes", urn, logicalName)
}

// IsMoved reports whether Stack.MoveResources moves a resource, and not only copies it or leaves it behind.
func IsMoved(resourceType tokens.Type) bool {
	return resourceType.Package() != "pulumi" && resourceType.Package() != "truce"
}

// MoveResources implements Stack.
func (s CLIStack) MoveResources(ctx context.Context, stackName string) error {
	resources, err := s.Harness.Resources(ctx)
	if err != nil {
		return err
	}
	args := []string{"state", "move", "--yes", "--source", s.Harness.Stack, "--dest", stackName}
	for _, r := range resources {
		if IsMoved(r.Type) {
			args = append(args, string(r.URN))
		}
	}
	// The copy of the configuration file gives the new stack the same secrets provider.
	config, err := os.ReadFile(filepath.Join(s.Harness.Dir, "Pulumi."+s.Harness.Stack+".yaml"))
	if err == nil {
		err = s.Harness.WriteFile("Pulumi."+stackName+".yaml", config)
	}
	if err == nil {
		err = s.runCommand(ctx, "stack", "init", stackName, "--secrets-provider", "hashivault://test")
	}
	if s.Harness.Stack = stackName; err != nil {
		return err
	}
	return s.runCommand(ctx, args...)
}

// ExportState implements Stack.
func (s CLIStack) ExportState(ctx context.Context) ([]byte, error) { return s.Harness.Export(ctx) }

// ImportState implements Stack.
func (s CLIStack) ImportState(ctx context.Context, state []byte) error {
	return s.Harness.Import(ctx, state)
}

// Close implements Stack.
func (s CLIStack) Close() error { return s.Harness.Close() }
