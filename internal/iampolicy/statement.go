package iampolicy

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// statement is one statement in canonical form.
type statement struct {
	sid        string
	original   map[string]any // Written by Format.
	normalized map[string]any // Compared by Equal and Diff.
	text       string         // original as JSON.
	key        string         // normalized as JSON.
	elements   []element
}

// element is a leaf of a statement, such as Action, Principal/AWS or Condition/Bool/aws:SecureTransport.
type element struct {
	path   []string
	values []elementValue
	isSet  bool // False if the grammar allows no list here, or does not describe the element: one verbatim value.
}

type elementValue struct {
	original, normalized any
	key                  string // normalized as JSON.
}

func newVerbatimElement(path []string, v any) element {
	return element{path: path, values: []elementValue{{v, v, encodeCompact(v)}}}
}

// normalizer puts statements in canonical form.
type normalizer struct {
	partition      string          // The partition assumed for an account id.
	seenPartitions map[string]bool // Receives the partition of each root ARN.
}

// maxOperatorLength is above the length of every condition operator. An operator is repeated in the path of each of its
// keys, so without a bound a diff could grow with the square of its input.
const maxOperatorLength = 64

func (n normalizer) normalizeStatement(source map[string]any) statement {
	s := statement{original: map[string]any{}, normalized: map[string]any{}}
	s.sid, _ = source["Sid"].(string)
	for _, name := range sortNames(source) {
		if name != "Sid" || source[name] != "" {
			s.original[name], s.normalized[name] = n.collectElements(&s, []string{name}, source[name])
		}
	}
	s.text, s.key = encodeCompact(s.original), encodeCompact(s.normalized)
	return s
}

// collectElements adds the elements at and below path to s, and returns both forms of v.
func (n normalizer) collectElements(s *statement, path []string, v any) (original, normalized any) {
	isBranch := len(path) == 1 && (isPrincipal(path[0]) || path[0] == "Condition") ||
		len(path) == 2 && path[0] == "Condition" && len(path[1]) <= maxOperatorLength
	if object, _ := v.(map[string]any); isBranch && len(object) > 0 {
		originals, normalizedValues := map[string]any{}, map[string]any{}
		for _, name := range sortNames(object) {
			originals[name], normalizedValues[name] = n.collectElements(s, append(slices.Clip(path), name), object[name])
		}
		return originals, normalizedValues
	}
	e := n.normalizeElement(path, v)
	s.elements = append(s.elements, e)
	if len(e.values) == 1 {
		return e.values[0].original, e.values[0].normalized
	}
	return mapSlice(e.values, func(v elementValue) any { return v.original }),
		mapSlice(e.values, func(v elementValue) any { return v.normalized })
}

func (n normalizer) normalizeElement(path []string, v any) element {
	fold := func(s string) string { return s }
	isCondition := len(path) == 3
	switch {
	case path[0] == "Action" || path[0] == "NotAction":
		fold = lowerASCII
	case len(path) == 2 && isPrincipal(path[0]) && path[1] == "AWS":
		fold = n.normalizeAccount
	case len(path) == 2 && isPrincipal(path[0]), path[0] == "Resource", path[0] == "NotResource", isCondition:
	default:
		return newVerbatimElement(path, v)
	}
	var values []elementValue
	for _, item := range toList(v) {
		if isCondition {
			item = stringifyScalar(item)
		}
		normalized := item
		if text, ok := item.(string); ok {
			normalized = fold(text)
		} else if _, ok := item.(number); !ok || !isCondition {
			return newVerbatimElement(path, v)
		}
		values = append(values, elementValue{item, normalized, encodeCompact(normalized)})
	}
	if len(values) == 0 {
		return newVerbatimElement(path, v) // An empty list is not an absent one.
	}
	slices.SortFunc(values, func(a, b elementValue) int {
		if order := strings.Compare(a.key, b.key); order != 0 {
			return order
		}
		x, _ := a.original.(string)
		y, _ := b.original.(string)
		return cmp.Or(cmp.Compare(rankSpelling(x), rankSpelling(y)), strings.Compare(x, y))
	})
	return element{path, slices.CompactFunc(values, func(a, b elementValue) bool { return a.key == b.key }), true}
}

func isPrincipal(name string) bool { return name == "Principal" || name == "NotPrincipal" }

// stringifyScalar returns a condition's Boolean or number as the string with the same characters, so 1.0 is "1.0" and not "1":
// StringEquals tells those apart. AWS does not say which string 1e3 stands for, so that stays a number.
func stringifyScalar(v any) any {
	switch v := v.(type) {
	case bool:
		return encodeCompact(v)
	case number:
		if !strings.ContainsAny(string(v), "eE") {
			return string(v)
		}
	}
	return v
}

// lowerASCII leaves other scripts alone: Unicode's rules would turn the Kelvin sign into the k of "kms".
func lowerASCII(s string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, s)
}

var rootARN = regexp.MustCompile(`^arn:(aws(?:-[a-z]+)*):iam::([0-9]{12}):root$`)

// normalizeAccount shortens a root ARN in n.partition to its account id.
func (n normalizer) normalizeAccount(principal string) string {
	if match := rootARN.FindStringSubmatch(principal); match != nil {
		n.seenPartitions[match[1]] = true
		if match[1] == n.partition {
			return match[2]
		}
	}
	return principal
}

// rankSpelling orders the spellings of one value, so that Format keeps s3:GetObject rather than s3:getobject or
// S3:GETOBJECT, and a root ARN rather than its account id.
func rankSpelling(spelling string) int {
	prefix, name, found := strings.Cut(spelling, ":")
	switch {
	case !found || prefix != lowerASCII(prefix):
		return 2
	case name == lowerASCII(name) || name == strings.ToUpper(name):
		return 1
	}
	return 0
}
