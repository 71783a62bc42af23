package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/transforms"
)

// A wrapped program may take this many times as long, or this much longer.
const (
	wrapSlowdown   = 1.03
	wrapDelay      = 30 * time.Millisecond
	maxMemoryRatio = 1.15
)

// An operation returns the case that runs a program. name is unique to that program.
type operation func(ctx context.Context, name string, program pulumi.RunFunc) (benchmarkCase, error)

func (env *environment) listWrapBenchmarks() (benchmarks []benchmark) {
	add := func(name, description string, run operation, program pulumi.RunFunc) {
		benchmarks = append(benchmarks, benchmark{name, func(ctx context.Context) ([]row, error) {
			return env.compareWrapped(ctx, name, description, run, program)
		}})
	}
	for _, size := range env.wrapSizes {
		for _, p := range []struct {
			name, description string
			program           pulumi.RunFunc
		}{{"native", "aws-native pairs", nativePairs(size)}, {"aws", "pulumi-aws attachments", attachedRoles(size)}} {
			suffix, description := fmt.Sprintf("/%s/%d", p.name, size), formatGrouped("%d resources, %s", size, p.description)
			add("wrap/preview"+suffix, "`preview`, "+description, env.previewDeployed, p.program)
			add("wrap/update"+suffix, "unchanged `up`, "+description, env.updateDeployed, p.program)
			add("wrap/create"+suffix, "first `up`, "+description, env.deployToNewStack, p.program)
		}
	}
	rounds := max(env.skew/12, 2)
	add("skew/wrap/serial", formatGrouped("unchanged `up`, %d serial `ApplyT` rounds", rounds), env.updateDeployed, declareSerially(rounds, false))
	add("skew/wrap/awaited", formatGrouped("unchanged `up`, %d awaited Outputs", rounds/2), env.updateDeployed, declareSerially(rounds/2, true))
	add("skew/wrap/one-policy", formatGrouped("`preview`, one policy on %d roles", env.skew), env.previewEmpty, onePolicyOnMany(env.skew))
	return benchmarks
}

func (env *environment) compareWrapped(ctx context.Context, name, description string, run operation, program pulumi.RunFunc) ([]row, error) {
	plain, errPlain := run(ctx, name, program)
	wrapped, errWrapped := run(ctx, name+" wrapped", transforms.Wrap(program))
	if err := errors.Join(errPlain, errWrapped); err != nil {
		return nil, err
	}
	results, err := env.runInterleaved(ctx, plain, wrapped)
	if err != nil {
		return nil, err
	}
	return []row{newOverheadRow("Wrapped, "+description, results[0], results[1], wrapSlowdown, wrapDelay), newMemoryRow(results[0], results[1])}, nil
}

// newOverheadRow is met by either limit: the ratio for a large stack, or the added time for a small one.
func newOverheadRow(description string, baseline, truce result, maxRatio float64, maxDelay time.Duration) row {
	r, added := newSlowdownRow(description, baseline, truce, maxRatio), truce.seconds.subtract(baseline.seconds)
	r.result += fmt.Sprintf(", %+.0f ms", 1000*added.median())
	r.target += fmt.Sprintf(" or +%d ms", maxDelay.Milliseconds())
	r.met = r.met || added.median() <= maxDelay.Seconds()
	return r
}

func newMemoryRow(baseline, truce result) row {
	ratio := truce.peak.divide(baseline.peak)
	return row{
		"… peak memory", len(ratio), baseline.peak.formatMemory(), truce.peak.formatMemory(), ratio.formatRatio(),
		fmt.Sprintf("≤ %.3g×", maxMemoryRatio), ratio.median() <= maxMemoryRatio,
	}
}

// declareSerially declares each role once the one before it has its name: in an ApplyT, or in a body that waits.
func declareSerially(count int, isAwaited bool) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		var declareFrom func(index int) error
		declareFrom = func(index int) error {
			if index == count {
				return nil
			}
			b := &builder{ctx: ctx}
			name := b.nativeRole(formatName(index)).RoleName
			if isAwaited {
				_, err := internals.UnsafeAwaitOutput(ctx.Context(), name)
				return errors.Join(b.err, err, declareFrom(index+1))
			}
			name.ApplyT(func(string) (bool, error) { return true, declareFrom(index + 1) })
			return b.err
		}
		return declareFrom(0)
	}
}

func (env *environment) updateDeployed(ctx context.Context, name string, program pulumi.RunFunc) (benchmarkCase, error) {
	s, err := env.getStack(ctx, name, program)
	return env.newPulumiCase(s, program, "up", "--yes", "--skip-preview", "--expect-no-changes"), err
}

// previewDeployed previews a stack to which the same program is deployed, so that the guard has a record.
func (env *environment) previewDeployed(ctx context.Context, name string, program pulumi.RunFunc) (benchmarkCase, error) {
	s, err := env.getStack(ctx, name, program)
	return env.newPulumiCase(s, program, "preview", "--expect-no-changes"), err
}

func (env *environment) previewEmpty(ctx context.Context, _ string, program pulumi.RunFunc) (benchmarkCase, error) {
	s, err := env.getEmptyStack(ctx)
	return env.newPulumiCase(s, program, "preview"), err
}

// deployToNewStack creates every resource, in a new stack and cloud each time.
func (env *environment) deployToNewStack(_ context.Context, _ string, program pulumi.RunFunc) (benchmarkCase, error) {
	return func(ctx context.Context) (sample, error) {
		s, err := newStack(ctx)
		if err != nil {
			return sample{}, err
		}
		measured, err := env.newPulumiCase(s, program, "up", "--yes", "--skip-preview")(ctx)
		return measured, errors.Join(err, s.Close())
	}, nil
}

// newPulumiCase times a command. Its peak is that of the CLI's resident set, or of a larger child's, plus the growth of
// this process's heap, in which an inline program and the simulated cloud run.
func (env *environment) newPulumiCase(s *harness.Stack, program pulumi.RunFunc, args ...string) benchmarkCase {
	return func(ctx context.Context) (measured sample, err error) {
		peak, err := env.buildPackage(ctx, "./tools/bench/peak")
		if err != nil {
			return sample{}, err
		}
		prefix := s.CommandPrefix
		defer func() { s.CommandPrefix = prefix }()
		s.CommandPrefix = append([]string{peak}, prefix...)
		stopSampling := sampleHeapGrowth()
		result, err := s.Run(ctx, program, args...)
		heapGrowth := stopSampling()
		var exitCode int
		if _, scanError := fmt.Sscan(result.Stdout, &measured.seconds, &measured.peak, &exitCode); err != nil || scanError != nil || exitCode != 0 {
			return sample{}, errors.Join(err, fmt.Errorf("pulumi %s failed:\n%.4000s", args[0], result.Output()))
		}
		return sample{measured.seconds / float64(time.Second), measured.peak + heapGrowth}, nil
	}
}

// sampleHeapGrowth returns the function that ends the sampling, and gives the largest growth of the live heap in bytes.
func sampleHeapGrowth() (stop func() float64) {
	runtime.GC()
	readLiveHeap := func() float64 {
		samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(samples)
		return float64(samples[0].Value.Uint64())
	}
	start, stopped, result := readLiveHeap(), make(chan struct{}), make(chan float64)
	go func() {
		for largest, ticks := start, time.Tick(10*time.Millisecond); ; largest = max(largest, readLiveHeap()) {
			select {
			case <-ticks:
			case <-stopped:
				result <- largest - start
				return
			}
		}
	}()
	return func() float64 {
		close(stopped)
		return <-result
	}
}
