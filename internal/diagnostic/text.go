package diagnostic

import (
	"fmt"
	"strings"
)

// Text is a sequence of spans, so that no writer has to parse a message to find its code.
type Text []Span

// A Span is a part of a Text. Its Text is not escaped.
type Span struct {
	Kind SpanKind
	Text string
}

// A SpanKind says how a span is rendered.
type SpanKind uint8

// The kinds of span. Formats with markup render both LiteralSpan and CommandSpan as code.
const (
	ProseSpan SpanKind = iota
	// LiteralSpan is a name, a value or source code. Plain text shows it unchanged.
	LiteralSpan
	// CommandSpan is a shell command. Plain text encloses it in backticks.
	CommandSpan
)

// Literal returns a LiteralSpan.
func Literal(text string) Span { return Span{LiteralSpan, text} }

// Command returns a CommandSpan.
func Command(text string) Span { return Span{CommandSpan, text} }

// NewText returns the text of the given spans.
func NewText(spans ...Span) Text { return spans }

// Format replaces each %s in template, its only verb, with the next argument. A Text or Span argument keeps its
// kind, a fmt.Stringer becomes a LiteralSpan, and any other value is prose.
func Format(template string, arguments ...any) Text {
	text := make(Text, 0, 2*len(arguments)+1)
	for _, argument := range arguments {
		var prefix string
		prefix, template, _ = strings.Cut(template, "%s")
		text = text.appendProse(prefix)
		switch argument := argument.(type) {
		case Text:
			text = append(text, argument...)
		case Span:
			text = append(text, argument)
		case fmt.Stringer:
			text = append(text, Literal(argument.String()))
		default:
			text = text.appendProse(fmt.Sprint(argument))
		}
	}
	return text.appendProse(template)
}

func (t Text) appendProse(prose string) Text {
	if prose == "" {
		return t
	}
	return append(t, Span{ProseSpan, prose})
}

// String renders the text without markup.
func (t Text) String() string {
	var plain strings.Builder
	for _, span := range t {
		if span.Kind == CommandSpan {
			plain.WriteString("`" + span.Text + "`")
		} else {
			plain.WriteString(span.Text)
		}
	}
	return plain.String()
}

// String renders the span without markup.
func (s Span) String() string { return Text{s}.String() }

// Join concatenates texts, with a prose separator between them.
func Join(texts []Text, separator string) Text {
	var joined Text
	for i, text := range texts {
		if i > 0 {
			joined = joined.appendProse(separator)
		}
		joined = append(joined, text...)
	}
	return joined
}

// MaxListedItems is the number of items that a message spells out.
const MaxListedItems = 5

// FormatList joins the distinct items as "a, b and c". It counts those beyond MaxListedItems.
func FormatList(items []Text) Text {
	var distinct []Text
	seen := map[string]bool{}
	for _, item := range items {
		if key := item.String(); !seen[key] {
			seen[key], distinct = true, append(distinct, item)
		}
	}
	if len(distinct) > MaxListedItems {
		distinct = append(distinct[:MaxListedItems-1], Format("%s more", len(distinct)-MaxListedItems+1))
	}
	return joinLast(distinct, " and ")
}

// joinLast joins items with commas, and the last two with conjunction.
func joinLast(items []Text, conjunction string) Text {
	last := len(items) - 1
	if last < 1 {
		return Join(items, "")
	}
	return Join([]Text{Join(items[:last], ", "), items[last]}, conjunction)
}

// FormatResources lists resources as FormatResource names them.
func FormatResources(locations []Location, currentStack string) Text {
	names := make([]Text, len(locations))
	for i, location := range locations {
		names[i] = location.FormatResource(currentStack)
	}
	return FormatList(names)
}
