package guard_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/guard"
	"github.com/truce-iac/truce/internal/guard/record"
	"github.com/truce-iac/truce/internal/policies"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/testing/fixture"
	"github.com/truce-iac/truce/internal/value"
)

// A step is one call of a program, with the engine's response.
type step struct {
	request  *rpc.RegisterResourceRequest
	response *rpc.RegisterResourceResponse
	isRead   bool
}

func buildURN(token, name string) string {
	return resource.NewURN("dev", "demo", "", token, name).String()
}

func encodeStruct(properties map[string]any) *structpb.Struct {
	return value.EncodeProto(properties).GetStructValue()
}

// buildSteps converts a fixture's resources. Those in renamed get a new name.
func buildSteps(resources []*resource.Resource, renamed ...string) (steps []step) {
	references, urns := map[string]string{}, map[string]string{}
	for _, r := range resources {
		providerType, settings := "pulumi:providers:"+resource.PackageName(r.Type), fmt.Sprint(resource.PackageName(r.Type), r.Provider.Settings)
		if references[settings] == "" {
			name := fmt.Sprint("provider-", len(references))
			references[settings] = buildURN(providerType, name) + "::id"
			steps = append(steps, step{
				request:  &rpc.RegisterResourceRequest{Type: providerType, Name: name, Custom: true, Object: encodeStruct(r.Provider.Settings)},
				response: &rpc.RegisterResourceResponse{Urn: buildURN(providerType, name), Id: "id", Object: encodeStruct(r.Provider.Settings)},
			})
		}
		urn, _ := resource.ParseURN(r.URN)
		if slices.Contains(renamed, urn.Name) {
			urn.Name += "-renamed"
		}
		urns[r.URN] = buildURN(r.Type, urn.Name)
		request := &rpc.RegisterResourceRequest{
			Type: r.Type, Name: urn.Name, Custom: true, Object: encodeStruct(r.Inputs), IgnoreChanges: r.IgnoreChanges,
			Provider: references[settings], Version: r.Provider.Version,
			PropertyDependencies: map[string]*rpc.RegisterResourceRequest_PropertyDependencies{},
		}
		for name, dependencies := range r.Dependencies {
			request.PropertyDependencies[name] = &rpc.RegisterResourceRequest_PropertyDependencies{}
			for _, dependency := range dependencies {
				request.PropertyDependencies[name].Urns = append(request.PropertyDependencies[name].Urns, urns[dependency])
			}
		}
		outputs := map[string]any{}
		maps.Copy(outputs, r.Outputs)
		maps.Copy(outputs, r.Inputs)
		steps = append(steps, step{request, &rpc.RegisterResourceResponse{Urn: urns[r.URN], Id: r.ID, Object: encodeStruct(outputs)}, r.Passive})
	}
	return steps
}

// A fakeEngine has a prior state, and a cloud that equals it.
type fakeEngine struct {
	prior, program []step
}

func (e *fakeEngine) ReadPriorState() (*guard.PriorState, error) {
	state := &guard.PriorState{Outputs: map[string]*structpb.Struct{}}
	for _, s := range e.prior {
		state.Outputs[s.response.GetUrn()] = s.response.GetObject()
	}
	return state, nil
}

func (e *fakeEngine) RunProgram(dryRun *guard.DryRun) error {
	for _, s := range e.program {
		if s.isRead {
			dryRun.Read(convertRead(s))
		} else {
			dryRun.Register(s.request)
		}
	}
	return nil
}

func convertRead(s step) *rpc.ReadResourceRequest {
	return &rpc.ReadResourceRequest{Type: s.request.GetType(), Name: s.request.GetName(), Provider: s.request.GetProvider(), Id: s.response.GetId()}
}

func (*fakeEngine) WriteJournal(*record.Record) error                       { return nil }
func (*fakeEngine) SupportsMigrations() bool                                { return true }
func (*fakeEngine) ExistsResource(*rpc.ExistsResourceRequest) (bool, error) { return true, nil }

func (*fakeEngine) ReadResource(request *rpc.ReadResourceRequest) (*structpb.Struct, error) {
	return request.GetProperties(), nil
}

func (*fakeEngine) RegisterResource(*rpc.RegisterResourceRequest, guard.Edit) (*rpc.RegisterResourceResponse, error) {
	return &rpc.RegisterResourceResponse{}, nil
}

type runResult struct {
	record *record.Record
	// names has the resources that each action was about.
	names map[guard.Action][]string
	err   error
}

func runGuard(engine *fakeEngine, history guard.History, isPreview bool) (result runResult) {
	result.names = map[guard.Action][]string{}
	isExempt := func(...diagnostic.Location) bool { return false }
	g := guard.New(guard.Settings{
		Catalog: catalog.Builtin(), Project: "demo", Stack: "dev", IsPreview: isPreview, IsVerbose: true,
		Checks: guard.Checks{DescribeConflict: policies.NewConflictDiagnostic, AllowsConflict: isExempt, AllowsUnguarded: isExempt},
		OnDecision: func(d guard.Decision) {
			urn, _ := resource.ParseURN(d.URN)
			result.names[d.Action] = append(result.names[d.Action], urn.Name)
		},
	}, engine, history)
	for _, s := range engine.program {
		if s.isRead {
			g.ObserveRead(convertRead(s), &rpc.ReadResourceResponse{Properties: s.response.GetObject()})
			continue
		}
		registration, err := g.Register(s.request, false)
		if err == nil {
			err = g.Complete(registration, s.response)
		}
		if err != nil {
			return runResult{nil, result.names, err}
		}
	}
	result.record, result.err = g.Finish()
	return result
}

