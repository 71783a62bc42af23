// Package statefile reads what the Pulumi CLI writes: exported states, checkpoints and previews.
//
// Each file is read as a stream, once, and only the properties that Truce uses are decoded.
package statefile

import (
	"bufio"
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"reflect"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits. The JSON decoder has its own, of 10,000 levels of nesting.
const (
	// maxFileSize applies to a file, before and after decompression.
	maxFileSize = 1 << 30
	// maxBufferedSize applies to what is in memory at once: a value, or a resource's inputs or outputs.
	maxBufferedSize = 64 << 20
	// maxDecodedSize applies to a property that Truce reads, which takes many times its size once decoded.
	maxDecodedSize = 8 << 20
)

// maxWindowSize is eight times the window that the CLI compresses with.
const maxWindowSize = 64 << 20

var (
	errFileSize     = fmt.Errorf("larger than the limit of %d MiB", maxFileSize>>20)
	errBufferedSize = fmt.Errorf("a resource or a value is larger than the limit of %d MiB", maxBufferedSize>>20)
	errDecodedSize  = fmt.Errorf("a list or a policy is larger than the limit of %d MiB", maxDecodedSize>>20)
	errEmpty        = errors.New("the file is empty; the command that wrote it may have failed")
)

// readDocument calls readField for each member of the single JSON object in r, which may be compressed. Its errors give a
// line and never quote a value, which may be secret.
func readDocument(r io.Reader, readField func(dec *jsontext.Decoder, name []byte) error) error {
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil && info.Size() > maxFileSize {
			return errFileSize
		}
	}
	decompressed, err := decompress(bufio.NewReaderSize(r, 64<<10))
	if err != nil {
		return err
	}
	defer decompressed.Close()
	// Unlike textfile.Read, this never holds the whole file.
	text := &limitedReader{r: transform.NewReader(decompressed, unicode.BOMOverride(transform.Nop))}
	dec := jsontext.NewDecoder(text, jsontext.AllowDuplicateNames(true)) // as Pulumi reads it: the last one counts
	text.getConsumedSize = dec.InputOffset
	if dec.PeekKind() == '[' {
		return ErrUnrelated
	}
	if err = forEachField(dec, func(name []byte) error { return readField(dec, name) }); err == nil {
		if _, err = dec.ReadToken(); errors.Is(err, io.EOF) {
			return nil
		} else if text.err == nil {
			err = errors.New("unexpected text after the end of the JSON; expected one stack per file")
		}
	}
	return text.translateError(dec, err)
}

func decompress(r *bufio.Reader) (io.ReadCloser, error) {
	start, _ := r.Peek(4) // a failure shows again on the next read
	switch {
	case bytes.HasPrefix(start, []byte{0x1f, 0x8b}):
		return gzip.NewReader(r)
	case bytes.Equal(start, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowSize))
		if err != nil {
			return nil, err
		}
		return d.IOReadCloser(), nil
	}
	return io.NopCloser(r), nil
}

// A limitedReader counts bytes and lines, and fails at maxFileSize and maxBufferedSize.
type limitedReader struct {
	r io.Reader
	// getConsumedSize returns the number of bytes that the decoder no longer buffers.
	getConsumedSize func() int64
	size            int64
	lineCount       int
	err             error
}

func (l *limitedReader) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	l.lineCount += bytes.Count(p[:n], newline)
	switch l.size += int64(n); {
	case l.size > maxFileSize:
		n, err = 0, errFileSize
	case l.size-l.getConsumedSize() > maxBufferedSize:
		n, err = 0, errBufferedSize
	}
	if err != io.EOF {
		l.err = err
	}
	return n, err
}

var newline = []byte("\n")

// translateError adds the line to an error of dec, and removes any input that it quotes.
func (l *limitedReader) translateError(dec *jsontext.Decoder, err error) error {
	unread := dec.UnreadBuffer()
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	semantic, mistyped := errors.AsType[*json.SemanticError](err)
	switch {
	case l.err != nil:
		return l.err
	case errors.Is(err, io.EOF):
		return errEmpty
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("unexpected end of the JSON; the file may be truncated")
	case malformed:
		unread = unread[min(max(syntax.ByteOffset-dec.InputOffset(), 0), int64(len(unread))):]
		err = errors.New(describeSyntaxError(syntax))
	case errors.Is(err, errBufferedSize):
		err = errBufferedSize
	case mistyped && semantic.GoType == reflect.TypeFor[record]():
		err = semantic.Err // from record.UnmarshalJSONFrom
	case mistyped:
		err = newTypeError(semantic.JSONPointer, getJSONKind(semantic.GoType), semantic.JSONKind)
	}
	return fmt.Errorf("line %d: %w", 1+l.lineCount-bytes.Count(unread, newline), err)
}

func getJSONKind(t reflect.Type) jsontext.Kind {
	kinds := map[reflect.Kind]jsontext.Kind{
		reflect.Bool: 't', reflect.String: '"', reflect.Slice: '[', reflect.Int: '0', reflect.Float64: '0',
	}
	if t != nil && kinds[t.Kind()] != 0 {
		return kinds[t.Kind()]
	}
	return '{'
}

func describeSyntaxError(e *jsontext.SyntacticError) string {
	// The decoder does not export these two, and its other messages quote the input.
	switch fmt.Sprint(e.Err) {
	case "exceeded max depth":
		return "nested deeper than the limit of 10,000 levels"
	case "invalid UTF-8":
		return "not UTF-8; save the file as UTF-8, or as UTF-16 with a byte order mark"
	}
	return "not valid JSON"
}
