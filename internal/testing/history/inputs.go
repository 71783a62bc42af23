package history

import (
	"encoding/json/v2"
	"fmt"
	"strings"

	"github.com/truce-iac/truce/internal/testing/simcloud"
)

// BridgedVersion is the pulumi-aws release that programs request.
const BridgedVersion = "7.48.0"

// An outputExpression is an input that depends on an output of another resource.
type outputExpression struct {
	resource, property string
	// prefix, if isFormatted, precedes the output's value. With omitsValue the input is prefix alone.
	prefix                  string
	isFormatted, omitsValue bool
}

func (e outputExpression) evaluate(output string) string {
	if e.omitsValue {
		return e.prefix
	}
	return e.prefix + output
}

// A declaration holds the arguments of one resource, for any language.
type declaration struct {
	// inputs has JSON values and outputExpressions.
	inputs      map[string]any
	expressions []outputExpression
	// literalDependencies are the earlier resources to which inputs refers by a constant.
	literalDependencies []string
}

// buildDeclaration returns the declaration of p[index].
func (p Program) buildDeclaration(index int) declaration {
	r, schema := p[index], typeSchemas[p[index].Type]
	d := declaration{inputs: map[string]any{}}
	addExpression := func(e outputExpression) any {
		d.expressions = append(d.expressions, e)
		return e
	}
	resolveRef := func(ref Ref) any {
		target, found := p.findResource(ref.Name)
		targetSchema := typeSchemas[target.Type]
		switch {
		case !found:
			return ref.Name
		case ref.Form == Literal && target.PhysicalName != "":
			if _, isEarlier := p[:index].findResource(ref.Name); isEarlier {
				d.literalDependencies = append(d.literalDependencies, ref.Name)
			}
			return target.buildObject().Name
		case ref.Form == Sprintf:
			e := outputExpression{resource: ref.Name, property: targetSchema.nameProperty, isFormatted: true}
			if target.getKind() == simcloud.Policy {
				e.prefix = simcloud.ARN(target.getAccount(), simcloud.Policy, target.Path, "")
			}
			return addExpression(e)
		}
		return addExpression(outputExpression{resource: ref.Name, property: targetSchema.referenceOutput})
	}

	if source, found := p.findResource(r.NameSource); found && r.PhysicalName != "" {
		d.inputs[schema.nameProperty] = addExpression(outputExpression{
			resource: source.Name, property: "arn", prefix: r.PhysicalName, isFormatted: true, omitsValue: true,
		})
	} else if r.PhysicalName != "" {
		d.inputs[schema.nameProperty] = r.PhysicalName
	}
	if schema.ownerInput != "" {
		d.inputs[schema.ownerInput] = resolveRef(r.Of)
	}
	r.addConstantInputs(d.inputs)
	for _, property := range r.listProperties() {
		elements := []any{}
		for _, ref := range r.Lists[property] {
			switch property {
			case "policies":
				elements = append(elements, map[string]any{"policyName": ref.Name, "policyDocument": r.buildDocument(false, 0)})
			case "inlinePolicies":
				elements = append(elements, map[string]any{"name": ref.Name, "policy": r.buildDocument(false, 0)})
			default:
				elements = append(elements, resolveRef(ref))
			}
		}
		switch {
		case property == schema.scalarInput && len(elements) == 1:
			if !strings.HasPrefix(r.Lists[property][0].Name, autoNamedPrefix) {
				d.inputs[property] = elements[0]
			}
		case property == "inlinePolicies" && len(elements) == 0:
			d.inputs[property] = []any{map[string]any{}} // pulumi-aws treats [] as unset.
		default:
			d.inputs[property] = elements
		}
	}
	return d
}

func (r Resource) addConstantInputs(inputs map[string]any) {
	schema := typeSchemas[r.Type]
	if r.Path != "" {
		inputs["path"] = r.Path
	}
	if schema.documentInput != "" {
		inputs[schema.documentInput] = r.buildDocument(schema.kind == simcloud.Role, 0)
	}
	switch {
	case r.Revision == 0:
	case schema.kind == simcloud.Role:
		inputs["description"] = fmt.Sprint("edit ", r.Revision)
	case schema.kind == simcloud.Policy:
		inputs[schema.documentInput] = r.buildDocument(false, r.Revision)
	default:
		inputs["path"] = fmt.Sprintf("/edit%d/", r.Revision)
	}
	// Without these, pulumi-aws cannot delete an object to which another resource attaches.
	switch r.Type {
	case Token(simcloud.Bridged, "Role"):
		inputs["forceDetachPolicies"] = true
	case Token(simcloud.Bridged, "User"):
		inputs["forceDestroy"] = true
	}
}

// buildDocument returns a policy document as the resource's provider takes it: an object or JSON text.
func (r Resource) buildDocument(isTrustPolicy bool, revision int) any {
	statement := map[string]any{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}
	if isTrustPolicy {
		statement = map[string]any{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": map[string]any{"Service": "ec2.amazonaws.com"}}
	}
	if revision > 0 {
		statement["Sid"] = fmt.Sprint("Edit", revision)
	}
	document := map[string]any{"Version": "2012-10-17", "Statement": []any{statement}}
	if r.isNative() {
		return document
	}
	text, _ := json.Marshal(document, json.Deterministic(true)) // Maps of strings always encode.
	return string(text)
}

func buildDocumentText(isTrustPolicy bool) string {
	return Resource{}.buildDocument(isTrustPolicy, 0).(string)
}

// getPackage returns the resource's package and the release of it that the program requests.
func (r Resource) getPackage(nativeVersion string) (name, version string) {
	if r.isNative() {
		return simcloud.Native, nativeVersion
	}
	return simcloud.Bridged, BridgedVersion
}

// buildProviderInputs returns the configuration of a package's provider for secondAccount.
func buildProviderInputs(packageName string) map[string]any {
	role := map[string]any{"roleArn": simcloud.ARN(secondAccount, simcloud.Role, "", "deploy")}
	if packageName == simcloud.Native {
		return map[string]any{"assumeRole": role}
	}
	return map[string]any{"assumeRoles": []any{role}}
}

// resolveInputs returns a copy of inputs in which resolve has replaced each outputExpression.
func resolveInputs(inputs map[string]any, resolve func(outputExpression) any) map[string]any {
	var resolveValue func(v any) any
	resolveValue = func(v any) any {
		switch v := v.(type) {
		case outputExpression:
			return resolve(v)
		case []any:
			elements := make([]any, len(v))
			for i, element := range v {
				elements[i] = resolveValue(element)
			}
			return elements
		}
		return v
	}
	resolved := map[string]any{}
	for property, v := range inputs {
		resolved[property] = resolveValue(v)
	}
	return resolved
}
