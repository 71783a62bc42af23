package monitor

import (
	"cmp"
	"slices"
	"sync"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/proto"
)

const creationHookName = "truce-created"

// A creationHook is the one resource hook through which the engine reports creations. It is registered on demand.
type creationHook struct {
	isSupported bool
	register    sync.Once
	err         error
	// observers maps a URN to its func().
	observers sync.Map
}

func (p *Proxy) addCreationHook(request *rpc.RegisterResourceRequest, observe func()) error {
	h := &p.creations
	if !h.isSupported {
		return nil
	}
	h.register.Do(func() {
		var callback *rpc.Callback
		callback, h.err = addCallback(&p.callbacks, func(request *rpc.ResourceHookRequest) (proto.Message, error) {
			if observer, exists := h.observers.Load(request.GetUrn()); exists {
				observer.(func())()
			}
			return &rpc.ResourceHookResponse{}, nil
		})
		if h.err == nil {
			_, h.err = p.client.RegisterResourceHook(p.ctx, &rpc.RegisterResourceHookRequest{Name: creationHookName, Callback: callback})
		}
	})
	h.observers.Store(p.buildURN(request), observe)
	request.Hooks = proto.CloneOf(cmp.Or(request.GetHooks(), &rpc.RegisterResourceRequest_ResourceHooksBinding{}))
	request.Hooks.AfterCreate = append(slices.Clip(request.Hooks.GetAfterCreate()), creationHookName)
	return h.err
}
