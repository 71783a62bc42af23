package plaintext

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLine(t *testing.T) {
	for text, expected := range map[string]string{
		`Role "größe" 役割 | C:\dir`:    `Role "größe" 役割 | C:\dir`,
		"a\r\nb\tc\x00\x7f":           `a\r\nb\tc\x00\x7f`,
		"\x1b[31mred\u009b0m":         `\x1b[31mred\u009b0m`,
		"a\u202eb\u2066c\u200b\u2028": `a\u202eb\u2066c\u200b\u2028`,
		"<{%fg 1%}>red<<{%reset%}>":   `\x3c{%fg 1%}>red<\x3c{%reset%}>`,
		"bad\x9b\xff, real \ufffd":    "bad\\x9b\\xff, real \ufffd",
	} {
		assert.Equal(t, expected, Line(text))
		assert.Equal(t, expected, Line(expected), "a second call changes nothing")
	}
}
