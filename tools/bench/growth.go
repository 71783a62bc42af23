package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxLinearGrowth is the highest cost ratio, for ten times the input, that counts as linear.
const maxLinearGrowth = 13

// A sizedCaseFactory prepares an input of some size, and returns the case that runs truce on it.
type sizedCaseFactory func(ctx context.Context, truce string, size int) (benchmarkCase, error)

func (env *environment) listGrowthBenchmarks() (benchmarks []benchmark) {
	add := func(command, unit string, size int, prepare sizedCaseFactory) {
		benchmarks = append(benchmarks, benchmark{fmt.Sprintf("growth/%s/%d", command, size), func(ctx context.Context) ([]row, error) {
			return env.compareSizes(ctx, formatGrouped("`%s`, %d against %d %s", command, 10*size, size, unit), size, prepare)
		}})
	}
	add("plan", "resources", max(slices.Max(env.packSizes)/10/serviceSize, 1)*serviceSize, env.newPlanCase)
	// A usual policy has 20 statements, at which size starting the process is nearly all.
	for _, size := range []int{20, 2000} {
		add("diff", "statements", size, env.newDiffCase)
		add("fmt", "statements", size, env.newFmtCase)
	}
	return benchmarks
}

func (env *environment) compareSizes(ctx context.Context, description string, size int, prepare sizedCaseFactory) ([]row, error) {
	truce, err := env.buildPackage(ctx, "./cmd/truce")
	if err != nil {
		return nil, err
	}
	var cases []benchmarkCase
	for _, n := range []int{size, 10 * size} {
		c, err := prepare(ctx, truce, n)
		if err != nil {
			return nil, err
		}
		cases = append(cases, c)
	}
	// These runs are short and steady, so fewer rounds do.
	results, err := schedule{env.rounds, env.minDuration / 4}.runInterleaved(ctx, cases...)
	if err != nil {
		return nil, err
	}
	small, large := results[0], results[1]
	timing, growth := newSlowdownRow(description, small, large, maxLinearGrowth), large.peak.divide(small.peak)
	return []row{timing, {
		"… peak memory", timing.rounds, small.peak.formatMemory(), large.peak.formatMemory(), growth.formatRatio(), timing.target, growth.median() <= maxLinearGrowth,
	}}, nil
}

// newPlanCase reads the real preview of an edit to every policy of a stack.
func (env *environment) newPlanCase(ctx context.Context, truce string, size int) (benchmarkCase, error) {
	s, err := env.getServicesStack(ctx, size)
	if err != nil {
		return nil, err
	}
	preview, err := s.Preview(ctx, services(size, editedAction), "--json", "--show-sames", "--show-replacement-steps")
	if err != nil {
		return nil, err
	}
	path := filepath.Join(env.dir, fmt.Sprintf("preview-%d.json", size))
	return env.newCommandCase(0, editedAction, truce, "plan", path), os.WriteFile(path, []byte(preview.Stdout), 0o600)
}

func (env *environment) newDiffCase(_ context.Context, truce string, size int) (benchmarkCase, error) {
	before, err := env.writeDocument(size, originalAction)
	if err != nil {
		return nil, err
	}
	after, err := env.writeDocument(size, editedAction)
	return env.newCommandCase(1, editedAction, truce, "diff", before, after), err
}

func (env *environment) newFmtCase(_ context.Context, truce string, size int) (benchmarkCase, error) {
	path, err := env.writeDocument(size, originalAction)
	return env.newCommandCase(0, "Statement", truce, "fmt", path), err
}

// writeDocument writes a policy that has the action in every tenth statement. The edited one is in reverse order, and no
// statement has a Sid, so that diff has only their content to go by.
func (env *environment) writeDocument(size int, action string) (string, error) {
	statements := make([]string, size)
	for i := range statements {
		actions := []string{action, "s3:GetObjectTagging"}[min(i%10, 1)]
		statements[i] = fmt.Sprintf(`{"Effect":"Allow","Action":["s3:ListBucket",%q],"Resource":"arn:aws:s3:::bucket-%d/*",`+
			`"Condition":{"Bool":{"aws:SecureTransport":true}}}`, actions, i)
	}
	if action == editedAction {
		slices.Reverse(statements)
	}
	path := filepath.Join(env.dir, fmt.Sprintf("policy-%d-%t.json", size, action == editedAction))
	return path, os.WriteFile(path, []byte(`{"Version":"2012-10-17","Statement":[`+strings.Join(statements, ",")+`]}`), 0o600)
}
