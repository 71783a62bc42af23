package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"

	"github.com/truce-iac/truce/internal/languagehost"
	"github.com/truce-iac/truce/internal/project"
)

// launcherDirectory is where `truce init` writes a project's launchers, relative to its Pulumi.yaml.
const launcherDirectory = ".truce"

func isLauncherPath(hostPath string) bool { return path.Clean(hostPath) == launcherDirectory }

func newInitCommand() *cobra.Command {
	var flags guardFlags
	cmd := &cobra.Command{
		Use:   "init [flags] [DIRECTORY]",
		Short: "Guard a project permanently, so that a plain `pulumi up` is guarded",
		Long: "Guard a project permanently, so that a plain `pulumi up` is guarded.\n\n" +
			"It adds plugins.languages to Pulumi.yaml, and writes launchers to .truce. Commit both.\n" +
			"Run it again to change the flags.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, arguments []string) error {
			p, err := project.Find(append(arguments, ".")[0])
			if err != nil {
				return err
			}
			return flags.initializeProject(p, cmd.OutOrStdout())
		},
	}
	flags.register(cmd)
	return cmd
}

func (f *guardFlags) initializeProject(p *project.Project, output io.Writer) error {
	projectDirectory := filepath.Dir(p.Path)
	launcher := languagehost.Launcher{Executable: "truce", Language: p.Runtime}
	for _, flag := range []struct {
		name string
		isOn bool
	}{{"--report-only", f.ReportOnly}, {"--explain", f.Explain}, {"--stable-policies", f.StablePolicies}} {
		if flag.isOn {
			launcher.Flags = append(launcher.Flags, flag.name)
		}
	}
	if f.ConfigFile != "" {
		absolute, err := filepath.Abs(f.ConfigFile)
		relative, relativeError := filepath.Rel(projectDirectory, absolute)
		if _, statError := os.Stat(absolute); errors.Join(err, relativeError, statError) != nil {
			return errors.Join(err, relativeError, statError)
		}
		launcher.Flags = append(launcher.Flags, "--config="+filepath.ToSlash(relative))
	}
	var insertion *project.Insertion
	var err error
	if p.HostPath == "" {
		insertion, err = p.InsertHost(launcherDirectory)
	} else if !isLauncherPath(p.HostPath) {
		err = fmt.Errorf("%s: plugins.languages already selects a %s host. Remove that entry, and put the host on PATH", p.Path, p.Runtime)
	}
	if err != nil {
		return err
	}
	directory := filepath.Join(projectDirectory, launcherDirectory)
	// Git must not convert the line endings of either script.
	if err := errors.Join(launcher.WriteFiles(directory), os.WriteFile(filepath.Join(directory, ".gitattributes"), []byte("* -text\n"), 0o644)); err != nil {
		return err
	}
	name := filepath.Base(p.Path)
	if insertion != nil {
		target, err := filepath.EvalSymlinks(p.Path)
		if err == nil {
			err = atomic.WriteFile(target, bytes.NewReader(insertion.Text))
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(output, "Added to %s, at line %d:\n", name, insertion.LineNumber)
		for _, line := range insertion.Lines {
			fmt.Fprintln(output, "+ "+line)
		}
	}
	_, err = fmt.Fprintf(output, "Wrote the launchers in %s. Commit them with %s.\nEvery pulumi command in this project now needs truce on PATH.\n",
		launcherDirectory, name)
	return err
}
