package simcloud

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
)

// values are properties as AWS sees them: plain JSON, without secrets.
type values map[string]any

func (v values) getString(key string) string {
	s, _ := v[key].(string)
	return s
}

func (v values) getObject(key string) values {
	m, _ := v[key].(map[string]any)
	return m
}

func (v values) getList(key string) []any {
	l, _ := v[key].([]any)
	return l
}

func (v values) getStrings(key string) []string {
	var texts []string
	for _, item := range v.getList(key) {
		if s, ok := item.(string); ok {
			texts = append(texts, s)
		}
	}
	return texts
}

// with returns a copy with the given values set.
func (v values) with(over values) values {
	merged := make(values, len(v)+len(over))
	maps.Copy(merged, v)
	maps.Copy(merged, over)
	return merged
}

func (v values) without(keys ...string) values {
	rest := v.with(nil)
	for _, key := range keys {
		delete(rest, key)
	}
	return rest
}

func (v values) toPropertyMap() resource.PropertyMap { return resource.NewPropertyMapFromMap(v) }

func listKeys[K ~string, V any, M ~map[K]V](all ...M) []K {
	var keys []K
	for _, m := range all {
		keys = slices.AppendSeq(keys, maps.Keys(m))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func revealProperties(m resource.PropertyMap) values { return m.MapRepl(nil, revealSecret) }

func revealSecret(v resource.PropertyValue) (any, bool) {
	if !v.IsSecret() {
		return nil, false
	}
	return v.SecretValue().Element.MapRepl(nil, revealSecret), true
}

var unknown = resource.MakeComputed(resource.NewProperty(""))

// normalizeJSON encodes a document, given as an object or as JSON text, with sorted keys and no spaces.
func normalizeJSON(document any) string {
	if text, ok := document.(string); ok {
		normalized := jsontext.Value(text)
		if normalized.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false)) != nil {
			return text
		}
		return string(normalized)
	}
	if document == nil {
		return ""
	}
	return encodeJSON(document)
}

func encodeJSON(v any) string {
	text, _ := json.Marshal(v, json.Deterministic(true)) // Property values hold nothing that JSON cannot.
	return string(text)
}

// canonicalize returns equal text for values that differ only in the order of lists and, if documents is set, in the formatting of JSON strings.
func canonicalize(v any, documents bool) string {
	switch v := v.(type) {
	case []any:
		items := make([]string, len(v))
		for i, item := range v {
			items[i] = canonicalize(item, documents)
		}
		slices.Sort(items)
		return "[" + strings.Join(items, ",") + "]"
	case map[string]any:
		var fields []string
		for _, key := range listKeys(v) {
			fields = append(fields, encodeJSON(key)+":"+canonicalize(v[key], documents))
		}
		return "{" + strings.Join(fields, ",") + "}"
	case string:
		var document map[string]any
		if documents && strings.HasPrefix(strings.TrimSpace(v), "{") && json.Unmarshal([]byte(v), &document) == nil {
			return canonicalize(document, false)
		}
	}
	return encodeJSON(v)
}
