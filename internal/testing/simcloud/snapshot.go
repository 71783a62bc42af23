package simcloud

import (
	"encoding/json/v2"
	"fmt"
)

// A snapshot is the stored form of a cloud's objects and edges. It omits the event log.
type snapshot struct {
	Objects []objectSnapshot
	Edges   []edgeSnapshot
}

type objectSnapshot struct {
	Object
	Attributes    values
	CreationIndex int
}

type edgeSnapshot struct {
	Edge
	Document string `json:",omitempty"`
}

// MarshalJSON encodes the cloud's objects and edges.
func (c *Cloud) MarshalJSON() ([]byte, error) {
	objects, edges := c.Objects(), c.Edges()
	defer c.lock()()
	var s snapshot
	for _, o := range objects {
		s.Objects = append(s.Objects, objectSnapshot{o, c.objects[o], c.creationIndexes[o]})
	}
	for _, e := range edges {
		s.Edges = append(s.Edges, edgeSnapshot{e, c.edges[e]})
	}
	return json.Marshal(s, json.Deterministic(true))
}

// UnmarshalJSON creates the objects and edges that MarshalJSON encoded.
func (c *Cloud) UnmarshalJSON(data []byte) error {
	var s snapshot
	if err := json.Unmarshal(data, &s); err != nil {
		return fmt.Errorf("parse the cloud snapshot: %w", err)
	}
	defer c.lock()()
	for _, o := range s.Objects {
		if err := c.create(o.Object, o.Attributes); err != nil {
			return err
		}
		c.creationIndexes[o.Object] = o.CreationIndex
	}
	for _, e := range s.Edges {
		if err := c.link(e.Edge, e.Document); err != nil {
			return err
		}
	}
	return nil
}
