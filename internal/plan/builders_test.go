package plan

import (
	"fmt"
	"maps"
	"strings"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

type (
	properties = map[string]any
	steps      = []*resource.Step
)

const (
	readPolicy  = "arn:aws:iam::aws:policy/ViewOnlyAccess"
	adminPolicy = "arn:aws:iam::aws:policy/IAMFullAccess"
)

var (
	encrypted       = value.Secret{Value: value.Unknown{}}
	defaultProvider = newProvider("default", properties{"allowedAccountIds": []any{"111122223333"}})
)

func newProvider(name string, settings properties) *resource.Provider {
	all := properties{"region": "eu-west-1", "version": "7.48.0"}
	maps.Copy(all, settings)
	return resource.NewProvider("urn:pulumi:prod::app::pulumi:providers:aws::"+name, all)
}

func newResource(token, name string, inputs properties) *resource.Resource {
	return &resource.Resource{URN: "urn:pulumi:prod::app::" + token + "::" + name, Type: token, Inputs: inputs, Provider: defaultProvider}
}

// newRole returns the role "api". Without policies its list is unset.
func newRole(policies ...any) *resource.Resource {
	r := newResource("aws:iam/role:Role", "api", properties{"name": "api"})
	if policies != nil {
		r.Inputs["managedPolicyArns"] = policies
	}
	return r
}

func newNativeRole(policies ...any) *resource.Resource {
	r := newResource("aws-native:iam:Role", "api", properties{"roleName": "api"})
	if policies != nil {
		r.Inputs["managedPolicyArns"] = policies
	}
	return r
}

func newAttachment(name string, policy any) *resource.Resource {
	return newResource("aws:iam/rolePolicyAttachment:RolePolicyAttachment", name, properties{"role": "api", "policyArn": policy})
}

func newExclusive(policies ...any) *resource.Resource {
	return newResource("aws:iam/rolePolicyAttachmentsExclusive:RolePolicyAttachmentsExclusive", "all",
		properties{"roleName": "api", "policyArns": policies})
}

func newBucketPolicy(name string, document any) *resource.Resource {
	return newResource("aws:s3/bucketPolicy:BucketPolicy", name, properties{"bucket": "assets", "policy": document})
}

func newInlinePolicy(name string, policyName, document any) *resource.Resource {
	return newResource("aws:iam/rolePolicy:RolePolicy", name, properties{"role": "api", "name": policyName, "policy": document})
}

func buildDocument(action string) string {
	return fmt.Sprintf(`{"Statement":{"Effect":"Allow","Action":%q}}`, action)
}

func withIgnoreChanges(r *resource.Resource, paths ...string) *resource.Resource {
	r.IgnoreChanges = paths
	return r
}

func withProvider(r *resource.Resource, provider *resource.Provider) *resource.Resource {
	r.Provider = provider
	return r
}

func withOutputs(r *resource.Resource, outputs properties) *resource.Resource {
	r.Outputs = outputs
	return r
}

// newStep gives the old resource an id, and outputs equal to its inputs unless it has some.
func newStep(op resource.Op, old, planned *resource.Resource) *resource.Step {
	s := &resource.Step{Op: op, New: planned}
	if old != nil {
		s.Old, s.URN = new(*old), old.URN
		if s.Old.ID, _ = old.Inputs["name"].(string); old.Outputs == nil {
			s.Old.Outputs = maps.Clone(old.Inputs)
		}
	}
	if planned != nil {
		s.URN = planned.URN
	}
	return s
}

func sameStep(r *resource.Resource) *resource.Step   { return newStep(resource.Same, r, r) }
func createStep(r *resource.Resource) *resource.Step { return newStep(resource.Create, nil, r) }
func deleteStep(r *resource.Resource) *resource.Step { return newStep(resource.Delete, r, nil) }

func updateStep(old, planned *resource.Resource) *resource.Step {
	return newStep(resource.Update, old, planned)
}

func replaceStep(order resource.Order, old, planned *resource.Resource) *resource.Step {
	s := newStep(resource.Replace, old, planned)
	s.Order = order
	return s
}

func retainStep(r *resource.Resource) *resource.Step {
	s := deleteStep(r)
	s.Retained = true
	return s
}

func computeEffects(list steps) *Effects {
	return ComputeEffects(catalog.Builtin(), &resource.Preview{Stack: "app/prod", Steps: list}, Options{})
}

func getStepName(s *resource.Step) string { return s.URN[strings.LastIndex(s.URN, "::")+2:] }
