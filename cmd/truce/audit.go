package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/truce-iac/truce/internal/audit"
	"github.com/truce-iac/truce/internal/backend"
	"github.com/truce-iac/truce/internal/config"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/policies"
	"github.com/truce-iac/truce/internal/report"
	"github.com/truce-iac/truce/internal/statefile"
	"github.com/truce-iac/truce/internal/textfile"
)

func newAuditCommand() *cobra.Command {
	var flags reportFlags
	var baselinePath string
	cmd := &cobra.Command{
		Use:   "audit PATH...",
		Short: "Find conflicts within and between stacks, from their states",
		Long: `Find conflicts within and between stacks, from their states.

` + stateLocationsHelp + `

Exits 1 for a mandatory finding or a conflict that cannot be ruled out, 2 if a
stack cannot be read, and otherwise 0.`,
		Example: `  pulumi stack export | truce audit -
  truce audit s3://my-state
  truce audit --format json https://app.pulumi.com/acme > baseline.json
  truce audit --baseline baseline.json states/`,
		Args: func(cmd *cobra.Command, locations []string) error {
			if len(locations) == 0 && isTerminal(cmd.InOrStdin()) {
				return errors.New("name the states to audit: files, directories, backend URLs, or - for standard input")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, locations []string) error {
			cfg, programDirectories, err := flags.loadSettings()
			baseline, baselineErr := loadBaseline(baselinePath)
			if err := errors.Join(err, baselineErr); err != nil {
				return err
			}
			if len(locations) == 0 {
				locations = []string{statefile.StdinLocation}
			}
			options, finishReading := startReading(cmd, cfg)
			options.ProgramDirectories = programDirectories
			result := audit.Run(cmd.Context(), backend.ListSources(cmd.Context(), locations, cmd.InOrStdin()), options, cfg.Settings())
			finishReading()
			if len(result.Stacks) == 0 && len(result.Failed) == 0 {
				result.Failed = []audit.SourceError{{Location: strings.Join(locations, ", "), Err: errors.New("found no Pulumi state to audit")}}
			}
			r := newAuditReport(result, cfg)
			if baseline != nil {
				r.ApplyBaseline(baseline)
			}
			return flags.writeReport(cmd, r)
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&baselinePath, "baseline", "", "fail only on findings that the JSON report in `FILE` lacks")
	_ = cmd.MarkFlagFilename("baseline", "json")
	return cmd
}

func loadBaseline(path string) (*report.Baseline, error) {
	if path == "" {
		return nil, nil
	}
	text, err := textfile.ReadFile(path, report.MaxBaselineSize)
	if err != nil {
		return nil, err
	}
	baseline, err := report.ParseBaseline(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return baseline, nil
}

func newAuditReport(result audit.Result, cfg *config.Config) *report.Report {
	r, files := &report.Report{Command: "audit", StackCount: len(result.Stacks)}, map[string]string{}
	for _, stack := range result.Stacks {
		files[stack.Resolver.Name] = getReportedFile(stack.Source.Location)
		r.AddNotes(stack.Resolver.Name, slices.Concat(stack.Unchecked, stack.Resolver.Unchecked))
		r.AddPackages(cfg.Catalog(), stack.Packages)
		r.ResourceCount += stack.ResourceCount
	}
	for _, failed := range result.Failed {
		r.Errors = append(r.Errors, newProblem(failed.Location, failed.Err))
	}
	for _, skipped := range result.Skipped {
		r.Skipped = append(r.Skipped, newProblem(skipped.Location, skipped.Err))
	}
	r.AddResult(result.Result, files)
	r.AddStaleExemptions(report.Expired, cfg.Exemptions.ListExpired())
	if len(r.Errors) == 0 { // a stack that could not be read may need them
		unused := slices.DeleteFunc(cfg.Exemptions.ListUnused(), func(e diagnostic.Exemption) bool {
			return policies.Lookup(e.Policy).NeedsEffects // only a plan can use it
		})
		r.AddStaleExemptions(report.Unused, unused)
	}
	r.Sort()
	return r
}
