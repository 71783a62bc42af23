package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	pages "github.com/truce-iac/truce/docs/policies"
	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/policies"
)

func newExplainCommand() *cobra.Command {
	var flags configFlags
	cmd := &cobra.Command{
		Use:   "explain [POLICY | TYPE]",
		Short: "Print a policy's page or what is covered for a resource type, or list the policies",
		Example: `  truce explain ownership-conflict
  truce explain aws:iam/role:Role
  truce explain aws.iam.Role`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeExplainArgument,
		RunE: func(cmd *cobra.Command, arguments []string) error {
			switch name := strings.Join(arguments, ""); {
			case name == "":
				table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
				for _, p := range policies.All {
					fmt.Fprintf(table, "%s\t%s\t%s\n", p.Name, p.DefaultLevel, p.Summary)
				}
				return table.Flush()
			case policies.Lookup(name) != nil:
				page, err := pages.Page(name)
				_, writeErr := io.WriteString(cmd.OutOrStdout(), page)
				return errors.Join(err, writeErr)
			case !strings.ContainsAny(name, ":."):
				return fmt.Errorf("unknown policy %q; expected one of %s, or a type such as aws:iam/role:Role",
					name, strings.Join(policies.ListNames(), ", "))
			default:
				cfg, err := flags.loadConfig(".")
				if err != nil {
					return err
				}
				_, err = io.WriteString(cmd.OutOrStdout(), explainType(cfg.Catalog().WithPlanRows(), name))
				return err
			}
		},
	}
	flags.registerConfig(cmd)
	return cmd
}

// completeExplainArgument offers the policies and, once a prefix is typed, the types.
func completeExplainArgument(_ *cobra.Command, arguments []string, prefix string) ([]string, cobra.ShellCompDirective) {
	names := policies.ListNames()
	if prefix != "" {
		names = append(names, listWriterTypes(catalog.Builtin())...)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return len(arguments) > 0 || !strings.HasPrefix(name, prefix) })
	return names, cobra.ShellCompDirectiveNoFileComp
}
