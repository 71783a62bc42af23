package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/value"
)

// A Template builds a name from text and placeholders, as in "{table}/{index|'none'}". A placeholder takes the
// first of its alternatives that is set.
type Template struct {
	Self  bool
	Parts [][]Source
}

// A Source is one alternative of a placeholder, or the text between placeholders.
type Source struct {
	From Origin
	Text string
	Path value.Path
}

// Origin is where a Source reads.
type Origin int

// The origins, with their spelling in a placeholder.
const (
	FromText       Origin = iota // 'text'
	FromInputs                   // a.b
	FromOutputs                  // @output.a.b
	FromEntry                    // . or .a.b
	FromOuterEntry               // ..a.b
	FromAccount                  // @account
	FromRegion                   // @region
	FromSubject                  // @subject, in a Move
	FromEach                     // @each, in a Move
)

// IsZero reports whether the template is absent.
func (t Template) IsZero() bool { return !t.Self && t.Parts == nil }

// Inputs lists the top-level inputs that the template reads.
func (t Template) Inputs() []string { return t.listProperties(FromInputs) }

func (t Template) listProperties(origin Origin) []string {
	var names []string
	for _, part := range t.Parts {
		for _, s := range part {
			if s.From == origin {
				names = append(names, s.Path[0].Key)
			}
		}
	}
	return names
}

// Reads reports whether any placeholder has one of the origins.
func (t Template) Reads(origins ...Origin) bool {
	for _, part := range t.Parts {
		for i := range part {
			if slices.Contains(origins, part[i].From) {
				return true
			}
		}
	}
	return false
}

// ReadsEntry reports whether the template's value depends on the entry.
func (t Template) ReadsEntry() bool { return t.Reads(FromEntry, FromOuterEntry) }

// ParseTemplate parses a template.
func ParseTemplate(text string) (Template, error) {
	if text == "self" {
		return Template{Self: true}, nil
	}
	var t Template
	for text != "" {
		literal, rest, opened := strings.Cut(text, "{")
		if strings.Contains(literal, "}") {
			return t, errors.New(`"}" closes no placeholder`)
		}
		if literal != "" {
			t.Parts = append(t.Parts, []Source{{Text: literal}})
		}
		if !opened {
			break
		}
		placeholder, rest, closed := strings.Cut(rest, "}")
		if !closed {
			return t, errors.New(`"{" is never closed`)
		}
		var part []Source
		for alternative := range strings.SplitSeq(placeholder, "|") {
			s, err := parseSource(alternative)
			if err != nil {
				return t, err
			}
			part = append(part, s)
		}
		t.Parts, text = append(t.Parts, part), rest
	}
	return t, nil
}

var keywords = map[string]Origin{
	".": FromEntry, "@account": FromAccount, "@region": FromRegion, "@subject": FromSubject, "@each": FromEach,
}

func parseSource(text string) (Source, error) {
	if origin, ok := keywords[text]; ok {
		return Source{From: origin}, nil
	}
	s := Source{From: FromInputs}
	switch {
	case len(text) >= 2 && text[0] == '\'' && text[len(text)-1] == '\'':
		return Source{Text: text[1 : len(text)-1]}, nil
	case strings.Contains(text, "[]"):
		return Source{}, fmt.Errorf("%q has many values; put the list in entries and use {.}", text)
	case strings.HasPrefix(text, "@output."):
		s.From, text = FromOutputs, text[len("@output."):]
	case strings.HasPrefix(text, ".."):
		s.From, text = FromOuterEntry, text[2:]
	case strings.HasPrefix(text, "."):
		s.From, text = FromEntry, text[1:]
	}
	var err error
	s.Path, err = value.ParseSelector(text)
	return s, err
}
