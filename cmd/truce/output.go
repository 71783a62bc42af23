package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/truce-iac/truce/internal/config"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/project"
	"github.com/truce-iac/truce/internal/report"
	"github.com/truce-iac/truce/internal/statefile"
)

// reportFlags are shared by the commands that write a report.
type reportFlags struct {
	configFlags
	format, color, failOn enumFlag
	outputs               outputFlag
	programsDirectory     string
	programDirectories    map[string]string
}

func (f *reportFlags) register(cmd *cobra.Command) {
	f.configFlags.register(cmd)
	f.format.register(cmd, "format", "the format of the report on standard output", listFormatNames())
	f.color.register(cmd, "color", "when to colour text", []string{"auto", "always", "never"})
	f.failOn.register(cmd, "fail-on", "the lowest level of a finding that exits 1", []string{"mandatory", "advisory", "never"})
	cmd.Flags().Var(&f.outputs, "output", "also write the report to a file, as in sarif=truce.sarif (repeatable)")
	cmd.Flags().StringVar(&f.programsDirectory, "programs", "", "find each project's Pulumi.yaml below `DIR`, for source positions")
	_ = cmd.MarkFlagDirname("programs") // fails only for a flag that does not exist
}

// loadSettings returns the configuration that applies in the working directory, and the directory of each project.
func (f *reportFlags) loadSettings() (cfg *config.Config, programDirectories map[string]string, err error) {
	if cfg, err = f.loadConfig("."); err == nil && f.programsDirectory != "" {
		f.programDirectories, err = project.ListDirectories(f.programsDirectory)
	}
	return cfg, f.programDirectories, err
}

// getFailureThreshold returns the level of --fail-on, which is zero for "never".
func (f *reportFlags) getFailureThreshold() diagnostic.Level {
	return []diagnostic.Level{diagnostic.Mandatory, diagnostic.Advisory, 0}[f.failOn.index]
}

// writeReport writes the report wherever the flags say, and returns the error that determines the exit code.
func (f *reportFlags) writeReport(cmd *cobra.Command, r *report.Report) error {
	options := report.Options{FailOn: f.getFailureThreshold(), ProgramDirectories: f.programDirectories}
	var errs []error
	for _, output := range f.outputs {
		var text bytes.Buffer
		err := output.format.Write(&text, r, options)
		errs = append(errs, cmp.Or(err, os.WriteFile(output.path, text.Bytes(), 0o666))) //nolint:gosec // the umask applies
	}
	stdout := cmd.OutOrStdout()
	options.Color = f.color.String() == "always" || f.color.String() == "auto" && os.Getenv("NO_COLOR") == "" && isTerminal(stdout)
	if file, ok := stdout.(*os.File); ok {
		options.Width, _, _ = term.GetSize(int(file.Fd())) // 0 unless it is a terminal
	}
	errs = append(errs, report.Formats[f.format.index].Write(stdout, r, options))
	for _, problem := range r.Errors {
		errs = append(errs, errors.New(problem.String()))
		for _, detail := range problem.Details {
			errs = append(errs, errors.New("  "+detail))
		}
	}
	if r.FailsAt(options.FailOn) {
		return cmp.Or(errors.Join(errs...), errFound)
	}
	return errors.Join(errs...)
}

func listFormatNames() []string {
	names := make([]string, len(report.Formats))
	for i, format := range report.Formats {
		names[i] = format.Name
	}
	return names
}

// An outputFlag collects FORMAT=FILE values.
type outputFlag []outputFile

type outputFile struct {
	format report.Format
	path   string
}

func (*outputFlag) String() string { return "" }
func (*outputFlag) Type() string   { return "FORMAT=FILE" }

func (o *outputFlag) Set(value string) error {
	name, path, _ := strings.Cut(value, "=")
	index := slices.Index(listFormatNames(), name)
	if index < 0 || path == "" {
		return fmt.Errorf("expected FORMAT=FILE, with FORMAT one of %s", strings.Join(listFormatNames(), ", "))
	}
	*o = append(*o, outputFile{report.Formats[index], path})
	return nil
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// readInput calls read on a file or on standard input.
func readInput[T any](path string, stdin io.Reader, read func(io.Reader) (T, error)) (zero T, err error) {
	if path == statefile.StdinLocation {
		return read(stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return zero, err
	}
	defer file.Close()
	return read(file)
}

// newProblem names the location once, although the operating system's errors name it too.
func newProblem(location string, err error) report.Problem {
	if pathError, ok := err.(*os.PathError); ok { //nolint:errorlint // a wrapped one concerns another file
		err = pathError.Err
	}
	return report.Problem{File: statefile.FormatLocation(location), Message: err.Error()}
}

// getReportedFile returns the value of report.Resource.File for a location.
func getReportedFile(location string) string {
	if location == statefile.StdinLocation {
		return ""
	}
	return location
}
