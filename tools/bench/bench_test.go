package main

import (
	"context"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCaseOrderRotates(t *testing.T) {
	var order string
	newFixedCase := func(name string, seconds float64) benchmarkCase {
		return func(context.Context) (sample, error) {
			order += name
			return sample{seconds: seconds}, nil
		}
	}
	results, err := schedule{rounds: 3}.runInterleaved(t.Context(), newFixedCase("a", 1), newFixedCase("b", 2), newFixedCase("c", 3))
	require.NoError(t, err)
	assert.Equal(t, "abc"+"bca"+"cab", order)
	assert.Equal(t, series{2, 2, 2}, results[1].seconds)
}

func TestRowsCompareRoundByRound(t *testing.T) {
	baseline, truce := result{seconds: series{0.1, 0.2, 0.4}}, result{seconds: series{0.15, 0.22, 0.48}}
	assert.Equal(t, "| x | 3 | 200 ms (150 to 300) | 220 ms (185 to 350) | 1.20× (1.15 to 1.35) | ≤ 1.1× | **no** |",
		newSlowdownRow("x", baseline, truce, 1.1).String())
	assert.True(t, newSlowdownRow("x", baseline, truce, 1.25).met)
}

// Each case checks its own outcome. The benchmarks that need Node or jq are left out.
func TestBenchmarksRun(t *testing.T) {
	if testing.Short() {
		t.Skip("builds executables and starts the Pulumi CLI")
	}
	var table strings.Builder
	require.NoError(t, run(t.Context(), options{
		rows:      regexp.MustCompile(`skew/analyze/duplicates|wrap/.*/native/10$|host/preview/10$|growth/(plan|.*/20$)`),
		packSizes: []int{10}, wrapSizes: []int{10}, skew: 10, schedule: schedule{rounds: 1},
	}, &table, io.Discard))
	for _, description := range []string{"Wrapped, first `up`, 10", "`truce run`", "10 duplicates, one finding | 1 |", "`plan`, 100 against 10", "`diff`, 200", "`fmt`, 200"} {
		assert.Contains(t, table.String(), description)
	}
}
