package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/truce-iac/truce/internal/config"
	"github.com/truce-iac/truce/internal/plaintext"
	"github.com/truce-iac/truce/internal/policies"
	"github.com/truce-iac/truce/internal/project"
	"github.com/truce-iac/truce/internal/report"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/statefile"
)

type checkFlags struct {
	reportFlags
	directory, stack string
	refresh          bool
}

func newCheckCommand() *cobra.Command {
	var flags checkFlags
	cmd := &cobra.Command{
		Use:   "check [-- PREVIEW_FLAG...]",
		Short: "Preview a stack once, and report policy violations, conflicts with other stacks and access changes",
		Long: `Run 'pulumi preview' once, with Truce's policies, and write one report: the
violations of every policy pack, the conflicts with the stacks of the inventory,
and what the change does to access, statement by statement.

Arguments after -- go to 'pulumi preview'. Nothing is deployed.

Exits 1 for a mandatory finding, 2 if the preview fails, and otherwise 0.`,
		Example: `  truce check --stack prod
  truce check --cwd infra --refresh --inventory truce.inventory --format markdown
  truce check -- --policy-pack ../our-policies`,
		Args: func(cmd *cobra.Command, arguments []string) error {
			if len(arguments) > 0 && cmd.ArgsLenAtDash() != 0 {
				return fmt.Errorf("unexpected argument %q; put the flags of `pulumi preview` after --", arguments[0])
			}
			return nil
		},
		RunE: flags.runCheck,
	}
	flags.register(cmd)
	flags.registerInventory(cmd)
	cmd.Flags().StringVarP(&flags.directory, "cwd", "C", ".", "preview the project in `DIR`")
	cmd.Flags().StringVarP(&flags.stack, "stack", "s", "", "the `NAME` of the stack (default: the selected stack)")
	cmd.Flags().BoolVarP(&flags.refresh, "refresh", "r", false, "read each resource's current state from the cloud first")
	_ = errors.Join(cmd.MarkFlagDirname("cwd"), cmd.Flags().MarkHidden("programs")) // these fail only for a missing flag
	return cmd
}

func (f *checkFlags) runCheck(cmd *cobra.Command, previewArguments []string) error {
	cfg, err := f.loadConfig(f.directory)
	if err != nil {
		return err
	}
	// The temporary directory holds every resource's properties, so an interrupt must not skip its removal.
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	workDirectory, err := os.MkdirTemp("", "truce-check-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(workDirectory)

	arguments, err := installCheckPack(workDirectory, cfg, previewArguments)
	if err != nil {
		return fmt.Errorf("install the policy pack: %w", err)
	}
	if f.stack != "" {
		arguments = append(arguments, "--stack="+f.stack)
	}
	if f.refresh {
		arguments = append(arguments, "--refresh")
	}
	outcome, err := runPreview(ctx, f.directory, workDirectory, append(arguments, previewArguments...))
	if err != nil {
		return err
	}
	r, err := f.newReport(ctx, cfg, workDirectory, outcome)
	if err != nil {
		return err
	}
	if len(r.Errors) == 0 { // otherwise the report has them
		for _, message := range outcome.messages {
			fmt.Fprintln(cmd.ErrOrStderr(), plaintext.Line(message))
		}
	}
	return f.writeReport(cmd, r)
}

func (f *checkFlags) newReport(ctx context.Context, cfg *config.Config, workDirectory string, outcome previewOutcome) (*report.Report, error) {
	pack, isComplete, err := readCheckPackResult(workDirectory)
	if err != nil {
		return nil, err
	}
	r := &report.Report{Command: "check", Stack: cmp.Or(pack.StackName, f.stack)}
	if failure := outcome.findFailure(isComplete); failure != nil {
		r.Errors = append(r.Errors, *failure)
	}
	projectName, projectDirectory := path.Base(path.Dir(pack.StackName)), findProjectDirectory(f.directory)
	f.programDirectories = map[string]string{projectName: projectDirectory}
	if isComplete {
		preview, err := readInput(outcome.previewPath, nil, func(in io.Reader) (*resource.Preview, error) {
			return readPreview(in, cfg, statefile.Options{ProgramDirectories: f.programDirectories, AllowFailure: true})
		})
		if err != nil {
			r.Errors = append(r.Errors, newProblem(previewProblemName, err))
		} else {
			preview.Stack = pack.StackName // it has the organization
			analyzePreview(ctx, r, cfg, preview, statefile.StdinLocation)
		}
	}
	for _, d := range slices.Concat(pack.Result.Diagnostics, pack.Result.Exempted, pack.Result.Inconclusive) {
		for i, location := range d.Locations {
			if location.Source != "" && !location.External {
				d.Locations[i].Source = path.Join(projectDirectory, location.Source)
			}
		}
	}
	r.AddResult(pack.Result, nil)
	r.AddResult(policies.Result{Diagnostics: outcome.listViolations(r.Stack, pack.Result.Diagnostics)}, nil)
	r.AddStaleExemptions(report.Expired, cfg.Exemptions.ListExpired())
	r.Sort()
	return r, nil
}

// findProjectDirectory returns the directory of the Pulumi.yaml that applies in directory, relative to the working
// directory if possible. Source positions are relative to it.
func findProjectDirectory(directory string) string {
	workingDirectory, _ := os.Getwd() // on failure, Rel fails too
	directory, _ = filepath.Abs(directory)
	if found, err := project.Find(directory); err == nil {
		directory = filepath.Dir(found.Path)
	}
	if relative, err := filepath.Rel(workingDirectory, directory); err == nil {
		directory = relative
	}
	return filepath.ToSlash(directory)
}
