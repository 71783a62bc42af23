package config

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agext/levenshtein"
)

// decodeStrictly is a json.Unmarshal that rejects unknown keys. Its errors name JSON paths, not Go types.
func decodeStrictly(data []byte, target any) error {
	err := json.Unmarshal(data, target, json.RejectUnknownMembers(true))
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := 1 + bytes.Count(data[:min(int(e.ByteOffset), len(data))], []byte("\n"))
		if errors.Is(e, jsontext.ErrDuplicateName) {
			return fmt.Errorf("line %d: the key %q is duplicated", line, e.JSONPointer.LastToken())
		}
		return fmt.Errorf("line %d: not valid JSON: %w", line, e.Err)
	}
	e, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok || e.GoType == nil:
		return err
	case errors.Is(e, json.ErrUnknownName):
		return fmt.Errorf("%s%w", formatPointer(e.JSONPointer.Parent()), newUnknownNameError("key", e.JSONPointer.LastToken(), listKeys(e.GoType)))
	}
	return fmt.Errorf("%sexpected %s", formatPointer(e.JSONPointer), cmp.Or(jsonTypeNames[e.GoType.Kind()], "an object"))
}

var jsonTypeNames = map[reflect.Kind]string{
	reflect.String: "a string", reflect.Bool: "true or false", reflect.Slice: "a list", reflect.Float64: "a number",
}

// formatPointer renders a pointer as the start of a message: "relationships[0]: writers[1]: ".
func formatPointer(pointer jsontext.Pointer) string {
	var text string
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			text = strings.TrimSuffix(text, ": ") + "[" + token + "]: "
		} else {
			text += token + ": "
		}
	}
	return text
}

func listKeys(object reflect.Type) []string {
	var names []string
	for _, field := range reflect.VisibleFields(object) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			names = append(names, name)
		}
	}
	return names
}

// newUnknownNameError reports a name that is not among validNames, with the nearest if it is a likely misspelling.
func newUnknownNameError(kind, name string, validNames []string) error {
	const maxComparedLength = 100
	prefix := strings.ToLower(name[:min(len(name), maxComparedLength)])
	similarity := func(valid string) float64 { return levenshtein.Match(prefix, strings.ToLower(valid), nil) }
	nearest := slices.MaxFunc(validNames, func(a, b string) int { return cmp.Compare(similarity(a), similarity(b)) })
	if similarity(nearest) >= 0.5 {
		return fmt.Errorf("unknown %s %q; did you mean %q?", kind, name, nearest)
	}
	return fmt.Errorf("unknown %s %q; expected one of %s", kind, name, strings.Join(validNames, ", "))
}
