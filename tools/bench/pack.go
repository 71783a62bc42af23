package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/testing/harness"
)

// The pack may take this many times the idle pack's time, and add this share of what the Node pack adds.
const (
	maxPackSlowdown = 1.05
	maxShareOfNode  = 0.1
)

// A packCase is one Pulumi command on one stack.
type packCase struct {
	description string
	stack       func(context.Context) (*harness.Stack, error)
	// program is previewed. Without one, the command is `policy analyze`.
	program    pulumi.RunFunc
	violations int
	withNode   bool
}

func (env *environment) listPackBenchmarks() (benchmarks []benchmark) {
	add := func(name string, c packCase) {
		benchmarks = append(benchmarks, benchmark{name, func(ctx context.Context) ([]row, error) { return env.comparePacks(ctx, c) }})
	}
	for _, size := range env.packSizes {
		stack := func(ctx context.Context) (*harness.Stack, error) { return env.getServicesStack(ctx, size) }
		add(fmt.Sprint("pack/analyze/", size), packCase{description: formatGrouped("%d resources", size), stack: stack, withNode: true})
		add(fmt.Sprint("pack/preview/", size),
			packCase{description: formatGrouped("%d resources", size), stack: stack, withNode: true, program: services(size, originalAction)})
	}
	largeRoleCount := env.skew / 10
	for _, shape := range []struct {
		name, description string
		program           pulumi.RunFunc
		violations        int
	}{
		{"one-policy", formatGrouped("one policy on %d roles", env.skew), onePolicyOnMany(env.skew), 0},
		{"duplicates", formatGrouped("%d duplicates, one finding", env.skew), duplicates(env.skew), 1},
		{"large-message", formatGrouped("a stack of %d MiB", largeRoleCount*descriptionLength>>20), largeRoles(largeRoleCount), 0},
	} {
		deployed := func(ctx context.Context) (*harness.Stack, error) { return env.getStack(ctx, shape.name, shape.program) }
		add("skew/analyze/"+shape.name, packCase{description: shape.description, stack: deployed, violations: shape.violations})
		add("skew/preview/"+shape.name, packCase{description: shape.description, stack: env.getEmptyStack, violations: shape.violations, program: shape.program})
	}
	return benchmarks
}

func (env *environment) comparePacks(ctx context.Context, c packCase) ([]row, error) {
	command := []string{"policy", "analyze"}
	if c.program != nil {
		command = []string{"preview"}
	}
	s, errStack := c.stack(ctx)
	idle, errIdle := env.buildPackage(ctx, "./tools/bench/idle")
	truce, errTruce := env.buildPackage(ctx, "./policypack")
	if err := errors.Join(errStack, errIdle, errTruce); err != nil {
		return nil, err
	}
	newPackCase := func(name, path string, violations int) benchmarkCase {
		return func(ctx context.Context) (sample, error) {
			measured, output, err := timePulumi(ctx, s, c.program, slices.Concat(command, []string{"--policy-pack", path})...)
			if !strings.Contains(output, name+"@v") || strings.Count(output, "[mandatory]") != violations || (err != nil) != (violations > 0) {
				return measured, fmt.Errorf("the pack %s should run and report %d violations:\n%s", name, violations, output[max(0, len(output)-2000):])
			}
			return measured, nil
		}
	}
	cases := []benchmarkCase{newPackCase("idle", idle, 0), newPackCase("truce", truce, c.violations)}
	if c.withNode {
		node, err := env.installNodePack(ctx)
		if err != nil {
			return nil, err
		}
		cases = append(cases, newPackCase("node", node, 0))
	}
	results, err := env.runInterleaved(ctx, cases...)
	if err != nil {
		return nil, err
	}
	description := fmt.Sprintf("Pack, `%s`, %s", strings.Join(command, " "), c.description)
	rows := []row{newSlowdownRow(description, results[0], results[1], maxPackSlowdown)}
	if c.withNode {
		measured, baseline := results[1].seconds.subtract(results[0].seconds), results[2].seconds.subtract(results[0].seconds)
		share := measured.median() / baseline.median()
		rows = append(rows, row{
			"… time added, against Node's", len(measured), baseline.formatDuration(), measured.formatDuration(), fmt.Sprintf("%.2f×", share),
			fmt.Sprintf("≤ %g×", maxShareOfNode), measured.median() <= maxShareOfNode*baseline.median(),
		})
	}
	return rows, nil
}

// nodeFiles make a pack with one stack rule. The script starts it as Pulumi's Node host would, without that host's own
// time, and lets the CLI take it for an executable.
var nodeFiles = map[string]string{
	"package.json": `{"version": "1.0.0", "dependencies": {"@pulumi/policy": "1.21.0", "@pulumi/pulumi": "3.248.0"}}`,
	"index.js": `new (require("@pulumi/policy").PolicyPack)("node", {policies: [{
		name: "not-empty", description: "A stack has resources.", enforcementLevel: "mandatory",
		validateStack: (stack, report) => { if (stack.resources.length === 0) report("It has none."); },
	}]});`,
	"pack": `#!/bin/sh
cd "$(dirname "$0")" && exec node node_modules/@pulumi/pulumi/cmd/run-policy-pack "$1" .`,
}

func (env *environment) installNodePack(ctx context.Context) (string, error) {
	dir := filepath.Join(env.dir, "node")
	if env.executables[dir] != "" {
		return env.executables[dir], nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	for name, text := range nodeFiles {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700); err != nil {
			return "", err
		}
	}
	install := exec.CommandContext(ctx, "npm", "install", "--ignore-scripts", "--no-audit", "--no-fund")
	install.Dir = dir
	if output, err := install.CombinedOutput(); err != nil {
		return "", fmt.Errorf("npm install: %w\n%s", err, output)
	}
	env.executables[dir] = filepath.Join(dir, "pack")
	return env.executables[dir], nil
}
