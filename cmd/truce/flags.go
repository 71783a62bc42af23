package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/truce-iac/truce/internal/config"
	"github.com/truce-iac/truce/internal/policies"
)

// configFlags select the configuration, and override parts of it.
type configFlags struct {
	configPath, inventory string
	defaultAccounts       accountsFlag
}

func (f *configFlags) register(cmd *cobra.Command) {
	f.registerConfig(cmd)
	f.defaultAccounts = accountsFlag{}
	cmd.Flags().Var(f.defaultAccounts, "default-account",
		"the account to assume where the input shows none, as in 111122223333 or gcp=my-project (repeatable)")
}

// registerConfig adds only --config.
func (f *configFlags) registerConfig(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.configPath, "config", "", "read the configuration from `FILE` (default: the nearest "+config.FileName+")")
	_ = cmd.MarkFlagFilename("config", "json") // fails only for a flag that does not exist
}

// registerInventory adds --inventory, for the commands that read one stack.
func (f *configFlags) registerInventory(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.inventory, "inventory", "", "find conflicts with the stacks in the inventory at `LOCATION`, a path or URL")
}

// loadConfig loads --config, or else the nearest configuration file in or above directory.
func (f *configFlags) loadConfig(directory string) (*config.Config, error) {
	cfg, err := config.Resolve(f.configPath, directory, policies.ListNames())
	if err != nil {
		return nil, err
	}
	for cloud := range f.defaultAccounts {
		if !cfg.Catalog().CoversPackage(cloud) {
			return nil, fmt.Errorf("--default-account: unknown cloud %q; expected a provider's name, such as aws, gcp or azure", cloud)
		}
	}
	accounts := map[string]string{}
	maps.Copy(accounts, cfg.DefaultAccounts)
	maps.Copy(accounts, f.defaultAccounts)
	cfg.DefaultAccounts, cfg.Inventory = accounts, cmp.Or(f.inventory, cfg.Inventory)
	return cfg, nil
}

// An accountsFlag collects an account per cloud.
type accountsFlag map[string]string

var awsAccountID = regexp.MustCompile(`^\d{12}$`)

func (accountsFlag) String() string { return "" }
func (accountsFlag) Type() string   { return "[CLOUD=]ID" }

func (a accountsFlag) Set(value string) error {
	cloud, account, hasCloud := strings.Cut(value, "=")
	if !hasCloud {
		cloud, account = "aws", value
	}
	if cloud == "" || account == "" || cloud == "aws" && !awsAccountID.MatchString(account) {
		return errors.New("expected an AWS account id of 12 digits, or CLOUD=ID")
	}
	a[cloud] = account
	return nil
}

// An enumFlag has fixed values, of which the first is the default.
type enumFlag struct {
	values []string
	index  int
}

func (e *enumFlag) register(cmd *cobra.Command, name, usage string, values []string) {
	e.values = values
	cmd.Flags().Var(e, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

func (e *enumFlag) String() string { return e.values[e.index] }
func (e *enumFlag) Type() string   { return strings.Join(e.values, "|") }

func (e *enumFlag) Set(value string) error {
	index := slices.Index(e.values, value)
	if index < 0 {
		return fmt.Errorf("expected one of %s", strings.Join(e.values, ", "))
	}
	e.index = index
	return nil
}
