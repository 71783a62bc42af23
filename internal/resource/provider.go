package resource

import (
	"strings"

	"github.com/truce-iac/truce/internal/value"
)

const providerTypePrefix = "pulumi:providers:"

// A Provider is a provider resource. Resources that use one provider share one *Provider.
type Provider struct {
	URN, Version string
	// Settings are the provider's inputs. Only those that the catalog names need to be present.
	Settings map[string]any
	// SettingsUnknown is true if the input does not contain the provider, so that any setting can have any value.
	SettingsUnknown bool
}

// NewProvider returns the provider with the given URN and inputs. Without a version input, the version is taken from
// the name of a default provider, such as default_7_16_0.
func NewProvider(urn string, inputs map[string]any) *Provider {
	version, _ := value.UnwrapSecret(inputs["version"]).(string)
	if version == "" {
		parsed, _ := ParseURN(urn)
		parts := strings.SplitN(parsed.Name, "_", 5)
		if len(parts) >= 4 && parts[0] == "default" && strings.Trim(parts[1]+parts[2]+parts[3], "0123456789") == "" {
			version = strings.Join(parts[1:4], ".")
		}
	}
	return &Provider{URN: urn, Version: version, Settings: inputs}
}

// NewUnknownProvider returns a provider of which only the URN is known.
func NewUnknownProvider(urn string) *Provider {
	provider := NewProvider(urn, nil)
	provider.SettingsUnknown = true
	return provider
}

// GetVersion returns the version, which is empty if it is unknown or p is nil.
func (p *Provider) GetVersion() string {
	if p == nil {
		return ""
	}
	return p.Version
}

// IsProviderType reports whether token is the type of a provider resource.
func IsProviderType(token string) bool { return strings.HasPrefix(token, providerTypePrefix) }

// FormatProviderReference returns the text by which resources refer to a provider.
func FormatProviderReference(urn, id string) string { return urn + "::" + id }

// ParseProviderReference splits a provider reference. Both results are empty if it has no separator.
func ParseProviderReference(reference string) (urn, id string) {
	urn, id, ok := strings.CutLast(reference, "::")
	if !ok {
		return "", ""
	}
	return urn, id
}
