package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/testing/harness"
)

// An environment creates executables and stacks on first use, and caches them.
type environment struct {
	options
	dir          string
	executables  map[string]string
	stacksByName map[string]*harness.Stack
}

// open returns a description of the machine.
func (env *environment) open(ctx context.Context) (machine string, err error) {
	env.executables, env.stacksByName = map[string]string{}, map[string]*harness.Stack{}
	if env.dir, err = os.MkdirTemp("", "truce-bench-"); err != nil {
		return "", err
	}
	cli, err := harness.CLI(ctx)
	if err != nil {
		return "", err
	}
	machine = fmt.Sprintf("%s/%s, %d cores", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	if info, err := os.ReadFile("/proc/cpuinfo"); err == nil {
		if _, model, ok := strings.Cut(string(info), "model name\t: "); ok {
			model, _, _ = strings.Cut(model, "\n")
			machine += " of " + model
		}
	}
	machine += "; " + runtime.Version()
	for _, tool := range [][3]string{{"Pulumi ", cli, "version"}, {"Node ", "node", "--version"}, {"", "jq", "--version"}} {
		cmd := exec.CommandContext(ctx, tool[1], tool[2])
		cmd.Env = append(os.Environ(), "PULUMI_SKIP_UPDATE_CHECK=true", "PULUMI_HOME="+env.dir)
		if version, err := cmd.Output(); err == nil { // a benchmark says so if it needs what is missing
			machine += ", " + tool[0] + strings.TrimSpace(string(version))
		}
	}
	return machine + ".", nil
}

func (env *environment) close() error {
	var errs []error
	for _, s := range env.stacksByName {
		errs = append(errs, s.Close())
	}
	return errors.Join(append(errs, os.RemoveAll(env.dir))...)
}

func (env *environment) buildPackage(ctx context.Context, pkg string) (path string, err error) {
	if env.executables[pkg] == "" {
		if path, err = harness.Build(ctx, pkg, env.dir); err != nil {
			return "", err
		}
		env.executables[pkg] = path
	}
	return env.executables[pkg], nil
}

func newStack(ctx context.Context) (*harness.Stack, error) {
	// Saving the whole state after each step would take many minutes on the largest stacks, and hide all else.
	return harness.New(ctx, harness.Options{Project: projectName, Env: map[string]string{"PULUMI_SKIP_CHECKPOINTS": "true"}})
}

// getStack returns the stack of that name, after deploying the program to it if there is one.
func (env *environment) getStack(ctx context.Context, name string, program pulumi.RunFunc) (*harness.Stack, error) {
	if s := env.stacksByName[name]; s != nil {
		return s, nil
	}
	s, err := newStack(ctx)
	if err != nil {
		return nil, err
	}
	if program != nil {
		if _, err := s.Up(ctx, program, "--skip-preview"); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	env.stacksByName[name] = s
	return s, nil
}

func (env *environment) getEmptyStack(ctx context.Context) (*harness.Stack, error) {
	return env.getStack(ctx, "empty", nil)
}

func (env *environment) getServicesStack(ctx context.Context, size int) (*harness.Stack, error) {
	return env.getStack(ctx, fmt.Sprint("services ", size), services(size, originalAction))
}

// timePulumi runs a Pulumi command.
func timePulumi(ctx context.Context, s *harness.Stack, program pulumi.RunFunc, args ...string) (sample, string, error) {
	start := time.Now()
	result, err := s.Run(ctx, program, args...)
	return sample{seconds: time.Since(start).Seconds()}, result.Output(), err
}

// newCommandCase returns the case that runs args, which must exit with code and print text.
func (env *environment) newCommandCase(code int, text string, args ...string) benchmarkCase {
	return func(ctx context.Context) (sample, error) {
		peak, err := env.buildPackage(ctx, "./tools/bench/peak")
		if err != nil {
			return sample{}, err
		}
		var output bytes.Buffer
		cmd := exec.CommandContext(ctx, peak, args...)
		cmd.Stderr = &output
		figures, err := cmd.Output()
		if err != nil {
			return sample{}, fmt.Errorf("%w: %s", err, &output)
		}
		var s sample
		var exit int
		if _, err := fmt.Sscan(string(figures), &s.seconds, &s.peak, &exit); err != nil {
			return sample{}, err
		}
		if exit != code || !bytes.Contains(output.Bytes(), []byte(text)) {
			return sample{}, fmt.Errorf("%s should exit %d and print %q, but exited %d:\n%.2000s", args[0], code, text, exit, &output)
		}
		s.seconds /= float64(time.Second)
		return s, nil
	}
}
