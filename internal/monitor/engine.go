package monitor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/guard"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// engine implements guard.Engine on the resource monitor.
type engine struct {
	*store
	proxy              *Proxy
	supportsMigrations bool
	// isStackEmpty says that the prior state has nothing to refresh or destroy.
	isStackEmpty atomic.Bool
}

// connect reads the history. The engine is nil if the guard must not use it: in a refresh or a destroy, and in an
// update under ReportOnly, where even a read would add the builtin provider to the state.
func (p *Proxy) connect() (guard.Engine, guard.History, error) {
	p.store = store{ctx: p.ctx, client: p.client, isPreview: p.run.IsPreview}
	e := &engine{store: &p.store, proxy: p}
	if p.options.ReportOnly && !p.run.IsPreview {
		return nil, guard.History{}, nil
	}
	stackURN := p.buildURN(&rpc.RegisterResourceRequest{Type: resource.RootStackType, Name: p.run.Project + "-" + p.run.Stack})
	e.recordURN = p.buildURN(&rpc.RegisterResourceRequest{Type: resource.GuardRecordType, Name: componentName})
	e.journalURN = p.buildURN(&rpc.RegisterResourceRequest{Type: journalType, Name: componentName})
	if p.options.ReportOnly {
		outputs, err := e.readOutputs()
		if err != nil {
			return nil, guard.History{}, err
		}
		history, err := e.parseHistory(outputs[e.recordURN], outputs[e.journalURN])
		return e, history, err
	}
	var recordState, journalState *rpc.RegisterResourceResponse
	var isUpdate atomic.Bool
	var group errgroup.Group
	group.Go(func() (err error) {
		recordState, err = e.openComponent(resource.GuardRecordType, stackURN)
		return err
	})
	group.Go(func() error {
		info, err := p.client.GetDeploymentInfo(p.ctx, &emptypb.Empty{})
		if err != nil && status.Code(err) != codes.Unimplemented {
			return err
		}
		p.creations.isSupported = slices.Contains(info.GetSupportedFeatures(), rpc.ResourceMonitorFeature_RESOURCE_MONITOR_FEATURE_RESOURCE_HOOKS)
		// A program is not told which command runs it, but only an update and its preview call a state migration.
		var migrations []*rpc.Callback
		if e.supportsMigrations = slices.Contains(info.GetSupportedFeatures(), rpc.ResourceMonitorFeature_RESOURCE_MONITOR_FEATURE_STATE_MIGRATIONS); e.supportsMigrations {
			migration, err := addCallback(&p.callbacks, func(*rpc.StateMigrationRequest) (proto.Message, error) {
				isUpdate.Store(true)
				return &rpc.StateMigrationResponse{}, nil
			})
			if migrations = append(migrations, migration); err != nil {
				return err
			}
		}
		journalState, err = e.openComponent(journalType, stackURN, migrations...)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, guard.History{}, fmt.Errorf("read the stack's record: %w", err)
	}
	if e.supportsMigrations && !isUpdate.Load() && len(journalState.GetObject().GetFields()) > 0 {
		return nil, guard.History{}, nil
	}
	if !isUpdate.Load() && !journalState.GetUnknown() {
		p.isUpdate = sync.OnceValue(func() bool { return e.isStackEmpty.Load() || p.probeUpdate(stackURN) })
	}
	history, err := e.parseHistory(recordState.GetObject(), journalState.GetObject())
	return e, history, err
}

func (e *engine) SupportsMigrations() bool { return e.supportsMigrations }

// readOutputs returns the outputs of every resource in the stack's last checkpoint, by URN.
func (e *engine) readOutputs() (map[string]*structpb.Struct, error) {
	run := e.proxy.run
	names := []string{run.Organization + "/" + run.Project + "/" + run.Stack}
	// Self-managed backends call every organization so, and in their old layout take only the bare name. Elsewhere
	// that name could be another organization's stack.
	if run.Organization == "organization" {
		names = append(names, run.Stack)
	}
	var firstError error
	// A read from a local backend fails if the engine is writing the checkpoint.
	for delay := time.Millisecond; delay < time.Second && e.ctx.Err() == nil; delay *= 3 {
		for _, name := range names {
			result, err := e.invoke("pulumi:pulumi:readStackResourceOutputs", "stackName", name)
			if firstError = cmp.Or(firstError, err); err != nil {
				continue
			}
			outputs := map[string]*structpb.Struct{}
			for urn, state := range value.GetProtoFields(result["outputs"]) {
				outputs[urn] = newStruct(value.GetProtoFields(value.GetProtoFields(state)["outputs"]))
			}
			return outputs, nil
		}
		time.Sleep(delay)
	}
	return nil, fmt.Errorf("read the stack's prior state: %w", cmp.Or(firstError, e.ctx.Err()))
}

func (e *engine) ReadPriorState() (*guard.PriorState, error) {
	outputs, err := e.readOutputs()
	state := &guard.PriorState{Outputs: outputs}
	e.isStackEmpty.Store(err == nil)
	for urn := range outputs {
		if parsed, _ := resource.ParseURN(urn); !strings.HasPrefix(parsed.Type, "pulumi:") && !strings.HasPrefix(parsed.Type, "truce:") {
			e.isStackEmpty.Store(false)
		}
		if !strings.Contains(urn, "::"+stashType+"::"+journalPrefix) {
			continue
		}
		journal, err := e.parseJournal(outputs[urn])
		if err != nil {
			return nil, err
		} else if journal != nil {
			state.Journals = append(state.Journals, journal)
		}
	}
	return state, err
}

func (e *engine) ExistsResource(request *rpc.ExistsResourceRequest) (bool, error) {
	response, err := e.client.ExistsResource(e.ctx, request)
	if status.Code(err) == codes.Unimplemented {
		err = fmt.Errorf("this Pulumi CLI is too old; upgrade it: %w", err)
	}
	return response.GetExists(), err
}

func (e *engine) ReadResource(request *rpc.ReadResourceRequest) (*structpb.Struct, error) {
	response, err := e.client.ReadResource(e.ctx, request)
	return response.GetProperties(), err
}

func (e *engine) RegisterResource(request *rpc.RegisterResourceRequest, edit guard.Edit) (*rpc.RegisterResourceResponse, error) {
	if err := e.proxy.applyEdit(request, &edit); err != nil {
		return nil, err
	}
	e.proxy.engineSide.edits.Store(e.proxy.buildURN(request), &guard.Edit{})
	return e.client.RegisterResource(e.ctx, request)
}
