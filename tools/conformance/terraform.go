package main

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/testing/fixture"
)

type object = map[string]any

// A schema is the provider's resource types, as `tofu providers schema` gives them.
type schema map[string]blockType

type blockType struct {
	Block block `json:"block"`
}

type block struct {
	Attributes map[string]struct {
		Type any `json:"type"`
	} `json:"attributes"`
	Blocks map[string]blockType `json:"block_types"`
}

// irregularTypeNames holds the Terraform names that cannot be derived from the token.
var irregularTypeNames = map[string]string{
	"aws:autoscaling/tag:Tag":                                                       "aws_autoscaling_group_tag",
	"aws:sqs/redriveAllowPolicy:RedriveAllowPolicy":                                 "aws_sqs_queue_redrive_allow_policy",
	"aws:sqs/redrivePolicy:RedrivePolicy":                                           "aws_sqs_queue_redrive_policy",
	"aws:ec2/peeringConnectionOptions:PeeringConnectionOptions":                     "aws_vpc_peering_connection_options",
	"aws:ec2/securityGroupAssociation:SecurityGroupAssociation":                     "aws_vpc_endpoint_security_group_association",
	"aws:ec2/vpcEndpointServiceAllowedPrinciple:VpcEndpointServiceAllowedPrinciple": "aws_vpc_endpoint_service_allowed_principal",
	"aws:ec2transitgateway/transitGateway:TransitGateway":                           "aws_ec2_transit_gateway",
	"aws:elb/loadBalancer:LoadBalancer":                                             "aws_elb",
	"aws:lb/loadBalancer:LoadBalancer":                                              "aws_lb",
	"aws:s3/bucketReplicationConfig:BucketReplicationConfig":                        "aws_s3_bucket_replication_configuration",

	"aws:ec2/networkInterfaceSecurityGroupAttachment:NetworkInterfaceSecurityGroupAttachment": "aws_network_interface_sg_attachment",
}

// findTerraformType returns the Terraform type of a token.
func (s schema) findTerraformType(token string) (string, error) {
	if name, ok := irregularTypeNames[token]; ok {
		return name, nil
	}
	module, _, _ := strings.Cut(strings.TrimPrefix(token, "aws:"), "/")
	name := strings.ToLower(resource.TypeName(token))
	for _, candidate := range []string{"aws" + module + name, "aws" + name} {
		for known := range s {
			if strings.ReplaceAll(known, "_", "") == candidate {
				return known, nil
			}
		}
	}
	return "", fmt.Errorf("no Terraform type for %s", token)
}

var upperCasePattern = regexp.MustCompile(`[A-Z]`)

func toSnakeCase(name string) string {
	return strings.ToLower(upperCasePattern.ReplaceAllString(name, "_$0"))
}

// findArgument returns the Terraform name of a property. Pulumi puts lists in the plural, and drops some "_id".
func (b block) findArgument(property string) (string, error) {
	name := toSnakeCase(property)
	for _, candidate := range []string{
		name, strings.TrimSuffix(name, "s"), strings.TrimSuffix(name, "es"), strings.TrimSuffix(name, "ies") + "y", name + "_id",
	} {
		_, isAttribute := b.Attributes[candidate]
		if _, isBlock := b.Blocks[candidate]; isAttribute || isBlock {
			return candidate, nil
		}
	}
	return "", fmt.Errorf("no Terraform argument for %s", property)
}

// A configuration is one main.tf.json under construction.
type configuration struct {
	schema    schema
	resources map[string]object // by type, then name
	providers []object
	imports   []object
	errs      []error
}

func newConfiguration(s schema) *configuration {
	return &configuration{schema: s, resources: map[string]object{}, providers: []object{newProviderSettings()}}
}

func newProviderSettings() object {
	return object{"region": fixture.Region, "s3_use_path_style": true, "max_retries": 1}
}

func (f *configuration) buildDocument() (object, error) {
	document := object{
		"terraform": object{"required_providers": object{"aws": object{"source": providerSource}}},
		"provider":  object{"aws": f.providers},
	}
	if len(f.resources) > 0 {
		document["resource"] = f.resources
	}
	if len(f.imports) > 0 {
		document["import"] = f.imports
	}
	return document, errors.Join(f.errs...)
}

