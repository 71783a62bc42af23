package value

import (
	"maps"
	"slices"
	"strings"
)

// minSubstringLength is the length from which a secret is also matched inside longer text. A shorter one would match
// unrelated text by chance.
const minSubstringLength = 4

// publicKeywords are fixed by the grammars of JSON and of policy documents, so they reveal nothing.
var publicKeywords = []string{"", "*", "true", "false", "Allow", "Deny", "2012-10-17", "2008-10-17"}

// A SecretSet holds the texts that an input marks as secret, so that their unmarked copies can be marked too. The zero
// SecretSet is empty. It is not safe for concurrent use.
type SecretSet struct {
	texts map[string]struct{}
	// remover deletes the texts from a string. It is built on first use.
	remover *strings.Replacer
}

// IsEmpty reports whether the set has no text.
func (s *SecretSet) IsEmpty() bool { return len(s.texts) == 0 }

// Add collects the strings inside the Secret wrappers of v, and the strings in any of them that is JSON text.
func (s *SecretSet) Add(v any) {
	for leaf, secret := range WalkLeaves(v) {
		text, _ := leaf.(string)
		if !secret || slices.Contains(publicKeywords, text) {
			continue
		}
		s.addText(text)
		if trimmed := strings.TrimSpace(text); strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[") {
			s.Add(Secret{Value: parseEmbeddedJSON(text)})
		}
	}
}

// Merge adds the texts of other.
func (s *SecretSet) Merge(other *SecretSet) {
	for text := range other.texts {
		s.addText(text)
	}
}

func (s *SecretSet) addText(text string) {
	if s.texts == nil {
		s.texts = map[string]struct{}{}
	}
	if _, exists := s.texts[text]; !exists {
		s.texts[text], s.remover = struct{}{}, nil
	}
}

// Matches reports whether text contains a secret.
func (s *SecretSet) Matches(text string) bool {
	if _, exists := s.texts[text]; exists || s.IsEmpty() {
		return exists
	}
	if s.remover == nil {
		var pairs []string
		for secret := range maps.Keys(s.texts) {
			if len(secret) >= minSubstringLength {
				pairs = append(pairs, secret, "")
			}
		}
		s.remover = strings.NewReplacer(pairs...)
	}
	return len(s.remover.Replace(text)) < len(text)
}

// Mark wraps in Secret each string of v that contains a secret, and each map with such a key. It modifies v in place.
func (s *SecretSet) Mark(v any) any {
	switch node := v.(type) {
	case string:
		if s.Matches(node) {
			return Secret{Value: node}
		}
	case []any:
		for i, element := range node {
			node[i] = s.Mark(element)
		}
	case map[string]any:
		s.MarkProperties(node)
		for key := range node {
			if s.Matches(key) {
				return Secret{Value: node}
			}
		}
	}
	return v
}

// MarkProperties applies Mark to each property.
func (s *SecretSet) MarkProperties(properties map[string]any) {
	if s.IsEmpty() {
		return
	}
	for name, property := range properties {
		properties[name] = s.Mark(property)
	}
}
