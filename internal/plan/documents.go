package plan

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/iampolicy"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// ListProperties returns the top-level inputs and outputs of a type that ComputeEffects and ListChanges need. Of a
// resource that changes, ListChanges also reads any other input that is present.
func ListProperties(c *catalog.Catalog, token string) []string {
	var names []string
	if t := c.WithPlanRows().LookupType(token); t != nil {
		names = slices.Clip(t.Properties)
	}
	for _, location := range c.FindDocuments(token) {
		names = append(names, location.Property)
	}
	return names
}

// A document is a policy document in one state of a resource.
type document struct {
	key   changeKey
	value any
	// property is the top-level input that holds the document.
	property string
	// writer is nil unless the document belongs to an entry of a relationship.
	writer *catalog.Writer
}

// listLocations returns the catalog's document locations for a state of s, and the locations of the IAM policy
// documents in the other inputs of either state.
func (a *analysis) listLocations(s *step, state *resource.Resource) []*catalog.Document {
	locations := slices.Clip(a.catalog.FindDocuments(state.Type))
	var visit func(v any, path value.Path, text string)
	visit = func(v any, path value.Path, text string) {
		switch node := value.UnwrapSecret(v).(type) {
		case []any:
			for i, element := range node {
				visit(element, append(slices.Clip(path), value.Step{Kind: value.Index, Index: i}), fmt.Sprintf("%s[%d]", text, i))
			}
			return
		case map[string]any:
			if _, isSecret := v.(value.Secret); node["Statement"] == nil && !isSecret { // the keys of a secret map are secret
				for _, key := range slices.Sorted(maps.Keys(node)) {
					visit(node[key], append(slices.Clip(path), value.Step{Key: key}), text+"."+key)
				}
			}
			if node["Statement"] == nil {
				return
			}
		case string:
			if !strings.Contains(node, `"Statement"`) {
				return
			}
			if doc, err := iampolicy.FromValue(node); err != nil || !doc.IsPolicy() {
				return
			}
		default:
			return
		}
		if !slices.ContainsFunc(locations, func(l *catalog.Document) bool { return l.Path == text }) {
			locations = append(locations, &catalog.Document{Path: text, Property: path[0].Key, ValuePath: path})
		}
	}
	catalogLocations := locations
	for _, r := range []*resource.Resource{s.Old, s.New} {
		if r == nil || s.Op == resource.Same {
			continue
		}
		for name, input := range r.Inputs {
			if !slices.ContainsFunc(catalogLocations, func(l *catalog.Document) bool { return l.Property == name }) {
				visit(input, value.NewPath(name), name)
			}
		}
	}
	return locations
}

// listDocuments returns the policy documents in one state of s. A document that belongs to an entry has that entry's
// key, so that it is paired with its other version in any resource.
func (a *analysis) listDocuments(s *step, state *resource.Resource, claims []*ownership.Claim) (documents []document) {
	if state == nil || state.Passive {
		return nil
	}
	locations := a.listLocations(s, state)
	for _, location := range locations {
		entries := a.listEntries(s, selectWritingClaims(claims, findDocumentWriter(claims, location, len(locations) == 1))...)
		add := func(container any, isSecret bool, member displayObject, entries []entry) {
			v, isInnerSecret := location.ValuePath.Get(container)
			if v == nil || v == "" {
				return
			}
			if isSecret || isInnerSecret {
				v = value.Secret{Value: v}
			}
			if len(entries) == 0 {
				documents = append(documents, document{changeKey{s.getDisplayObject(), member, location.Path}, v, location.Property, nil})
			}
			for _, e := range entries {
				documents = append(documents, document{e.getChangeKey(), v, location.Property, e.claim.Writer})
			}
		}
		if location.ListPath == nil {
			add(state.Inputs, false, displayObject{}, entries)
			continue
		}
		index := 0
		for element, isSecret := range location.ListPath.Select(state.Inputs) {
			member := displayObject{name: "#" + strconv.Itoa(index)}
			name, isNameSecret := value.NewPath(location.Name).Get(element)
			if text, _ := name.(string); text != "" && !isSecret && !isNameSecret {
				member.name = strconv.Quote(text)
			}
			// A claim has one entry for each element that the path selects.
			add(element, isSecret, member, entries[min(index, len(entries)):min(index+1, len(entries))])
			index++
		}
	}
	return documents
}

// findDocumentWriter returns the writer whose entries have their documents at location, or nil. A writer without a
// property counts only if the resource has a single location.
func findDocumentWriter(claims []*ownership.Claim, location *catalog.Document, isOnlyLocation bool) (found *catalog.Writer) {
	for _, c := range claims {
		switch w := c.Writer; {
		case !c.IsWriting(), w.Relationship.Identity:
		case getTopProperty(w) == location.Property && (location.ListPath != nil) == (w.Mode != catalog.Singleton):
			return w
		case (w.Property == "" || w.Names[catalog.Subject].ReadsEntry()) && w.Relationship.Member == "" && isOnlyLocation && location.ListPath == nil:
			found = cmp.Or(found, w)
		}
	}
	return found
}

// addDocumentChanges records the old and the new version of each document that a step writes or removes.
func (a *analysis) addDocumentChanges(pending pendingChanges) {
	for _, s := range a.steps {
		if s.Op == resource.Same {
			continue
		}
		for _, d := range a.listDocuments(s, s.New, s.newInputClaims) {
			if s.changesInput(d.property) || pending[d.key] != nil || d.writer == nil && s.Op == resource.Replace {
				c := pending.getOrCreate(d.key, s)
				c.newDocument, c.step = d.value, s
			}
		}
	}
	for _, s := range a.steps {
		for _, d := range a.listDocuments(s, s.Old, s.oldInputClaims) {
			if d.writer == nil && s.changesInput(d.property) && (s.Op != resource.Delete || !s.Retained) {
				c := pending.getOrCreate(d.key, s)
				c.isRemoved = c.newDocument == nil
			}
			// If two resources held the document, prefer the old version of the one that writes it now.
			if c := pending[d.key]; c != nil && (c.step == s || c.oldDocument == nil && (d.writer == nil || !isIgnored(s.Old, d.writer))) {
				c.oldDocument = d.value
			}
		}
	}
}

// diffDocuments fills in the statements of c. Either document may be nil. It reports false if the two are equivalent.
func (c *Change) diffDocuments(before, after any) (isDifferent bool, err error) {
	switch {
	case value.ContainsSecret([]any{before, after}):
		c.Omission = cmp.Or(c.Omission, SecretValue)
		return true, nil
	case value.IsUnknown(after):
		c.Omission = cmp.Or(c.Omission, UnknownValue)
		return true, nil
	case reflect.DeepEqual(before, after):
		return false, nil
	}
	var documents [2]*iampolicy.Document
	for i, v := range []any{before, after} {
		if v == nil {
			continue
		}
		if documents[i], err = iampolicy.FromValue(replaceUnknowns(v)); err != nil {
			c.Omission = InvalidDocument
			return true, fmt.Errorf("the %s document in its %s cannot be read: %w", [...]string{"old", "new"}[i], c.Label, err)
		}
	}
	c.Statements = iampolicy.Diff(documents[0], documents[1])
	return len(c.Statements) > 0, nil
}

// replaceUnknowns returns a copy of v, which contains no secret, with a placeholder for each unknown value.
func replaceUnknowns(v any) any {
	return value.MapLeaves(v, func(leaf any, _ bool) any {
		if value.IsUnknown(leaf) {
			return "(" + string(UnknownValue) + ")"
		}
		return leaf
	})
}
