package iampolicy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"unicode/utf8"

	"encoding/json/jsontext"
)

// The limits on a document. AWS's own quotas are tens of kilobytes, and the grammar nests six deep.
const (
	MaxSize  = 8 << 20
	MaxDepth = 32
)

var (
	errTooLarge = fmt.Errorf("larger than the limit of %d MiB", MaxSize>>20)
	errTooDeep  = fmt.Errorf("nested deeper than the limit of %d levels", MaxDepth)
	errNotUTF8  = errors.New("not valid UTF-8")
)

// number is a JSON number as written: a float64 would drop the last digits of a long one.
// A tree, in this package, is made of nil, bool, string, number, []any and map[string]any.
type number string

// Parse reads JSON text. Its errors give a line and column and never quote a value, which may be secret.
func Parse(text []byte) (*Document, error) {
	if len(text) > MaxSize {
		return nil, errTooLarge
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errors.New("empty; expected a JSON document")
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(text))
	tree, err := decodeTree(dec)
	if err != nil {
		return nil, translateSyntaxError(text, int(dec.InputOffset()), err)
	}
	if rest := bytes.TrimLeft(text[dec.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return nil, addPosition(text, len(text)-len(rest), errors.New("unexpected text after the end of the document"))
	}
	return newDocument(tree), nil
}

// FromValue reads a property's value: a string of JSON text, or a tree of map[string]any, []any, string, float64,
// bool and nil. It neither keeps nor changes v. The caller unwraps secrets and keeps unknown values out.
func FromValue(v any) (*Document, error) {
	if text, ok := v.(string); ok {
		return Parse([]byte(text))
	}
	remainingSize := MaxSize
	tree, err := copyTree(v, 0, &remainingSize)
	if err != nil {
		return nil, err
	}
	return newDocument(tree), nil
}

func decodeTree(dec *jsontext.Decoder) (any, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	if dec.StackDepth() > MaxDepth {
		return nil, errTooDeep
	}
	switch token.Kind() {
	case '{':
		object := map[string]any{}
		for dec.PeekKind() != '}' {
			key, err := dec.ReadToken()
			if err != nil {
				return nil, err
			}
			name := key.String() // The next read invalidates the token.
			if object[name], err = decodeTree(dec); err != nil {
				return nil, err
			}
		}
		_, err = dec.ReadToken()
		return object, err
	case '[':
		list := []any{}
		for dec.PeekKind() != ']' {
			item, err := decodeTree(dec)
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		_, err = dec.ReadToken()
		return list, err
	case '"':
		return token.String(), nil
	case '0':
		return number(token.String()), nil
	case 't', 'f':
		return token.Bool(), nil
	}
	return nil, nil
}

// copyTree copies a decoded value into a tree, and subtracts its size from remainingSize.
func copyTree(v any, depth int, remainingSize *int) (_ any, err error) {
	*remainingSize--
	if text, ok := v.(string); ok {
		*remainingSize -= len(text)
	}
	if *remainingSize < 0 {
		return nil, errTooLarge
	}
	switch v := v.(type) {
	case nil, bool:
		return v, nil
	case string:
		if !utf8.ValidString(v) {
			return nil, errNotUTF8
		}
		return v, nil
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, errors.New("contains NaN or an infinity, which JSON cannot represent")
		}
		return number(jsontext.Float(v).String()), nil
	case []any:
		if depth >= MaxDepth {
			return nil, errTooDeep
		}
		list := make([]any, len(v))
		for i, item := range v {
			if list[i], err = copyTree(item, depth+1, remainingSize); err != nil {
				return nil, err
			}
		}
		return list, nil
	case map[string]any:
		if depth >= MaxDepth {
			return nil, errTooDeep
		}
		object := make(map[string]any, len(v))
		for name, member := range v {
			if _, err = copyTree(name, depth, remainingSize); err != nil {
				return nil, err
			}
			if object[name], err = copyTree(member, depth+1, remainingSize); err != nil {
				return nil, err
			}
		}
		return object, nil
	}
	return nil, fmt.Errorf("contains a %T; expected a JSON value", v)
}

// translateSyntaxError replaces a decoder's error, whose message quotes the input.
func translateSyntaxError(text []byte, offset int, err error) error {
	syntaxError, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return addPosition(text, offset-1, err)
	}
	offset = min(int(syntaxError.ByteOffset), len(text))
	cause := "not valid JSON"
	switch r, size := utf8.DecodeRune(text[offset:]); {
	case errors.Is(err, jsontext.ErrDuplicateName):
		cause = "duplicate key"
		if name := syntaxError.JSONPointer.LastToken(); slices.Contains(grammarOrder, name) {
			cause += ` "` + name + `"`
		}
	case errors.Is(err, io.ErrUnexpectedEOF):
		cause = "unexpected end of the document"
	case r == utf8.RuneError && size == 1:
		cause = errNotUTF8.Error()
	case r == '\\':
		cause += ": an invalid escape or an unpaired surrogate"
	case r == '/' || r == '#':
		cause += ": comments are not allowed"
	case r == '`':
		cause += ": remove the Markdown fence"
	case r == ',':
		cause += ": an unexpected comma"
	case r == '\'' || r == '“' || r == '”':
		cause += ": strings need straight double quotes"
	case r == '\u00a0':
		cause += ": a non-breaking space"
	}
	return addPosition(text, offset, errors.New(cause))
}

func addPosition(text []byte, offset int, err error) error {
	before := text[:max(offset, 0)]
	line := before[bytes.LastIndexByte(before, '\n')+1:]
	return fmt.Errorf("line %d, column %d: %w", bytes.Count(before, []byte("\n"))+1, utf8.RuneCount(line)+1, err)
}
