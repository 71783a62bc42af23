package guard

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/guard/record"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// PriorState is what the engine tells a program about its own stack: outputs, but no inputs, options or providers.
type PriorState struct {
	// Outputs are keyed by URN.
	Outputs map[string]*structpb.Struct
	// Journals are those that were written after the record.
	Journals []*record.Record
}

// A priorIndex is the prior state, with what the history adds to it.
type priorIndex struct {
	*PriorState
	// completed is the record of the last completed update, upgraded if need be. record also has the journals.
	completed, record *record.Record
	// guarded has the managed resources of the catalog's types, sorted by URN.
	guarded []*priorResource
	byURN   map[string]*priorResource
	// providerURNs has the provider resources of each package.
	providerURNs map[string][]string
	// The remaining fields are built on demand.
	held        *snapshot
	omittedURNs map[string]bool
	byIdentity  map[string][]*priorResource
}

// A priorResource has its outputs as its Inputs, because they show what it has in the cloud.
type priorResource struct {
	resource.Resource
	catalogType *catalog.Type
	key         record.Digest
	outputs     *structpb.Struct
	// liveOutputs are set if the resource is to be deleted, and has been read from the cloud.
	liveOutputs *structpb.Struct
	// storedInputs are the inputs that the provider keeps among the outputs, or nil.
	storedInputs *structpb.Struct
	recorded     record.Resource
	// isRecorded says that the record has the resource, and hasProvider that recorded.Provider is right.
	isRecorded, hasProvider bool
}

func (p *priorIndex) exists(urn string) bool { return p.Outputs[urn] != nil }

// loadPriorState sets g.prior. It may release the lock.
func (g *Guard) loadPriorState() error {
	if g.prior != nil {
		return nil
	}
	var state *PriorState
	var err error
	if g.withoutLock(func() { state, err = g.readPriorState() }); err != nil || g.prior != nil {
		return err
	}
	prior := &priorIndex{
		PriorState: state, completed: cmp.Or(g.history.Record, record.New()).Clone(),
		byURN: map[string]*priorResource{}, providerURNs: map[string][]string{},
	}
	prior.record = prior.completed.Clone()
	for _, journal := range state.Journals {
		prior.record.Merge(journal)
	}
	for name := range prior.record.Recreated {
		if _, exists := g.recreated[name]; !exists {
			g.recreated[name] = nil
		}
	}
	for _, urn := range slices.Sorted(maps.Keys(state.Outputs)) {
		parsed, _ := resource.ParseURN(urn)
		if isProviderType(parsed.Type) {
			name := resource.TypeName(parsed.Type)
			prior.providerURNs[name] = append(prior.providerURNs[name], urn)
		} else if t := g.Catalog.LookupType(parsed.Type); t != nil && !isInternalName(parsed.Name) {
			p := &priorResource{catalogType: t, key: hashURN(urn), outputs: state.Outputs[urn]}
			p.URN, p.Type, p.ID = urn, parsed.Type, lookupText(p.outputs, "id")
			prior.guarded, prior.byURN[urn] = append(prior.guarded, p), p
		}
	}
	g.prior = prior
	providers := map[record.Digest]*resource.Provider{}
	for _, p := range prior.guarded {
		p.storedInputs = findStoredInputs(g.Catalog, p.Type, p.outputs)
		p.Outputs, p.Inputs = value.DecodeProtoProperties(p.outputs, p.catalogType.Properties), value.DecodeProtoProperties(p.storedInputs, p.catalogType.Properties)
		maps.Copy(p.Inputs, p.Outputs)
		g.resolvePriorProvider(p, providers)
	}
	g.upgradeVersion1()
	return nil
}

// resolvePriorProvider takes a resource's provider from the record, or else from the prior state if that has only
// one candidate. providers caches those that the program has not registered.
func (g *Guard) resolvePriorProvider(p *priorResource, providers map[record.Digest]*resource.Provider) {
	candidates := g.prior.providerURNs[resource.PackageName(p.Type)]
	explicit := slices.DeleteFunc(slices.Clone(candidates), isDefaultProvider)
	p.recorded, p.isRecorded = g.prior.record.Resources[p.key]
	p.isRecorded = p.isRecorded && !p.recorded.IsUnseen
	providerIndex := slices.IndexFunc(explicit, func(urn string) bool { return hashURN(urn) == p.recorded.Provider.Key })
	switch {
	case p.isRecorded && (p.recorded.Provider.Key == "" || providerIndex >= 0):
	case len(candidates) == 1 && len(explicit) == 1:
		providerIndex, p.recorded.Provider = 0, record.Provider{Key: hashURN(explicit[0])}
	case len(candidates) > 0 && len(explicit) == 0:
		p.recorded.Provider = record.Provider{Version: lookupText(g.prior.Outputs[candidates[0]], "version")}
	default:
		p.Provider = resource.NewUnknownProvider(p.URN)
		return
	}
	key := p.recorded.Provider
	if p.hasProvider, p.Provider = true, cmp.Or(providers[key.Key], g.program.findProvider(key, p.Type)); p.Provider == nil {
		urn := explicit[providerIndex]
		p.Provider = resource.NewProvider(urn, value.DecodeProtoProperties(g.prior.Outputs[urn], listProviderSettings(g.Catalog, p.Type)))
		providers[key.Key] = p.Provider
	}
}

