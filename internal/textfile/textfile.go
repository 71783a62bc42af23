// Package textfile reads text files in UTF-8 or UTF-16.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns r as UTF-8, following its byte order mark if it has one: PowerShell's ">" writes UTF-16.
// It rejects more than limit bytes, and invalid UTF-16.
func Read(r io.Reader, limit int64) ([]byte, error) {
	errTooLarge := fmt.Errorf("larger than the limit of %d MiB", limit>>20)
	var text bytes.Buffer
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			if info.Size() > limit {
				return nil, errTooLarge
			}
			text.Grow(int(info.Size()) + bytes.MinRead)
		}
	}
	if _, err := text.ReadFrom(io.LimitReader(r, limit+1)); err != nil {
		return nil, err
	}
	if int64(text.Len()) > limit {
		return nil, errTooLarge
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text.Bytes())
	// The decoder replaces each invalid code unit with U+FFFD, which would change the text silently.
	if bytes.Count(decoded, []byte("\ufffd")) > countReplacementCharacters(text.Bytes()) {
		return nil, errors.New("not valid UTF-16: an unpaired surrogate or an odd number of bytes")
	}
	return decoded, err
}

// countReplacementCharacters returns the number of U+FFFD characters in text that has not been decoded.
func countReplacementCharacters(text []byte) (count int) {
	unit, isUTF16 := map[string]string{"\xff\xfe": "\xfd\xff", "\xfe\xff": "\xff\xfd"}[string(text[:min(len(text), 2)])]
	if !isUTF16 {
		return bytes.Count(text, []byte("\ufffd"))
	}
	for chunk := range slices.Chunk(text, 2) {
		if string(chunk) == unit {
			count++
		}
	}
	return count
}

// ReadFile is Read on the named file. Its errors name the file.
func ReadFile(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := Read(f, limit)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}
