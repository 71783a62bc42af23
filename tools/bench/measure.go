package main

import (
	"context"
	"runtime"
	"slices"
	"time"
)

// A sample is one run. Its peak is in bytes, and zero where it is not measured.
type sample struct{ seconds, peak float64 }

// A benchmarkCase does its work once, and fails if the outcome is not the expected one.
type benchmarkCase func(context.Context) (sample, error)

// A schedule says how often the cases run.
type schedule struct {
	rounds      int
	minDuration time.Duration
}

// A series has one value for each round.
type series []float64

// A result is all that was measured of one case.
type result struct{ seconds, peak series }

// runInterleaved runs the cases in turn, round after round. The order rotates, so that none always has the same neighbour.
func (s schedule) runInterleaved(ctx context.Context, cases ...benchmarkCase) ([]result, error) {
	results := make([]result, len(cases))
	start := time.Now()
	for round := 0; round < s.rounds || time.Since(start) < s.minDuration; round++ {
		for turn := range cases {
			i := (round + turn) % len(cases)
			runtime.GC() // the providers and the program run in this process, and a case must not collect another's garbage
			measured, err := cases[i](ctx)
			if err != nil {
				return nil, err
			}
			results[i].seconds, results[i].peak = append(results[i].seconds, measured.seconds), append(results[i].peak, measured.peak)
		}
	}
	return results, nil
}

// quantile interpolates between the two nearest values.
func (s series) quantile(q float64) float64 {
	sorted, at := slices.Sorted(slices.Values(s)), q*float64(len(s)-1)
	below := int(at)
	return sorted[below] + (at-float64(below))*(sorted[min(below+1, len(s)-1)]-sorted[below])
}

func (s series) median() float64 { return s.quantile(0.5) }

// divide and subtract compare round by round, which cancels a machine's slow drift.
func (s series) divide(o series) series {
	return s.combineWith(o, func(a, b float64) float64 { return a / b })
}
func (s series) subtract(o series) series {
	return s.combineWith(o, func(a, b float64) float64 { return a - b })
}

func (s series) combineWith(o series, combine func(a, b float64) float64) series {
	combined := make(series, len(s))
	for i := range s {
		combined[i] = combine(s[i], o[i])
	}
	return combined
}
