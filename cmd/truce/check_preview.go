package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/report"
	"github.com/truce-iac/truce/internal/resource"
)

const (
	// interruptTimeout is how long the Pulumi CLI may take to stop before it is killed.
	interruptTimeout = 30 * time.Second
	// previewProblemName is the report.Problem.File of a preview that failed.
	previewProblemName = "pulumi preview"
)

// A previewOutcome is what one `pulumi preview` produced.
type previewOutcome struct {
	// previewPath is the file that holds the JSON of the steps.
	previewPath string
	exitErr     error
	violations  []policyViolation
	// messages are the engine's errors and warnings, and the standard error of the program and the CLI.
	messages   []string
	errorCount int
}

// runPreview previews the project in directory, with its files in workDirectory.
func runPreview(ctx context.Context, directory, workDirectory string, arguments []string) (previewOutcome, error) {
	outcome := previewOutcome{previewPath: filepath.Join(workDirectory, "preview.json")}
	stdout, err := os.Create(outcome.previewPath)
	if err != nil {
		return outcome, err
	}
	defer stdout.Close()
	// Before CLI 3.283.0, --json omits policy violations. The event log has them, and needs PULUMI_DEBUG_COMMANDS.
	eventsPath := filepath.Join(workDirectory, "events.json")
	cmd := exec.CommandContext(ctx, "pulumi", slices.Concat(strings.Fields(previewCommand)[1:],
		[]string{"--cwd", directory, "--non-interactive", "--color", "never", "--event-log", eventsPath}, arguments)...)
	cmd.Env = append(os.Environ(), "PULUMI_DEBUG_COMMANDS=true", "PULUMI_ENABLE_STREAMING_JSON_PREVIEW=false")
	var stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, interruptTimeout
	if err := cmd.Start(); err != nil {
		return outcome, fmt.Errorf("start the Pulumi CLI: %w", err)
	}
	outcome.exitErr = cmd.Wait()
	outcome.messages = splitLines(stderr.String())
	if ctx.Err() != nil {
		return outcome, errors.New("the preview was interrupted")
	}
	events, err := os.Open(eventsPath)
	if errors.Is(err, fs.ErrNotExist) && outcome.exitErr != nil { // the CLI failed before it started the engine
		return outcome, nil
	} else if err != nil {
		return outcome, err
	}
	defer events.Close()
	if err := outcome.readEvents(events); err != nil {
		return outcome, fmt.Errorf("read the preview's event log: %w", err)
	}
	return outcome, nil
}

func (o *previewOutcome) readEvents(events io.Reader) error {
	for decoder := jsontext.NewDecoder(events); ; {
		var event struct {
			Violation  *policyViolation `json:"policyEvent"`
			Diagnostic struct {
				URN      string `json:"urn"`
				Message  string `json:"message"`
				Severity string `json:"severity"`
			} `json:"diagnosticEvent"`
		}
		if err := json.UnmarshalDecode(decoder, &event); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if event.Violation != nil {
			o.violations = append(o.violations, *event.Violation)
		}
		d := event.Diagnostic
		if urn, ok := resource.ParseURN(d.URN); ok && urn.Type != resource.RootStackType {
			d.Message = resource.FormatURN(d.URN) + ": " + d.Message
		}
		switch d.Severity {
		case "error":
			o.errorCount++
			fallthrough
		case "warning":
			o.messages = append(o.messages, splitLines(d.Severity+": "+d.Message)...)
		case "info#err":
			o.messages = append(o.messages, splitLines(d.Message)...)
		}
	}
}

// findFailure returns nil if the preview is complete, and succeeded or failed only because of mandatory violations.
// For those the engine adds exactly one error, which says that the preview failed.
func (o *previewOutcome) findFailure(isComplete bool) *report.Problem {
	hasMandatory := slices.ContainsFunc(o.violations, func(v policyViolation) bool { return v.getLevel() == diagnostic.Mandatory })
	if isComplete && (o.exitErr == nil || hasMandatory && o.errorCount <= 1) {
		return nil
	}
	return &report.Problem{
		File: previewProblemName, Message: cmp.Or(o.exitErr, errors.New("it ended before the policies ran")).Error(),
		Details: o.messages,
	}
}

// A policyViolation is the payload of the engine's policy event.
type policyViolation struct {
	URN     string `json:"resourceUrn"`
	Pack    string `json:"policyPackName"`
	Policy  string `json:"policyName"`
	Level   string `json:"enforcementLevel"`
	Message string `json:"message"`
}

func (v policyViolation) getLevel() diagnostic.Level {
	if v.Level == diagnostic.Advisory.String() {
		return diagnostic.Advisory
	}
	return diagnostic.Mandatory // a violation of a "remediate" policy also blocks the update
}

// listViolations converts the violations of the other packs. It omits those that a published copy of Truce's pack
// repeats from builtin, unless that copy enforces them at a stricter level.
func (o *previewOutcome) listViolations(stack string, builtin []diagnostic.Diagnostic) []diagnostic.Diagnostic {
	builtinLevels := map[[2]string]diagnostic.Level{}
	for _, d := range builtin {
		for _, location := range d.Locations {
			key := [2]string{d.Policy, location.URN}
			builtinLevels[key] = max(builtinLevels[key], d.Level)
		}
	}
	var diagnostics []diagnostic.Diagnostic
	for _, v := range o.violations {
		if v.getLevel() <= builtinLevels[[2]string{v.Policy, v.URN}] {
			continue
		}
		location := diagnostic.Location{URN: v.URN, Stack: stack}
		d := diagnostic.Diagnostic{
			Policy: v.Pack + "/" + v.Policy, Level: v.getLevel(), Locations: []diagnostic.Location{location},
			Message: diagnostic.Format("%s violates this policy.", location.FormatResource(stack)),
		}
		for _, line := range splitLines(v.Message) {
			d.Details = append(d.Details, diagnostic.Format("%s", strings.TrimSpace(line)))
		}
		diagnostics = append(diagnostics, d)
	}
	return diagnostics
}

// splitLines returns the lines that are not blank, with tabs as spaces.
func splitLines(text string) []string {
	lines := strings.FieldsFunc(strings.ReplaceAll(text, "\t", "    "), func(r rune) bool { return r == '\n' || r == '\r' })
	return slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
}
