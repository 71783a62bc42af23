// Package monitor puts the guard between a program and the engine's resource monitor. It applies the guard's edits,
// stores its record, and serves its dry run.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"

	"github.com/truce-iac/truce/internal/guard"
	"github.com/truce-iac/truce/internal/resource"
)

// The features by which a guard finds another one between itself and the engine, which supports neither.
const (
	// GuardedFeature is supported if the run is guarded already.
	GuardedFeature = "truce:guarded"
	// TakeOverFeature is like GuardedFeature, except that a guard which can yield does so and denies it.
	TakeOverFeature = "truce:take-over"
)

// A Proxy is a connection to the resource monitor that guards the registrations sent through it.
type Proxy struct {
	grpc.ClientConnInterface
	ctx     context.Context
	cancel  context.CancelFunc
	run     Run
	options Options
	client  rpc.ResourceMonitorClient

	// guard is nil until start has run, and after it if the proxy only forwards.
	guard *guard.Guard
	start sync.Once
	// startError is set if the guard cannot work, and hasYielded if another one does.
	startError error
	hasYielded bool
	// isPassive says that requests are not edited: under ReportOnly, and in a refresh or a destroy.
	isPassive atomic.Bool
	// Finish makes the checks that need the whole program, once. Call it only after the program has succeeded.
	Finish func() error

	store      store
	callbacks  callbackServer
	transforms transformChain
	engineSide engineSideTransform
	creations  creationHook
	// inFlight is held for reading during each guarded registration.
	inFlight  sync.RWMutex
	isStopped atomic.Bool
	// isUpdate reports whether the command is an update or its preview.
	isUpdate    func() bool
	loggedStops sync.Map
}

// New returns a proxy, which the caller closes. It contacts the engine with the program's first resource.
func New(ctx context.Context, run Run, options Options) *Proxy {
	p := &Proxy{ClientConnInterface: run.Monitor, run: run, options: options, isUpdate: func() bool { return true }}
	p.ctx, p.cancel = context.WithCancel(ctx)
	p.client, p.Finish = rpc.NewResourceMonitorClient(run.Monitor), sync.OnceValue(p.finish)
	return p
}

// Close ends a dry run that is under way, and stops serving the engine's callbacks.
func (p *Proxy) Close() {
	p.cancel()
	p.callbacks.close()
	p.transforms.close()
}

// IsStopped reports whether the guard has stopped the deployment and logged the reason.
func (p *Proxy) IsStopped() bool { return p.isStopped.Load() }

// Invoke implements grpc.ClientConnInterface.
func (p *Proxy) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	forward := func() error { return p.ClientConnInterface.Invoke(ctx, method, request, response, options...) }
	switch method {
	case rpc.ResourceMonitor_RegisterResource_FullMethodName:
		return p.RegisterResource(ctx, request.(*rpc.RegisterResourceRequest), func() (*rpc.RegisterResourceResponse, error) {
			return response.(*rpc.RegisterResourceResponse), forward()
		})
	case rpc.ResourceMonitor_ReadResource_FullMethodName:
		return p.ReadResource(request.(*rpc.ReadResourceRequest), func() (*rpc.ReadResourceResponse, error) {
			return response.(*rpc.ReadResourceResponse), forward()
		})
	case rpc.ResourceMonitor_RegisterStackTransform_FullMethodName:
		if err := p.open(); err != nil {
			return err
		}
		if err := forward(); err != nil || p.guard == nil {
			return err
		}
		p.transforms.addToStack(request.(*rpc.Callback))
		return p.registerEngineSide(true)
	case rpc.ResourceMonitor_SupportsFeature_FullMethodName:
		if feature := request.(*rpc.SupportsFeatureRequest).GetId(); feature == GuardedFeature || feature == TakeOverFeature {
			if feature == TakeOverFeature && p.run.CanYield && !p.options.ReportOnly {
				p.start.Do(func() { p.hasYielded = true })
			}
			_ = p.open() // the first registration reports a failure
			response.(*rpc.SupportsFeatureResponse).HasSupport = !p.hasYielded
			return nil
		}
	}
	return forward()
}

// open reads the record and creates the guard, once.
func (p *Proxy) open() error {
	p.start.Do(func() {
		p.startError = p.protect(func() error {
			settings, err := p.loadSettings()
			if err != nil {
				return err
			}
			var engine guard.Engine
			var history guard.History
			if p.run.Monitor != nil {
				if engine, history, err = p.connect(); err != nil {
					return fmt.Errorf("truce: %w", err)
				}
			}
			settings.ReportOnly = p.options.ReportOnly || p.run.Monitor != nil && engine == nil
			p.isPassive.Store(settings.ReportOnly)
			p.guard = guard.New(settings, engine, history)
			return nil
		})
	})
	return p.startError
}

