// Package harness drives temporary stacks on the simulated cloud through the real Pulumi CLI, for tests, the demo and
// benchmarks. All traffic is on loopback, and the user's own Pulumi and AWS settings are not read.
package harness

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/testing/simcloud"
)

// Options describe a stack. All are optional.
type Options struct {
	// Cloud is a new one by default. Stacks may share one.
	Cloud *simcloud.Cloud
	// Project and Stack are "demo" and "dev" by default.
	Project, Stack string
	// Config has keys such as "aws:region". A value is a string, or a structure as JSON would hold it.
	Config map[string]any
	// Backend is the directory of the file backend, for stacks that share one.
	Backend string
	// Passphrase encrypts secrets with the empty passphrase, which makes every command slower.
	Passphrase bool
	// Env adds to the CLI's environment.
	Env map[string]string
	// Echo also receives the CLI's output, unbuffered.
	Echo io.Writer
	// Runtime, such as "yaml", makes the stack run the project in Dir with that language host, when a command gets a
	// nil program. The caller writes the program with WriteFile: for YAML, Main.yaml. Other hosts must be on PATH.
	Runtime string
	// CommandPrefix is a command that starts the CLI, such as {"truce", "run", "--"}.
	CommandPrefix []string
}

// A Stack is a temporary stack. Its commands must not overlap.
type Stack struct {
	Options
	// Dir is the project's directory, and CLI the path of the executable.
	Dir, CLI string

	env       map[string]string
	providers *simcloud.Server
	vault     *httptest.Server
}

// A Result is what a command printed.
type Result struct{ Stdout, Stderr string }

// Output returns both streams.
func (r Result) Output() string { return r.Stdout + r.Stderr }

// New creates an empty stack. The caller closes it.
func New(ctx context.Context, options Options) (*Stack, error) {
	s := &Stack{Options: options}
	s.Project, s.Stack = cmp.Or(s.Project, "demo"), cmp.Or(s.Stack, "dev")
	if s.Cloud == nil {
		s.Cloud = simcloud.New()
	}
	if err := s.initialize(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Stack) initialize(ctx context.Context) (err error) {
	if s.CLI, err = CLI(ctx); err != nil {
		return err
	}
	if s.Dir, err = os.MkdirTemp("", "truce-stack-"); err != nil {
		return err
	}
	if s.providers, err = s.Cloud.Serve(); err != nil {
		return err
	}
	s.Backend = cmp.Or(s.Backend, filepath.Join(s.Dir, "backend"))
	s.vault = httptest.NewServer(http.HandlerFunc(serveVault))
	name, ports, _ := strings.Cut(s.providers.Env, "=")
	s.env = map[string]string{
		name:                       ports,
		"PULUMI_HOME":              filepath.Join(s.Dir, "home"),
		"PULUMI_BACKEND_URL":       "file://" + filepath.ToSlash(s.Backend),
		"PULUMI_CONFIG_PASSPHRASE": "",
		"PULUMI_SKIP_UPDATE_CHECK": "true",
		"PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
		"AWS_EC2_METADATA_DISABLED":                   "true",
		"VAULT_SERVER_URL":                            s.vault.URL,
		"VAULT_SERVER_TOKEN":                          "unused",
	}
	if s.Runtime == "yaml" {
		host, err := FindYAMLHost(ctx)
		if err != nil {
			return err
		}
		s.env["PATH"] = filepath.Dir(host) + string(os.PathListSeparator) + os.Getenv("PATH")
	}
	maps.Copy(s.env, s.Env)
	if err := errors.Join(
		os.MkdirAll(s.Backend, 0o700),
		s.writeYAML("Pulumi.yaml", map[string]any{"name": s.Project, "runtime": cmp.Or(s.Runtime, "go")}),
		s.writeYAML("Pulumi."+s.Stack+".yaml", map[string]any{"config": s.Config}),
	); err != nil {
		return err
	}
	secrets := "hashivault://test"
	if s.Passphrase {
		secrets = "passphrase"
	}
	_, err = s.Run(ctx, nil, "stack", "init", s.Stack, "--secrets-provider", secrets)
	return err
}

func (s *Stack) writeYAML(name string, content any) error {
	text, err := json.Marshal(content) // JSON is YAML.
	if err != nil {
		return err
	}
	return s.WriteFile(name, text)
}

// WriteFile writes a file in the project's directory.
func (s *Stack) WriteFile(name string, content []byte) error {
	return os.WriteFile(filepath.Join(s.Dir, name), content, 0o600)
}

// Close stops the providers and removes the stack's own files.
func (s *Stack) Close() error {
	if s.providers != nil {
		s.providers.Close()
	}
	if s.vault != nil {
		s.vault.Close()
	}
	return os.RemoveAll(s.Dir)
}

// Environment returns the variables that point a CLI at this stack, as the Automation API's auto.EnvVars takes them.
func (s *Stack) Environment() map[string]string { return maps.Clone(s.env) }

// Run runs any command in the project's directory. A non-nil program runs inline. The error of a failed command contains
// its output, and wraps the error that the program returned. Cancelling ctx interrupts the CLI as Ctrl-C does.
func (s *Stack) Run(ctx context.Context, program pulumi.RunFunc, args ...string) (Result, error) {
	args = append(slices.Clone(args), "--non-interactive")
	inline := &languageRuntime{program: program}
	if program != nil {
		address, stop, err := inline.startServer()
		if err != nil {
			return Result{}, err
		}
		defer stop()
		args = append(args, "--client", address)
	}
	command := slices.Concat(s.CommandPrefix, []string{s.CLI}, args)
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = s.Dir
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "PULUMI_") || strings.HasPrefix(variable, "AWS_") || strings.HasPrefix(variable, "VAULT_")
	})
	for name, value := range s.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if s.Echo != nil {
		echo := &lockedWriter{w: s.Echo}
		cmd.Stdout, cmd.Stderr = io.MultiWriter(&stdout, echo), io.MultiWriter(&stderr, echo)
	}
	err := cmd.Run()
	result := Result{stdout.String(), stderr.String()}
	if err != nil {
		err = fmt.Errorf("pulumi %s: %w\n%s", args[0], errors.Join(err, ctx.Err()), result.Output())
		if programError := inline.programError.Load(); programError != nil {
			err = WrapProgramError(err, *programError)
		}
	}
	return result, err
}

