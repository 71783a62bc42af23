package simcloud

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// An edgeWriter handles a resource that is one edge: an attachment, an inline policy, a bucket policy.
type edgeWriter struct {
	relation Relation
	kind     Kind
	// These name its properties.
	subject, member, document string
	// The id is the subject and the member around separator, or the reverse. Without a separator it is the subject.
	separator   string
	memberFirst bool
}

func (h edgeWriter) parseID(c operationContext, id string) (Edge, error) {
	subject, member, ok := id, "", true
	if h.separator != "" {
		subject, member, ok = strings.Cut(id, h.separator)
	}
	if !ok {
		return Edge{}, fmt.Errorf("the id %q lacks %q", id, h.separator)
	}
	if h.memberFirst {
		subject, member = member, subject
	}
	return Edge{c.buildGlobalObject(h.kind, subject), h.relation, member}, nil
}

func (h edgeWriter) create(c operationContext, desired values) (string, error) {
	e := Edge{c.buildGlobalObject(h.kind, desired.getString(h.subject)), h.relation, desired.getString(h.member)}
	// The AWS call underneath overwrites. Cloud Control's handlers check for existence first, and Terraform's do not.
	if c.cloudControl && c.hasEdge(e) {
		return "", fmt.Errorf("AlreadyExists: %s already exists", e)
	}
	id := e.Subject.Name + h.separator + e.Member
	if h.memberFirst {
		id = e.Member + h.separator + e.Subject.Name
	}
	return id, c.link(e, normalizeJSON(desired[h.document]))
}

func (h edgeWriter) read(c operationContext, id string, _ values) (values, error) {
	e, err := h.parseID(c, id)
	if err != nil || !c.hasEdge(e) {
		return nil, err
	}
	return values{h.subject: e.Subject.Name, h.member: e.Member, h.document: c.decodeDocument(c.edges[e])}.without(""), nil
}

func (h edgeWriter) update(c operationContext, id string, _, desired values) error {
	e, err := h.parseID(c, id)
	if err != nil {
		return err
	}
	return c.link(e, normalizeJSON(desired[h.document]))
}

func (h edgeWriter) delete(c operationContext, id string, _ values) error {
	e, err := h.parseID(c, id)
	if err == nil {
		c.unlink(e)
	}
	return err
}

// A listStyle is the extent to which a listWriter is authoritative.
type listStyle int

const (
	// readsAll adds what it lists, reads back every edge, and removes what its state has beyond the list.
	readsAll listStyle = iota
	// readsOwn is like readsAll, but reads back only the edges that it lists.
	readsOwn
	// exclusive makes the live side equal to its list whenever it writes, and leaves it alone when deleted.
	exclusive
)

// A listWriter handles a pulumi-aws resource that lists the edges of an object that another resource creates.
type listWriter struct {
	style         listStyle
	kind          Kind   // of that object
	ownerProperty string // the property that names it
	lists         listProperties
}

func (h listWriter) create(c operationContext, desired values) (string, error) {
	id := cmp.Or(desired.getString("name"), desired.getString(h.ownerProperty))
	return id, h.update(c, id, nil, desired)
}

func (h listWriter) read(c operationContext, id string, state values) (values, error) {
	if len(state) == 0 {
		if h.style == readsAll {
			return nil, errors.New("this resource type cannot be imported")
		}
		parts := strings.Split(id, "/")
		listed := make([]any, len(parts)-1)
		for i, part := range parts[1:] {
			listed[i] = part
		}
		state = values{h.ownerProperty: parts[0], h.lists[0].property: listed}
	}
	owner, live, anyFound := state.getString(h.ownerProperty), state.with(nil), false
	for _, l := range h.lists {
		value, found := l.read(c, owner)
		if items, ok := value.([]any); ok && h.style == readsOwn {
			value = slices.DeleteFunc(items, func(inverse any) bool { return !slices.Contains(state.getList(l.property), inverse) })
		}
		live[l.property], anyFound = value, anyFound || found
	}
	// A PolicyAttachment is gone with its last edge, and the others with their object.
	if h.kind == Policy && !anyFound || h.kind != Policy && c.objects[c.buildGlobalObject(h.kind, owner)] == nil {
		return nil, nil
	}
	return live, nil
}

func (h listWriter) update(c operationContext, id string, previous, desired values) error {
	owner := c.buildGlobalObject(h.kind, desired.getString(h.ownerProperty))
	if err := h.lists.check(c, owner, previous, desired); err != nil {
		return err
	}
	if h.style == exclusive {
		if err := c.checkExistence(owner); err != nil {
			return err
		}
		previous, _ = h.read(c, id, desired) // Only an import can fail.
		if l := h.lists[0]; l.relation == Inline {
			// Given only names, it can delete inline policies but not create them.
			for _, name := range desired.getStrings(l.property) {
				if e := l.getAdjacencyKey(c, owner.Name).buildEdge(name); !c.hasEdge(e) {
					return fmt.Errorf("NoSuchEntity: %s cannot be found", e)
				}
			}
		}
	}
	return h.lists.write(c, owner.Name, previous, desired)
}

func (h listWriter) delete(c operationContext, _ string, state values) error {
	if h.style == exclusive {
		return nil
	}
	return h.lists.write(c, state.getString(h.ownerProperty), state, nil)
}

// A genericHandler handles any other resource by storing it.
type genericHandler struct {
	// singleton is the id of a setting that an account has once, and that the last write wins.
	singleton string
}

func (h genericHandler) buildObject(c operationContext, id string) Object {
	if h.singleton != "" {
		return c.buildGlobalObject(Kind(c.token), id)
	}
	return Object{c.account, c.region, Kind(c.token), id}
}

func (h genericHandler) create(c operationContext, desired values) (string, error) {
	id := cmp.Or(h.singleton, fmt.Sprintf("%s-%d", c.name, len(c.events)))
	if c.objects[h.buildObject(c, id)] != nil {
		return id, h.update(c, id, nil, desired)
	}
	return id, c.create(h.buildObject(c, id), desired.with(nil))
}

func (h genericHandler) read(c operationContext, id string, _ values) (values, error) {
	stored := c.objects[h.buildObject(c, id)]
	if stored == nil {
		return nil, nil
	}
	_, module, _ := strings.Cut(c.token, ":")
	service := module[:strings.IndexAny(module+":", "/:")]
	return values{"name": id, "arn": fmt.Sprintf("arn:aws:%s:%s:%s:%s", service, c.region, c.account, id)}.with(stored), nil
}

func (h genericHandler) update(c operationContext, id string, _, desired values) error {
	return c.update(h.buildObject(c, id), desired.with(nil))
}

func (h genericHandler) delete(c operationContext, id string, _ values) error {
	return c.delete(h.buildObject(c, id))
}
