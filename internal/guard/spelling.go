package guard

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/iampolicy"
	"github.com/truce-iac/truce/internal/value"
)

// keepDeployedSpelling implements StablePolicies. It may release the lock.
func (g *Guard) keepDeployedSpelling(r *Registration) error {
	documents := g.Catalog.FindDocuments(r.Type)
	if !g.StablePolicies || g.engine == nil || len(documents) == 0 {
		return nil
	}
	if err := g.loadPriorState(); err != nil {
		return err
	}
	outputs := g.prior.Outputs[g.program.resolvePriorURN(r.URN, g.prior.exists)]
	r.Values = restoreDocuments(documents, r.request.GetObject(), cmp.Or(findStoredInputs(g.Catalog, r.Type, outputs), outputs))
	for _, document := range documents {
		if r.Values[document.Property] != nil {
			g.report(r.URN, document.Property, KeptSpelling, "The program's value means the same as the deployed one.")
		}
	}
	return nil
}

// restoreDocuments returns the top-level inputs that change if each document which means the same as the deployed one
// gets its deployed spelling, and each list of named documents its deployed order.
func restoreDocuments(documents []*catalog.Document, inputs, deployed *structpb.Struct) map[string]*structpb.Value {
	restored := map[string]*structpb.Value{}
	for _, document := range documents {
		name := document.Property
		if input, old := cmp.Or(restored[name], inputs.GetFields()[name]), deployed.GetFields()[name]; input != nil && old != nil {
			edited := proto.CloneOf(input)
			restorePath(edited, old, slices.Concat(document.ListPath, document.ValuePath)[1:], document.Name, false)
			if !proto.Equal(edited, input) {
				restored[name] = edited
			}
		}
	}
	return restored
}

// restorePath follows path in both values, and edits input in place. nameField names the elements of lists.
func restorePath(input, deployed *structpb.Value, path value.Path, nameField string, isInsideSecret bool) {
	input, isSecret := unwrapValue(input)
	deployed, _ = unwrapValue(deployed)
	switch isSecret = isSecret || isInsideSecret; {
	case input == nil || deployed == nil:
	case len(path) == 0:
		restoreDocument(input, deployed, isSecret)
	case path[0].Kind == value.Key:
		restorePath(input.GetStructValue().GetFields()[path[0].Key], deployed.GetStructValue().GetFields()[path[0].Key], path[1:], nameField, isSecret)
	default:
		elements, oldElements := input.GetListValue().GetValues(), deployed.GetListValue().GetValues()
		for i, oldIndex := range sortAsDeployed(elements, oldElements, nameField) {
			if oldIndex < len(oldElements) {
				restorePath(elements[i], oldElements[oldIndex], path[1:], nameField, isSecret)
			}
		}
	}
}

// sortAsDeployed sorts named elements in place, and returns the deployed index of each. A new element comes last.
// Elements without names keep their order.
func sortAsDeployed(elements, deployed []*structpb.Value, nameField string) []int {
	getName := func(element *structpb.Value) string {
		element, _ = unwrapValue(element)
		return lookupText(element.GetStructValue(), nameField)
	}
	indexByName := map[string]int{}
	for i, element := range deployed {
		indexByName[getName(element)] = i
	}
	findIndex := func(element *structpb.Value) int {
		if i, exists := indexByName[getName(element)]; exists {
			return i
		}
		return len(deployed)
	}
	isNamed := !slices.ContainsFunc(elements, func(element *structpb.Value) bool { return getName(element) == "" })
	if isNamed {
		slices.SortStableFunc(elements, func(a, b *structpb.Value) int { return findIndex(a) - findIndex(b) })
	}
	indexes := make([]int, len(elements))
	for i, element := range elements {
		if indexes[i] = i; isNamed {
			indexes[i] = findIndex(element)
		}
	}
	return indexes
}

func restoreDocument(input, deployed *structpb.Value, isSecret bool) {
	declared, secrets := parseDocument(input)
	old, oldSecrets := parseDocument(deployed)
	// The old spelling must not reveal what the program now marks as secret.
	if declared != nil && old != nil && declared.Equal(old) &&
		(isSecret || !slices.ContainsFunc(secrets, func(text string) bool { return !slices.Contains(oldSecrets, text) })) {
		input.Kind = deployed.GetKind()
	}
}

// parseDocument also returns the secret parts of v. The document is nil if a part is unknown or it is malformed, which
// the provider reports.
func parseDocument(v *structpb.Value) (document *iampolicy.Document, secrets []string) {
	decoded := value.DecodeProto(v)
	if decoded == nil || value.ContainsUnknown(decoded) {
		return nil, nil
	}
	for leaf, isSecret := range value.WalkLeaves(decoded) {
		if isSecret {
			secrets = append(secrets, fmt.Sprint(leaf))
		}
	}
	document, _ = iampolicy.FromValue(value.RevealAll(decoded))
	return document, secrets
}
