package ownership

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// A Scope is the account and the region in which a name is unique. A part that does not apply is zero.
type Scope struct {
	Account ScopePart `json:"account,omitzero"`
	Region  ScopePart `json:"region,omitzero"`
}

// A ScopePart is an account or a region.
type ScopePart struct {
	// Value is the account or region. If Unknown is true, it is a token that is equal only in parts that are certain to
	// be equal. It never contains a credential.
	Value   string `json:"value"`
	Unknown bool   `json:"unknown,omitzero"`
}

// IsKnown reports whether both parts are known.
func (s Scope) IsKnown() bool { return !s.Account.Unknown && !s.Region.Unknown }

// MayOverlap reports whether the two scopes can be the same.
func (s Scope) MayOverlap(other Scope) bool {
	return s.Account.MayEqual(other.Account) && s.Region.MayEqual(other.Region)
}

// MayEqual reports whether the two parts can be the same.
func (p ScopePart) MayEqual(other ScopePart) bool { return p == other || p.Unknown || other.Unknown }

// A providerConfig is a provider resource's settings, interpreted by its catalog definition.
type providerConfig struct {
	definition  *catalog.Provider
	defaults    map[catalog.Scope]*scopeDefault
	ignoredTags tagFilter
}

type providerKey struct {
	provider    *resource.Provider
	packageName string
}

// A scopeDefault is the account or region of the resources that do not name their own. Providers whose settings do not
// give it share one if their credentials are equal.
type scopeDefault struct {
	// value is empty until it is known. Objects are keyed by it, so it is set at most once, and after fallback has been
	// used only by InferScopes.
	value string
	// fallback applies while value is empty.
	fallback ScopePart
	// isFallbackUsed is true once a scope has been resolved to fallback.
	isFallbackUsed bool
	// votes counts the evidence for each candidate value.
	votes map[string]int
}

type scopeDefaultKey struct {
	scope         catalog.Scope
	credentialKey string
}

var undefinedProvider = &catalog.Provider{}

func (s *Resolver) getProviderConfig(r *resource.Resource) *providerConfig {
	key := providerKey{r.Provider, resource.PackageName(r.Type)}
	config := s.providers[key]
	if config == nil {
		config = s.newProviderConfig(r.Provider, s.catalog.LookupProvider(r.Type))
		s.providers[key] = config
	}
	return config
}

func (s *Resolver) newProviderConfig(provider *resource.Provider, definition *catalog.Provider) *providerConfig {
	if provider == nil {
		provider = &resource.Provider{}
	}
	if definition == nil {
		definition = undefinedProvider
	}
	config := &providerConfig{
		definition: definition, defaults: map[catalog.Scope]*scopeDefault{},
		ignoredTags: readIgnoredTags(definition.IgnoreTags, provider.Settings),
	}
	for _, scope := range catalog.ProviderScopes {
		source := definition.Scopes[scope]
		if source == nil {
			source = &catalog.ScopeSource{}
		}
		configured, unknown := readScopeSetting(definition, scope, source, provider.Settings)
		if configured != "" {
			config.defaults[scope] = &scopeDefault{value: configured}
			continue
		}
		shared := s.getScopeDefault(definition, scopeDefaultKey{scope, computeCredentialKey(provider, definition, unknown)})
		if allowed := selectStrings(source.AllowlistPath, provider.Settings); len(allowed) == 1 && allowed[0] != "" {
			if only := definition.NormalizeScope(scope, allowed[0]); shared.value == "" && !shared.isFallbackUsed {
				shared.value = only
			} else {
				shared = &scopeDefault{value: only}
			}
		}
		config.defaults[scope] = shared
	}
	return config
}

func (s *Resolver) getScopeDefault(definition *catalog.Provider, key scopeDefaultKey) *scopeDefault {
	if s.scopeDefaults[key] != nil {
		return s.scopeDefaults[key]
	}
	d := &scopeDefault{}
	if key.scope == catalog.Account && s.FindAccount != nil {
		d.fallback.Value = s.FindAccount(key.credentialKey)
	}
	for _, name := range []string{definition.Package, definition.Cloud} {
		if key.scope == catalog.Account && d.fallback.Value == "" {
			d.fallback.Value = definition.NormalizeScope(key.scope, s.DefaultAccounts[name])
		}
	}
	if d.fallback.Value == "" {
		d.fallback = ScopePart{Value: s.Name + "/" + key.credentialKey, Unknown: true}
	}
	s.scopeDefaults[key] = d
	return d
}

