package guard

import (
	"cmp"
	"maps"
	"strings"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// A DryRun answers the registrations of a second run of the program from the prior state, as a preview would, and
// collects what that run declares. It is safe for concurrent use.
type DryRun struct {
	guard     *Guard
	program   *program
	resources []*resource.Resource
	responses map[string]*rpc.RegisterResourceResponse
	// owners maps the URN of a prior resource to the URN under which the program declares it.
	owners map[string]string
	// remoteTypes are those of the unchanged remote components, whose children are as in the prior state.
	remoteTypes  map[string]bool
	isIncomplete bool
}

// getLookAhead returns what the whole program declares. Its first call releases the lock for the dry run.
func (g *Guard) getLookAhead() *snapshot {
	if g.lookAhead != nil {
		return g.lookAhead
	}
	var d *DryRun
	if g.withoutLock(func() { d = g.runProgram() }); g.lookAhead == nil {
		resources := d.resources
		for _, p := range g.prior.guarded {
			parsed, _ := resource.ParseURN(p.URN)
			for parentType := range strings.SplitSeq(parsed.ParentType, "$") {
				if d.remoteTypes[parentType] && d.owners[p.URN] == "" {
					resources, d.owners[p.URN] = append(resources, g.getHeldEntries().resources[p.URN]), p.URN
				}
			}
		}
		g.dryRun, g.lookAhead = d, g.newSnapshot(resources)
		g.lookAhead.isIncomplete = d.isIncomplete
	}
	return g.lookAhead
}

func (g *Guard) startDryRun() *DryRun {
	d := &DryRun{
		guard: g, program: newProgram(&g.Settings), responses: map[string]*rpc.RegisterResourceResponse{},
		owners: map[string]string{}, remoteTypes: map[string]bool{},
	}
	if err := g.engine.RunProgram(d); err != nil {
		// The error is the program's own text, which may hold a secret. The real run reports it if it fails too.
		d.MarkIncomplete("it failed")
	}
	return d
}

// MarkIncomplete notes that the dry run cannot know all that the program declares.
func (d *DryRun) MarkIncomplete(reason string) {
	d.guard.mutex.Lock()
	defer d.guard.mutex.Unlock()
	d.markIncomplete(reason)
}

func (d *DryRun) markIncomplete(reason string) {
	if !d.isIncomplete {
		d.isIncomplete = true
		d.guard.report(d.program.stackURN, "", LeftAlone, "The dry run of the program is incomplete: %s.", reason)
	}
}

// Register answers a registration.
func (d *DryRun) Register(request *rpc.RegisterResourceRequest) *rpc.RegisterResourceResponse {
	return d.answer(request, false)
}

// Read answers a request to read a resource.
func (d *DryRun) Read(request *rpc.ReadResourceRequest) *rpc.ReadResourceResponse {
	response := d.answer(convertRead(request), true)
	if len(response.GetObject().GetFields()) == 0 {
		return &rpc.ReadResourceResponse{Urn: response.GetUrn(), Properties: request.GetProperties(), Unknown: true}
	}
	return &rpc.ReadResourceResponse{Urn: response.GetUrn(), Properties: response.GetObject(), Id: request.GetId()}
}

func (d *DryRun) answer(request *rpc.RegisterResourceRequest, isRead bool) *rpc.RegisterResourceResponse {
	g := d.guard
	r := g.newRegistration(request, false)
	g.mutex.Lock()
	defer g.mutex.Unlock()
	d.program.add(r)
	priorURN := d.program.resolvePriorURN(r.URN, g.prior.exists)
	outputs, p := g.prior.Outputs[priorURN], g.prior.byURN[priorURN]
	if d.owners[priorURN] = r.URN; p != nil && r.catalogType != nil && !isRead && compareInputs(r, p).isRenamed {
		outputs = nil
	}
	response := &rpc.RegisterResourceResponse{Urn: r.URN, Object: &structpb.Struct{Fields: map[string]*structpb.Value{}}}
	if request.GetCustom() || request.GetRemote() {
		maps.Copy(response.Object.Fields, outputs.GetFields())
	}
	if request.GetCustom() {
		maps.Copy(response.Object.Fields, request.GetObject().GetFields())
		response.Id = findID(r, outputs)
	}
	switch {
	case isProviderType(r.Type):
		_, response.Id, _ = strings.CutLast(g.program.providerReferences[r.key], "::")
	case request.GetRemote() && g.prior.record.Resources[r.key].Fingerprint == r.fingerprint && !g.history.IsInterrupted:
		d.remoteTypes[r.Type] = true
	case request.GetRemote():
		d.markIncomplete(resource.FormatURN(r.URN) + " is a new or changed component in another language")
	case r.catalogType != nil:
		if r.Passive = isRead; outputs != nil || isRead {
			r.setResponse(response, true)
		}
		d.resources = append(d.resources, r.toResource())
		if g.inputDigests[r.URN] == "" {
			g.inputDigests[r.URN] = r.inputDigest
		}
	}
	d.responses[r.URN] = response
	return response
}

// findID returns a prior resource's id. Where the outputs omit it, the object's name stands in, which is equal to the
// id once normalized.
func findID(r *Registration, outputs *structpb.Struct) string {
	id := lookupText(outputs, "id")
	if r.catalogType != nil && len(r.catalogType.Producers) > 0 {
		id = cmp.Or(id, lookupText(outputs, r.catalogType.Producers[0].NameProperty))
	}
	return id
}

// GetResource answers the engine's function of that name, by which an SDK resolves a resource reference.
func (d *DryRun) GetResource(urn string) *structpb.Struct {
	d.guard.mutex.Lock()
	defer d.guard.mutex.Unlock()
	response := d.responses[urn]
	state := cmp.Or(d.guard.prior.Outputs[urn], &structpb.Struct{})
	if len(response.GetObject().GetFields()) > 0 {
		state = response.GetObject()
	}
	return &structpb.Struct{Fields: map[string]*structpb.Value{
		"urn": structpb.NewStringValue(urn), "state": structpb.NewStructValue(state),
		"id": structpb.NewStringValue(cmp.Or(response.GetId(), lookupText(state, "id"), value.UnknownText)),
	}}
}

// ResolveProvider returns the engine's reference for a provider of the dry run, if the real run has registered it.
func (d *DryRun) ResolveProvider(reference string) (_ string, isRegistered bool) {
	d.guard.mutex.Lock()
	defer d.guard.mutex.Unlock()
	urn, _, isExplicit := strings.CutLast(reference, "::")
	reference = d.guard.program.providerReferences[hashURN(urn)]
	return reference, !isExplicit || reference != ""
}
