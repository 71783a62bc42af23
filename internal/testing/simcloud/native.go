package simcloud

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
)

// inputsKey is the output in which aws-native keeps the inputs that it last wrote or refreshed. It compares with
// these and not with the engine's, and it never looks at ignoreChanges.
const inputsKey = "__inputs"

// native is the aws-native provider, working on one resource.
type native struct {
	operationContext
	schema resourceType
	// isBefore164 selects the behaviour before 1.64.0.
	isBefore164 bool
}

func getSavedInputs(state resource.PropertyMap) resource.PropertyMap {
	if saved := state[inputsKey]; saved.IsSecret() {
		return saved.SecretValue().Element.ObjectValue()
	}
	return nil
}

func attachInputs(inputs, outputs resource.PropertyMap) resource.PropertyMap {
	outputs[inputsKey] = resource.MakeSecret(resource.NewProperty(inputs))
	return outputs
}

func (n native) check(olds, news resource.PropertyMap, generatedName resource.PropertyValue) resource.PropertyMap {
	key := resource.PropertyKey(n.schema.autoName)
	if key != "" && !news.HasValue(key) {
		news[key] = generatedName
		if olds.HasValue(key) {
			news[key] = olds[key]
		}
	}
	return news
}

// filterWritable returns the outputs that are also inputs.
func (n native) filterWritable(outputs resource.PropertyMap) resource.PropertyMap {
	inputs := resource.PropertyMap{}
	for key, value := range outputs {
		if key != inputsKey && !slices.Contains(n.schema.readOnly, string(key)) {
			inputs[key] = value
		}
	}
	return inputs
}

// buildBaseline returns the old values for a diff. Before 1.64.0 that is the saved inputs. From then on it is the outputs,
// without those that neither the saved nor the new inputs mention.
func (n native) buildBaseline(saved, outputs, news resource.PropertyMap) resource.PropertyMap {
	if n.isBefore164 {
		return saved
	}
	baseline := n.filterWritable(outputs)
	for key, value := range baseline {
		if saved.HasValue(key) || news.HasValue(key) {
			baseline[key] = keepSecrets(value, saved[key])
		} else {
			delete(baseline, key)
		}
	}
	return baseline
}

// listChangedKeys returns the properties that a patch would carry.
func (n native) listChangedKeys(from, to resource.PropertyMap) []resource.PropertyKey {
	return slices.DeleteFunc(listKeys(from, to), func(key resource.PropertyKey) bool {
		a, b := from[key], to[key]
		if n.isBefore164 || b.ContainsUnknowns() {
			return a.DeepEquals(b) && !b.ContainsUnknowns()
		}
		documents := n.token == "aws-native:iam:Role"
		return canonicalize(a.MapRepl(nil, revealSecret), documents) == canonicalize(b.MapRepl(nil, revealSecret), documents)
	})
}

// diff leaves it to the engine to say what changed, and to the SDK's replaceOnChanges to ask for a replacement.
func (n native) diff(r resourceChange) *rpc.DiffResponse {
	if len(n.listChangedKeys(n.buildBaseline(getSavedInputs(r.state), r.state, r.news), r.news)) == 0 {
		return &rpc.DiffResponse{Changes: rpc.DiffResponse_DIFF_NONE}
	}
	return &rpc.DiffResponse{Changes: rpc.DiffResponse_DIFF_UNKNOWN, DeleteBeforeReplace: true}
}

func (n native) preview(r resourceChange) resource.PropertyMap {
	outputs := r.news.Copy()
	typeName := lowerFirst(n.token[strings.LastIndex(n.token, ":")+1:])
	for _, name := range n.schema.readOnly {
		key := resource.PropertyKey(name)
		outputs[key] = unknown
		// Only these outputs stay known in the preview of an update, which leaves a ManagedPolicy's policyArn unknown.
		if slices.Contains([]string{"arn", typeName + "Arn", typeName + "Id"}, name) && r.state.HasValue(key) {
			outputs[key] = r.state[key]
		}
	}
	return outputs
}

