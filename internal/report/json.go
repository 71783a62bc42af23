package report

import (
	"bufio"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"unicode"
	"unicode/utf16"
)

func writeJSON(w *bufio.Writer, r *Report, _ Options) error { return encodeJSON(w, r) }

// encodeJSON also escapes the characters that JSON allows in a string and a terminal interprets.
func encodeJSON(w *bufio.Writer, value any) error {
	// File names need not be UTF-8.
	text, err := json.Marshal(value, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	for _, r := range string(text) {
		if r == '\n' || unicode.IsGraphic(r) {
			_, _ = w.WriteRune(r) // Flush returns the error
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(w, `\u%04x`, unit)
		}
	}
	return cmp.Or(err, w.WriteByte('\n'))
}
