// Command truce is Truce's command line.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/truce-iac/truce/internal/plaintext"
	"github.com/truce-iac/truce/internal/version"
)

// The exit codes of every command.
const (
	exitClean = 0
	exitFound = 1 // A difference or a finding.
	exitError = 2 // Invalid input or usage, or a fault in Truce.
)

// errFound ends a command with exitFound, after it has printed what it found.
var errFound = errors.New("found something to report")

func main() {
	if isCheckPack(os.Args[0]) {
		if err := serveCheckPack(os.Args[0]); err != nil {
			printErrors(os.Stderr, err)
			os.Exit(exitError)
		}
		return
	}
	os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(args []string, stdin io.Reader, stdout, stderr io.Writer) (code int) {
	defer func() {
		if fault := recover(); fault != nil {
			fmt.Fprintf(stderr, "truce: internal error, so the result is incomplete. Please report this bug: %s\n%s",
				plaintext.Line(fmt.Sprint(fault)), debug.Stack())
			code = exitError
		}
	}()
	root := newRootCommand()
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra would read os.Args.
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	hasValidUsage := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmd.ValidateFlagGroups()
		hasValidUsage = err == nil
		return err
	}

	cmd, err := root.ExecuteC()
	switch {
	case err == nil:
		return exitClean
	case errors.Is(err, errFound):
		return exitFound
	}
	printErrors(stderr, err)
	if !hasValidUsage {
		fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
	}
	return exitError
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "truce",
		Short: "Give each cloud relationship in a Pulumi program one owner, and see what changes access",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			if suggestions := cmd.SuggestionsFor(args[0]); len(suggestions) > 0 {
				return fmt.Errorf("unknown command %q; did you mean %q?", args[0], suggestions[0])
			}
			return fmt.Errorf("unknown command %q", args[0])
		},
		RunE:                       func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		Version:                    version.String(),
		SuggestionsMinimumDistance: 2,
		SilenceErrors:              true,
		SilenceUsage:               true,
	}
	root.SetVersionTemplate("truce {{.Version}}\n")
	root.AddCommand(
		newRunCommand(), newInitCommand(), newHostCommand(), newCheckCommand(), newPlanCommand(), newAuditCommand(),
		newInventoryCommand(), newDiffCommand(), newFmtCommand(), newExplainCommand(), newVersionCommand(),
	)
	return root
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "truce", version.String())
			return err
		},
	}
}

// printErrors gives each error of an errors.Join its own line.
func printErrors(w io.Writer, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			printErrors(w, err)
		}
		return
	}
	fmt.Fprintln(w, "truce:", plaintext.Line(err.Error()))
}
