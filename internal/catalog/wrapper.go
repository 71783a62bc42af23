package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// A Wrapper is a type whose resources stand for another type of the same package.
type Wrapper struct {
	Type string `json:"type"`
	// TypeInput is the input that names the wrapped type as VENDOR::Module::Name, in any case.
	TypeInput string `json:"typeInput"`
	// Properties and Outputs are the properties that hold the wrapped inputs and outputs, with keys in any case.
	Properties string `json:"properties"`
	Outputs    string `json:"outputs"`
}

// Unwrap returns a copy of a wrapper resource as the type that it stands for. It returns r itself if r is no wrapper,
// or if the wrapped type or its properties are unknown.
func (c *Catalog) Unwrap(r *resource.Resource) *resource.Resource {
	if t := c.LookupType(r.Type); t == nil || !t.IsWrapper {
		return r
	}
	provider := c.LookupProvider(r.Type)
	wrapper := provider.Wrapper
	typeName, _ := value.UnwrapSecret(r.Inputs[wrapper.TypeInput]).(string)
	_, moduleAndName, _ := strings.Cut(typeName, "::")
	token := loadCached(c, &c.wrappedTokens, provider.Package+":"+strings.ReplaceAll(moduleAndName, "::", ":"), c.store.findTokenInAnyCase)
	if token == "" || value.IsUnknown(r.Inputs[wrapper.Properties]) {
		return r
	}
	names := c.listFieldNames(token)
	unwrapped := *r
	unwrapped.Type, unwrapped.IgnoreChanges, unwrapped.Dependencies = token, nil, map[string][]string{}
	unwrapped.Inputs = unwrapProperties(r.Inputs[wrapper.Properties], names)
	if r.Outputs != nil {
		unwrapped.Outputs = unwrapProperties(r.Outputs[wrapper.Outputs], names)
	}
	for name, input := range unwrapped.Inputs {
		if value.ContainsUnknown(input) {
			unwrapped.Dependencies[name] = r.Dependencies[wrapper.Properties]
		}
	}
	for _, text := range r.IgnoreChanges {
		path, _ := value.ParsePropertyPath(text) // the engine skips an invalid path too
		switch {
		case len(path) == 0 || len(path) > 2 || path[0].Key != wrapper.Properties && path[0].Kind != value.Wildcard:
		case len(path) == 1 || path[1].Kind == value.Wildcard:
			unwrapped.IgnoreChanges = append(unwrapped.IgnoreChanges, "*")
		default:
			unwrapped.IgnoreChanges = append(unwrapped.IgnoreChanges, fmt.Sprintf("[%q]", matchCase(path[1].Key, names)))
		}
	}
	return &unwrapped
}

func (s *store) findTokenInAnyCase(token string) string {
	for userToken := range s.userTypes {
		if strings.EqualFold(userToken, token) {
			return userToken
		}
	}
	for _, m := range s.loadDirectory(resource.PackageName(token)).mentions {
		if strings.EqualFold(m.token, token) {
			return m.token
		}
	}
	return ""
}

// listFieldNames returns the property names, at any depth, that the catalog reads of a type.
func (c *Catalog) listFieldNames(token string) []string {
	var names []string
	var paths []value.Path
	if t := c.WithPlanRows().LookupType(token); t != nil {
		names = slices.Clone(t.Properties)
		for _, w := range t.Writers {
			paths = append(paths, w.PropertyPath, w.EntryPath, w.ExceptPath)
			for _, template := range w.Templates() {
				for _, source := range slices.Concat(template.Parts...) {
					paths = append(paths, source.Path)
				}
			}
		}
	}
	for _, d := range c.FindDocuments(token) {
		paths = append(paths, d.ListPath, d.ValuePath, value.NewPath(d.Name))
	}
	for _, step := range slices.Concat(paths...) {
		names = append(names, step.Key)
	}
	return sortUnique(names)
}

func matchCase(key string, names []string) string {
	if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, key) }); i >= 0 {
		return names[i]
	}
	return key
}

func unwrapProperties(v any, names []string) map[string]any {
	inner, secret := value.Reveal(matchKeyCase(v, names), false)
	properties, _ := inner.(map[string]any)
	if properties == nil {
		return map[string]any{}
	}
	for name, property := range properties {
		if secret {
			properties[name] = value.Secret{Value: property}
		}
	}
	return properties
}

// matchKeyCase returns a copy of v in which each key that equals one of names in any case is spelled like it.
func matchKeyCase(v any, names []string) any {
	switch v := v.(type) {
	case value.Secret:
		return value.Secret{Value: matchKeyCase(v.Value, names)}
	case []any:
		list := make([]any, len(v))
		for i, element := range v {
			list[i] = matchKeyCase(element, names)
		}
		return list
	case map[string]any:
		fields := make(map[string]any, len(v))
		for key, field := range v {
			fields[matchCase(key, names)] = matchKeyCase(field, names)
		}
		return fields
	}
	return v
}