// WrapProgramError returns an error with the message of engineError, in which errors.As also finds programError.
func WrapProgramError(engineError, programError error) error {
	return commandError{engineError, programError}
}

type commandError struct {
	error
	programError error
}

func (e commandError) Unwrap() []error { return []error{e.error, e.programError} }

type lockedWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (l *lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}

// Up previews and deploys, as a user does. Pass "--skip-preview" to only deploy.
func (s *Stack) Up(ctx context.Context, program pulumi.RunFunc, flags ...string) (Result, error) {
	return s.Run(ctx, program, append([]string{"up", "--yes"}, flags...)...)
}

// Preview runs a preview. With "--json", Stdout is the plan.
func (s *Stack) Preview(ctx context.Context, program pulumi.RunFunc, flags ...string) (Result, error) {
	return s.Run(ctx, program, append([]string{"preview"}, flags...)...)
}

// Refresh refreshes the state. The program may be nil unless "--run-program" is among the flags.
func (s *Stack) Refresh(ctx context.Context, program pulumi.RunFunc, flags ...string) (Result, error) {
	return s.Run(ctx, s.defaultProgram(program), append([]string{"refresh", "--yes", "--skip-preview"}, flags...)...)
}

// Destroy deletes every resource. The program may be nil unless "--run-program" is among the flags.
func (s *Stack) Destroy(ctx context.Context, program pulumi.RunFunc, flags ...string) (Result, error) {
	return s.Run(ctx, s.defaultProgram(program), append([]string{"destroy", "--yes", "--skip-preview"}, flags...)...)
}

// defaultProgram replaces a nil inline program with an empty one, so that the CLI does not need the Go language host.
func (s *Stack) defaultProgram(program pulumi.RunFunc) pulumi.RunFunc {
	if program == nil && s.Runtime == "" {
		return func(*pulumi.Context) error { return nil }
	}
	return program
}

// Export returns the state, as `pulumi stack export` prints it.
func (s *Stack) Export(ctx context.Context, flags ...string) ([]byte, error) {
	result, err := s.Run(ctx, nil, append([]string{"stack", "export"}, flags...)...)
	return []byte(result.Stdout), err
}

// Import replaces the state with an exported one.
func (s *Stack) Import(ctx context.Context, state []byte) error {
	if err := s.WriteFile("import.json", state); err != nil {
		return err
	}
	_, err := s.Run(ctx, nil, "stack", "import", "--file", "import.json")
	return err
}
