package plan

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/iampolicy"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// secretElementKey is the only property of a list element that is secret as a whole.
const secretElementKey = ""

// addPropertyChanges records the properties of the grants that a step adds or edits. A grant can change without a
// change to its subject or member, as when a team member becomes a maintainer.
func (a *analysis) addPropertyChanges(pending pendingChanges) {
	oldProperties := map[entryKey]map[string]any{}
	for _, s := range a.steps {
		a.visitGrantProperties(s, s.Old, s.oldInputClaims, func(e entry, properties map[string]any) {
			// An unchanged step has only some of its inputs, but whole lists.
			if e.isKnown() && (s.Op != resource.Same || e.claim.Writer.EntryPath != nil) {
				oldProperties[e.getKey()] = properties
			}
		})
	}
	for _, s := range a.steps {
		if s.Op == resource.Same {
			continue
		}
		a.visitGrantProperties(s, s.New, s.newInputClaims, func(e entry, properties map[string]any) {
			c, old := pending[e.getChangeKey()], oldProperties[e.getKey()]
			isEdited := old != nil && (!reflect.DeepEqual(old, properties) || s.changesEncrypted(e, properties))
			if c == nil && isEdited && !a.isRemoved(e.getKey()) {
				c = pending.addEntry(e, s.New)
			}
			if c != nil {
				c.oldProperties, c.newProperties = old, properties
			}
		})
	}
}

// changesEncrypted reports whether the provider's diff names an input that holds an encrypted property of e.
func (s *step) changesEncrypted(e entry, properties map[string]any) bool {
	for name, property := range properties {
		if value.IsEncrypted(property) && s.changesInput(cmp.Or(getTopProperty(e.claim.Writer), name)) {
			return true
		}
	}
	return false
}

// visitGrantProperties calls visit for each grant of a state that has no policy document, with the fields of its list
// element or else the inputs of its resource. It omits those that name the subject or the member.
func (a *analysis) visitGrantProperties(s *step, state *resource.Resource, claims []*ownership.Claim, visit func(entry, map[string]any)) {
	for _, c := range claims {
		w := c.Writer
		hasDocument := slices.ContainsFunc(a.catalog.FindDocuments(w.Type), func(d *catalog.Document) bool {
			return w.Property == "" || d.Property == getTopProperty(w)
		})
		if !c.IsWriting() || !isGrantWriter(w) || hasDocument || w.EntryPath == nil && w.Property != "" {
			continue
		}
		containers, namingFields := []any{state.Inputs}, listNamingInputs(w)
		if w.EntryPath != nil {
			containers, namingFields = nil, listNamingFields(w)
			for element, isSecret := range w.EntryPath.Select(state.Inputs) {
				if _, isMap := element.(map[string]any); isMap && isSecret {
					element = map[string]any{secretElementKey: value.Secret{Value: element}}
				}
				containers = append(containers, element)
			}
		}
		for _, e := range a.listEntries(s, c) {
			if e.index < len(containers) {
				fields, _ := containers[e.index].(map[string]any)
				fields = maps.Clone(fields)
				maps.DeleteFunc(fields, func(name string, _ any) bool { return slices.Contains(namingFields, name) })
				visit(e, fields)
			}
		}
	}
}

// listNamingFields returns the fields of a list element from which a writer reads its member.
func listNamingFields(w *catalog.Writer) (names []string) {
	for _, source := range slices.Concat(slices.Concat(w.Names[w.OwningSide().Opposite()].Parts, w.KeyTemplate.Parts)...) {
		if source.From == catalog.FromEntry && len(source.Path) == 1 {
			names = append(names, source.Path[0].Key)
		}
	}
	return names
}

// diffProperties fills in the properties of c. A property that is secret in either version is omitted.
func (c *Change) diffProperties(before, after map[string]any) {
	if value.ContainsSecret([]any{before, after}) {
		c.Omission = cmp.Or(c.Omission, SecretValue)
	}
	var documents [2]*iampolicy.Document
	for i, properties := range []map[string]any{before, after} {
		properties = maps.Clone(properties)
		maps.DeleteFunc(properties, func(name string, _ any) bool {
			return value.ContainsSecret([]any{before[name], after[name], before[secretElementKey], after[secretElementKey]})
		})
		if len(properties) == 0 {
			continue
		}
		var err error
		if documents[i], err = iampolicy.FromValue(replaceUnknowns(properties)); err != nil {
			c.Omission = InvalidDocument
			return
		}
	}
	for _, difference := range iampolicy.Diff(documents[0], documents[1]) {
		c.Properties = append(c.Properties, difference.Edits...)
	}
}