// readScopeSetting returns the account or region in a provider's settings, or whether the setting for it is unknown.
func readScopeSetting(
	definition *catalog.Provider, scope catalog.Scope, source *catalog.ScopeSource, settings map[string]any,
) (configured string, unknown bool) {
	for _, path := range source.SettingPaths {
		var last any
		for last = range path.Select(settings) { //nolint:revive // The last role of a chain is the one that acts.
		}
		if value.IsUnknown(last) {
			return "", true
		}
		if text, _ := last.(string); text != "" {
			if account := definition.ParseAccount(text); scope == catalog.Account && account != "" {
				return account, false
			}
			return definition.NormalizeScope(scope, text), false
		}
	}
	return "", false
}

// selectStrings returns the values that a path selects, with an empty string for each that is unknown or no string.
func selectStrings(path value.Path, v any) []string {
	if path == nil {
		return nil
	}
	var texts []string
	for selected := range path.Select(v) {
		text, _ := selected.(string)
		texts = append(texts, text)
	}
	return texts
}

// computeCredentialKey returns the cloud's name for ambient credentials, and otherwise adds a digest of the credential
// settings. A provider with an unknown setting shares its key with no other.
func computeCredentialKey(provider *resource.Provider, definition *catalog.Provider, hasUnknownSetting bool) string {
	var settings []byte
	for _, name := range slices.Sorted(slices.Values(definition.Credentials)) {
		if setting := value.RevealAll(provider.Settings[name]); setting != nil && setting != "" {
			settings = fmt.Appendf(settings, "%s=%v;", name, setting)
			hasUnknownSetting = hasUnknownSetting || value.ContainsUnknown(setting)
		}
	}
	if hasUnknownSetting || provider.SettingsUnknown {
		settings = fmt.Appendf(settings, "urn=%s", provider.URN)
	}
	if settings == nil {
		return definition.Cloud
	}
	digest := sha256.Sum256(settings)
	return definition.Cloud + "/" + hex.EncodeToString(digest[:16])
}

// readScopeInput returns the account or region that a resource's own inputs name, or the zero ScopePart.
func (c *providerConfig) readScopeInput(r *resource.Resource, scope catalog.Scope) ScopePart {
	if source := c.definition.Scopes[scope]; source != nil {
		for _, name := range source.Inputs {
			if value.IsUnknown(r.Inputs[name]) {
				return ScopePart{Value: r.URN, Unknown: true}
			}
			if text, _ := value.UnwrapSecret(r.Inputs[name]).(string); text != "" {
				return ScopePart{Value: c.definition.NormalizeScope(scope, text)}
			}
		}
	}
	return ScopePart{}
}

func (c *providerConfig) resolveScopePart(r *resource.Resource, scope catalog.Scope) ScopePart {
	if part := c.readScopeInput(r, scope); part != (ScopePart{}) {
		return part
	}
	d := c.defaults[scope]
	if d.value == "" {
		d.isFallbackUsed = true
		return d.fallback
	}
	return ScopePart{Value: d.value}
}

// resolveScope returns the scope in which a resource's names of a kind with the given level are resolved.
func (c *providerConfig) resolveScope(r *resource.Resource, level catalog.Scope) Scope {
	switch level {
	case catalog.Global:
		return Scope{}
	case catalog.Account:
		return Scope{Account: c.resolveScopePart(r, level)}
	}
	return Scope{Account: c.resolveScopePart(r, catalog.Account), Region: c.resolveScopePart(r, level)}
}

// GetScope returns the account and region of a resource. Call InferScopes first.
func (s *Resolver) GetScope(r *resource.Resource) Scope {
	return s.getProviderConfig(r).resolveScope(r, catalog.Region)
}

// ListAccounts returns the account of each credential key for which the stack has evidence. The keys are those that
// FindAccount receives, and contain no credential.
func (s *Resolver) ListAccounts() map[string]string {
	accounts := map[string]string{}
	for key, d := range s.scopeDefaults {
		if key.scope == catalog.Account && d.value != "" {
			accounts[key.credentialKey] = d.value
		}
	}
	return accounts
}
