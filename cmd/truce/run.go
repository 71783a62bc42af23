package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/truce-iac/truce/internal/languagehost"
	"github.com/truce-iac/truce/internal/monitor"
	"github.com/truce-iac/truce/internal/project"
)

// The environment variables through which `truce run` passes its flags to `truce host`.
const (
	reportOnlyVariable     = "TRUCE_REPORT_ONLY"
	stablePoliciesVariable = "TRUCE_STABLE_POLICIES"
	configVariable         = "TRUCE_CONFIG"
)

// guardFlags are the options of the guard in run, init and host.
type guardFlags monitor.Options

func (f *guardFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.ReportOnly, "report-only", false, "change and stop nothing, and print what the guard would do")
	cmd.Flags().BoolVar(&f.Explain, "explain", false, "print every decision of the guard with its reason")
	cmd.Flags().BoolVar(&f.StablePolicies, "stable-policies", false, "keep the deployed spelling of policy documents that mean the same")
	cmd.Flags().StringVar(&f.ConfigFile, "config", "", "read exemptions and relationships from `FILE` instead of the nearest truce.json")
}

func (f *guardFlags) listSwitches() map[string]*bool {
	return map[string]*bool{reportOnlyVariable: &f.ReportOnly, stablePoliciesVariable: &f.StablePolicies, monitor.ExplainVariable: &f.Explain}
}

func isVariableTrue(name string) bool {
	isTrue, _ := strconv.ParseBool(os.Getenv(name)) // any other text is false, as in Pulumi
	return isTrue
}

func newRunCommand() *cobra.Command {
	var flags guardFlags
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARGUMENT...]",
		Short: "Run a command with every Pulumi program that it starts guarded, in any language",
		Long: "Run a command with every Pulumi program that it starts guarded, in any language.\n\n" +
			"COMMAND is pulumi, or a driver that uses the Automation API on local programs. It keeps the terminal,\n" +
			"and its signals and exit code are its own.",
		Example: "  truce run -- pulumi up\n  truce run --report-only -- pulumi preview",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, arguments []string) error {
			path, err := exec.LookPath(arguments[0])
			if err != nil {
				return err
			}
			if err := flags.prepareEnvironment(); err != nil {
				return err
			}
			return replaceProcess(path, arguments)
		},
	}
	cmd.Flags().SetInterspersed(false)
	flags.register(cmd)
	return cmd
}

// prepareEnvironment puts the launchers first on PATH. It fails where the Pulumi CLI would not use them.
func (f *guardFlags) prepareEnvironment() error {
	languages := languagehost.Languages
	current, _ := project.Find(".") // the command reports a missing or invalid project, if it needs one
	if current != nil && current.HostPath != "" && !isLauncherPath(current.HostPath) {
		return fmt.Errorf("%s: plugins.languages selects its own %s host, which would run unguarded. Remove that entry, and put the host on PATH",
			current.Path, current.Runtime)
	}
	if isVariableTrue("PULUMI_IGNORE_AMBIENT_PLUGINS") && (current == nil || current.HostPath == "") {
		return errors.New("PULUMI_IGNORE_AMBIENT_PLUGINS is set, so the program would run unguarded. Unset it, or use `truce init`")
	}
	if current != nil && !slices.Contains(languages, current.Runtime) {
		languages = append(slices.Clip(languages), current.Runtime)
	}
	directory, err := languagehost.PrepareLaunchers(languages)
	if err != nil {
		return err
	}
	err = os.Setenv("PATH", directory+string(os.PathListSeparator)+os.Getenv("PATH"))
	for name, isOn := range f.listSwitches() {
		if *isOn {
			err = errors.Join(err, os.Setenv(name, "true"))
		}
	}
	if f.ConfigFile != "" {
		path, pathError := filepath.Abs(f.ConfigFile)
		err = errors.Join(err, pathError, os.Setenv(configVariable, path))
	}
	return err
}
