package main

import (
	"cmp"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/truce-iac/truce/internal/languagehost"
	"github.com/truce-iac/truce/internal/monitor"
)

// hostGCPercent trades a few megabytes for fewer collections: the host's heap is small, and most of it is messages.
const hostGCPercent = 400

// newHostCommand returns the command that the launchers of `truce run` and `truce init` start.
func newHostCommand() *cobra.Command {
	var flags guardFlags
	cmd := &cobra.Command{
		Use:    "host [flags] LANGUAGE [ARGUMENT...]",
		Short:  "Stand in for a Pulumi language host",
		Hidden: true,
		Args:   cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, arguments []string) error {
			executable, err := languagehost.FindExecutable(arguments[0])
			if err != nil {
				return err
			}
			for name, isOn := range flags.listSwitches() {
				*isOn = *isOn || isVariableTrue(name)
			}
			flags.ConfigFile = cmp.Or(os.Getenv(configVariable), flags.ConfigFile)
			debug.SetGCPercent(hostGCPercent)
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			host := &languagehost.Host{
				Executable: executable, Arguments: arguments[1:], Options: monitor.Options(flags),
				Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(),
			}
			return host.Serve(ctx)
		},
	}
	cmd.Flags().SetInterspersed(false)
	flags.register(cmd)
	return cmd
}
