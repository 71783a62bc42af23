package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/testing/simcloud"
)

// A Runner runs histories. After a stop it retries the update once, without --target and --replace, and then continues
// with the next step.
type Runner struct {
	OpenStack Opener
	// Wrap, if not nil, is applied to every Go program.
	Wrap func(pulumi.RunFunc) pulumi.RunFunc
	// PreviewFirst runs a preview before every update, whatever Step.Preview says.
	PreviewFirst bool
	// ChecksDriftAlways checks for drift after every complete update, on a copy of the state, and not only after the last.
	ChecksDriftAlways bool
}

// A Stop is a preview or update that ended with a transforms.StopError.
type Stop struct {
	Step int // from 1
	Err  error
	// IsRetry is set if the step had been stopped before.
	IsRetry bool
}

// A Result is the most severe outcome of a history.
type Result struct {
	Outcome Outcome
	Step    int // from 1
	Detail  string
	Stops   []Stop
	// Trace has the cloud's entries after each complete update, for comparing two runs of one history.
	Trace []string
	// Log has the cloud's events and the stops, each with its step.
	Log []string
}

func (r Result) String() string {
	summary := string(r.Outcome)
	if r.Outcome != OK {
		summary += fmt.Sprintf(" at step %d: %s", r.Step, r.Detail)
	}
	return summary + "\n  " + strings.Join(r.Log, "\n  ")
}

// Run runs h on a new stack, up to its first violation. The error reports a failure of the tools, never a violation.
func (r Runner) Run(ctx context.Context, h History) (_ Result, err error) {
	stack, cloud, err := r.OpenStack(ctx)
	if err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, stack.Close(), ctx.Err()) }()
	e := &execution{
		Runner: r, oracle: newOracle(cloud), stack: stack, stackName: InitialStackName, isUnversioned: h.Unversioned,
		renames: map[string]rename{}, pendingImports: map[simcloud.Object]bool{}, result: Result{Outcome: OK},
	}
	e.installNative(cmp.Or(h.NativeVersion, simcloud.NativeNew))
	for i, step := range h.Steps {
		e.stepNumber, e.isLastStep = i+1, i == len(h.Steps)-1
		if step.runsProgram() {
			e.runUpdateStep(ctx, step)
		} else {
			e.recordFailure(e.runStateStep(ctx, step))
		}
		if e.result.Outcome.IsViolation() {
			break
		}
	}
	return e.result, nil
}
