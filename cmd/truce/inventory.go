package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/truce-iac/truce/internal/audit"
	"github.com/truce-iac/truce/internal/backend"
	"github.com/truce-iac/truce/internal/inventory"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/plaintext"
)

func newInventoryCommand() *cobra.Command {
	var flags configFlags
	var outputPath string
	cmd := &cobra.Command{
		Use:   "inventory --output FILE PATH...",
		Short: "Write every stack's claims to one file, so that previews can check against other stacks",
		Long: `Write every stack's claims to one file. With it, the policy pack, 'truce plan'
and 'truce check' reject a change that conflicts with another stack.

` + stateLocationsHelp + `

The file holds no secret value or credential, and is replaced atomically. Exits 2,
and leaves the file unchanged, if a stack cannot be read.`,
		Example: `  truce inventory --output truce.inventory s3://my-state
  truce check --inventory truce.inventory`,
		Args: func(_ *cobra.Command, locations []string) error {
			switch {
			case outputPath == "" || outputPath == "-":
				return errors.New("name the file to write with --output")
			case len(locations) == 0:
				return errors.New("name the states to read: files, directories, backend URLs, or - for standard input")
			}
			return inventory.CheckOutputPath(outputPath)
		},
		RunE: func(cmd *cobra.Command, locations []string) error {
			cfg, err := flags.loadConfig(".")
			if err != nil {
				return err
			}
			writer := inventory.NewWriter(time.Now())
			options, finishReading := startReading(cmd, cfg)
			stacks, omissions := audit.MapStacks(cmd.Context(), backend.ListSources(cmd.Context(), locations, cmd.InOrStdin()), options,
				func(stack audit.Stack, claims []*ownership.Claim) (*inventory.EncodedStack, error) {
					return writer.EncodeStack(stack.Resolver, stack.Resources, claims)
				})
			finishReading()
			for _, failed := range omissions.Failed {
				err = errors.Join(err, errors.New(newProblem(failed.Location, failed.Err).String()))
			}
			if err != nil {
				return err
			}
			if len(stacks) == 0 {
				return errors.New("found no Pulumi state in any PATH")
			}
			return writeInventory(cmd, writer, outputPath, stacks)
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVarP(&outputPath, "output", "o", "", "write the inventory to `FILE`")
	return cmd
}

// writeInventory writes the file and prints a summary, with the stacks whose claims are incomplete.
func writeInventory(cmd *cobra.Command, writer *inventory.Writer, path string, stacks []audit.MappedStack[*inventory.EncodedStack]) error {
	var encoded []*inventory.EncodedStack
	var summary strings.Builder
	claimCount := 0
	for _, stack := range stacks {
		stack.Value.Name = stack.Name
		encoded, claimCount = append(encoded, stack.Value), claimCount+stack.Value.ClaimCount
		if noteCount := len(stack.Resolver.Unchecked); noteCount > 0 {
			fmt.Fprintf(&summary, "%s: left out encrypted or unknown names: %d ('truce audit' lists them)\n",
				plaintext.Line(stack.Resolver.Name), noteCount)
		}
	}
	if err := writer.WriteFile(path, encoded); err != nil {
		return err
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "%sWrote %s (stacks: %d, claims: %d).\n", &summary, plaintext.Line(path), len(stacks), claimCount)
	return err
}
