package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/history"
)

// A checkedStack previews before each update, and records the first step that the pack fails and the first that the plan
// fails. It deploys regardless, so that the history's outcome shows whether they were right.
type checkedStack struct {
	history.CLIStack
	t                                *testing.T
	pack                             string
	step                             int
	packFailureStep, planFailureStep int
}

func (s *checkedStack) Up(ctx context.Context, update history.Update) error {
	s.step++
	var preview string
	if s.packFailureStep == 0 {
		result, err := s.Harness.Preview(ctx, update.Run, append([]string{"--policy-pack", s.pack}, planFlags...)...)
		if preview = result.Stdout; err != nil {
			// The JSON leaves out violations. That the preview below succeeds shows that the pack failed this one.
			require.Zero(s.t, s.planFailureStep)
			s.packFailureStep, preview = s.step, ""
		}
	}
	if s.planFailureStep == 0 {
		if preview == "" {
			result, err := s.Harness.Preview(ctx, update.Run, planFlags...)
			require.NoError(s.t, err)
			preview = result.Stdout
		}
		actual := runTruce(preview, "plan")
		require.NotEqual(s.t, exitError, actual.code, actual)
		if actual.code == exitFound {
			s.planFailureStep = s.step
		}
	}
	_, err := s.Harness.Up(ctx, update.Run, "--skip-preview")
	return err
}

func (s *checkedStack) Refresh(ctx context.Context) error {
	s.step++
	return s.CLIStack.Refresh(ctx)
}

func (s *checkedStack) Close() error { return nil }

func TestDocumentedDetectionTable(t *testing.T) {
	t.Parallel()
	pack, err := harness.Build(t.Context(), "./policypack", t.TempDir())
	require.NoError(t, err)
	page, err := os.ReadFile("../../docs/plan.md")
	require.NoError(t, err)
	formatStep := func(n int) string {
		if n == 0 {
			return "no"
		}
		return fmt.Sprint("step ", n)
	}
	for _, c := range history.Known() {
		t.Run(c.Name+" on "+c.NativeVersion, func(t *testing.T) {
			t.Parallel()
			s := &checkedStack{t: t, pack: pack}
			result, err := history.Runner{OpenStack: func(context.Context) (history.Stack, history.Cloud, error) {
				s.Harness = harness.ForTest(t, harness.Options{})
				return s, s.Harness.Cloud, nil
			}}.Run(t.Context(), c.History)
			require.NoError(t, err)
			require.Equal(t, c.Unwrapped, result.Outcome, result)
			outcome := string(result.Outcome)
			if result.Outcome == history.OK {
				assert.Zero(t, s.planFailureStep, "a false alarm")
			} else {
				outcome += " at " + formatStep(result.Step)
			}
			row := fmt.Sprintf("| %s | %s | %s | %s | %s |", c.Name, c.NativeVersion, outcome, formatStep(s.packFailureStep), formatStep(s.planFailureStep))
			assert.Contains(t, strings.Split(string(page), "\n"), row)
		})
	}
}
