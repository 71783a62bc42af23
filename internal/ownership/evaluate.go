package ownership

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// An evaluator evaluates the catalog's templates on one resource.
type evaluator struct {
	resolver *Resolver
	resource *resource.Resource
	provider *providerConfig
	// isWrapped is true if resource is the result of catalog.Unwrap.
	isWrapped bool
	// prefersOutputs reads each property from the outputs before the inputs, as a producer's names require.
	prefersOutputs bool
	// movesAccountToScope makes a placeholder that ends in @account give the name's account instead of text.
	movesAccountToScope bool
	// ignoresRegion resolves unknown names to producers in any region.
	ignoresRegion bool
	// subject and each are the values of a catalog.Move's placeholders.
	subject, each *operand
}

// newEvaluator returns a nil type if the catalog does not have the resource's.
func (s *Resolver) newEvaluator(r *resource.Resource) (evaluator, *catalog.Type) {
	e, t := evaluator{resolver: s, resource: r}, s.catalog.LookupType(r.Type)
	if t != nil && t.IsWrapper {
		e.resource, e.isWrapped = s.catalog.Unwrap(r), true
		t = s.catalog.LookupType(e.resource.Type)
	}
	if t != nil {
		e.provider = s.getProviderConfig(r)
	}
	return e, t
}

// An operand is a part of a resource's properties, or the result of a template.
type operand struct {
	value  any // nil if absent
	secret bool
	// property is the top-level property whose dependencies apply to the value.
	property string
	// account is the account that a name template gave explicitly.
	account string
	// outer is the element of the outer list that contains an entry.
	outer *operand
}

var unknownWithoutDependency = value.Unknown{From: []string{}}

func (o operand) isUnknown() bool { return value.IsUnknown(o.value) }

// selectAll returns every value that a path selects in the operand.
func (o operand) selectAll(path value.Path) []operand {
	var selected []operand
	for v, secret := range path.Select(o.value) {
		selected = append(selected, operand{value: v, secret: secret || o.secret, property: o.property})
	}
	return selected
}

func (o operand) selectFirst(path value.Path) operand {
	v, secret := path.Get(o.value)
	return operand{value: v, secret: secret || o.secret, property: o.property}
}

// selectEntries returns the entries of a writer in a resource's inputs or outputs.
func selectEntries(w *catalog.Writer, properties map[string]any) []operand {
	root, outerLength, fanOutEnd := operand{value: properties, property: w.EntryPath[0].Key}, 0, 0
	for i, step := range w.EntryPath {
		if step.Kind != value.Key {
			outerLength, fanOutEnd = fanOutEnd, i+1
		}
	}
	if outerLength == 0 {
		return root.selectAll(w.EntryPath)
	}
	var entries []operand
	for _, outer := range root.selectAll(w.EntryPath[:outerLength]) {
		for _, entry := range outer.selectAll(w.EntryPath[outerLength:]) {
			entry.outer = &outer
			entries = append(entries, entry)
		}
	}
	return entries
}

// evaluateName evaluates the template for the name of an object of a kind, which may be nil.
func (e evaluator) evaluateName(t catalog.Template, kind *catalog.Kind, entry operand) operand {
	e.movesAccountToScope = kind != nil && kind.Scope != catalog.Global
	return e.evaluate(t, entry)
}

// evaluate returns a string, an Unknown, or no value if a placeholder has none. The result has the dependencies of
// the last placeholder, which is the object's own name in a template such as {group}/{name}.
func (e evaluator) evaluate(t catalog.Template, entry operand) operand {
	switch len(t.Parts) {
	case 0:
		return operand{}
	case 1:
		return e.evaluatePlaceholder(t.Parts[0], entry)
	}
	var text strings.Builder
	var result operand
	var lastUnknown value.Unknown
	hasUnknownPart := false
	for _, placeholder := range t.Parts {
		part := e.evaluatePlaceholder(placeholder, entry)
		if part.value == nil {
			return operand{}
		}
		result.secret, result.account = result.secret || part.secret, cmp.Or(part.account, result.account)
		partText, known := part.value.(string)
		text.WriteString(partText)
		hasUnknownPart = hasUnknownPart || !known
		if part.property != "" {
			result.property = part.property
			lastUnknown, _ = part.value.(value.Unknown)
		}
	}
	if result.value = text.String(); hasUnknownPart {
		result.value = lastUnknown
	}
	return result
}

func (e evaluator) evaluatePlaceholder(alternatives []catalog.Source, entry operand) operand {
	givesAccount := e.movesAccountToScope && alternatives[len(alternatives)-1].From == catalog.FromAccount
	for _, source := range alternatives {
		if source.From == catalog.FromText {
			return operand{value: source.Text}
		}
		if givesAccount && source.From == catalog.FromAccount {
			return operand{value: string(catalog.Account)}
		}
		result := e.readSource(source, entry)
		switch v := result.value.(type) {
		case string:
			if v == "" {
				continue
			}
			if givesAccount {
				result.value, result.account = string(catalog.Account), v
			}
		case bool:
			result.value = strconv.FormatBool(v)
		case float64:
			result.value = strconv.FormatFloat(v, 'f', -1, 64)
		case value.Unknown:
			if source.From == catalog.FromOutputs {
				continue
			}
		default:
			continue
		}
		return result
	}
	return operand{}
}

func (e evaluator) readSource(source catalog.Source, entry operand) operand {
	r := e.resource
	switch source.From {
	case catalog.FromInputs:
		property := source.Path[0].Key
		root := operand{value: r.Inputs[property], property: property}
		if e.prefersOutputs {
			root.value = readNameProperty(r, property)
		}
		return root.selectFirst(source.Path[1:])
	case catalog.FromOutputs:
		// An output can have lost the mark of the secret input that it is derived from.
		return operand{value: r.Outputs, secret: value.ContainsSecret(r.Inputs)}.selectFirst(source.Path)
	case catalog.FromEntry:
		return entry.selectFirst(source.Path)
	case catalog.FromOuterEntry:
		return cmp.Or(entry.outer, &operand{value: unknownWithoutDependency}).selectFirst(source.Path)
	case catalog.FromAccount:
		return e.readScopePart(catalog.Account)
	case catalog.FromRegion:
		return e.readScopePart(catalog.Region)
	case catalog.FromSubject:
		return *e.subject
	case catalog.FromEach:
		return *e.each
	}
	return operand{}
}

func (e evaluator) readScopePart(scope catalog.Scope) operand {
	part := e.provider.resolveScopePart(e.resource, scope)
	if part.Unknown {
		return operand{value: unknownWithoutDependency, property: string(scope)}
	}
	return operand{value: part.Value}
}

// readNameProperty returns a property from the id, the outputs or the inputs, whichever is the first to be known.
func readNameProperty(r *resource.Resource, property string) any {
	if property == "id" && r.ID != "" {
		return r.ID
	}
	output := r.Outputs[property]
	if input := r.Inputs[property]; input != nil {
		// An output can have lost the mark of the secret input that it is derived from.
		if _, secret := input.(value.Secret); output == nil || value.ContainsUnknown(output) || secret && !value.ContainsUnknown(input) {
			return input
		}
	}
	return output
}
