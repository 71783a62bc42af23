package main

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/truce-iac/truce/internal/config"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/plan"
	"github.com/truce-iac/truce/internal/policies"
	"github.com/truce-iac/truce/internal/report"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/statefile"
)

const previewCommand = "pulumi preview --json --show-sames --show-replacement-steps"

func newPlanCommand() *cobra.Command {
	var flags reportFlags
	cmd := &cobra.Command{
		Use:   "plan [FILE]",
		Short: "Show what a preview does to access, and fail if it removes what the program declares",
		Long: `Show what a preview grants and revokes, and which policy statements it changes.

FILE, or else standard input, is the output of
  ` + previewCommand + `

Exits 1 if the plan removes or overwrites something that is still declared, or
leaves a grant that is no longer declared. Exits 2 on bad input or if the preview
lacks what those checks need, and otherwise 0.`,
		Example: "  " + previewCommand + " | truce plan",
		Args: func(cmd *cobra.Command, paths []string) error {
			if len(paths) > 1 || len(paths) == 0 && isTerminal(cmd.InOrStdin()) {
				return errors.New("give one preview, as a file or on standard input")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, paths []string) error {
			cfg, programDirectories, err := flags.loadSettings()
			if err != nil {
				return err
			}
			location, r := append(paths, statefile.StdinLocation)[0], &report.Report{Command: "plan"}
			preview, err := readInput(location, cmd.InOrStdin(), func(in io.Reader) (*resource.Preview, error) {
				return readPreview(in, cfg, statefile.Options{ProgramDirectories: programDirectories})
			})
			if err != nil {
				r.Errors = append(r.Errors, newProblem(location, err))
			} else {
				analyzePreview(cmd.Context(), r, cfg, preview, location)
			}
			r.Sort()
			return flags.writeReport(cmd, r)
		},
	}
	flags.register(cmd)
	flags.registerInventory(cmd)
	return cmd
}

// readPreview reads the properties that analyzePreview needs. It sets the Catalog and Properties of options.
func readPreview(in io.Reader, cfg *config.Config, options statefile.Options) (*resource.Preview, error) {
	c := cfg.Catalog()
	options.Catalog, options.Properties = c, func(token string) []string { return plan.ListProperties(c, token) }
	return statefile.ReadPreview(in, options)
}

// analyzePreview adds the changes and the diagnostics of a preview, which was read from location, to r.
func analyzePreview(ctx context.Context, r *report.Report, cfg *config.Config, preview *resource.Preview, location string) {
	runner := policies.NewRunner(cfg.Settings())
	otherStacks := openPreviewInventory(ctx, cfg, preview, runner)
	effects := plan.ComputeEffects(cfg.Catalog(), preview, otherStacks.newPlanOptions(cfg))
	runner.SetEffects(effects)
	if r.Command == "plan" { // the policy pack of `truce check` reports these conflicts
		otherStacks.addDeclaredClaims(effects)
	}
	inventoryNotes, err := otherStacks.close()
	if r.AddNotes(preview.Stack, inventoryNotes); err != nil {
		r.Errors = append(r.Errors, report.Problem{File: "inventory", Message: err.Error()})
	}
	r.AddResult(omitPackDiagnostics(runner.RunPolicies()), map[string]string{preview.Stack: getReportedFile(location)})
	changes, notes := effects.ListChanges()
	r.Changes, r.Stack, r.StackCount, r.ResourceCount = changes, preview.Stack, 1, preview.Count
	r.AddPackages(cfg.Catalog(), preview.ChangedPackages)
	var missingFlags []string
	if effects.NeedsSames {
		missingFlags = append(missingFlags, "--show-sames")
	} else if preview.HidesSames {
		notes = append(notes, ownership.Note{Reason: "unchanged resources, for lack of --show-sames; a plan that removes anything will need it"})
	}
	if effects.NeedsReplacementSteps {
		missingFlags = append(missingFlags, "--show-replacement-steps")
	}
	switch advice := "preview again with " + strings.Join(missingFlags, " and "); {
	case len(missingFlags) == 0:
	case r.FailsAt(diagnostic.Mandatory):
		notes = append(notes, ownership.Note{Reason: "whether it removes more; " + advice})
	default:
		r.Errors = append(r.Errors, newProblem(location, errors.New("cannot tell whether this plan removes what the program declares; "+advice)))
	}
	r.AddNotes(preview.Stack, notes)
}
