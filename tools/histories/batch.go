package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/truce-iac/truce/internal/testing/history"
)

// historyTimeout is the time after which one history counts as hung.
const historyTimeout = 5 * time.Minute

// A batch runs histories and reports their results.
type batch struct {
	runner          history.Runner
	concurrency     int
	output          io.Writer
	isVerbose       bool
	shrinkCount     int
	outputDirectory string
	// comparesWithSimulator repeats each history in process on the simulated cloud.
	comparesWithSimulator bool
}

func (b batch) runHistories(ctx context.Context, histories []history.History) ([]history.Result, error) {
	results := make([]history.Result, len(histories))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(b.concurrency)
	for i, h := range histories {
		group.Go(func() (err error) {
			ctx, cancel := context.WithTimeout(ctx, historyTimeout)
			defer cancel()
			if err = ctx.Err(); err == nil {
				results[i], err = b.runner.Run(ctx, h)
			}
			if err != nil {
				return fmt.Errorf("%w\n%s", err, h)
			}
			return nil
		})
	}
	return results, group.Wait()
}

// A finding is a violation, or the first stop of a history that never sets both sides.
type finding struct {
	outcome history.Outcome
	edit    history.Edit
}

func classifyResult(h history.History, result history.Result) (finding, bool) {
	switch {
	case result.Outcome.IsViolation():
		return finding{result.Outcome, h.Steps[result.Step-1].Edit}, true
	case len(result.Stops) > 0 && !h.HasEdit(history.BothSides) || result.Outcome == history.Stopped:
		return finding{history.Stopped, h.Steps[result.Stops[0].Step-1].Edit}, true
	}
	return finding{}, false
}

// runAndReport returns errViolation if any history violates an invariant.
func (b batch) runAndReport(ctx context.Context, histories []history.History) error {
	start := time.Now()
	results, err := b.runHistories(ctx, histories)
	if err != nil {
		return err
	}
	indexesByFinding := map[finding][]int{}
	var violationCount, oneSidedCount, stoppedCount, unresolvedCount int
	for i, result := range results {
		if b.isVerbose {
			fmt.Fprintf(b.output, "%s\n%s\n\n", histories[i], result)
		}
		if f, found := classifyResult(histories[i], result); found {
			indexesByFinding[f] = append(indexesByFinding[f], i)
		}
		if result.Outcome.IsViolation() {
			violationCount++
		} else if result.Outcome == history.Stopped {
			unresolvedCount++
		}
		if !histories[i].HasEdit(history.BothSides) {
			oneSidedCount++
			stoppedCount += min(len(result.Stops), 1)
		}
	}
	fmt.Fprintf(b.output, "%d histories in %s: %d with a violation, %d still stopped at the end\n",
		len(histories), time.Since(start).Round(time.Second), violationCount, unresolvedCount)
	fmt.Fprintf(b.output, "%d of the %d that never set both sides were stopped (%.1f%%)\n",
		stoppedCount, oneSidedCount, 100*float64(stoppedCount)/float64(max(oneSidedCount, 1)))

	findings := slices.SortedFunc(maps.Keys(indexesByFinding), func(a, b finding) int {
		return cmp.Or(len(indexesByFinding[b])-len(indexesByFinding[a]), cmp.Compare(a.outcome, b.outcome), cmp.Compare(a.edit, b.edit))
	})
	for _, f := range findings {
		var names []string
		for _, i := range indexesByFinding[f][:min(len(indexesByFinding[f]), 6)] {
			names = append(names, histories[i].Name)
		}
		fmt.Fprintf(b.output, "%6d  %s at %q: %s\n", len(indexesByFinding[f]), f.outcome, f.edit, strings.Join(names, ", "))
	}
	for _, f := range findings[:min(max(b.shrinkCount, 0), len(findings))] {
		i := indexesByFinding[f][0]
		if err := b.printShrunk(ctx, histories[i], results[i], f); err != nil {
			return err
		}
	}
	if b.comparesWithSimulator {
		if err := b.compareWithSimulator(ctx, histories, results); err != nil {
			return err
		}
	}
	if violationCount > 0 {
		return errViolation
	}
	return nil
}

// compareWithSimulator returns errViolation if a result differs from the simulated one in its outcome, its stops or its
// entries after a complete update.
func (b batch) compareWithSimulator(ctx context.Context, histories []history.History, results []history.Result) error {
	b.runner.OpenStack = openSimulatedStack
	simulated, err := b.runHistories(ctx, histories)
	if err != nil {
		return err
	}
	summarize := func(r history.Result) string {
		return fmt.Sprintf("%s with %d stops, %v", r.Outcome, len(r.Stops), r.Trace)
	}
	differenceCount := 0
	for i, result := range results {
		if actual, expected := summarize(result), summarize(simulated[i]); actual != expected {
			differenceCount++
			fmt.Fprintf(b.output, "\n%s differs:\n  actual:    %s\n  simulated: %s\n%s\n", histories[i].Name, actual, expected, result)
		}
	}
	fmt.Fprintf(b.output, "%d of %d differ from the simulation\n", differenceCount, len(histories))
	if differenceCount > 0 {
		return errViolation
	}
	return nil
}

func (b batch) printShrunk(ctx context.Context, h history.History, result history.Result, expected finding) error {
	h, result, err := b.runner.Shrink(ctx, h, result, func(h history.History, result history.Result) bool {
		actual, _ := classifyResult(h, result)
		return actual == expected
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(b.output, "\nShrunk from %s:\n%s\n%s\n", h.Name, h, result)
	if b.outputDirectory == "" {
		return nil
	}
	if err := os.MkdirAll(b.outputDirectory, 0o755); err != nil {
		return err
	}
	name := strings.ReplaceAll(fmt.Sprint(expected.outcome, " ", h.Name, ".json"), " ", "-")
	return os.WriteFile(filepath.Join(b.outputDirectory, name), []byte(h.String()+"\n"), 0o644)
}
