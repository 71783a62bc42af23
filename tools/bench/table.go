package main

import (
	"fmt"
	"math"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

const header = "| What | Rounds | Baseline | Truce | Result | Target | Met |\n|---|--:|---|---|---|---|---|\n"

type row struct {
	description                     string
	rounds                          int
	baseline, truce, result, target string
	met                             bool
}

func (r row) String() string {
	met := "**no**"
	if r.met {
		met = "yes"
	}
	return fmt.Sprintf("| %s | %d | %s | %s | %s | %s | %s |", r.description, r.rounds, r.baseline, r.truce, r.result, r.target, met)
}

// newSlowdownRow returns the row of a comparison whose time may be at most maximum times the baseline's.
func newSlowdownRow(description string, baseline, truce result, maximum float64) row {
	ratio := truce.seconds.divide(baseline.seconds)
	return row{
		description, len(ratio), baseline.seconds.formatDuration(), truce.seconds.formatDuration(), ratio.formatRatio(),
		fmt.Sprintf("≤ %.3g×", maximum), ratio.median() <= maximum,
	}
}

// formatQuartiles prints the median, then the first and third quartiles.
func (s series) formatQuartiles(scale float64, decimals int, unit string) string {
	return fmt.Sprintf("%.*f%s (%.*f to %.*f)",
		decimals, s.median()*scale, unit, decimals, s.quantile(0.25)*scale, decimals, s.quantile(0.75)*scale)
}

func (s series) formatDuration() string {
	if math.Abs(s.median()) < 1 {
		return s.formatQuartiles(1000, 0, " ms")
	}
	return s.formatQuartiles(1, 2, " s")
}

func (s series) formatRatio() string  { return s.formatQuartiles(1, 2, "×") }
func (s series) formatMemory() string { return s.formatQuartiles(1.0/(1<<20), 0, " MiB") }

// formatGrouped is Sprintf with separators in large numbers.
func formatGrouped(format string, args ...any) string {
	return message.NewPrinter(language.English).Sprintf(format, args...)
}
