// Package plaintext makes users' text safe to print on a terminal.
package plaintext

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line returns s as one line that a terminal and the Pulumi CLI display literally. Control characters, invisible
// and direction-changing characters, invalid UTF-8 and Pulumi's colour directives become Go escapes such as \x1b.
// Backslashes stay, so Windows paths stay readable and the function is idempotent.
func Line(s string) string {
	var b strings.Builder
	b.Grow(len(s))
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1, strings.HasPrefix(s, "<{%"):
			fmt.Fprintf(&b, `\x%02x`, s[0])
		case unicode.IsGraphic(r):
			b.WriteRune(r)
		default:
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
		s = s[size:]
	}
	return b.String()
}
