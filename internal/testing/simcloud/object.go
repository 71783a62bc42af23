package simcloud

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// An objectHandler handles a resource that is an object, and may list its edges: a role, a user, a policy, a bucket.
type objectHandler struct {
	kind Kind
	// These name its properties.
	name, document, arn, uniqueID string
	lists                         listProperties
	// omitsEmpty is set if reading leaves out a list without entries.
	omitsEmpty bool
	// detachesOnDelete reports whether deleting removes an edge first. Any other edge makes the deletion fail.
	detachesOnDelete func(state values, e Edge) bool
}

func (h objectHandler) extractAttributes(desired values) values {
	attributes := desired.without(h.name, h.document, h.arn, h.uniqueID, "attachmentCount")
	for _, l := range h.lists {
		delete(attributes, l.property)
	}
	attributes[documentAttribute] = normalizeJSON(desired[h.document])
	return attributes
}

func (h objectHandler) create(c operationContext, desired values) (string, error) {
	o := c.buildGlobalObject(h.kind, desired.getString(h.name))
	if h.kind == Policy {
		o.Name = ARN(c.account, Policy, desired.getString("path"), o.Name)
	}
	if err := h.lists.check(c, o, nil, desired); err != nil {
		return "", err
	}
	if err := c.create(o, h.extractAttributes(desired)); err != nil {
		return "", err
	}
	return o.Name, h.lists.write(c, o.Name, nil, desired)
}

func (h objectHandler) read(c operationContext, id string, _ values) (values, error) {
	o := c.buildGlobalObject(h.kind, id)
	attributes := c.objects[o]
	if attributes == nil {
		return nil, nil
	}
	live := attributes.without(documentAttribute)
	live[h.name] = o.ShortName()
	if h.kind == Bucket {
		live[h.arn] = "arn:aws:s3:::" + id
	} else {
		live["path"] = cmp.Or(live.getString("path"), "/")
		live[h.arn] = ARN(c.account, h.kind, live.getString("path"), o.ShortName())
	}
	if h.kind == Policy {
		live["attachmentCount"] = float64(len(c.listEdges(o)))
	}
	if h.uniqueID != "" {
		live[h.uniqueID] = fmt.Sprint(map[Kind]string{Role: "AROA", Policy: "ANPA"}[h.kind], c.creationIndexes[o]) // AWS never uses one twice
	}
	if h.document != "" {
		live[h.document] = c.decodeDocument(attributes.getString(documentAttribute))
	}
	for _, l := range h.lists {
		if value, found := l.read(c, id); found || !h.omitsEmpty {
			live[l.property] = value
		}
	}
	return live, nil
}

func (h objectHandler) update(c operationContext, id string, previous, desired values) error {
	o := c.buildGlobalObject(h.kind, id)
	if desired.getString(h.name) != o.ShortName() {
		return errors.New("renaming in place is not simulated")
	}
	if err := h.lists.check(c, o, previous, desired); err != nil {
		return err
	}
	if err := c.update(o, h.extractAttributes(desired)); err != nil {
		return err
	}
	return h.lists.write(c, id, previous, desired)
}

func (h objectHandler) delete(c operationContext, id string, state values) error {
	o := c.buildGlobalObject(h.kind, id)
	for _, e := range c.listEdges(o) {
		if h.detachesOnDelete != nil && h.detachesOnDelete(state, e) {
			c.unlink(e)
		}
	}
	return c.delete(o)
}

func matchRelations(relations ...Relation) func(values, Edge) bool {
	return func(_ values, e Edge) bool { return slices.Contains(relations, e.Relation) }
}
