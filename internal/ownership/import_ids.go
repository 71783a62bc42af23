package ownership

import "github.com/truce-iac/truce/internal/catalog"

// UnknownID replaces, in an import id, the id of an object that is unknown or secret.
const UnknownID = "<id>"

// A Move is the id under which an additive resource imports an entry of a list, or a part of one.
type Move struct {
	Import string
	// InverseObject is the entry's inverse side, if it has a name.
	InverseObject *Object
}

// evaluateImportID returns an empty string if a part of the id is absent, secret or unknown.
func (e evaluator) evaluateImportID(t catalog.Template, entry operand) string {
	result := e.evaluate(t, entry)
	id, _ := result.value.(string)
	if id == "" || result.secret {
		return ""
	}
	separator, region := e.provider.definition.ImportRegionSeparator, e.provider.readScopeInput(e.resource, catalog.Region)
	switch {
	case separator == "" || region.Value == "" || region.Value == e.provider.defaults[catalog.Region].value:
		return id
	case region.Unknown:
		return ""
	}
	return id + separator + region.Value
}

// appendMoves adds the import ids of one entry to a claim.
func (e evaluator) appendMoves(c *Claim, entry operand, inverse *Object) {
	move := c.Writer.MoveTo
	e.subject = &operand{value: UnknownID}
	if c.OwningObject != nil {
		if name, secret := c.OwningObject.Name(); name != "" && !secret {
			e.subject.value = name
		}
	}
	var parts []operand
	if len(move.EachPaths) == 0 {
		parts = []operand{{}}
	}
	for _, path := range move.EachPaths {
		for _, part := range entry.selectAll(path) {
			if isSet, _ := part.value.(bool); isSet {
				part.value = path[len(path)-1].Key
			}
			parts = append(parts, part)
		}
	}
	for i := range parts {
		e.each = &parts[i]
		if id := e.evaluateImportID(move.ImportID, entry); id != "" {
			c.Moves = append(c.Moves, Move{id, inverse})
		}
	}
}
