package monitor

import (
	"errors"
	"sync"
	"sync/atomic"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/proto"

	"github.com/truce-iac/truce/internal/guard"
)

// An engineSideTransform is the guard's own stack transform. Only it sees the children of remote components, and it
// restores the edits that the program's transforms undo. It costs a call for each resource, so it starts on demand.
type engineSideTransform struct {
	// registering serializes the registrations, which generation counts. Only the last one acts, because it runs
	// after all of the program's transforms.
	registering sync.Mutex
	generation  atomic.Int64
	// edits maps the URN of each request that has passed the proxy to its *guard.Edit.
	edits sync.Map
	// children maps the URN of each remote child without a known response to its *guard.Registration.
	children sync.Map
	// parents maps a URN to that of its parent.
	parents sync.Map
}

// hasAncestor is true for every resource if ancestorURN is empty.
func (t *engineSideTransform) hasAncestor(urn, ancestorURN string) bool {
	for urn != ancestorURN && urn != "" {
		parent, _ := t.parents.Load(urn)
		urn, _ = parent.(string)
	}
	return urn == ancestorURN
}

func (p *Proxy) registerEngineSide(isAgain bool) error {
	t := &p.engineSide
	t.registering.Lock()
	defer t.registering.Unlock()
	if p.run.Monitor == nil || t.generation.Load() > 0 && !isAgain {
		return nil
	}
	generation := t.generation.Load() + 1
	callback, err := addCallback(&p.callbacks, func(request *rpc.TransformRequest) (proto.Message, error) {
		response := &rpc.TransformResponse{}
		if generation < t.generation.Load() {
			return response, nil
		}
		return response, p.protect(func() error { return p.transform(request, response) })
	})
	if err == nil {
		_, err = p.client.RegisterStackTransform(p.ctx, callback)
	}
	t.generation.Store(generation)
	return err
}

func (p *Proxy) transform(transform *rpc.TransformRequest, response *rpc.TransformResponse) error {
	request := convertTransformRequest(transform)
	p.engineSide.parents.Store(p.buildURN(request), request.GetParent())
	if !request.GetCustom() || !p.guard.NeedsInputs(request.GetType()) {
		p.guard.Observe(request)
		return nil
	}
	stored, isOwn := p.engineSide.edits.Load(p.buildURN(request))
	edit, _ := stored.(*guard.Edit)
	if !isOwn {
		registration, err := p.guard.Register(request, true)
		if err != nil {
			return err
		}
		p.engineSide.children.Store(registration.URN, registration)
		edit = &registration.Edit
	}
	if p.isPassive.Load() {
		return nil
	}
	options := transform.GetOptions()
	options.Aliases, options.IgnoreChanges = addAlias(options.GetAliases(), edit), addPaths(options.GetIgnoreChanges(), edit.IgnorePaths)
	options.HideDiff = addPaths(options.GetHideDiff(), edit.Markers)
	if edit.ImportID != "" {
		options.Import = edit.ImportID
	}
	if edit.DeleteBeforeReplace {
		options.DeleteBeforeReplace = new(true)
	}
	if response.Options = options; len(edit.Values) > 0 {
		response.Properties = setValues(transform.GetProperties(), edit)
	}
	return nil
}

// completeRemoteChildren asks the engine for the responses that went to a remote component that has been
// constructed, or to all of them if componentURN is empty. A child without one has failed.
func (p *Proxy) completeRemoteChildren(componentURN string) (err error) {
	if p.options.ReportOnly && !p.run.IsPreview {
		return nil // the call would add the engine's builtin provider to the state
	}
	for urn, registration := range p.engineSide.children.Range {
		if !p.engineSide.hasAncestor(urn.(string), componentURN) {
			continue
		}
		response, lookupError := p.store.getResource(urn.(string))
		if lookupError != nil && componentURN != "" {
			continue // a component may return before its children are done
		}
		if _, isPending := p.engineSide.children.LoadAndDelete(urn); isPending {
			err = errors.Join(err, p.guard.Complete(registration.(*guard.Registration), response))
		}
	}
	return err
}
