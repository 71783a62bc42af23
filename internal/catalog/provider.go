package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/blang/semver"

	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// A Provider describes one Pulumi package. Its exported methods accept a nil receiver, which describes nothing.
type Provider struct {
	Package string `json:"package"`
	// Cloud is equal for packages that share accounts. It defaults to Package.
	Cloud  string                 `json:"cloud,omitempty"`
	Scopes map[Scope]*ScopeSource `json:"scopes,omitempty"`
	// Credentials are the settings that select credentials. Providers in which they are equal share an account.
	Credentials []string `json:"credentials,omitempty"`
	// IDPattern is a regular expression whose group "account" finds the account in a setting or an id.
	IDPattern string `json:"idPattern,omitempty"`
	// IDOutputs are the outputs that hold a resource's own id. A leading * stands for the last words of the type's name.
	IDOutputs []string `json:"idOutputs,omitempty"`
	// ForeignIDs is a regular expression for the type tokens whose id can be in another account.
	ForeignIDs string `json:"foreignIds,omitempty"`
	// QualifiedNames is true if the scope in a long name counts even while the provider's own scope is unknown.
	QualifiedNames bool           `json:"qualifiedNames,omitzero"`
	TokenPatterns  []TokenPattern `json:"tokenPatterns,omitempty"`
	IgnoreTags     *TagSettings   `json:"ignoreTags,omitempty"`
	// ImportRegionSeparator joins an import id and a region that is not the provider's.
	ImportRegionSeparator string `json:"importRegionSeparator,omitempty"`
	// RefreshRewritesLists is true if a refresh overwrites the elements of list inputs by position.
	RefreshRewritesLists bool `json:"refreshRewritesLists,omitzero"`
	// RefreshStoresEmptyLists is true if a refresh can store an empty list as the input of an unset inline list.
	RefreshStoresEmptyLists bool `json:"refreshStoresEmptyLists,omitzero"`
	// StoredInputs is the output that holds a copy of the inputs.
	StoredInputs string `json:"storedInputs,omitempty"`
	// KeepsSecretsFrom is the version before which a refresh leaves secret inputs in plain text.
	KeepsSecretsFrom string `json:"keepsSecretsFrom,omitempty"`
	// CloudControlSafeFrom is the version from which an unset CloudControl property removes nothing by itself.
	CloudControlSafeFrom string `json:"cloudControlSafeFrom,omitempty"`
	// DeleteBeforeReplace lists the types whose replacement revokes what the old and the new resource both grant,
	// unless the old one is deleted first.
	DeleteBeforeReplace []string `json:"deleteBeforeReplace,omitempty"`
	Wrapper             *Wrapper `json:"wrapper,omitempty"`

	settings        []string
	idOutputsByType *sync.Map
}

// A ScopeSource says where the account or the region of a resource comes from, by priority.
type ScopeSource struct {
	// Inputs are inputs of the resource.
	Inputs []string `json:"inputs,omitempty"`
	// Settings are selectors in the provider's settings. Of several values, the last counts.
	Settings []string `json:"settings,omitempty"`
	// Allowlist is a selector in the settings that counts if it selects exactly one value.
	Allowlist string `json:"allowlist,omitempty"`
	// Outputs show the provider's default on a resource that sets none of Inputs.
	Outputs  []string `json:"outputs,omitempty"`
	FoldCase bool     `json:"foldCase,omitzero"`

	SettingPaths  []value.Path `json:"-"`
	AllowlistPath value.Path   `json:"-"`
}

// A TokenPattern rewrites a variant of a type token to the spelling in the catalog.
type TokenPattern struct {
	Pattern string `json:"pattern"`
	Replace string `json:"replace"`
}

// TagSettings are the selectors of the settings that list the tags which a provider neither reads nor removes.
type TagSettings struct {
	Keys     string `json:"keys"`
	Prefixes string `json:"prefixes"`

	KeysPath     value.Path `json:"-"`
	PrefixesPath value.Path `json:"-"`
}

var versionSetting = []string{"version"}

// ListSettings returns the provider inputs that a reader must put into resource.Provider.Settings.
func (p *Provider) ListSettings() []string {
	if p == nil {
		return versionSetting
	}
	return p.settings
}

// GetStoredInputs returns the name of the output that holds a copy of the inputs, or an empty string.
func (p *Provider) GetStoredInputs() string {
	if p == nil {
		return ""
	}
	return p.StoredInputs
}

// MayLoseSecretMarks reports whether a refresh at a version, which is empty if unknown, can leave a secret input in
// plain text with no trace of its mark in the state.
func (p *Provider) MayLoseSecretMarks(version string) bool {
	if p == nil || p.KeepsSecretsFrom == "" {
		return false
	}
	parsed := ParseVersion(version)
	return parsed == nil || parsed.LT(*ParseVersion(p.KeepsSecretsFrom))
}

// NeedsDeleteBeforeReplace reports whether a type is in DeleteBeforeReplace.
func (p *Provider) NeedsDeleteBeforeReplace(token string) bool {
	return p != nil && slices.Contains(p.DeleteBeforeReplace, token)
}

