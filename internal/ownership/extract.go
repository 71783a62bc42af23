package ownership

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// ExtractClaims returns a resource's claims on each relationship that it can write. Call IndexObjects on it first.
func (s *Resolver) ExtractClaims(r *resource.Resource) []*Claim {
	return s.appendResourceClaims(nil, r)
}

func (s *Resolver) appendResourceClaims(all []*Claim, r *resource.Resource) []*Claim {
	e, t := s.newEvaluator(r)
	if t == nil || r.Passive {
		return all
	}
	start := len(all)
	for _, w := range t.Writers {
		all = e.appendClaims(all, w)
	}
	claims, memberWriters := all[start:], make([]*catalog.Writer, 0, maxScanLength)
	for _, c := range claims {
		relationship := c.Writer.Relationship
		if c.State == Set && len(c.Entries) > 0 && relationship.Member != "" && !relationship.PlanOnly && !slices.Contains(memberWriters, c.Writer) {
			memberWriters = append(memberWriters, c.Writer)
		}
	}
	for _, c := range claims {
		c.WritesOtherRelationships = slices.ContainsFunc(memberWriters, func(w *catalog.Writer) bool { return w != c.Writer })
	}
	return all
}

// appendClaims appends the claim of one writer, if it applies, or one claim per entry if each entry is a subject.
func (e evaluator) appendClaims(claims []*Claim, w *catalog.Writer) []*Claim {
	r, side := e.resource, w.OwningSide()
	state, ignoredKeys, known := e.readState(w)
	if !known || state == Unset && !e.needsUnsetClaim(w) || e.isWrapped && state != Set || !e.meetsConditions(w) {
		return claims
	}
	subjects := []operand{{}}
	hasSubjectPerEntry := w.Names[side].ReadsEntry()
	if hasSubjectPerEntry {
		if state != Set {
			return claims
		}
		subjects = e.expandUnknownList(w, w.Relationship.Kinds[side], selectEntries(w, r.Inputs))
	}
	names := e.appendNames(make([]operand, 0, 1), w, side, subjects)
	owner := e
	owner.ignoresRegion = w.Remote
	for i, o := range owner.resolveNames(make([]*Object, 0, 1), w, side, names) {
		if names[i].value == nil && !w.Names[side].Self {
			continue
		}
		// A short-form kind has no producers, so in every first preview most of its names are unknown.
		isEncrypted := names[i].secret && e.resolver.Stored
		if o == nil && w.Relationship.Scope != "" && !w.Relationship.PlanOnly && !isEncrypted {
			continue
		}
		c := &Claim{
			URN: r.URN, Source: r.Source, Parent: r.Parent, Stack: e.resolver, Writer: w, Version: r.Provider.GetVersion(),
			State: state, IsWrapped: e.isWrapped, OwningObject: o, limits: e.readLimits(w, ignoredKeys),
		}
		switch {
		case hasSubjectPerEntry:
			e.addEntries(c, subjects[i:i+1])
			c.Entries[0].Index = int32(i)
		case state == Set && w.EntryPath == nil && w.Member == "" && w.Import == "" && w.Key == "":
			c.Entries = make([]Entry, 1) // the one nameless entry of an identity or a setting
		case state == Set && w.EntryPath == nil:
			e.addEntries(c, subjects)
		case state == Set:
			e.addEntries(c, e.expandUnknownList(w, w.Relationship.Kinds[side.Opposite()], selectEntries(w, r.Inputs)))
			c.MayBeRewritten = e.resolver.Stored && w.Exclusive && e.provider.definition.RefreshRewritesLists &&
				len(selectEntries(w, r.Outputs)) > len(c.Entries)
		case state != Implied && w.Relationship.Grants && w.EntryPath != nil:
			e.addEntries(c, selectEntries(w, r.Outputs))
		}
		if state == Set && o == nil {
			e.noteUnknown(w, names[i])
		}
		claims = append(claims, c)
	}
	return claims
}

// readState returns what the program does with a writer's property, and the map keys that it ignores one by one.
// known is false if the object that contains a nested property is unknown.
func (e evaluator) readState(w *catalog.Writer) (state State, ignoredKeys []string, known bool) {
	if w.Property == "" {
		return Set, nil, true
	}
	input, secret := w.PropertyPath.Get(e.resource.Inputs)
	isIgnored, ignoredKeys := matchIgnoreChanges(e.resource.IgnoreChanges, w.PropertyPath, input)
	if isIgnored && w.Mode != catalog.Additive { // an additive resource still removes its entry when it is deleted
		return Ignored, nil, true
	}
	if container, _ := w.PropertyPath[:len(w.PropertyPath)-1].Get(e.resource.Inputs); value.IsUnknown(container) {
		e.noteUnknown(w, operand{secret: secret})
		return Unset, nil, false
	}
	emptyIsUnset := w.EmptyIsUnset || e.resolver.Stored && e.provider.definition.RefreshStoresEmptyLists && w.IsInline()
	switch list, isList := input.([]any); {
	case input != nil && (!emptyIsUnset || !isList || len(list) > 0):
		return Set, ignoredKeys, true
	case w.Unset == catalog.Empty:
		return Implied, ignoredKeys, true
	}
	return Unset, ignoredKeys, true
}

