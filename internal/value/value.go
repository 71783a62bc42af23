// Package value represents property values: decoded JSON, plus Unknown and Secret.
package value

import "iter"

// Unknown is a value that is not resolved yet. An encrypted value is Secret{Unknown{}}.
type Unknown struct {
	// From lists the URNs that the value depends on. If it is nil, the dependencies of the enclosing property apply;
	// if it is empty, the value has no dependency.
	From []string
}

// Secret wraps a value that may be compared but never printed.
type Secret struct{ Value any }

// UnwrapSecret removes the outermost Secret wrappers of v.
func UnwrapSecret(v any) any {
	v, _ = Reveal(v, false)
	return v
}

// Reveal removes the outermost Secret wrappers of v. The boolean is true if v had one, or if secret is true.
func Reveal(v any, secret bool) (any, bool) {
	for {
		wrapper, ok := v.(Secret)
		if !ok {
			return v, secret
		}
		v, secret = wrapper.Value, true
	}
}

// IsUnknown reports whether v as a whole is unknown or encrypted.
func IsUnknown(v any) bool {
	_, unknown := UnwrapSecret(v).(Unknown)
	return unknown
}

// IsEncrypted reports whether v is a secret whose content is not available.
func IsEncrypted(v any) bool {
	_, secret := v.(Secret)
	return secret && IsUnknown(v)
}

// ContainsUnknown reports whether any part of v is unknown or encrypted.
func ContainsUnknown(v any) bool {
	return !visitLeaves(v, false, func(leaf any, _ bool) bool { return !IsUnknown(leaf) })
}

// ContainsSecret reports whether any part of v is secret.
func ContainsSecret(v any) bool {
	return !visitLeaves(v, false, func(_ any, secret bool) bool { return !secret })
}

// WalkLeaves yields every scalar, Unknown, empty list and empty map in v, and whether it is inside a Secret. Map
// values are yielded in no particular order.
func WalkLeaves(v any) iter.Seq2[any, bool] {
	return func(yield func(any, bool) bool) { visitLeaves(v, false, yield) }
}

func visitLeaves(v any, secret bool, yield func(any, bool) bool) bool {
	v, secret = Reveal(v, secret)
	list, _ := v.([]any)
	fields, _ := v.(map[string]any)
	for _, element := range list {
		if !visitLeaves(element, secret, yield) {
			return false
		}
	}
	for _, field := range fields {
		if !visitLeaves(field, secret, yield) {
			return false
		}
	}
	return len(list)+len(fields) > 0 || yield(v, secret)
}

// MapLeaves returns a copy of v in which each scalar and Unknown is replaced by the result of convert. The Secret
// wrappers are kept, and secret tells convert whether the leaf is inside one.
func MapLeaves(v any, convert func(leaf any, secret bool) any) any {
	return mapLeaves(v, false, true, convert)
}

// RevealAll returns a copy of v without any Secret wrapper.
func RevealAll(v any) any {
	return mapLeaves(v, false, false, func(leaf any, _ bool) any { return leaf })
}

func mapLeaves(v any, secret, keepWrappers bool, convert func(any, bool) any) any {
	switch v := v.(type) {
	case Secret:
		inner := mapLeaves(v.Value, true, keepWrappers, convert)
		if keepWrappers {
			return Secret{Value: inner}
		}
		return inner
	case []any:
		list := make([]any, len(v))
		for i, element := range v {
			list[i] = mapLeaves(element, secret, keepWrappers, convert)
		}
		return list
	case map[string]any:
		fields := make(map[string]any, len(v))
		for name, field := range v {
			fields[name] = mapLeaves(field, secret, keepWrappers, convert)
		}
		return fields
	}
	return convert(v, secret)
}
