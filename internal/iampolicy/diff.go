package iampolicy

import (
	"regexp"
	"slices"
	"strings"
)

// Kind classifies a Change.
type Kind string

// The kinds of change.
const (
	StatementAdded   Kind = "added"
	StatementRemoved Kind = "removed"
	StatementEdited  Kind = "edited"
	DocumentEdited   Kind = "document" // Version, Id, an unknown key, or JSON that is not an IAM policy.
)

// Access is the direction in which a change, in isolation, moves access. It is empty if there is none or it is
// undecidable. Wildcards are not expanded, so another value or statement may cover the same requests.
type Access string

// The directions.
const (
	GrantsMore Access = "grants more"
	GrantsLess Access = "grants less"
	DeniesMore Access = "denies more"
	DeniesLess Access = "denies less"
)

// Change is the difference in one statement, or in the rest of the document.
type Change struct {
	Kind    Kind   `json:"kind"`
	Sid     string `json:"sid,omitempty"`
	Summary string `json:"summary,omitempty"` // For an edited statement, of its old version.
	Access  Access `json:"access,omitempty"`  // Of an added or removed statement. An edited one has it per Edit.
	Edits   []Edit `json:"edits"`
}

// Edit lists the values added to, or removed from, one element.
type Edit struct {
	Added  bool     `json:"added"`
	Path   []string `json:"path"`   // Such as [Action], [Principal AWS] or [Condition Bool aws:SecureTransport].
	Values []string `json:"values"` // Bare where that is unambiguous; else quoted, or JSON.
	Access Access   `json:"access,omitempty"`
}

// Diff returns the changes from before to after, in an order that does not depend on how either was written.
// There are none exactly when the two are Equal. A nil document is a policy that does not exist.
func Diff(before, after *Document) []Change {
	var changes []Change
	if before != nil && after != nil {
		before, after = normalizePartition(before, after)
	}
	if lacksStatements(before) || lacksStatements(after) || before != nil && after != nil {
		if edits := compareElements(before.listHeaderElements(after), after.listHeaderElements(before), nil); len(edits) > 0 {
			changes = append(changes, Change{Kind: DocumentEdited, Edits: edits})
		}
	}
	m := matchStatements(before.getStatements(), after.getStatements())
	for _, p := range m.edited {
		edits := compareElements(p.before.elements, p.after.elements, p.classifyEdit)
		changes = append(changes, Change{Kind: StatementEdited, Sid: p.after.sid, Summary: p.before.formatSummary(), Edits: edits})
	}
	for _, s := range m.before {
		edits := compareElements(s.listElementsWithoutSid(), nil, nil)
		changes = append(changes, Change{StatementRemoved, s.sid, s.formatSummary(), classifyAccess(s.getEffect(), false), edits})
	}
	for _, s := range m.after {
		edits := compareElements(nil, s.listElementsWithoutSid(), nil)
		changes = append(changes, Change{StatementAdded, s.sid, s.formatSummary(), classifyAccess(s.getEffect(), true), edits})
	}
	return changes
}

func lacksStatements(d *Document) bool { return d != nil && d.syntax != iamSyntax }

func (d *Document) getStatements() []statement {
	if d == nil {
		return nil
	}
	return d.statements
}

// listHeaderElements returns everything in d that is not a statement, for comparison with other.
func (d *Document) listHeaderElements(other *Document) []element {
	if d == nil {
		return nil
	}
	top, _ := d.tree.(map[string]any)
	if d.syntax == lifecycleSyntax && (other == nil || other.syntax == lifecycleSyntax) {
		return listLifecycleElements(top)
	}
	if d.syntax == iamSyntax {
		top = d.copyHeader()
		if len(d.statements) == 0 && lacksStatements(other) {
			top["Statement"] = []any{} // No statement will show that only one of them is a policy.
		}
	}
	if len(top) == 0 {
		return []element{newVerbatimElement([]string{}, d.tree)}
	}
	return mapSlice(sortNames(top), func(name string) element { return newVerbatimElement([]string{name}, top[name]) })
}