func (e evaluator) needsUnsetClaim(w *catalog.Writer) bool {
	return w.Mode != catalog.Additive &&
		(e.resolver.KeepsSafeLists && w.Relationship.Grants && w.IsInline() || w.NeedsGuard(e.resource.Provider.GetVersion()))
}

func (e evaluator) meetsConditions(w *catalog.Writer) bool {
	for _, condition := range w.Conditions {
		result := e.evaluate(condition.Template, operand{})
		if result.isUnknown() {
			e.noteUnknown(w, result)
			return false
		}
		if text, _ := result.value.(string); !slices.Contains(condition.OneOf, text) {
			return false
		}
	}
	return true
}

func (e evaluator) appendNames(names []operand, w *catalog.Writer, side catalog.Side, entries []operand) []operand {
	for _, entry := range entries {
		names = append(names, e.evaluateName(w.Names[side], w.Relationship.Kinds[side], entry))
	}
	return names
}

// readLimits returns nil if the claim has no limits.
func (e evaluator) readLimits(w *catalog.Writer, ignoredKeys []string) *claimLimits {
	r := e.resource
	limits := claimLimits{ignoredKeys: tagFilter{keys: ignoredKeys}}
	if tags := e.provider.ignoredTags; w.IgnoreTags {
		limits.ignoredKeys = tagFilter{slices.Concat(ignoredKeys, tags.keys), tags.prefixes}
	}
	if limits.ignoredKeys.isEmpty() && w.Key == "" && w.Except == "" && w.Value == nil {
		return nil
	}
	if !w.KeyTemplate.ReadsEntry() {
		key := e.evaluate(w.KeyTemplate, operand{})
		if limits.partition = formatPartition(key); key.isUnknown() {
			limits.partition = r.URN // equal to no other partition
		}
	}
	if w.ExceptPath != nil {
		root := operand{value: r.Inputs, property: w.ExceptPath[0].Key}
		limits.exceptions = e.resolveNames(nil, w, w.OwningSide().Opposite(), root.selectAll(w.ExceptPath))
	}
	var values []any
	for _, name := range w.Value {
		values = append(values, r.Inputs[name])
	}
	if values != nil && !value.ContainsUnknown(values) && !value.ContainsSecret(values) {
		limits.valueDigest = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v", values)))
	}
	return new(limits)
}

func formatPartition(key operand) string {
	text, _ := key.value.(string)
	return strings.TrimSpace(text)
}

// addEntries resolves the inverse objects of a claim's entries.
func (e evaluator) addEntries(c *Claim, entries []operand) {
	w, side := c.Writer, c.Writer.OwningSide().Opposite()
	names := e.appendNames(make([]operand, 0, maxScanLength), w, side, entries)
	c.Entries = make([]Entry, len(entries))
	for i, o := range e.resolveNames(make([]*Object, 0, maxScanLength), w, side, names) {
		unknown := names[i]
		if key := e.evaluate(w.KeyTemplate, entries[i]); key.isUnknown() {
			o, unknown = nil, key
		} else if o != nil && key.value != nil {
			member := *o
			member.Key.partition, member.isSecret = formatPartition(key), o.isSecret || key.secret
			o = &member
		}
		c.Entries[i] = Entry{InverseObject: o, Import: e.evaluateImportID(w.ImportID, entries[i]), Index: int32(i)}
		if w.MoveTo != nil && c.State == Set {
			e.appendMoves(c, entries[i], o)
		}
		if o == nil && unknown.isUnknown() {
			c.Partial = true
			if c.State == Set {
				e.noteUnknown(w, unknown)
			}
		}
	}
}

// noteUnknown records that an unknown value prevented a check.
func (e evaluator) noteUnknown(w *catalog.Writer, unknown operand) {
	s, cause := e.resolver, " is not known yet"
	if w.Relationship.PlanOnly {
		return
	}
	if unknown.secret && s.Stored {
		cause = " is encrypted"
	}
	note := Note{URN: e.resource.URN, Reason: cmp.Or(unknown.property, w.Property, "a name") + cause}
	if len(s.Unchecked) == 0 || s.Unchecked[len(s.Unchecked)-1] != note {
		s.Unchecked = append(s.Unchecked, note)
	}
}