// findExpectation returns what the policies report as mandatory for resources, which the fixture tests check.
func findExpectation(resources []*resource.Resource) (hasConflict bool, unguarded []string) {
	diagnostics, claims := fixture.RunPolicies(resources)
	for _, d := range diagnostics {
		urn, _ := resource.ParseURN(d.Locations[0].URN)
		hasConflict = hasConflict || d.Policy == policies.OwnershipConflict.Name && d.Level == diagnostic.Mandatory
		for _, claim := range claims {
			if d.Policy == policies.UnguardedSide.Name && claim.URN == d.Locations[0].URN && claim.Writer.Property == d.Locations[0].Property &&
				claim.Writer.MayEdit() && !claim.Writer.IsAdvisory() && !claim.IsWrapped {
				unguarded = append(unguarded, urn.Name)
			}
		}
	}
	return hasConflict, unguarded
}

func hasEqualResources(resources []*resource.Resource) bool {
	seen := map[string]bool{}
	for _, r := range resources {
		seen[fmt.Sprint(r.Type, r.Inputs)] = true
	}
	return len(seen) < len(resources)
}

func TestEveryCaseIsStoppedOrGuarded(t *testing.T) {
	for _, c := range fixture.LoadCases() {
		for command, resources := range map[string][]*resource.Resource{"preview": c.BuildFirstPreview(), "update": c.BuildState()} {
			t.Run(c.String()+"/"+command, func(t *testing.T) {
				hasConflict, unguarded := findExpectation(resources)
				result := runGuard(&fakeEngine{program: buildSteps(resources)}, guard.History{}, command == "preview")
				_, isStopped := errors.AsType[*guard.StopError](result.err)
				switch {
				case !hasConflict:
					require.NoError(t, result.err)
					assert.Subset(t, result.names[guard.Ignored], unguarded)
				case !hasEqualResources(resources):
					assert.True(t, isStopped, "the error is %v", result.err)
				}
			})
		}
	}
}

func TestEveryCorrectCaseNeedsNoEditOnceDeployed(t *testing.T) {
	for _, c := range fixture.LoadCases() {
		if hasConflict, _ := findExpectation(c.BuildState()); hasConflict {
			continue
		}
		t.Run(c.String(), func(t *testing.T) {
			steps := buildSteps(c.BuildState())
			deployed := runGuard(&fakeEngine{program: steps}, guard.History{}, false)
			require.NoError(t, deployed.err)
			for _, history := range []guard.History{{}, {Record: deployed.record}, {Record: deployed.record, IsInterrupted: true}} {
				result := runGuard(&fakeEngine{steps, steps}, history, false)
				require.NoError(t, result.err)
				assert.Subset(t, []guard.Action{guard.Ignored, guard.LeftAlone, guard.Ordered}, slices.Collect(maps.Keys(result.names)))
			}
		})
	}
}

// A rename must never let the engine delete an entry that a whole resource declares.
func TestEveryRenamedAttachmentIsKeptOrStopped(t *testing.T) {
	checkedCount := 0
	for _, c := range fixture.LoadCases() {
		resources := c.BuildState()
		if hasConflict, _ := findExpectation(resources); hasConflict {
			continue
		}
		var expected, uneditable []string
		_, claims := fixture.RunPolicies(resources)
		for _, claim := range claims {
			w := claim.Writer
			isNamed := len(claim.Entries) > 0 && (w.Mode == catalog.Singleton || claim.Entries[0].InverseObject != nil)
			if urn, _ := resource.ParseURN(claim.URN); w.Property == "" && isNamed && !w.IsAdvisory() && !w.Absent &&
				w.DeleteRemovesEntries() && claim.OwningObject != nil {
				if w.MayEdit() && !claim.IsWrapped {
					expected = append(expected, urn.Name)
				} else if !slices.Contains(expected, urn.Name) {
					uneditable = append(uneditable, urn.Name)
				}
			}
		}
		checkedCount += len(expected)
		t.Run(c.String(), func(t *testing.T) {
			steps := buildSteps(resources)
			deployed := runGuard(&fakeEngine{program: steps}, guard.History{}, false)
			result := runGuard(&fakeEngine{steps, buildSteps(resources, expected...)}, guard.History{Record: deployed.record}, false)
			require.NoError(t, result.err)
			kept := result.names[guard.Retired]
			for _, name := range result.names[guard.Aliased] {
				kept = append(kept, strings.TrimSuffix(name, "-renamed"))
			}
			assert.Subset(t, kept, expected)

			for _, name := range uneditable {
				result = runGuard(&fakeEngine{steps, buildSteps(resources, name)}, guard.History{Record: deployed.record}, false)
				assert.Len(t, slices.Concat(result.names[guard.Stopped], result.names[guard.Aliased], result.names[guard.Retired]), 1, name)
			}
		})
	}
	assert.Greater(t, checkedCount, 100)
}
