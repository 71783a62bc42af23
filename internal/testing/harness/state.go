package harness

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// A Change is a step of a preview for which IsChange is true.
type Change struct {
	Op  apitype.OpType
	URN resource.URN
	// Old and New are the inputs before and after.
	Old, New map[string]any
	// IsStateOnly is set if the step calls no provider: its resource is a component, or it deletes a retained resource.
	IsStateOnly bool
}

func (c Change) String() string { return fmt.Sprintf("%s %s", c.Op, c.URN.Name()) }

// IsChange reports whether op counts as a change, as it does for --expect-no-changes. Reads and refreshes do not.
func IsChange(op apitype.OpType) bool {
	return !slices.Contains([]apitype.OpType{apitype.OpSame, apitype.OpRefresh, apitype.OpRead, apitype.OpReadReplacement, apitype.OpReadDiscard}, op)
}

// Changes runs a preview and returns its changes.
func (s *Stack) Changes(ctx context.Context, program pulumi.RunFunc, flags ...string) ([]Change, error) {
	result, err := s.Preview(ctx, program, append([]string{"--json"}, flags...)...)
	if err != nil {
		return nil, err
	}
	var plan struct {
		Steps []struct {
			Op                 apitype.OpType
			URN                resource.URN
			OldState, NewState struct {
				Inputs                 map[string]any
				Custom, RetainOnDelete bool
			}
		}
	}
	if err := json.Unmarshal([]byte(result.Stdout), &plan, json.MatchCaseInsensitiveNames(true)); err != nil {
		return nil, fmt.Errorf("parse the preview: %w", err)
	}
	var changes []Change
	for _, step := range plan.Steps {
		if IsChange(step.Op) {
			isStateOnly := !step.OldState.Custom && !step.NewState.Custom || step.Op == apitype.OpDelete && step.OldState.RetainOnDelete
			changes = append(changes, Change{step.Op, step.URN, step.OldState.Inputs, step.NewState.Inputs, isStateOnly})
		}
	}
	return changes, nil
}

// Resources returns the resources in the state, with secrets shown.
func (s *Stack) Resources(ctx context.Context) ([]apitype.ResourceV3, error) {
	text, err := s.Export(ctx, "--show-secrets")
	if err != nil {
		return nil, err
	}
	var state struct{ Deployment apitype.DeploymentV3 }
	if err := json.Unmarshal(text, &state, json.MatchCaseInsensitiveNames(true)); err != nil {
		return nil, fmt.Errorf("parse the exported state: %w", err)
	}
	return state.Deployment.Resources, nil
}
