package value

import (
	"encoding/json/v2"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A Path selects values inside a value.
type Path []Step

// A Step is one element of a Path.
type Step struct {
	Kind  StepKind
	Key   string // for Key
	Index int    // for Index
}

// StepKind is the operation of a Step.
type StepKind uint8

// The step kinds.
const (
	Key         StepKind = iota // one field of a map
	Index                       // one element of a list
	Wildcard                    // every element of a list or value of a map: * in a property path
	EachElement                 // every element of a list: [] in a selector
	EachKey                     // every key of a map, in sorted order: {} in a selector
)

// NewPath returns the path through the given map keys.
func NewPath(keys ...string) Path {
	path := make(Path, len(keys))
	for i, key := range keys {
		path[i].Key = key
	}
	return path
}

// ParsePropertyPath parses a Pulumi property path, such as a.b, a[0], a[*] or a["b.c"], as the engine parses the
// elements of ignoreChanges.
func ParsePropertyPath(text string) (Path, error) {
	var path Path
	valid := !strings.HasPrefix(text, ".")
	for rest := text; valid && rest != ""; {
		var step Step
		switch {
		case rest[0] == '.':
			rest, valid = rest[1:], len(rest) > 1
			continue
		case strings.HasPrefix(rest, `["`):
			end := 2
			for end < len(rest) && (rest[end] != '"' || rest[end-1] == '\\') {
				end++
			}
			step.Key = strings.ReplaceAll(rest[2:end], `\"`, `"`)
			rest, valid = strings.CutPrefix(rest[end:], `"]`)
		case rest[0] == '[':
			if step.Key, rest, valid = strings.Cut(rest[1:], "]"); step.Key != "*" {
				index, err := strconv.Atoi(step.Key)
				step, valid = Step{Kind: Index, Index: index}, valid && err == nil
			}
		default:
			end := strings.IndexAny(rest+".", ".[")
			step.Key, rest = rest[:end], rest[end:]
		}
		if step.Key == "*" {
			step = Step{Kind: Wildcard}
		}
		path = append(path, step)
	}
	if !valid {
		return nil, fmt.Errorf(`%q is not a property path such as a.b, a[0] or a["b.c"]`, text)
	}
	return path, nil
}

// ParseSelector parses a path in the catalog's syntax: a.b, a[].b for each element of a list, a{} for each key of a
// map.
func ParseSelector(text string) (Path, error) {
	var path Path
	for field := range strings.SplitSeq(text, ".") {
		key, eachElement := strings.CutSuffix(field, "[]")
		key, eachKey := strings.CutSuffix(key, "{}")
		if key == "" || eachElement && eachKey || strings.ContainsAny(key, "[]{}|'@ ") {
			return nil, fmt.Errorf("%q is not a path such as a.b, a[].b or a{}", text)
		}
		path = append(path, Step{Key: key})
		if eachElement {
			path = append(path, Step{Kind: EachElement})
		} else if eachKey {
			path = append(path, Step{Kind: EachKey})
		}
	}
	return path, nil
}

// HasFanOut reports whether the path can select more than one value.
func (p Path) HasFanOut() bool {
	return slices.ContainsFunc(p, func(step Step) bool { return step.Kind >= Wildcard })
}

// Select yields each non-null value that the path selects in v, without its outermost Secret wrappers, and whether
// the path passed through a Secret. An Unknown on the path is yielded once, in place of the values below it. A string
// on the path is parsed as JSON, because providers accept policy documents and settings in both forms.
func (p Path) Select(v any) iter.Seq2[any, bool] {
	return func(yield func(any, bool) bool) { p.visit(v, false, yield) }
}

// Get returns the first result of Select, or nil.
func (p Path) Get(v any) (result any, secret bool) {
	p.visit(v, false, func(selected any, isSecret bool) bool {
		result, secret = selected, isSecret
		return false
	})
	return result, secret
}

func (p Path) visit(v any, secret bool, yield func(any, bool) bool) bool {
	v, secret = Reveal(v, secret)
	if _, unknown := v.(Unknown); unknown || len(p) == 0 {
		return v == nil || yield(v, secret)
	}
	if text, ok := v.(string); ok {
		v = parseEmbeddedJSON(text)
	}
	step, rest := p[0], p[1:]
	fields, _ := v.(map[string]any)
	list, _ := v.([]any)
	switch step.Kind {
	case Key:
		return rest.visit(fields[step.Key], secret, yield)
	case Index:
		return step.Index < 0 || step.Index >= len(list) || rest.visit(list[step.Index], secret, yield)
	}
	for i := 0; i < len(list) && step.Kind != EachKey; i++ {
		if !rest.visit(list[i], secret, yield) {
			return false
		}
	}
	if len(fields) == 0 || step.Kind == EachElement {
		return true
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		child := fields[key]
		if step.Kind == EachKey {
			child = key
		}
		if !rest.visit(child, secret, yield) {
			return false
		}
	}
	return true
}

// parseEmbeddedJSON returns nil if text is not valid JSON, which the provider rejects.
func parseEmbeddedJSON(text string) any {
	var tree any
	if json.Unmarshal([]byte(text), &tree) != nil {
		return nil
	}
	return tree
}
