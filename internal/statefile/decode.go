package statefile

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"iter"
	"slices"

	"github.com/truce-iac/truce/internal/value"
)

// These functions decode a stream without reflection, which would take most of an audit's time.

var kindNames = map[jsontext.Kind]string{
	'{': "a JSON object", '[': "a JSON array", '"': "a string", '0': "a number", 't': "a Boolean", 'f': "a Boolean", 'n': "null",
}

// newTypeError omits the value at pointer, which may be secret.
func newTypeError(pointer jsontext.Pointer, expected, actual jsontext.Kind) error {
	return fmt.Errorf("%s: expected %s, found %s", cmp.Or(pointer, "/"), kindNames[expected], kindNames[actual])
}

// readStart consumes the start of an object or an array, and reports false for null.
func readStart(dec *jsontext.Decoder, kind jsontext.Kind) (bool, error) {
	token, err := dec.ReadToken()
	if err == nil && token.Kind() != kind && token.Kind() != 'n' {
		err = newTypeError(dec.StackPointer(), kind, token.Kind())
	}
	return err == nil && token.Kind() == kind, err
}

// forEachField calls f with the name of each member of the next object. f must consume the member's value, and that or
// any other use of the decoder invalidates the name.
func forEachField(dec *jsontext.Decoder, f func(name []byte) error) error {
	return forEachItem(dec, '{', '}', func() error {
		quoted, err := dec.ReadValue()
		if err != nil {
			return err
		}
		name, _ := unquote(quoted) // the decoder has validated it
		return f(name)
	})
}

// forEachElement calls f, which must consume it, for each element of the next array.
func forEachElement(dec *jsontext.Decoder, f func() error) error {
	return forEachItem(dec, '[', ']', f)
}

func forEachItem(dec *jsontext.Decoder, start, end jsontext.Kind, f func() error) error {
	if ok, err := readStart(dec, start); !ok {
		return err
	}
	for dec.PeekKind() != end {
		if err := f(); err != nil {
			return err
		}
	}
	_, err := dec.ReadToken()
	return err
}

// skipValue consumes a value. It is faster than the decoder's SkipValue, which goes token by token.
func skipValue(dec *jsontext.Decoder) error {
	_, err := dec.ReadValue()
	return err
}

// unquote returns the text of a validated JSON value, and false if it is not a string. The text may alias v.
func unquote(v jsontext.Value) ([]byte, bool) {
	switch {
	case len(v) == 0 || v[0] != '"':
		return nil, false
	case bytes.IndexByte(v, '\\') < 0:
		return v[1 : len(v)-1], true
	}
	text, err := jsontext.AppendUnquote(nil, v)
	return text, err == nil
}

// readText consumes a string or null. If the string equals previous, it returns that and allocates nothing.
func readText(dec *jsontext.Decoder, previous string) (string, error) {
	v, err := dec.ReadValue()
	if err != nil || v[0] == 'n' {
		return "", err
	}
	switch text, isString := unquote(v); {
	case !isString:
		return "", newTypeError(dec.StackPointer(), '"', v.Kind())
	case string(text) == previous:
		return previous, nil
	default:
		return string(text), nil
	}
}

// readRaw copies the next value into a buffer.
func readRaw(dec *jsontext.Decoder, buffer *jsontext.Value) error {
	v, err := dec.ReadValue()
	*buffer = append((*buffer)[:0], v...)
	return err
}

// A rawObject holds the members of a JSON object, not decoded yet.
type rawObject struct {
	present bool
	// text holds each name and then its value, and ends holds the end offset of each.
	text []byte
	ends []int
}

// reset returns an absent object that reuses the buffers of o.
func (o rawObject) reset() rawObject { return rawObject{text: o.text[:0], ends: o.ends[:0]} }

func (o *rawObject) read(dec *jsontext.Decoder) error {
	*o = o.reset()
	o.present = dec.PeekKind() == '{'
	return forEachField(dec, func(name []byte) error {
		o.text = append(o.text, name...)
		v, err := dec.ReadValue()
		o.ends = append(o.ends, len(o.text), len(o.text)+len(v))
		if o.text = append(o.text, v...); len(o.text) > maxBufferedSize {
			return errBufferedSize
		}
		return err
	})
}

func (o *rawObject) allMembers(yield func(name []byte, v jsontext.Value) bool) {
	for i, start := 0, 0; i < len(o.ends); i, start = i+2, o.ends[i+1] {
		if !yield(o.text[start:o.ends[i]], o.text[o.ends[i]:o.ends[i+1]]) {
			return
		}
	}
}

// selectMembers yields the named members.
func (o *rawObject) selectMembers(names []string) iter.Seq2[string, jsontext.Value] {
	return func(yield func(string, jsontext.Value) bool) {
		for name, raw := range o.allMembers {
			i := slices.IndexFunc(names, func(expected string) bool { return expected == string(name) })
			if i >= 0 && !yield(names[i], raw) {
				return
			}
		}
	}
}

// decodeValues decodes the named members. The result is nil only if there is no object.
func (o *rawObject) decodeValues(names []string) (values map[string]any, err error) {
	if o.present {
		values = map[string]any{}
	}
	for name, raw := range o.selectMembers(names) {
		if len(raw) > maxDecodedSize {
			return nil, errDecodedSize
		}
		if values[name], err = decodeValue(raw); err != nil {
			return nil, fmt.Errorf("property %s: a number is out of range, or an object has a duplicate key", name)
		}
	}
	return values, nil
}

// decodeLists decodes the named members, which are lists of URNs, and omits the empty ones.
func (o *rawObject) decodeLists(names []string) (lists map[string][]string, err error) {
	for name, raw := range o.selectMembers(names) {
		if string(raw) == "[]" {
			continue
		}
		var list []string
		if json.Unmarshal(raw, &list) != nil {
			return nil, fmt.Errorf("propertyDependencies of %s: expected a JSON array of strings", name)
		}
		if lists == nil {
			lists = map[string][]string{}
		}
		lists[name] = list
	}
	return lists, nil
}

// decodeValue is value.DecodeCheckpoint with a fast path for strings.
func decodeValue(raw jsontext.Value) (any, error) {
	if text, isString := unquote(raw); isString {
		return value.ConvertCheckpoint(string(text)), nil
	}
	return value.DecodeCheckpoint(raw)
}
