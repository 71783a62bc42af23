package guard

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/guard/record"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// An element is the smallest part of a writer's property that can be sent or omitted: an element of a list, a field
// of a map, or else the whole value.
type element struct {
	value *structpb.Value
	// mapKey is set for a field of a map.
	mapKey string
	// name joins the normalized names of the element's entries. It is empty if they have none.
	name string
	// digest identifies the element in the record: by name, or else by index.
	digest   record.Digest
	isSecret bool
}

// A listSource reads one writer's property, for the resource that owns it.
type listSource struct {
	owner  *resource.Resource
	writer *catalog.Writer
}

func (s listSource) isMap() bool { return strings.HasPrefix(s.writer.Entries, s.writer.Property+"{}") }

func (s listSource) isList() bool { return strings.HasPrefix(s.writer.Entries, s.writer.Property+"[]") }

// splitList returns the elements of a writer's property within values, which are inputs or outputs.
func (g *Guard) splitList(source listSource, values *structpb.Struct) []element {
	v, isSecret := lookupPath(values, splitProperty(source.writer))
	var elements []element
	switch {
	case v == nil:
	case source.isList():
		for _, item := range v.GetListValue().GetValues() {
			elements = append(elements, element{value: item})
		}
	case source.isMap():
		fields := v.GetStructValue().GetFields()
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			elements = append(elements, element{value: fields[key], mapKey: key})
		}
	default:
		elements = []element{{value: v}}
	}
	// A snapshot without resources makes the names independent of what else the program declares.
	isolated := &snapshot{catalog: g.Catalog, resolver: g.newResolver()}
	for i := range elements {
		e := &elements[i]
		var names []string
		for _, entry := range isolated.readEntries(source, *e) {
			if entry.InverseObject != nil {
				names = append(names, getName(entry.InverseObject))
			}
		}
		e.name, e.isSecret = strings.Join(names, "\x00"), isSecret || value.ContainsSecret(value.DecodeProto(e.value))
		if e.digest = record.Hash(e.name); e.name == "" {
			e.digest = record.Hash("", strconv.Itoa(i))
		}
	}
	return elements
}

// joinList is the inverse of splitList.
func (s listSource) joinList(elements []element) *structpb.Value {
	list, fields := &structpb.ListValue{}, map[string]*structpb.Value{}
	for _, e := range elements {
		list.Values, fields[e.mapKey] = append(list.Values, e.value), e.value
	}
	switch {
	case s.isList():
		return structpb.NewListValue(list)
	case s.isMap():
		return structpb.NewStructValue(&structpb.Struct{Fields: fields})
	}
	return fields[""]
}

// withList returns a copy of the owner's inputs in which the property has the given elements. Without any, it is
// unset unless isSet.
func (s listSource) withList(inputs map[string]any, elements []element, isSet bool) map[string]any {
	inputs, path := maps.Clone(inputs), splitProperty(s.writer)
	parent, name := inputs, path[len(path)-1]
	for _, key := range path[:len(path)-1] { // A nested property keeps its siblings, which can be lists too.
		fields, _ := value.UnwrapSecret(parent[key]).(map[string]any)
		copied := map[string]any{}
		maps.Copy(copied, fields)
		parent[key], parent = copied, copied
	}
	if delete(parent, name); len(elements) > 0 || isSet && s.isList() {
		parent[name] = value.DecodeProto(s.joinList(elements))
	}
	return inputs
}

// readEntries returns the entries that one element stands for, with the objects of a snapshot.
func (s *snapshot) readEntries(source listSource, e element) []entry {
	owner := *source.owner
	owner.IgnoreChanges, owner.Inputs = nil, maps.Clone(owner.Inputs)
	for _, w := range s.catalog.LookupType(owner.Type).Writers {
		if w.EntryPath != nil && w.Property != "" {
			delete(owner.Inputs, splitProperty(w)[0]) // keeps the cost independent of the other lists
		}
	}
	owner.Inputs = source.withList(owner.Inputs, []element{e}, true)
	return listEntries(slices.DeleteFunc(s.readClaims(&owner), func(c *ownership.Claim) bool { return c.Writer != source.writer })...)
}

// isElementDeclared applies isDeclared to the entries of an element, and reports whether it holds for any.
func (s *snapshot) isElementDeclared(source listSource, e element, ownURN string) (isDeclared, mayBeDeclared bool) {
	for _, entry := range s.readEntries(source, e) {
		is, may := s.isDeclared(entry, ownURN)
		isDeclared, mayBeDeclared = isDeclared || is, mayBeDeclared || may
	}
	return isDeclared, mayBeDeclared
}

func collectDigests(elements []element) map[record.Digest]bool {
	digests := make(map[record.Digest]bool, len(elements))
	for _, e := range elements {
		digests[e.digest] = true
	}
	return digests
}

func selectElements(elements []element, isSelected func(element) bool) []element {
	return slices.DeleteFunc(slices.Clone(elements), func(e element) bool { return !isSelected(e) })
}

func hasSecret(elements []element) bool {
	return slices.ContainsFunc(elements, func(e element) bool { return e.isSecret })
}

// haveEqualValues compares two lists without regard to order.
func haveEqualValues(a, b []element) bool {
	sortValues := func(elements []element) (texts []string) {
		for _, e := range elements {
			texts = append(texts, e.mapKey+formatCanonical(e.value))
		}
		slices.Sort(texts)
		return texts
	}
	return slices.Equal(sortValues(a), sortValues(b))
}
