package simcloud

import (
	"cmp"
	"encoding/json/v2"
	"slices"
)

// An operationContext is the context of one operation on a resource.
type operationContext struct {
	*store
	account, region string
	// cloudControl is set under aws-native, whose handlers exchange documents as objects and not as text.
	cloudControl bool
	token, name  string
}

func (c operationContext) buildGlobalObject(kind Kind, name string) Object {
	return Object{Account: c.account, Kind: kind, Name: name}
}

func (c operationContext) decodeDocument(text string) any {
	var object any
	if c.cloudControl && json.Unmarshal([]byte(text), &object) == nil {
		return object
	}
	return text
}

// A handler translates resource operations into AWS calls. It models a Cloud Control handler or a Terraform resource.
type handler interface {
	create(c operationContext, desired values) (id string, err error)
	// read returns nil for a resource that does not exist. state is empty in an import.
	read(c operationContext, id string, state values) (values, error)
	update(c operationContext, id string, previous, desired values) error
	delete(c operationContext, id string, state values) error
}

// A listProperty is a property that holds one side of a relation.
type listProperty struct {
	property string
	relation Relation
	kind     Kind // of the subject
	reverse  bool
	// nameKey and documentKey are the fields of entries that are objects.
	nameKey, documentKey string
	// isScalar is set if the property is one entry: a name, or a bucket's policy.
	isScalar bool
}

type entry struct{ name, document string }

func (l listProperty) getAdjacencyKey(c operationContext, owner string) adjacencyKey {
	if l.reverse {
		return adjacencyKey{Edge{c.buildGlobalObject(l.kind, ""), l.relation, owner}, true}
	}
	return adjacencyKey{Edge: Edge{Subject: c.buildGlobalObject(l.kind, owner), Relation: l.relation}}
}

func (l listProperty) parseEntries(v values) []entry {
	text := v.getString(l.property)
	switch {
	case l.isScalar && text == "":
		return nil
	case l.isScalar && l.relation == BucketPolicy:
		return []entry{{document: normalizeJSON(text)}}
	case l.isScalar:
		return []entry{{name: text}}
	}
	var entries []entry
	for _, item := range v.getList(l.property) {
		switch item := item.(type) {
		case string:
			entries = append(entries, entry{name: item})
		case map[string]any:
			if document := normalizeJSON(item[l.documentKey]); document != "" {
				entries = append(entries, entry{values(item).getString(l.nameKey), document})
			}
		}
	}
	return entries
}

func buildEntrySet(entries []entry) map[entry]bool {
	set := map[entry]bool{}
	for _, e := range entries {
		set[e] = true
	}
	return set
}

// read returns the property's live value, and whether it has any entry. AWS does not keep the order of a list.
func (l listProperty) read(c operationContext, owner string) (any, bool) {
	side := l.getAdjacencyKey(c, owner)
	items := []any{}
	for _, inverse := range slices.Sorted(slices.Values(c.adjacency[side])) {
		document := c.edges[side.buildEdge(inverse)]
		switch {
		case l.isScalar:
			return cmp.Or(inverse, document), true
		case l.nameKey != "":
			items = append(items, map[string]any{l.nameKey: inverse, l.documentKey: c.decodeDocument(document)})
		default:
			items = append(items, inverse)
		}
	}
	if l.isScalar {
		return "", false
	}
	return items, len(items) > 0
}

// check finds a missing inverse end of a new entry, before anything has changed.
func (l listProperty) check(c operationContext, owner Object, previous, desired values) error {
	previousEntries := buildEntrySet(l.parseEntries(previous))
	for _, e := range l.parseEntries(desired) {
		for _, end := range l.getAdjacencyKey(c, owner.Name).buildEdge(e.name).Ends() {
			if err := c.checkExistence(end); err != nil && end != owner && !previousEntries[e] {
				return err
			}
		}
	}
	return nil
}

// write removes the entries that only previous has, then adds those that only desired has. It leaves the rest of the
// side alone: a list is authoritative only as far as previous is fresh.
func (l listProperty) write(c operationContext, owner string, previous, desired values) error {
	side := l.getAdjacencyKey(c, owner)
	before, after := l.parseEntries(previous), l.parseEntries(desired)
	previousEntries, desiredNames := buildEntrySet(before), map[string]bool{}
	for _, e := range after {
		desiredNames[e.name] = true
	}
	for _, e := range before {
		if !desiredNames[e.name] {
			c.unlink(side.buildEdge(e.name))
		}
	}
	for _, e := range after {
		if previousEntries[e] {
			continue
		}
		if err := c.link(side.buildEdge(e.name), e.document); err != nil {
			return err
		}
	}
	return nil
}

type listProperties []listProperty

func (ls listProperties) check(c operationContext, owner Object, previous, desired values) error {
	for _, l := range ls {
		if err := l.check(c, owner, previous, desired); err != nil {
			return err
		}
	}
	return nil
}

func (ls listProperties) write(c operationContext, owner string, previous, desired values) error {
	for _, l := range ls {
		if err := l.write(c, owner, previous, desired); err != nil {
			return err
		}
	}
	return nil
}
