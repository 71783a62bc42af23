package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/simcloud"
)

// A command under `truce run` may take this many times as long, or this much longer.
const (
	hostSlowdown = 1.05
	hostDelay    = 50 * time.Millisecond
	// maxHostSize keeps the run short: the YAML host registers one resource at a time.
	maxHostSize = 1000
)

func (env *environment) listHostBenchmarks() (benchmarks []benchmark) {
	for _, size := range env.wrapSizes {
		for _, args := range [][]string{{"preview"}, {"up", "--yes", "--skip-preview"}} {
			if size <= maxHostSize {
				benchmarks = append(benchmarks, benchmark{fmt.Sprintf("host/%s/%d", args[0], size), func(ctx context.Context) ([]row, error) {
					return env.compareHosts(ctx, size, append(args, "--expect-no-changes"))
				}})
			}
		}
	}
	return benchmarks
}

func formatYAMLPairs(size int) []byte {
	const pair = `  role%[1]d:
    type: aws-native:iam:Role
    properties: {assumeRolePolicyDocument: {Statement: []}}
    options: {version: %[2]s}
  policy%[1]d:
    type: aws-native:iam:ManagedPolicy
    properties: {policyDocument: {Statement: []}, roles: ["${role%[1]d.roleName}"]}
    options: {version: %[2]s}
`
	var program strings.Builder
	for i := range size / 2 {
		fmt.Fprintf(&program, pair, i, simcloud.NativeNew)
	}
	return []byte("resources:\n" + program.String())
}

// getYAMLStack returns a stack to which a YAML program is deployed through commandPrefix.
func (env *environment) getYAMLStack(ctx context.Context, size int, commandPrefix ...string) (*harness.Stack, error) {
	name := fmt.Sprint("yaml", size, commandPrefix)
	if s := env.stacksByName[name]; s != nil {
		return s, nil
	}
	s, err := harness.New(ctx, harness.Options{
		Project: projectName, Runtime: "yaml", CommandPrefix: commandPrefix,
		Env: map[string]string{"PULUMI_SKIP_CHECKPOINTS": "true", "XDG_CACHE_HOME": filepath.Join(env.dir, "cache")},
	})
	if err != nil {
		return nil, err
	}
	env.stacksByName[name] = s
	if err := s.WriteFile("Main.yaml", formatYAMLPairs(size)); err != nil {
		return nil, err
	}
	_, err = s.Up(ctx, nil, "--skip-preview")
	return s, err
}

func (env *environment) compareHosts(ctx context.Context, size int, args []string) ([]row, error) {
	truce, err := env.buildPackage(ctx, "./cmd/truce")
	if err != nil {
		return nil, err
	}
	plain, plainError := env.getYAMLStack(ctx, size)
	guarded, guardedError := env.getYAMLStack(ctx, size, truce, "run", "--")
	if err := errors.Join(plainError, guardedError); err != nil {
		return nil, err
	}
	results, err := env.runInterleaved(ctx, env.newPulumiCase(plain, nil, args...), env.newPulumiCase(guarded, nil, args...))
	if err != nil {
		return nil, err
	}
	description := formatGrouped("`truce run`, unchanged `%s`, %d resources in YAML", args[0], size)
	return []row{newOverheadRow(description, results[0], results[1], hostSlowdown, hostDelay)}, nil
}
