package guard

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/guard/record"
	"github.com/truce-iac/truce/internal/resource"
)

// maxConcurrentRetirements bounds the goroutines of a large ownership transfer. The engine has its own limit.
const maxConcurrentRetirements = 64

// A retirement registers a deleted resource once more with retainOnDelete, so that the next update removes it from
// the state only. Its new name tells that update that the option was applied, which it is not under --target.
type retirement struct {
	prior *priorResource
	// successor is an entry of another resource that deleting prior would remove, if there is one.
	successor *entry
	// revoked has, for each list that has to change, the digests of the elements to remove.
	revoked []revokedList
	// revokingCopy is set if only the marker in the state can tell which of those the program has declared.
	revokingCopy *rpc.RegisterResourceRequest
}

type revokedList struct {
	source   listSource
	elements []element
}

// listDeletedResources returns the separate resources of the prior state that the engine is about to delete.
func (g *Guard) listDeletedResources() []*priorResource {
	return slices.DeleteFunc(slices.Clone(g.prior.guarded), func(p *priorResource) bool {
		return g.owners[p.key] != "" || p.recorded.IsRead || p.recorded.IsRetained || len(g.getDefiningClaims(p)) == 0
	})
}

// planRetirement returns nil if deleting p removes exactly the entries that the program has stopped declaring.
func (g *Guard) planRetirement(p *priorResource, final *snapshot) (*retirement, error) {
	plan, isNeeded := &retirement{prior: p}, false
	var undeclared []entry
	for _, claim := range selectDefiningClaims(p.catalogType, final.readClaims(&p.Resource)) {
		w := claim.Writer
		isKept := func(entries []entry) (isKept bool, err error) {
			for _, e := range entries {
				found := final.findMatches(e, p.URN)
				found.possible = slices.DeleteFunc(found.possible, func(other entry) bool { return g.wasDistinct(p, other) })
				switch {
				case !e.isIdentified():
				case len(found.certain) > 0:
					plan.successor, isKept = &found.certain[0], true
				case len(found.unnamed) > 0 && !w.DeleteRemovesEntries():
					isKept = true
				case len(found.possible) > 0 && !slices.Contains(listNames(found.possible[0]), unknownName):
					if !p.hasProvider {
						return false, g.stopUnknownProvider(plan)
					}
					return false, g.stopUnknownScope(g.locate(&p.Resource, w.Property), found.possible[0])
				case w.EntryPath == nil || len(entries) > 1:
					undeclared = append(undeclared, e)
				}
			}
			return isKept, nil
		}
		if w.Property == "" || w.EntryPath == nil {
			kept, err := isKept(listEntries(claim))
			if isNeeded = isNeeded || kept && w.DeleteRemovesEntries(); err != nil {
				return nil, err
			}
			continue
		}
		heldElements, recorded := g.listHeldElements(p, w)
		source, held := listSource{&p.Resource, w}, collectDigests(heldElements)
		maps.Copy(held, recorded.Entries)
		// Another stack's entries cannot outlive the object that they are attached to.
		isOwnerDeleted := g.isOwnerDeleted(p, w)
		list := revokedList{source: source}
		for _, e := range g.splitList(source, cmp.Or(p.liveOutputs, p.outputs)) {
			kept, err := isKept(final.readEntries(source, e))
			if err != nil {
				return nil, err
			}
			// A value that is one element, such as a whole policy, has the program's entries whatever else it has gained.
			isForeign := !held[e.digest] && (source.isList() || source.isMap())
			if kept = kept || isForeign && !isOwnerDeleted; !kept && e.name != "" {
				list.elements = append(list.elements, e)
			}
			isNeeded = isNeeded || e.name != "" && kept == w.DeleteRemovesEntries()
		}
		if len(list.elements) > 0 {
			plan.revoked = append(plan.revoked, list)
		}
	}
	if isNeeded && len(undeclared) > 0 && plan.successor != nil {
		return nil, g.stopRetirement(plan, "It also has entries that nothing declares now, which cannot be removed separately.",
			"declare all of its entries in the new resources and deploy, then remove the unwanted ones")
	}
	if !isNeeded {
		return nil, nil
	}
	return plan, nil
}

func listNames(e entry) []string {
	key := e.getKey()
	return key.names[:]
}

// wasDistinct reports whether the last update had both resources under different providers. Equal names in two
// accounts are far more common than a duplicate through two sets of credentials.
func (g *Guard) wasDistinct(p *priorResource, other entry) bool {
	prior := g.prior.byURN[other.claim.URN]
	return prior != nil && p.hasProvider && prior.hasProvider && p.recorded.Provider.Key != prior.recorded.Provider.Key &&
		resource.PackageName(p.Type) == resource.PackageName(prior.Type) &&
		slices.ContainsFunc(g.getHeldEntries().byNames[other.getKey()], func(e entry) bool { return e.claim.URN == prior.URN })
}

func (g *Guard) isOwnerDeleted(p *priorResource, w *catalog.Writer) bool {
	claim := findClaim(g.getDefiningClaims(p), w)
	if claim == nil || claim.OwningObject == nil {
		return false
	}
	owner := g.prior.byURN[claim.OwningObject.URN]
	return owner != nil && g.owners[owner.key] == "" && !owner.recorded.IsRead && !owner.recorded.IsRetained
}

func (g *Guard) stopRetirement(plan *retirement, reason, instruction string) error {
	locations := []diagnostic.Location{g.locate(&plan.prior.Resource, "")}
	message := diagnostic.Format("Deleting %s would not remove exactly what the program has stopped declaring.", formatLocation(locations[0]))
	if plan.successor != nil {
		locations = append(locations, g.locateClaim(plan.successor.claim))
		message = diagnostic.Format("Deleting %s would remove what %s declares.", formatLocation(locations[0]), formatLocation(locations[1]))
	}
	return g.stop(newDiagnostic(diagnostic.Format("%s %s", message, reason), locations, diagnostic.NewManualEdit(instruction)))
}

