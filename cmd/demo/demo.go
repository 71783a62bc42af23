package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/simcloud"
)

const programPath = "examples/yaml/Pulumi.yaml"

// A scenario runs one program on a new stack. Every result that it prints is read from the cloud or the CLI.
type scenario struct {
	*harness.Stack
	output io.Writer
}

func runDemo(ctx context.Context, output io.Writer) error {
	root, err := harness.Root(ctx)
	if err != nil {
		return err
	}
	program, err := os.ReadFile(filepath.Join(root, programPath))
	if err != nil {
		return err
	}
	const roleInput = "      assumeRolePolicyDocument:"
	bothSides := bytes.Replace(program, []byte(roleInput), []byte("      managedPolicyArns: [\"arn:aws:iam::aws:policy/ReadOnlyAccess\"]\n"+roleInput), 1)
	fmt.Fprintf(output, "The real Pulumi CLI runs %s on a simulated AWS.\n", programPath)
	fmt.Fprintln(output, `It declares the role "worker", and the policy "reader" with roles: [worker].`)
	for i, c := range []struct {
		title, nativeVersion string
		program              []byte
		run                  func(scenario, context.Context) error
	}{
		{"The program loses its policy after a refresh", simcloud.NativeOld, program, scenario.runUpRefreshUp},
		{"The same file, unmodified, under Truce", simcloud.NativeOld, program, scenario.runGuarded},
		{"With managedPolicyArns on the role too, every version detaches", simcloud.NativeNew, bothSides, scenario.runPolicyPack},
	} {
		stack, err := harness.New(ctx, harness.Options{Project: "yaml-example", Runtime: "yaml"})
		if err != nil {
			return err
		}
		stack.Cloud.InstallNative(c.nativeVersion)
		fmt.Fprintf(output, "\n%d. %s (aws-native %s)\n\n", i+1, c.title, c.nativeVersion)
		if err = stack.WriteFile("Pulumi.yaml", c.program); err == nil {
			err = c.run(scenario{stack, output}, ctx)
		}
		if err := errors.Join(err, stack.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (s scenario) printResult(command, result string) {
	words := slices.Concat(s.CommandPrefix, []string{"pulumi", command})
	words[0] = filepath.Base(words[0])
	fmt.Fprintf(s.output, "   $ %-30s %s\n", strings.Join(words, " "), result)
}

func (s scenario) runUpRefreshUp(ctx context.Context) error {
	for _, command := range []string{"up", "refresh", "up"} {
		if _, err := s.Run(ctx, nil, command, "--yes"); err != nil {
			return err
		}
		result := "worker has NO POLICY"
		if edges := s.Cloud.Edges(); len(edges) > 0 {
			result = "worker has " + simcloud.Object{Name: edges[0].Member}.ShortName()
		}
		s.printResult(command, result)
	}
	return nil
}

func (s scenario) runGuarded(ctx context.Context) error {
	truce, err := harness.Build(ctx, "./cmd/truce", s.Dir)
	if err != nil {
		return err
	}
	s.CommandPrefix = []string{truce, "run", "--"}
	if err := s.runUpRefreshUp(ctx); err != nil {
		return err
	}
	changes, err := s.Changes(ctx, nil)
	if err == nil {
		s.printResult("preview", fmt.Sprint(len(changes), " changes"))
	}
	return err
}

func (s scenario) runPolicyPack(ctx context.Context) error {
	fmt.Fprintln(s.output, "   $ pulumi up --policy-pack ./policypack")
	pack, err := harness.Build(ctx, "./policypack", s.Dir)
	if err != nil {
		return err
	}
	result, err := s.Up(ctx, nil, "--policy-pack", pack, "--color", "never")
	start := strings.Index(result.Stdout, "[mandatory]")
	if err == nil || start < 0 {
		return errors.Join(errors.New("the policy pack did not reject the program"), err)
	}
	violation, _, _ := strings.Cut(result.Stdout[start:], "\n\n")
	for line := range strings.Lines(violation) {
		fmt.Fprintf(s.output, "     %s\n", strings.TrimSpace(line))
	}
	fmt.Fprintf(s.output, "   Rejected, with %d resources created.\n", len(s.Cloud.Objects()))
	return nil
}
