package guard

import (
	"fmt"
	"slices"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
)

// The prior state can be outdated for a resource that the program no longer declares: a replacement may have deleted
// it, and --refresh may have found other entries.

// findProducer returns the registration of the resource that produced an object of the prior state, or nil.
func (g *Guard) findProducer(o *ownership.Object) *Registration {
	if o == nil || g.prior.byURN[o.URN] == nil {
		return nil
	}
	return g.findRegistration(g.owners[g.prior.byURN[o.URN].key])
}

// namesRenamedObject reports whether every entry of p is on an object that this update replaces under another name.
// They end with that object, and the engine may have deleted p already.
func (g *Guard) namesRenamedObject(p *priorResource) bool {
	isRenamed := func(o *ownership.Object) bool {
		r := g.findProducer(o)
		return r != nil && r.replacement.isRenamed && !r.isRetained
	}
	return !slices.ContainsFunc(g.getDefiningClaims(p), func(c *ownership.Claim) bool {
		return !isRenamed(c.OwningObject) && (c.Writer.EntryPath != nil || len(c.Entries) != 1 || !isRenamed(c.Entries[0].InverseObject))
	})
}

// wasDeletedWithOwner reports whether the engine has deleted p in order to replace its owning object under the same
// name. A retirement would create it again.
func (g *Guard) wasDeletedWithOwner(p *priorResource) bool {
	claims := g.getDefiningClaims(p)
	if !p.recorded.IsDependent || g.history.IsInterrupted || len(claims) != 1 {
		return false
	}
	r := g.findProducer(claims[0].OwningObject)
	return r != nil && r.replacement.isObserved
}

// readDeletedResource is readRemoteObject for a resource that the program no longer declares.
func (g *Guard) readDeletedResource(p *priorResource, request *rpc.RegisterResourceRequest) (*structpb.Struct, error) {
	outputs, err := g.readRemoteObject(p, request)
	if err == nil || p.ID == "" {
		return outputs, err
	}
	// The test for existence imports the id, which fails if it is no import id. A read from the state works.
	if outputs, err = g.engine.ReadResource(newReadRequest(p, request, p.ID)); err != nil {
		return nil, fmt.Errorf("read %s from the cloud, where `pulumi refresh` would find whether it still exists: %w", resource.FormatURN(p.URN), err)
	}
	return outputs, nil
}

// readDeletedLists sets liveOutputs for the lists of grants whose deletion or retirement would otherwise act on
// outdated entries. It omits those that this update may have emptied, because a read fails on them. It releases the lock.
func (g *Guard) readDeletedLists(deleted []*priorResource, final *snapshot) error {
	isListed := map[objectKey]bool{}
	for _, c := range final.index.Claims() {
		if c.IsAuthoritative() && c.IsWriting() {
			isListed[objectKey{c.Writer.Relationship, c.Writer.OwningSide(), getName(c.OwningObject)}] = true
		}
	}
	isUntouched := func(e entry) bool {
		key := e.getKey()
		return !isListed[objectKey{key.relationship, catalog.Subject, key.names[catalog.Subject]}] &&
			!isListed[objectKey{key.relationship, catalog.Member, key.names[catalog.Member]}]
	}
	hasReplacedEnd := func(e entry) bool {
		recreated, _ := g.findRecreatedObject(e)
		return recreated != nil || slices.ContainsFunc([]*ownership.Object{e.claim.OwningObject, e.InverseObject}, func(o *ownership.Object) bool {
			r := g.findProducer(o)
			return r != nil && (r.replacement.isRenamed || r.replacement.isObserved)
		})
	}
	requests := map[*priorResource]*rpc.RegisterResourceRequest{}
	for _, p := range deleted {
		claims := slices.DeleteFunc(g.getDefiningClaims(p), func(c *ownership.Claim) bool {
			w := c.Writer
			return !(listSource{writer: w}).isList() || w.Mode == catalog.Additive || !w.Relationship.Grants ||
				!w.DeleteRemovesEntries() || g.isOwnerDeleted(p, w)
		})
		entries := listEntries(claims...)
		if !p.isRecorded || !p.hasProvider || g.history.IsInterrupted || !slices.ContainsFunc(entries, isUntouched) || slices.ContainsFunc(entries, hasReplacedEnd) {
			continue
		}
		if request := g.newRetainedRequest(p.URN, p.recorded.Provider, nil, ""); request != nil {
			requests[p] = request
		}
	}
	return g.runConcurrently(requests, func(p *priorResource, request *rpc.RegisterResourceRequest) (err error) {
		p.liveOutputs, err = g.readDeletedResource(p, request)
		return err
	})
}