func (s statement) getEffect() string {
	effect, _ := s.normalized["Effect"].(string)
	return effect
}

// listElementsWithoutSid omits the Sid, which has its own field in Change.
func (s statement) listElementsWithoutSid() []element {
	if s.sid != "" {
		return slices.DeleteFunc(slices.Clone(s.elements), func(e element) bool { return e.path[0] == "Sid" })
	}
	return s.elements
}

// elementID is a path as a map key.
type elementID struct {
	depth int
	names [4]string
}

func (e element) getID() elementID {
	id := elementID{depth: len(e.path)}
	copy(id.names[:], e.path)
	return id
}

// subtractValues returns the values of e that other lacks.
func (e element) subtractValues(other element) (rest []string) {
	for _, v := range e.values {
		if _, found := slices.BinarySearchFunc(other.values, v.key, func(o elementValue, key string) int {
			return strings.Compare(o.key, key)
		}); !found {
			rest = append(rest, formatValue(v.original))
		}
	}
	return rest
}

// An editClassifier returns the direction of the values that own has and its counterpart, which may be empty, lacks.
type editClassifier func(own, counterpart element, added bool) Access

func compareElements(before, after []element, classify editClassifier) []Edit {
	edits := []Edit{}
	appendEdits := func(elements, others []element, added bool) {
		counterparts := make(map[elementID]element, len(others))
		for _, e := range others {
			counterparts[e.getID()] = e
		}
		for _, e := range elements {
			counterpart := counterparts[e.getID()]
			if values := e.subtractValues(counterpart); len(values) > 0 {
				edit := Edit{Added: added, Path: slices.Clone(e.path), Values: values}
				if classify != nil {
					edit.Access = classify(e, counterpart, added)
				}
				edits = append(edits, edit)
			}
		}
	}
	appendEdits(before, after, false)
	appendEdits(after, before, true)
	slices.SortStableFunc(edits, func(a, b Edit) int { return slices.CompareFunc(a.Path, b.Path, compareNames) })
	return edits
}

var knownOperator = regexp.MustCompile(`^(ForAllValues:|ForAnyValue:)?` +
	`(String(Not)?(Equals(IgnoreCase)?|Like)|(Numeric|Date)((Not)?Equals|(Less|Greater)Than(Equals)?)|` +
	`Bool|BinaryEquals|(Not)?IpAddress|Arn(Not)?(Equals|Like)|Null)(IfExists)?$`)

// classifyEdit is the editClassifier of an edited statement.
func (p pair) classifyEdit(own, counterpart element, added bool) Access {
	name, effect, other := own.path[0], p.before.getEffect(), p.after
	if added {
		effect, other = p.after.getEffect(), p.before
	}
	switch {
	case name == "Effect":
		return classifyAccess(effect, added)
	case effect != other.getEffect():
		return ""
	case name == "Condition":
		if !own.isSet || !knownOperator.MatchString(own.path[1]) {
			return ""
		}
		if counterpart.values == nil {
			return classifyAccess(effect, !added) // Every condition must hold, so one more narrows the statement.
		}
		if len(counterpart.subtractValues(own)) > 0 {
			return "" // A replaced value, such as a limit or a date, can go either way.
		}
		return classifyAccess(effect, added != strings.Contains(own.path[1], "Not"))
	case own.isSet, isPrincipal(name) && own.values[0].normalized == "*":
		// A longer list of exceptions covers less, but a NotAction where there was none covers all the rest.
		_, onBothSides := other.normalized[name]
		return classifyAccess(effect, added != (onBothSides && strings.HasPrefix(name, "Not")))
	}
	return ""
}

// classifyAccess returns the Access of a statement with the given effect that matches more requests if wider, else fewer.
func classifyAccess(effect string, wider bool) Access {
	switch {
	case effect == "Allow" && wider:
		return GrantsMore
	case effect == "Allow":
		return GrantsLess
	case effect == "Deny" && wider:
		return DeniesMore
	case effect == "Deny":
		return DeniesLess
	}
	return ""
}
