package simcloud

import (
	"fmt"
	"slices"
)

// documentAttribute holds a role's trust policy or a managed policy's document, which the providers name differently.
const documentAttribute = "__document"

// A store is the cloud's state, with the rules that the AWS APIs enforce. The caller holds the cloud's lock.
type store struct {
	objects         map[Object]values
	uniqueKeys      map[Object]bool
	edges           map[Edge]string           // to its document
	adjacency       map[adjacencyKey][]string // to the inverse ends, in the order of linking
	creationIndexes map[Object]int            // to the index of its last creation in the log
	events          []Event
	currentResource string
}

func newStore() store {
	return store{
		objects: map[Object]values{}, uniqueKeys: map[Object]bool{}, edges: map[Edge]string{}, adjacency: map[adjacencyKey][]string{},
		creationIndexes: map[Object]int{},
	}
}

func (s *store) appendEvent(e Event) {
	e.By = s.currentResource
	s.events = append(s.events, e)
}

func (s *store) create(o Object, attributes values) error {
	if s.uniqueKeys[o.getUniqueKey()] {
		return fmt.Errorf("EntityAlreadyExists: %s already exists", o)
	}
	s.uniqueKeys[o.getUniqueKey()] = true
	s.objects[o], s.creationIndexes[o] = attributes, len(s.events)
	s.appendEvent(Event{Op: Create, Object: o})
	return nil
}

func (s *store) update(o Object, attributes values) error {
	if err := s.checkExistence(o); err != nil {
		return err
	}
	s.objects[o] = attributes
	s.appendEvent(Event{Op: Update, Object: o})
	return nil
}

// delete succeeds for a missing object, as both providers do.
func (s *store) delete(o Object) error {
	if s.objects[o] == nil {
		return nil
	}
	if edges := s.listEdges(o); len(edges) > 0 {
		return fmt.Errorf("DeleteConflict: cannot delete %s while %s", o, edges[0])
	}
	delete(s.objects, o)
	delete(s.uniqueKeys, o.getUniqueKey())
	s.appendEvent(Event{Op: Delete, Object: o})
	return nil
}

func (s *store) checkExistence(objects ...Object) error {
	for _, o := range objects {
		if s.objects[o] == nil {
			return fmt.Errorf("NoSuchEntity: %s cannot be found", o)
		}
	}
	return nil
}

func (s *store) hasEdge(e Edge) bool {
	_, ok := s.edges[e]
	return ok
}

// link succeeds on an edge that exists, and overwrites its document.
func (s *store) link(e Edge, document string) error {
	if err := s.checkExistence(e.Ends()...); err != nil {
		return err
	}
	old, exists := s.edges[e]
	if !exists {
		forward, reverse := e.getAdjacencyKeys()
		s.adjacency[forward] = append(s.adjacency[forward], e.Member)
		s.adjacency[reverse] = append(s.adjacency[reverse], e.Subject.Name)
	}
	if !exists || old != document {
		s.edges[e] = document
		s.appendEvent(Event{Op: Link, Edge: e})
	}
	return nil
}

func (s *store) unlink(e Edge) {
	if !s.hasEdge(e) {
		return
	}
	delete(s.edges, e)
	forward, reverse := e.getAdjacencyKeys()
	s.adjacency[forward] = slices.DeleteFunc(s.adjacency[forward], func(inverse string) bool { return inverse == e.Member })
	s.adjacency[reverse] = slices.DeleteFunc(s.adjacency[reverse], func(inverse string) bool { return inverse == e.Subject.Name })
	s.appendEvent(Event{Op: Unlink, Edge: e})
}

// listEdges returns the edges that have the object at either end.
func (s *store) listEdges(o Object) []Edge {
	var sides []adjacencyKey
	for _, relation := range []Relation{Attached, Inline, MemberOf, Holds, BucketPolicy} {
		sides = append(sides, adjacencyKey{Edge: Edge{Subject: o, Relation: relation}})
		if memberKinds[relation] != o.Kind {
			continue
		}
		for _, kind := range []Kind{Role, User, Group, InstanceProfile} {
			sides = append(sides, adjacencyKey{Edge{Object{Account: o.Account, Kind: kind}, relation, o.Name}, true})
		}
	}
	var edges []Edge
	for _, side := range sides {
		for _, inverse := range s.adjacency[side] {
			edges = append(edges, side.buildEdge(inverse))
		}
	}
	return edges
}
