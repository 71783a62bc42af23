package guard

import (
	"cmp"
	"strings"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"

	"github.com/truce-iac/truce/internal/guard/record"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// A program holds the providers and the aliases of one run, real or dry.
type program struct {
	*Settings
	// lineages has the resources that have an alias, or an ancestor with one.
	lineages map[string]lineage
	// providers has the explicit providers by key, and defaultProviders the others by package and version.
	providers        map[record.Digest]*resource.Provider
	defaultProviders map[[2]string]*resource.Provider
	// providerReferences has the references of the explicit providers that the engine has registered.
	providerReferences map[record.Digest]string
	// plugins has, for each package, the plugin options of a request.
	plugins  map[string]*rpc.RegisterResourceRequest
	stackURN string
}

type lineage struct {
	parentURN string
	aliases   []*rpc.Alias
}

func newProgram(settings *Settings) *program {
	return &program{
		Settings: settings, lineages: map[string]lineage{}, providers: map[record.Digest]*resource.Provider{},
		defaultProviders: map[[2]string]*resource.Provider{}, providerReferences: map[record.Digest]string{},
		plugins:  map[string]*rpc.RegisterResourceRequest{},
		stackURN: settings.buildURN("", resource.RootStackType, settings.Project+"-"+settings.Stack),
	}
}

func (p *program) addLineage(request *rpc.RegisterResourceRequest) {
	aliases := request.GetAliases()
	for _, urn := range request.GetAliasURNs() {
		aliases = append(aliases[:len(aliases):len(aliases)], &rpc.Alias{Alias: &rpc.Alias_Urn{Urn: urn}})
	}
	if _, isInherited := p.lineages[request.GetParent()]; isInherited || len(aliases) > 0 {
		p.lineages[p.buildURN(request.GetParent(), request.GetType(), request.GetName())] = lineage{request.GetParent(), aliases}
	}
}

// add notes a registration and sets its provider.
func (p *program) add(r *Registration) {
	request := r.request
	p.addLineage(request)
	if isProviderType(r.Type) {
		inputs := value.DecodeProtoProperties(request.GetObject(), listProviderSettings(p.Catalog, r.Type))
		p.providers[r.key] = resource.NewProvider(r.URN, inputs)
		p.providers[r.key].Version = cmp.Or(request.GetVersion(), p.providers[r.key].Version)
	}
	if r.catalogType == nil {
		return
	}
	r.providerKey = record.Provider{Version: request.GetVersion()}
	if providerURN, _, isExplicit := strings.CutLast(request.GetProvider(), "::"); isExplicit && !isDefaultProvider(providerURN) {
		if r.providerKey.Key = hashURN(providerURN); p.providers[r.providerKey.Key] == nil {
			p.providers[r.providerKey.Key] = resource.NewUnknownProvider(providerURN)
		}
		p.providerReferences[r.providerKey.Key] = request.GetProvider()
	}
	r.Provider = p.findProvider(r.providerKey, r.Type)
	if name := resource.PackageName(r.Type); p.plugins[name] == nil {
		p.plugins[name] = &rpc.RegisterResourceRequest{
			Version: request.GetVersion(), PluginDownloadURL: request.GetPluginDownloadURL(),
			PluginChecksums: request.GetPluginChecksums(), PackageRef: request.GetPackageRef(),
		}
	}
}

func (p *program) complete(r *Registration, response *rpc.RegisterResourceResponse) {
	if isProviderType(r.Type) {
		p.providerReferences[r.key] = response.GetUrn() + "::" + cmp.Or(response.GetId(), value.UnknownText)
	}
}

// findProvider returns a type's default provider, or an explicit one if it has been registered.
func (p *program) findProvider(key record.Provider, token string) *resource.Provider {
	if key.Key != "" {
		return p.providers[key.Key]
	}
	name := resource.PackageName(token)
	provider := p.defaultProviders[[2]string{name, key.Version}]
	if provider == nil {
		settings := map[string]any{}
		for _, setting := range listProviderSettings(p.Catalog, token) {
			if text, isSet := p.Config[name+":"+setting]; isSet {
				settings[setting] = text
			}
		}
		provider = resource.NewProvider(name, settings)
		provider.Version = cmp.Or(key.Version, provider.Version)
		p.defaultProviders[[2]string{name, key.Version}] = provider
	}
	return provider
}

func isProviderType(token string) bool { return resource.IsProviderType(token) }

func isDefaultProvider(urn string) bool {
	parsed, _ := resource.ParseURN(urn)
	return parsed.Name == "default" || strings.HasPrefix(parsed.Name, "default_")
}

// resolvePriorURN returns the URN under which the prior state has a resource, or nothing. It tries the aliases in
// the engine's order.
func (p *program) resolvePriorURN(urn string, exists func(urn string) bool) string {
	l, hasAliases := p.lineages[urn]
	if exists(urn) {
		return urn
	} else if !hasAliases {
		return ""
	}
	self, _ := resource.ParseURN(urn)
	var candidates []string
	for _, alias := range l.aliases {
		spec := alias.GetSpec()
		parentURN := cmp.Or(spec.GetParentUrn(), l.parentURN)
		if spec.GetNoParent() {
			parentURN = ""
		}
		candidates = append(candidates, cmp.Or(alias.GetUrn(), resource.NewURN(cmp.Or(spec.GetStack(), p.Stack),
			cmp.Or(spec.GetProject(), p.Project), parentURN, cmp.Or(spec.GetType(), self.Type), cmp.Or(spec.GetName(), self.Name)).String()))
	}
	if priorParentURN := p.resolvePriorURN(l.parentURN, exists); priorParentURN != "" && priorParentURN != l.parentURN {
		parent, _ := resource.ParseURN(l.parentURN)
		priorParent, _ := resource.ParseURN(priorParentURN)
		for _, candidate := range append([]string{urn}, candidates...) {
			child, _ := resource.ParseURN(candidate)
			if suffix, hasPrefix := strings.CutPrefix(child.Name, parent.Name); hasPrefix {
				child.Name = priorParent.Name + suffix
			}
			candidates = append(candidates, p.buildURN(priorParentURN, child.Type, child.Name))
		}
	}
	for _, candidate := range candidates {
		if exists(candidate) {
			return candidate
		}
	}
	return ""
}
