package gosdk

import (
	"context"
	"errors"
	"os"
	"os/exec"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// runExecutable starts a compiled program again, which keeps the global state of the two runs apart.
func runExecutable(ctx context.Context, address string) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	command := exec.CommandContext(ctx, executable, os.Args[1:]...)
	command.Dir = startDirectory
	command.Env = append(os.Environ(), pulumi.EnvMonitor+"="+address, pulumi.EnvEngine+"="+address, pulumi.EnvDryRun+"=true")
	return command.Run()
}

// startDirectory is read before the program can change it. If it is unknown, the current directory is used.
var startDirectory, _ = os.Getwd()

// runInline runs an inline program again in its process, as the Automation API does for a preview.
func runInline(ctx context.Context, info pulumi.RunInfo, program pulumi.RunFunc, address string) (err error) {
	dryContext, err := pulumi.NewContext(ctx, pulumi.RunInfo{
		Organization: info.Organization, Project: info.Project, Stack: info.Stack, RootDirectory: info.RootDirectory,
		Config: info.Config, ConfigSecretKeys: info.ConfigSecretKeys, Parallel: info.Parallel,
		DryRun: true, MonitorAddr: address, EngineAddr: address,
	})
	if err != nil {
		return err
	}
	defer dryContext.Close()
	defer func() {
		if recover() != nil {
			err = errors.New("the program panicked")
		}
	}()
	return pulumi.RunWithContext(dryContext, program)
}
