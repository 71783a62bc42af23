// Package iampolicy parses, compares and formats IAM policy documents.
//
// Two documents are equal only where the difference cannot change an access decision. Whatever the IAM grammar does
// not describe is kept and compared as plain JSON.
package iampolicy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	defaultVersion   = "2008-10-17"
	defaultPartition = "aws"
)

// syntax is the grammar that a document follows.
type syntax uint8

const (
	plainSyntax     syntax = iota // Any JSON.
	iamSyntax                     // An object whose Statement is an object or a list of objects.
	lifecycleSyntax               // An ECR lifecycle policy.
)

// Document is a parsed policy, or any other JSON. It is immutable, so goroutines may share it.
type Document struct {
	tree       any
	syntax     syntax
	statements []statement     // In canonical order, with account ids read in defaultPartition.
	partitions map[string]bool // Those of its root ARNs.
}

func newDocument(tree any) *Document {
	d := &Document{tree: tree, partitions: map[string]bool{}}
	top, _ := tree.(map[string]any)
	source := toList(top["Statement"])
	isMalformed := func(s any) bool {
		_, ok := s.(map[string]any)
		return !ok
	}
	if !slices.ContainsFunc(source, isMalformed) {
		d.syntax, d.statements = iamSyntax, normalizer{defaultPartition, d.partitions}.normalizeStatements(source)
	} else if sortLifecycleRules(top) {
		d.syntax = lifecycleSyntax
	}
	return d
}

// IsPolicy reports whether d is an IAM policy document or an ECR lifecycle policy.
func (d *Document) IsPolicy() bool { return d.syntax != plainSyntax }

// encodeNormalized returns d as compact JSON with Version filled in, actions in lower case, root ARNs as account ids,
// and lists sorted and deduplicated.
func (d *Document) encodeNormalized() string {
	if d.syntax != iamSyntax {
		return encodeCompact(d.tree)
	}
	top := d.copyHeader()
	top["Statement"] = mapSlice(d.statements, func(s statement) any { return s.normalized })
	return encodeCompact(top)
}

// Equal reports whether d and other differ only in spelling.
func (d *Document) Equal(other *Document) bool {
	a, b := normalizePartition(d, other)
	return a.encodeNormalized() == b.encodeNormalized()
}

// Format returns the canonical form as indented JSON with a final newline. Actions, accounts and Version keep the
// author's spelling. It fails only if the result would be past the limits of Parse.
func (d *Document) Format() ([]byte, error) {
	tree := d.tree
	if top, ok := tree.(map[string]any); ok && d.syntax == iamSyntax {
		top = maps.Clone(top)
		top["Statement"] = mapSlice(d.statements, func(s statement) any { return s.original })
		tree = top
	}
	e := encoder{indented: true}
	e.writeValue(tree, 0)
	text := []byte(e.String() + "\n")
	// The result may overwrite the only copy, so read it back first.
	reparsed, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("formatted document: %w", err)
	}
	if !d.Equal(reparsed) {
		return nil, errors.New("formatting would change the meaning, which is a bug in Truce")
	}
	return text, nil
}

// copyHeader returns a copy of a policy's members other than Statement.
func (d *Document) copyHeader() map[string]any {
	top := map[string]any{"Version": defaultVersion}
	maps.Copy(top, d.tree.(map[string]any))
	delete(top, "Statement")
	return top
}

// normalizePartition reads the account ids of a and b in the partition of their root ARNs, if those agree on one.
func normalizePartition(a, b *Document) (*Document, *Document) {
	partitions := map[string]bool{}
	maps.Copy(partitions, a.partitions)
	maps.Copy(partitions, b.partitions)
	if len(partitions) != 1 || partitions[defaultPartition] {
		return a, b
	}
	n := normalizer{slices.Collect(maps.Keys(partitions))[0], partitions}
	renormalize := func(d Document) *Document {
		d.statements = n.normalizeStatements(mapSlice(d.statements, func(s statement) any { return s.original }))
		return &d
	}
	return renormalize(*a), renormalize(*b)
}

func (n normalizer) normalizeStatements(source []any) []statement {
	all := mapSlice(source, func(s any) statement { return n.normalizeStatement(s.(map[string]any)) })
	slices.SortFunc(all, func(a, b statement) int {
		if order := cmp.Or(strings.Compare(a.sid, b.sid), strings.Compare(a.key, b.key)); order != 0 {
			return order
		}
		return strings.Compare(a.text, b.text)
	})
	return slices.CompactFunc(all, func(a, b statement) bool { return a.key == b.key })
}

func toList(v any) []any {
	if list, ok := v.([]any); ok {
		return list
	}
	return []any{v}
}

func mapSlice[From, To any](items []From, f func(From) To) []To {
	out := make([]To, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}