// protect runs a part of the guard. A panic fails the deployment rather than let it pass unchecked. Under ReportOnly
// nothing fails it.
func (p *Proxy) protect(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("truce: internal error: %v\n%s", cause, debug.Stack())
		}
		if stop, isStop := errors.AsType[*guard.StopError](err); isStop && p.run.Monitor != nil {
			err = p.reportStop(stop)
		} else if err != nil && p.options.ReportOnly {
			p.run.Log(rpc.LogSeverity_WARNING, err.Error())
			err = nil
		}
	}()
	return call()
}

// observe handles a registration whose inputs the guard does not need. It reports whether it needs them after all.
func (p *Proxy) observe(request *rpc.RegisterResourceRequest) (needsInputs bool, err error) {
	if request.GetType() == resource.RootStackType {
		return false, nil
	}
	if err := p.open(); err != nil || p.guard == nil {
		return false, err
	}
	if request.GetRemote() || len(request.GetTransforms()) > 0 || request.GetCustom() && p.guard.NeedsInputs(request.GetType()) {
		return true, nil
	}
	p.transforms.addResource(p.buildURN, request)
	p.guard.Observe(request)
	return false, nil
}

// RegisterResource edits request in place and calls send, unless the guard stops the deployment.
func (p *Proxy) RegisterResource(
	ctx context.Context, request *rpc.RegisterResourceRequest, send func() (*rpc.RegisterResourceResponse, error),
) error {
	needsInputs, err := p.observe(request)
	if err != nil {
		return err
	}
	var registration *guard.Registration
	if needsInputs {
		p.inFlight.RLock()
		defer p.inFlight.RUnlock()
		if err := p.protect(func() (err error) {
			registration, err = p.prepare(ctx, request)
			return err
		}); err != nil {
			return err
		}
	}
	response, err := send()
	if registration == nil {
		return err
	} else if err != nil {
		response = nil
	}
	completionError := p.protect(func() error {
		if request.GetRemote() {
			return errors.Join(p.guard.Complete(registration, response), p.completeRemoteChildren(registration.URN))
		}
		return p.guard.Complete(registration, response)
	})
	if err != nil {
		return err
	}
	return completionError
}

func (p *Proxy) prepare(ctx context.Context, request *rpc.RegisterResourceRequest) (*guard.Registration, error) {
	if request.GetRemote() || len(request.GetTransforms()) > 0 {
		if err := p.registerEngineSide(false); err != nil {
			return nil, err
		}
	}
	effective := request
	if callbacks := p.transforms.addResource(p.buildURN, request); request.GetCustom() && p.guard.NeedsInputs(request.GetType()) {
		var err error
		if effective, err = p.transforms.apply(ctx, callbacks, request); err != nil {
			return nil, err
		}
	}
	registration, err := p.guard.Register(effective, false)
	if err != nil {
		p.engineSide.edits.Store(p.buildURN(request), &guard.Edit{})
		return nil, err
	}
	if p.isPassive.Load() {
		p.engineSide.edits.Store(p.buildURN(request), &guard.Edit{})
		return registration, nil
	}
	p.engineSide.edits.Store(registration.URN, &registration.Edit)
	return registration, p.applyEdit(request, &registration.Edit)
}

// ReadResource calls send, and tells the guard the result.
func (p *Proxy) ReadResource(request *rpc.ReadResourceRequest, send func() (*rpc.ReadResourceResponse, error)) error {
	if err := p.open(); err != nil {
		return err
	}
	response, err := send()
	if err != nil || p.guard == nil {
		return err
	}
	return p.protect(func() error {
		p.guard.ObserveRead(request, response)
		return nil
	})
}

func (p *Proxy) finish() error {
	if err := p.open(); err != nil || p.guard == nil {
		return err
	}
	p.inFlight.Lock()
	defer p.inFlight.Unlock()
	return p.protect(func() error {
		if err := p.completeRemoteChildren(""); err != nil {
			return err
		}
		next, stop := p.guard.Finish()
		if next != nil && !p.isPassive.Load() {
			if err := p.store.writeRecord(next); err != nil {
				return errors.Join(stop, fmt.Errorf("truce: write the record: %w", err))
			}
		}
		return stop
	})
}

func (p *Proxy) buildURN(request *rpc.RegisterResourceRequest) string {
	return resource.NewURN(p.run.Stack, p.run.Project, request.GetParent(), request.GetType(), request.GetName()).String()
}