// ListIDOutputs returns the outputs of a type whose account is that of its provider. "id" is also the resource's id.
// Callers must not modify the result.
func (p *Provider) ListIDOutputs(token string) []string {
	if p == nil || p.IDOutputs == nil {
		return nil
	}
	names, ok := p.idOutputsByType.Load(token)
	if !ok {
		names, _ = p.idOutputsByType.LoadOrStore(token, slices.Clip(p.expandIDOutputs(token)))
	}
	return names.([]string)
}

func (p *Provider) expandIDOutputs(token string) []string {
	if matchesPattern(p.ForeignIDs, token) {
		return nil
	}
	var names []string
	typeName := resource.TypeName(token)
	for _, output := range p.IDOutputs {
		suffix, derived := strings.CutPrefix(output, "*")
		if !derived {
			names = append(names, output)
			continue
		}
		for i, letter := range typeName {
			if unicode.IsUpper(letter) {
				names = append(names, strings.ToLower(typeName[i:i+1])+typeName[i+1:]+suffix)
			}
		}
	}
	return names
}

// ListScopeProperties returns the inputs and outputs of a type from which scopes are read or inferred.
func (p *Provider) ListScopeProperties(token string) []string {
	if p == nil {
		return nil
	}
	names := slices.Clone(p.ListIDOutputs(token))
	for _, source := range p.Scopes {
		names = slices.Concat(names, source.Inputs, source.Outputs)
	}
	return sortUnique(names)
}

// ParseAccount returns the account in an id, or an empty string.
func (p *Provider) ParseAccount(id string) string {
	if p == nil || p.IDPattern == "" || id == "" {
		return ""
	}
	name, _ := matchName(p.IDPattern, id)
	return p.NormalizeScope(Account, name.Account)
}

// NormalizeScope returns the spelling of an account or a region that is compared.
func (p *Provider) NormalizeScope(scope Scope, text string) string {
	if p != nil && p.Scopes[scope] != nil && p.Scopes[scope].FoldCase {
		return strings.ToLower(text)
	}
	return text
}

func (p *Provider) normalizeToken(token string) string {
	if p != nil {
		for _, t := range p.TokenPatterns {
			token = getPattern(t.Pattern).ReplaceAllString(token, t.Replace)
		}
	}
	return token
}

func (p *Provider) compile() error {
	if p.Package == "" || strings.ContainsAny(p.Package, ": ") {
		return fmt.Errorf("package: %q is not the first part of a type token", p.Package)
	}
	p.Cloud, p.idOutputsByType = cmp.Or(p.Cloud, p.Package), &sync.Map{}
	settings := slices.Concat(versionSetting, p.Credentials)
	var errs []error
	parseSetting := func(field, selector string) value.Path {
		path, err := value.ParseSelector(selector)
		if errs = append(errs, prefixError(field, err)); err == nil {
			settings = append(settings, path[0].Key)
		}
		return path
	}
	for _, scope := range slices.Sorted(maps.Keys(p.Scopes)) {
		source := cmp.Or(p.Scopes[scope], &ScopeSource{})
		p.Scopes[scope], source.SettingPaths = source, nil
		errs = append(errs, checkOneOf("scopes", scope, ProviderScopes...))
		for _, name := range slices.Concat(source.Inputs, source.Outputs) {
			errs = append(errs, prefixError("scopes: "+string(scope), checkProperty(name)))
		}
		for _, selector := range source.Settings {
			source.SettingPaths = append(source.SettingPaths, parseSetting("scopes: "+string(scope), selector))
		}
		if source.Allowlist != "" {
			source.AllowlistPath = parseSetting("scopes: "+string(scope), source.Allowlist)
		}
	}
	if t := p.IgnoreTags; t != nil {
		t.KeysPath, t.PrefixesPath = parseSetting("ignoreTags: keys", t.Keys), parseSetting("ignoreTags: prefixes", t.Prefixes)
	}
	if w := p.Wrapper; w != nil {
		errs = append(errs, prefixError("wrapper", errors.Join(
			checkToken(w.Type), checkProperty(w.TypeInput), checkProperty(w.Properties), checkProperty(w.Outputs))))
	}
	p.settings = sortUnique(settings)
	return errors.Join(errors.Join(errs...),
		checkVersion("keepsSecretsFrom", p.KeepsSecretsFrom), checkVersion("cloudControlSafeFrom", p.CloudControlSafeFrom))
}

func (p *Provider) checkPatterns() error {
	errs := []error{prefixError("foreignIds", checkPattern(p.ForeignIDs, ""))}
	if p.IDPattern != "" {
		errs = append(errs, prefixError("idPattern", checkPattern(p.IDPattern, "account")))
	}
	for _, t := range p.TokenPatterns {
		errs = append(errs, prefixError("tokenPatterns", checkPattern(t.Pattern, "")))
	}
	return errors.Join(errs...)
}

func checkVersion(field, text string) error {
	if text == "" {
		return nil
	}
	_, err := semver.ParseTolerant(text)
	return prefixError(field, err)
}