// readOutputs reads the resource, and returns nil if it does not exist.
func (n native) readOutputs(id string) (resource.PropertyMap, error) {
	live, err := n.schema.read(n.operationContext, id, nil)
	if live == nil {
		return nil, err
	}
	if n.isBefore164 {
		// Every key is converted to a property name, inside policy documents too.
		return resource.NewPropertyMapFromMapRepl(live, func(key string) (resource.PropertyKey, bool) {
			return resource.PropertyKey(lowerFirst(key)), true
		}, nil), nil
	}
	return live.toPropertyMap(), nil
}

func (n native) readAfterWrite(id string, inputs resource.PropertyMap) (resource.PropertyMap, error) {
	outputs, err := n.readOutputs(id)
	if outputs == nil {
		return nil, newNotFoundError(id, err)
	}
	return attachInputs(inputs, outputs), nil
}

func (n native) create(news resource.PropertyMap) (string, resource.PropertyMap, error) {
	id, err := n.schema.create(n.operationContext, revealProperties(news))
	if err != nil {
		return "", nil, err
	}
	outputs, err := n.readAfterWrite(id, news)
	return id, outputs, err
}

// update sends whole properties. Cloud Control applies them to the live resource, so a list that is sent or removed
// removes the entries that other writers have added since the last refresh.
func (n native) update(id string, r resourceChange) (resource.PropertyMap, error) {
	live, err := n.schema.read(n.operationContext, id, nil)
	if live == nil {
		return nil, newNotFoundError(id, err)
	}
	desired, news := live.with(nil), revealProperties(r.news)
	for _, key := range n.listChangedKeys(n.buildBaseline(getSavedInputs(r.state), r.state, r.news), r.news) {
		name := string(key)
		if slices.Contains(n.schema.createOnly, name) && encodeJSON(news[name]) != encodeJSON(live[name]) {
			return nil, fmt.Errorf("NotUpdatableException: the create-only property %s cannot be updated", name)
		}
		if desired[name] = news[name]; news[name] == nil {
			delete(desired, name)
		}
	}
	if err := n.schema.update(n.operationContext, id, live, desired); err != nil {
		return nil, err
	}
	return n.readAfterWrite(id, r.news)
}

func (n native) read(id string, _, state resource.PropertyMap) (inputs, outputs resource.PropertyMap, err error) {
	outputs, err = n.readOutputs(id)
	if outputs == nil {
		return nil, nil, err
	}
	saved := getSavedInputs(state)
	if saved == nil {
		inputs = n.filterWritable(outputs)
		return inputs, attachInputs(inputs, outputs), nil
	}
	// Before 1.64.0, whatever changed among the outputs is copied to the inputs, set by the program or not.
	from, to := n.filterWritable(state), n.filterWritable(outputs)
	if !n.isBefore164 {
		from, to = saved, n.buildBaseline(saved, outputs, saved)
		for key, value := range outputs {
			outputs[key] = keepSecrets(value, saved[key])
		}
	}
	inputs = saved.Copy()
	for _, key := range n.listChangedKeys(from, to) {
		if inputs[key] = to[key]; !to.HasValue(key) {
			delete(inputs, key)
		}
	}
	return inputs, attachInputs(inputs, outputs), nil
}

// keepSecrets marks value as secret at the paths where old is secret.
func keepSecrets(value, old resource.PropertyValue) resource.PropertyValue {
	switch {
	case value.IsSecret() || !old.ContainsSecrets():
		return value
	case old.IsSecret():
		return resource.MakeSecret(value)
	case value.IsArray() && old.IsArray():
		items := slices.Clone(value.ArrayValue())
		for i := range min(len(items), len(old.ArrayValue())) {
			items[i] = keepSecrets(items[i], old.ArrayValue()[i])
		}
		return resource.NewProperty(items)
	case value.IsObject() && old.IsObject():
		fields := value.ObjectValue().Copy()
		for key, field := range fields {
			fields[key] = keepSecrets(field, old.ObjectValue()[key])
		}
		return resource.NewProperty(fields)
	}
	return value
}