func (g *Guard) stopUnknownProvider(plan *retirement) error {
	return g.stopRetirement(plan, "The state does not say which provider it has.", "deploy once with it still in the program, then delete it")
}

// buildRetirement returns the request without the lists that change. It may release the lock.
func (g *Guard) buildRetirement(plan *retirement) (*rpc.RegisterResourceRequest, error) {
	p, provider := plan.prior, plan.prior.recorded.Provider
	if !p.hasProvider && plan.successor != nil && resource.PackageName(plan.successor.claim.Writer.Type) == resource.PackageName(p.Type) {
		provider = g.findRegistration(plan.successor.claim.URN).providerKey
	} else if !p.hasProvider {
		return nil, g.stopUnknownProvider(plan)
	}
	// The inputs are ignored, unless the engine has already deleted the resource to replace it.
	request := g.newRetainedRequest(p.URN, provider, cmp.Or(p.storedInputs, p.outputs), "")
	if request == nil {
		return nil, g.stopRetirement(plan, "Keeping its entries needs its provider.", "keep that provider in the program for one more update")
	}
	request.Aliases, request.AliasSpecs = []*rpc.Alias{{Alias: &rpc.Alias_Urn{Urn: p.URN}}}, true
	if !p.isRecorded && len(plan.revoked) > 0 && plan.revoked[0].source.writer.Exclusive && !g.ReportOnly &&
		g.engine.SupportsMigrations() && g.canCreateResources() {
		plan.revokingCopy = g.newRetainedRequest(p.URN, provider, p.outputs, "copy")
	}
	g.report(p.URN, "", Retired, "Deleting it would not remove exactly the entries that the program has stopped declaring.")
	return request, nil
}

// retire sends one retirement. It does not need the lock.
func (g *Guard) retire(plan *retirement, request *rpc.RegisterResourceRequest) error {
	current := cmp.Or(plan.prior.liveOutputs, plan.prior.outputs)
	if plan.prior.liveOutputs == nil && len(plan.revoked) > 0 && (plan.revoked[0].source.writer.Exclusive || plan.revoked[0].source.writer.Overwrites) {
		// Such a resource removes whatever it does not list, also if its state has never seen it.
		var err error
		if current, err = g.readDeletedResource(plan.prior, request); current == nil {
			return err
		}
	}
	var markers []string
	if plan.revokingCopy != nil {
		var recalled atomic.Value
		recall := func(_ *structpb.Struct, _, hideDiffs []string) { recalled.Store(hideDiffs) }
		if _, err := g.engine.RegisterResource(request, Edit{Recall: recall}); err != nil {
			return err
		}
		request = plan.revokingCopy
		markers, _ = recalled.Load().([]string)
	}
	for _, list := range plan.revoked {
		revoked := collectDigests(list.elements)
		if declared, exists := findMarker(list.source.writer, markers); exists {
			maps.DeleteFunc(revoked, func(digest record.Digest, _ bool) bool { return !declared[digest] })
		}
		recorded, _ := g.findRecordedList(plan.prior, list.source.writer)
		remaining := selectElements(g.splitList(list.source, current), func(e element) bool { return !revoked[e.digest] })
		writeProperty(request, list.source.writer, encodeList(list.source, remaining, recorded.IsSecret))
	}
	_, err := g.engine.RegisterResource(request, Edit{})
	return err
}

// isDeclaredUnseen reports whether the program declares a prior resource that the guard has not seen: a preview skips
// the callbacks of unknown values, and a partial run has missed registrations. It may release the lock.
func (g *Guard) isDeclaredUnseen(p *priorResource) bool {
	if !g.IsPreview && !g.IsPartial {
		return false
	}
	g.getLookAhead()
	urn := g.dryRun.owners[p.URN]
	return urn != "" && g.findRegistration(urn) == nil
}

// retireResources keeps the engine's deletes from removing a declared entry, or leaving a revoked one. It may release
// the lock.
func (g *Guard) retireResources(final *snapshot) error {
	requests, isRetired := map[*retirement]*rpc.RegisterResourceRequest{}, map[*priorResource]bool{}
	deleted := g.listDeletedResources()
	if err := g.readDeletedLists(deleted, final); err != nil {
		return err
	}
	for _, p := range deleted {
		if isRetired[p] = g.namesRenamedObject(p) || g.wasDeletedWithOwner(p); isRetired[p] {
			continue
		}
		plan, err := g.planRetirement(p, final)
		if plan != nil && g.isDeclaredUnseen(p) {
			continue
		}
		if isRetired[p] = plan != nil; plan != nil {
			requests[plan], err = g.buildRetirement(plan)
		}
		if err != nil {
			return err
		}
	}
	if err := g.checkDeletes(final, isRetired); err != nil || g.ReportOnly {
		return err
	}
	return g.runConcurrently(requests, g.retire)
}

// runConcurrently calls send for each request, and returns the first error. It releases the lock.
func (g *Guard) runConcurrently[K comparable](
	requests map[K]*rpc.RegisterResourceRequest, send func(K, *rpc.RegisterResourceRequest) error,
) (err error) {
	var group errgroup.Group
	group.SetLimit(maxConcurrentRetirements)
	g.withoutLock(func() {
		for key, request := range requests {
			group.Go(func() error { return send(key, request) })
		}
		err = group.Wait()
	})
	return err
}
