package iampolicy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// grammarOrder is the order in which AWS's own examples give the elements.
var grammarOrder = []string{
	"Version", "Id", "Statement", "Sid", "Effect", "Principal", "NotPrincipal",
	"Action", "NotAction", "Resource", "NotResource", "Condition",
}

func compareNames(a, b string) int {
	rank := func(name string) uint { return uint(slices.Index(grammarOrder, name)) } // -1 sorts last.
	return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b))
}

func sortNames(object map[string]any) []string {
	return slices.SortedFunc(maps.Keys(object), compareNames)
}

// encoder writes a tree as ASCII. IAM refuses raw characters above U+00FF, and escapes are harmless on a terminal.
// It is not a library's encoder because `truce fmt --check` compares its bytes, which must not change with a dependency.
type encoder struct {
	strings.Builder
	indented bool
}

func encodeCompact(tree any) string {
	var e encoder
	e.writeValue(tree, 0)
	return e.String()
}

func (e *encoder) writeValue(tree any, depth int) {
	switch v := tree.(type) {
	case nil:
		e.WriteString("null")
	case bool:
		e.WriteString(strconv.FormatBool(v))
	case number:
		e.WriteString(string(v))
	case string:
		e.writeString(v)
	case []any:
		e.writeSequence("[]", len(v), depth, func(i int) { e.writeValue(v[i], depth+1) })
	case map[string]any:
		names := sortNames(v)
		e.writeSequence("{}", len(v), depth, func(i int) {
			e.writeString(names[i])
			e.WriteByte(':')
			if e.indented {
				e.WriteByte(' ')
			}
			e.writeValue(v[names[i]], depth+1)
		})
	}
}

func (e *encoder) writeSequence(brackets string, length, depth int, writeItem func(i int)) {
	e.WriteByte(brackets[0])
	for i := range length {
		if e.indented && e.Len() > MaxSize {
			return // Indentation can multiply the size, and Format refuses this much.
		}
		if i > 0 {
			e.WriteByte(',')
		}
		e.writeNewline(depth + 1)
		writeItem(i)
	}
	if length > 0 {
		e.writeNewline(depth)
	}
	e.WriteByte(brackets[1])
}

func (e *encoder) writeNewline(depth int) {
	if e.indented {
		e.WriteByte('\n')
		e.WriteString(strings.Repeat("  ", depth))
	}
}

func (e *encoder) writeString(s string) {
	e.Grow(len(s) + 2)
	e.WriteByte('"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			e.WriteByte('\\')
			e.WriteRune(r)
		case ' ' <= r && r <= '~':
			e.WriteRune(r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(e, `\u%04x`, unit)
			}
		}
	}
	e.WriteByte('"')
}
