package iampolicy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"encoding/json/jsontext"

	"github.com/truce-iac/truce/internal/plaintext"
)

// Lines renders c for a terminal: a heading that starts with +, - or ~, then an indented line per edit.
func (c Change) Lines() []string {
	heading := map[Kind]string{
		StatementAdded:   "+ statement",
		StatementRemoved: "- statement",
		StatementEdited:  "~ statement",
		DocumentEdited:   "~ document",
	}[c.Kind]
	if c.Sid != "" {
		heading += " " + strconv.Quote(c.Sid)
	}
	if c.Kind == StatementEdited && c.Summary != "" {
		heading += ": " + c.Summary
	}
	lines := []string{plaintext.Line(heading + c.Access.formatSuffix())}
	for _, e := range c.Edits {
		lines = append(lines, "    "+e.String())
	}
	return lines
}

// String renders e for a terminal, as one line that starts with + or -.
func (e Edit) String() string {
	words := []string{"-"}
	if e.Added {
		words[0] = "+"
	}
	for _, name := range e.Path {
		words = append(words, formatValue(name))
	}
	return plaintext.Line(strings.Join(words, " ") + " " + strings.Join(e.Values, ", ") + e.Access.formatSuffix())
}

func (a Access) formatSuffix() string {
	if a == "" {
		return ""
	}
	return " (" + string(a) + ")"
}

// formatValue quotes a value that could be confused with another value or with a line's punctuation.
func formatValue(v any) string {
	text, ok := v.(string)
	if !ok {
		return encodeCompact(v)
	}
	needsQuoting := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`,"\(`, r) }
	if text == "" || strings.ContainsFunc(text, needsQuoting) || jsontext.Value(text).IsValid() {
		return strconv.QuoteToASCII(text) // A Cyrillic letter must not pass for a Latin one.
	}
	return text
}

// formatSummary returns a short description of s, such as "Allow s3:GetObject and 2 more on arn:aws:s3:::logs/*".
func (s statement) formatSummary() string {
	var words []string
	for _, part := range []struct{ name, prefix string }{
		{"Effect", ""},
		{"Action", ""},
		{"NotAction", "all but "},
		{"Resource", "on "},
		{"NotResource", "on all but "},
		{"Principal", "for "},
		{"NotPrincipal", "for all but "},
	} {
		var values []elementValue
		for _, e := range s.elements {
			if e.path[0] == part.name {
				values = append(values, e.values...)
			}
		}
		if len(values) > 0 {
			words = append(words, part.prefix+formatValue(values[0].original))
		}
		if len(values) > 1 {
			words = append(words, fmt.Sprintf("and %d more", len(values)-1))
		}
	}
	if slices.ContainsFunc(s.elements, func(e element) bool { return len(e.path) == 3 }) {
		words = append(words, "with conditions")
	}
	return strings.Join(words, " ")
}
