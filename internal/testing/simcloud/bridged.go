package simcloud

import (
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
)

// defaultsKey is the input in which the Terraform bridge lists the inputs that it filled in.
const defaultsKey = "__defaults"

// bridged is the pulumi-aws provider, working on one resource. It plans from the outputs in state, as Terraform does.
type bridged struct {
	operationContext
	schema resourceType
}

func (c bridged) check(olds, news resource.PropertyMap, generatedName resource.PropertyValue) resource.PropertyMap {
	defaults := c.schema.defaults.toPropertyMap()
	if key := resource.PropertyKey(c.schema.autoName); key != "" {
		defaults[key] = generatedName
		if olds.HasValue(key) && (!olds.HasValue(defaultsKey) || c.isAutoNamed(olds)) {
			defaults[key] = olds[key]
		}
	}
	filled := []resource.PropertyValue{}
	for _, key := range defaults.StableKeys() {
		if !news.HasValue(key) {
			news[key] = defaults[key]
			filled = append(filled, resource.NewProperty(string(key)))
		}
	}
	news[defaultsKey] = resource.NewProperty(filled)
	return news
}

func (c bridged) isAutoNamed(inputs resource.PropertyMap) bool {
	return slices.Contains(revealProperties(inputs).getStrings(defaultsKey), c.schema.autoName)
}

// plan returns the planned state for the new inputs.
func (c bridged) plan(r resourceChange) resource.PropertyMap {
	planned := r.state.Copy()
	for _, key := range slices.Concat(listKeys(revealProperties(r.inputs)), c.schema.alwaysRead) {
		if !slices.Contains(c.schema.computed, key) {
			delete(planned, resource.PropertyKey(key))
		}
	}
	for key, value := range r.news {
		// An empty inlinePolicies equals an unset one. One empty block removes the policies.
		if key != defaultsKey && (key != "inlinePolicies" || !value.IsArray() || len(value.ArrayValue()) > 0) {
			planned[key] = value
		}
	}
	for _, text := range r.ignoreChanges {
		if path, err := resource.ParsePropertyPath(text); err == nil && len(r.state) > 0 {
			path.Reset(r.state, planned)
		}
	}
	return planned
}

// normalizeTerraformValue returns equal text for values that Terraform finds equal: its lists here are sets, and unset is empty.
func normalizeTerraformValue(v any) string {
	switch text := canonicalize(v, true); text {
	case "null", "[]", "{}", "[{}]", `""`, "false":
		return ""
	default:
		return text
	}
}

func (c bridged) diff(r resourceChange) *rpc.DiffResponse {
	diff := &rpc.DiffResponse{
		Changes: rpc.DiffResponse_DIFF_NONE, HasDetailedDiff: true, DetailedDiff: map[string]*rpc.PropertyDiff{},
	}
	planned := c.plan(r)
	from, to := revealProperties(r.state), revealProperties(planned)
	for _, key := range listKeys(from, to) {
		if !planned[resource.PropertyKey(key)].ContainsUnknowns() && normalizeTerraformValue(from[key]) == normalizeTerraformValue(to[key]) {
			continue
		}
		kind, replace := rpc.PropertyDiff_UPDATE, rpc.PropertyDiff_UPDATE_REPLACE
		if from[key] == nil {
			kind, replace = rpc.PropertyDiff_ADD, rpc.PropertyDiff_ADD_REPLACE
		} else if to[key] == nil {
			kind, replace = rpc.PropertyDiff_DELETE, rpc.PropertyDiff_DELETE_REPLACE
		}
		if slices.Contains(c.schema.createOnly, key) {
			kind, diff.Replaces = replace, append(diff.Replaces, key)
		}
		diff.Changes, diff.Diffs = rpc.DiffResponse_DIFF_SOME, append(diff.Diffs, key)
		diff.DetailedDiff[key] = &rpc.PropertyDiff{Kind: kind}
	}
	named := c.schema.autoName != "" && !c.isAutoNamed(r.news)
	diff.DeleteBeforeReplace = len(diff.Replaces) > 0 && (c.schema.deleteBeforeReplace || named)
	return diff
}

func (c bridged) preview(r resourceChange) resource.PropertyMap {
	planned := c.plan(r)
	for _, name := range slices.Concat(c.schema.readOnly, c.schema.computed) {
		if key := resource.PropertyKey(name); !planned.HasValue(key) {
			planned[key] = unknown
		}
	}
	return planned
}

// readOutputs reads the resource, and returns nil if it does not exist. Settings that AWS does not hold stay as in state.
func (c bridged) readOutputs(id string, state values) (values, error) {
	live, err := c.schema.read(c.operationContext, id, state)
	if live == nil {
		return nil, err
	}
	outputs := c.schema.defaults.with(live)
	// The exclusive resources have no id attribute in Terraform. pulumi-aws computes their ID, but adds no output.
	if writer, _ := c.schema.handler.(listWriter); writer.style != exclusive {
		outputs["id"] = id
	}
	if region := state.getString("region"); region != "" {
		outputs["region"] = region
	}
	return outputs, nil
}

func (c bridged) readAfterWrite(id string, planned values) (resource.PropertyMap, error) {
	outputs, err := c.readOutputs(id, planned)
	if outputs == nil && err == nil {
		outputs = planned // A PolicyAttachment whose lists are all empty.
	}
	return outputs.toPropertyMap(), err
}

func (c bridged) create(news resource.PropertyMap) (string, resource.PropertyMap, error) {
	planned := revealProperties(c.plan(resourceChange{news: news}))
	id, err := c.schema.create(c.operationContext, planned)
	if err != nil {
		return "", nil, err
	}
	outputs, err := c.readAfterWrite(id, planned)
	return id, outputs, err
}

func (c bridged) update(id string, r resourceChange) (resource.PropertyMap, error) {
	planned := revealProperties(c.plan(r)).without("id")
	if err := c.schema.update(c.operationContext, id, revealProperties(r.state), planned); err != nil {
		return nil, err
	}
	return c.readAfterWrite(id, planned)
}

func (c bridged) read(id string, olds, state resource.PropertyMap) (inputs, outputs resource.PropertyMap, err error) {
	live, err := c.readOutputs(id, revealProperties(state))
	if live == nil {
		return nil, nil, err
	}
	found := values{}
	if len(state) == 0 {
		for key, value := range live.without(c.schema.readOnly...).without("id") {
			if normalizeTerraformValue(value) != "" {
				found[key] = value
			}
		}
		return found.toPropertyMap(), live.toPropertyMap(), nil
	}
	// A refresh adds no input, and no entry to a list: it only drops and updates.
	for key, old := range revealProperties(olds) {
		items, isList := old.([]any)
		switch {
		case key == defaultsKey || live[key] == nil:
		case normalizeTerraformValue(old) == normalizeTerraformValue(live[key]):
			found[key] = old
		case isList:
			found[key] = slices.DeleteFunc(items, func(item any) bool {
				return !slices.ContainsFunc(live.getList(key), func(v any) bool { return normalizeTerraformValue(v) == normalizeTerraformValue(item) })
			})
		default:
			found[key] = live[key]
		}
	}
	return found.toPropertyMap(), live.toPropertyMap(), nil
}