// upgradeVersion1 adds the lists of a record of version 1 to g.prior.record.
func (g *Guard) upgradeVersion1() {
	if g.history.Version1 == nil {
		return
	}
	var resources []*resource.Resource
	for _, p := range g.prior.guarded {
		resources = append(resources, &p.Resource)
	}
	shown := g.newSnapshot(resources)
	for _, p := range g.prior.guarded {
		for _, w := range p.catalogType.Writers {
			if !isPropertyWriter(w) {
				continue
			}
			source := listSource{&p.Resource, w}
			elements := g.splitList(source, p.outputs)
			var entries []record.Entry
			for _, e := range elements {
				for _, entry := range shown.readEntries(source, e) {
					if entry.InverseObject != nil {
						entries = append(entries, record.Entry{Name: e.name, ProducerURN: entry.InverseObject.URN})
					}
				}
			}
			list, exists := g.history.Version1.UpgradeList(p.URN, w.Property, entries)
			if list.IsSet && !hasNamedEntries(w) {
				list.Entries = collectDigests(elements)
			}
			if key := g.hashList(source, p.outputs, p.recorded.Provider); exists {
				g.prior.completed.Lists[key], g.prior.record.Lists[key] = list, g.prior.record.Lists[key].Union(list)
			}
		}
	}
}

// hashList returns a list's key in the record. It is made from the outputs that identify the owning object, so it
// does not change with the URN.
func (g *Guard) hashList(source listSource, outputs *structpb.Struct, provider record.Provider) record.Digest {
	w := source.writer
	parts := []string{w.Type, w.Relationship.ID, w.Property}
	if !isPropertyWriter(w) {
		parts = append(parts, string(provider.Key)) // its outputs may not show the account
	}
	for _, name := range listIdentifyingProperties(g.Catalog, w) {
		v, _ := lookupPath(outputs, []string{name})
		parts = append(parts, formatCanonical(v))
	}
	return record.Hash(parts...)
}

// hashNewList returns the key under which a journal has the list of a resource whose outputs may change.
func hashNewList(resourceKey record.Digest, w *catalog.Writer) record.Digest {
	return record.Hash(string(resourceKey), w.Relationship.ID, w.Property)
}

// findRecordedList returns what the program has declared in a list. isKnown is false if no update has recorded it.
func (g *Guard) findRecordedList(p *priorResource, w *catalog.Writer) (list record.List, isKnown bool) {
	list, isKnown = g.prior.record.Lists[g.hashList(listSource{&p.Resource, w}, p.outputs, p.recorded.Provider)]
	if journaled, exists := g.prior.record.Lists[hashNewList(p.key, w)]; exists {
		return list.Union(journaled), true
	}
	return list, isKnown || p.isRecorded && isPropertyWriter(w)
}

// findCompletedList is findRecordedList without the journals of later, unfinished updates.
func (g *Guard) findCompletedList(p *priorResource, w *catalog.Writer) (list record.List, exists bool) {
	list, exists = g.prior.completed.Lists[g.hashList(listSource{&p.Resource, w}, p.outputs, p.recorded.Provider)]
	return list, exists
}

// listHeldElements returns the elements that the outputs show and the program has declared. Without a record,
// those are all that it shows, unless the provider's stored inputs lack the property. It also returns the recorded list.
func (g *Guard) listHeldElements(p *priorResource, w *catalog.Writer) ([]element, record.List) {
	recorded, isKnown := g.findRecordedList(p, w)
	stored, _ := lookupPath(p.storedInputs, splitProperty(w))
	return selectElements(g.splitList(listSource{&p.Resource, w}, p.outputs), func(e element) bool {
		return recorded.Entries[e.digest] || !isKnown && (stored != nil || p.storedInputs == nil)
	}), recorded
}

// getHeldEntries returns the snapshot of what the program's own resources have put in the cloud.
func (g *Guard) getHeldEntries() *snapshot {
	if g.prior.held == nil {
		var resources []*resource.Resource
		for _, p := range g.prior.guarded {
			held := p.Resource
			held.Passive = p.isRecorded && p.recorded.IsRead
			for _, w := range p.catalogType.Writers {
				if isRecordedWriter(w) {
					elements, recorded := g.listHeldElements(p, w)
					held.Inputs = listSource{&p.Resource, w}.withList(held.Inputs, elements, recorded.IsSet)
				}
			}
			resources = append(resources, &held)
		}
		g.prior.held = g.newSnapshot(resources)
	}
	return g.prior.held
}

// The names of the resources that the guard itself adds to the state.
const (
	temporarySuffix = "-truce-temp" // valid in the physical names that a provider generates from it
	retiredInfix    = "~retired-"
	readPrefix      = "truce-read-"
)

func isInternalName(name string) bool {
	return strings.Contains(name, retiredInfix) || strings.HasPrefix(name, readPrefix)
}
