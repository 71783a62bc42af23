package history

import (
	"context"
	"errors"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/simcloud"
)

// The project and the first name of every history's stack.
const (
	ProjectName      = "demo"
	InitialStackName = "dev"
)

// An Update holds the arguments of a preview or an update.
type Update struct {
	Program       Program
	NativeVersion string
	// Run is Program in Go, wrapped by Runner.Wrap.
	Run pulumi.RunFunc
	// These are the flags --refresh, --target and --replace.
	Refresh               bool
	TargetURN, ReplaceURN string
}

// A Stack runs Pulumi commands. The error of a preview or an update wraps the error that Update.Run returned.
type Stack interface {
	// Up deploys without a preview.
	Up(ctx context.Context, update Update) error
	Preview(ctx context.Context, update Update) ([]harness.Change, error)
	Refresh(ctx context.Context) error
	RenameStack(ctx context.Context, stackName string) error
	RenameResource(ctx context.Context, urn, logicalName string) error
	// MoveResources moves the resources for which IsMoved is true to a new stack, on which later commands run.
	MoveResources(ctx context.Context, stackName string) error
	ExportState(ctx context.Context) ([]byte, error)
	ImportState(ctx context.Context, state []byte) error
	Close() error
}

// ErrExternalProgramFailed marks the failure of a program in another process, whose own error is not available. The
// runner counts it as a stop unless a provider operation failed.
var ErrExternalProgramFailed = errors.New("the external program failed")

// A Cloud is the part of simcloud.Cloud that the runner needs.
type Cloud interface {
	Edges() []simcloud.Edge
	Events() []simcloud.Event
	Create(o simcloud.Object, document string) error
	Link(e simcloud.Edge, document string) error
	FailNext(logicalName string, ops ...simcloud.Op)
	ClearFaults()
	InstallNative(version string)
}

// An Opener creates an empty stack and its cloud.
type Opener func(ctx context.Context) (Stack, Cloud, error)
