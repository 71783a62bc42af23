package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// The audit must be this many times faster than jq, within this many bytes, on stacks of this size.
const (
	minAuditSpeedup = 3
	maxAuditMemory  = 1 << 30
	auditStackSize  = 1000
)

func (env *environment) listAuditBenchmarks() []benchmark {
	return []benchmark{{"audit", env.compareAudit}}
}

func (env *environment) compareAudit(ctx context.Context) ([]row, error) {
	s, errStack := env.getServicesStack(ctx, auditStackSize)
	truce, errTruce := env.buildPackage(ctx, "./cmd/truce")
	if err := errors.Join(errStack, errTruce); err != nil {
		return nil, err
	}
	state, err := s.Export(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(env.dir, "states-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	jq := []string{"jq", "empty"}
	for i := range env.stacks {
		name := fmt.Sprintf("team%04d", i)
		path := filepath.Join(dir, name+".json")
		if err := os.WriteFile(path, bytes.ReplaceAll(state, []byte(projectName), []byte(name)), 0o600); err != nil {
			return nil, err
		}
		jq = append(jq, path)
	}
	results, err := env.runInterleaved(ctx,
		env.newCommandCase(0, "", jq...), env.newCommandCase(0, fmt.Sprintf(`"stacks": %d,`, env.stacks), truce, "audit", "--format", "json", dir))
	if err != nil {
		return nil, err
	}
	baseline, measured := results[0], results[1]
	speedup, maximum := baseline.seconds.divide(measured.seconds), slices.Max(measured.peak)
	return []row{{
		formatGrouped("`audit`, %d stacks of %d resources (%d MiB)", env.stacks, auditStackSize, env.stacks*len(state)>>20), len(speedup),
		baseline.seconds.formatDuration(), measured.seconds.formatDuration(), speedup.formatRatio(), fmt.Sprintf("≥ %d× faster", minAuditSpeedup), speedup.median() >= minAuditSpeedup,
	}, {
		"… peak memory", len(speedup), baseline.peak.formatMemory(), measured.peak.formatMemory(), fmt.Sprintf("at most %.0f MiB", maximum/(1<<20)),
		"< 1 GiB", maximum < maxAuditMemory,
	}}, nil
}