// providerSource is the address under which the conda package installs the provider.
const providerSource = "registry.terraform.io/hashicorp/aws"

func (f *configuration) collectError(name string, err error) string {
	f.errs = append(f.errs, err)
	return name
}

func (f *configuration) formatAddress(id string, r *fixture.Resource) string {
	return f.collectError(f.schema.findTerraformType(r.Type)) + "." + id + "_" + r.Name
}

// addProgram translates the resources of the case with the given id.
func (f *configuration) addProgram(id string, resources []*fixture.Resource) {
	program := &fixture.Case{Resources: resources}
	expand := func(text string) any {
		return fixture.ExpandRefs(text, func(ref fixture.Ref) string {
			return "${" + f.formatAddress(id, program.FindResource(ref.Resource)) + "." + toSnakeCase(ref.Property) + "}"
		})
	}
	var lastLeaf string
	for _, r := range resources {
		typeName := f.collectError(f.schema.findTerraformType(r.Type))
		b := f.schema[typeName].Block
		body := f.convertBlock(b, fixture.MapStrings(r.Inputs, expand).(object))
		var after, ignored []string
		for _, name := range r.DependsOn {
			after = append(after, f.formatAddress(id, program.FindResource(name)))
		}
		// Conflicting writers are created in sequence. Otherwise each can time out while it polls for its own write.
		if isLeaf(r, resources) {
			if lastLeaf != "" {
				after = append(after, lastLeaf)
			}
			lastLeaf = f.formatAddress(id, r)
		}
		for _, path := range slices.Concat(r.IgnoreChanges, r.SimulatorOmits) {
			property, _, _ := strings.Cut(path, "[")
			ignored = append(ignored, f.collectError(b.findArgument(property))+path[len(property):])
		}
		body["depends_on"], body["lifecycle"] = after, object{"ignore_changes": ignored}
		if _, has := b.Blocks["timeouts"].Block.Attributes["create"]; has {
			body["timeouts"] = object{"create": "3m"} // the default is up to an hour, for a status that moto never reports
		}
		if tags, ok := r.Provider["ignoreTags"].(object); ok {
			settings := newProviderSettings()
			settings["alias"], body["provider"] = id, "aws."+id
			settings["ignore_tags"] = object{"keys": tags["keys"], "key_prefixes": tags["keyPrefixes"]}
			f.providers = append(f.providers, settings)
		}
		if r.Import != "" {
			f.imports = append(f.imports, object{"to": f.formatAddress(id, r), "id": expand(r.Import)})
		}
		if f.resources[typeName] == nil {
			f.resources[typeName] = object{}
		}
		f.resources[typeName][id+"_"+r.Name] = body
	}
}

func isLeaf(r *fixture.Resource, all []*fixture.Resource) bool {
	return !slices.ContainsFunc(all, func(other *fixture.Resource) bool {
		return slices.ContainsFunc(fixture.FindRefs(other.Inputs), func(ref fixture.Ref) bool { return ref.Resource == r.Name })
	})
}

func (f *configuration) convertBlock(b block, inputs object) object {
	body := object{}
	for property, value := range inputs {
		name := f.collectError(b.findArgument(property))
		inner, isBlock := b.Blocks[name]
		if !isBlock {
			body[name] = convertAttribute(b.Attributes[name].Type, value)
			continue
		}
		list, isList := value.([]any)
		if !isList {
			list = []any{value}
		}
		blocks := []object{}
		for _, element := range list {
			blocks = append(blocks, f.convertBlock(inner.Block, element.(object)))
		}
		body[name] = blocks
	}
	return body
}

// convertAttribute converts a value of a type such as ["set", ["object", {...}]], whose objects need all of their fields.
func convertAttribute(valueType, value any) any {
	compound, _ := valueType.([]any)
	if len(compound) < 2 {
		return value
	}
	if fields, ok := value.(object); ok && compound[0] == "object" {
		complete := maps.Clone(compound[1].(object))
		for name := range complete {
			complete[name] = nil
		}
		for property, v := range fields {
			complete[toSnakeCase(property)] = v
		}
		return complete
	}
	if compound[0] == "map" {
		return value
	}
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	converted := []any{}
	for _, element := range list {
		converted = append(converted, convertAttribute(compound[1], element))
	}
	return converted
}
