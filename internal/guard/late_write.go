package guard

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/guard/record"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// A resource can be registered only once in an update. Where the end of the program shows that it needs another write,
// the guard registers a copy of it with retainOnDelete, which the next update deletes from the state only.

// newRetainedRequest returns the registration of a resource that the program does not declare. It is nil if the
// resource's provider is not registered.
func (g *Guard) newRetainedRequest(urn string, provider record.Provider, inputs *structpb.Struct, discriminator string) *rpc.RegisterResourceRequest {
	reference := g.program.providerReferences[provider.Key]
	if provider.Key != "" && reference == "" {
		return nil
	}
	parsed, _ := resource.ParseURN(urn)
	plugin, fields := g.program.plugins[resource.PackageName(parsed.Type)], maps.Clone(inputs.GetFields())
	delete(fields, "id")
	// The state may have an earlier one of that name, which the engine would prefer to an alias.
	digest := record.Hash(string(hashURN(urn)), discriminator)
	for g.prior.exists(g.buildURN(g.program.stackURN, parsed.Type, parsed.Name+retiredInfix+string(digest))) {
		digest = record.Hash(string(digest))
	}
	return &rpc.RegisterResourceRequest{
		Type: parsed.Type, Name: parsed.Name + retiredInfix + string(digest),
		Parent: g.program.stackURN, Custom: true, Object: &structpb.Struct{Fields: fields}, AcceptSecrets: true, SupportsPartialValues: true,
		RetainOnDelete: new(true), Protect: new(false), IgnoreChanges: []string{"*", resource.RetiredMarker},
		Provider: reference, Version: cmp.Or(provider.Version, plugin.GetVersion()), PluginDownloadURL: plugin.GetPluginDownloadURL(),
		PluginChecksums: plugin.GetPluginChecksums(), PackageRef: plugin.GetPackageRef(),
	}
}

// writeProperty makes a retained request write one property, or remove it if v is nil, and ignore the others.
func writeProperty(request *rpc.RegisterResourceRequest, w *catalog.Writer, v *structpb.Value) {
	path, fields := splitProperty(w), request.Object.Fields
	if request.IgnoreChanges[0] == "*" {
		request.IgnoreChanges = append(slices.Sorted(maps.Keys(fields)), resource.RetiredMarker)
	}
	if fields[path[0]] = replacePath(fields[path[0]], path[1:], v); fields[path[0]] == nil {
		delete(fields, path[0])
	}
	request.IgnoreChanges = slices.DeleteFunc(request.IgnoreChanges, func(name string) bool { return name == path[0] })
}

// canCopy reports whether a copy of r would be applied. It may release the lock.
func (g *Guard) canCopy(r *Registration) bool {
	return !g.ReportOnly && r.ID != "" && (r.providerKey.Key == "" || g.program.providerReferences[r.providerKey.Key] != "") &&
		g.canCreateResources()
}

func (g *Guard) newCopy(r *Registration, w *catalog.Writer, inputs *structpb.Struct) *rpc.RegisterResourceRequest {
	return g.newRetainedRequest(r.URN, r.providerKey, inputs, w.Relationship.ID+w.Property+strconv.Itoa(g.prior.completed.Sequence))
}

// importCopy returns the request for a copy that imports the remote object of r and ignores every input, with the
// object's current outputs. Both are nil if the object does not exist. It releases the lock.
func (g *Guard) importCopy(r *Registration, w *catalog.Writer, outputs *structpb.Struct) (_ *rpc.RegisterResourceRequest, live *structpb.Struct, err error) {
	request := g.newCopy(r, w, nil)
	current := &priorResource{catalogType: r.catalogType, outputs: outputs, storedInputs: findStoredInputs(g.Catalog, r.Type, outputs)}
	current.URN, current.Type, current.ID = request.GetName(), r.Type, r.ID
	if g.withoutLock(func() { live, err = g.readRemoteObject(current, request) }); live == nil {
		return nil, nil, err
	}
	// The import takes its inputs from the cloud, so only a read tells all that have to be ignored.
	request = g.newCopy(r, w, live)
	delete(request.Object.Fields, g.Catalog.LookupProvider(r.Type).GetStoredInputs())
	request.ImportId = r.ID
	return request, live, nil
}

// canCreateResources reports whether the engine applies new resources, which it does not under --target. It releases
// the lock.
func (g *Guard) canCreateResources() bool {
	if g.canCreate == nil {
		var response *rpc.RegisterResourceResponse
		var err error
		g.withoutLock(func() {
			response, err = g.engine.RegisterResource(&rpc.RegisterResourceRequest{
				Type: probeType, Name: "probe" + retiredInfix + strconv.Itoa(g.prior.completed.Sequence), Parent: g.program.stackURN,
			}, Edit{})
		})
		g.canCreate = new(err == nil && !response.GetUnknown())
	}
	return *g.canCreate
}

const probeType = "truce:index:Probe"

// revokeLate removes entries from a list whose resource has been registered without that. It reports whether they are
// gone. It releases the lock.
func (g *Guard) revokeLate(r *Registration, l *list, orphans []element) (isRevoked bool, err error) {
	w, source, revoked := l.writer, listSource{&r.Resource, l.writer}, collectDigests(orphans)
	if !hasNamedEntries(w) || !g.canCopy(r) {
		return false, nil
	}
	request, live, err := g.importCopy(r, w, r.outputs)
	elements := restoreSpelling(g.splitList(source, live), g.splitList(source, findStoredInputs(g.Catalog, r.Type, r.outputs)))
	remaining := selectElements(elements, func(e element) bool { return !revoked[e.digest] })
	if len(remaining) == len(elements) {
		return err == nil, err
	}
	var list *structpb.Value
	if len(remaining) > 0 || !l.needsIgnore {
		list = encodeList(source, remaining, l.change.recorded.IsSecret)
	}
	writeProperty(request, w, list)
	g.report(r.URN, w.Property, Emptied, "Only the end of the program showed that nothing declares %d of its entries, so a copy of it revokes them.",
		len(elements)-len(remaining))
	g.withoutLock(func() { _, err = g.engine.RegisterResource(request, Edit{}) })
	return err == nil, err
}

// restoreLate writes a writer's entries again after a replacement has removed some, and reports whether it could. A
// separate resource is created anew. It releases the lock.
func (g *Guard) restoreLate(r *Registration, w *catalog.Writer) (isRestored bool, err error) {
	outputs := g.prior.Outputs[r.URN]
	if r.prior != nil {
		outputs = r.prior.outputs // it may have had another name
	}
	if outputs == nil || w.Property == "" && w.Mode != catalog.Additive || !g.canCopy(r) {
		return false, nil
	}
	request := g.newCopy(r, w, cmp.Or(findStoredInputs(g.Catalog, r.Type, outputs), outputs))
	if isPropertyWriter(w) {
		if request, _, err = g.importCopy(r, w, outputs); request == nil {
			return false, err
		}
	}
	// The state's lists may have other writers' entries, so only the program's own are sent.
	inputs := value.EncodeProto(r.Inputs).GetStructValue()
	for _, other := range r.catalogType.Writers {
		if other.Property != "" && (other == w || !isPropertyWriter(w)) {
			input, isSecret := lookupPath(inputs, splitProperty(other))
			writeProperty(request, other, wrapSecretIf(isSecret && input != nil, input))
		}
	}
	g.report(r.URN, w.Property, Restored, "An object that it names is replaced under the same name, so a copy of it writes its entries again.")
	g.withoutLock(func() { _, err = g.engine.RegisterResource(request, Edit{}) })
	return err == nil, err
}
