package transforms_test

import (
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"

	"github.com/truce-iac/truce/internal/testing/simcloud"
	"github.com/truce-iac/truce/transforms"
)

// declareDocuments has inline policies in the given order, and a secret document that is made from another resource's output.
func declareDocuments(order []string, actions ...string) func(app) {
	return func(a app) {
		policies := newList()
		for _, name := range order {
			policies = append(policies, pulumi.Map{"policyName": pulumi.String(name), "policyDocument": newDocument(actions...)})
		}
		worker := a.addRole("worker", withInput(withRoleName("worker"), "policies", policies))
		a.addResource(nativePolicy, "reader", pulumi.Map{"policyDocument": pulumi.ToSecret(worker.RoleName.ApplyT(func(name string) map[string]any {
			return map[string]any{"Statement": map[string]any{"Effect": "Allow", "Action": actions, "Resource": "secret-" + name}}
		}))})
	}
}

func TestStablePoliciesSendsOnlyRealEdits(t *testing.T) {
	runOnBothVersions(t, func(t *testing.T, s stack) {
		first, respelt := declareDocuments([]string{"a", "b"}, "s3:GetObject", "s3:ListBucket"), declareDocuments([]string{"b", "a"}, "s3:listbucket", "s3:GetObject")
		s.up(s.wrap(first))
		assert.Len(t, s.listChanges(s.wrap(respelt)), 2, "without the option")
		assert.Empty(t, s.listChanges(s.wrap(first, transforms.StablePolicies())))
		s.up(s.wrap(respelt, transforms.StablePolicies()), "--expect-no-changes")

		s.up(s.wrap(declareDocuments([]string{"b", "a"}, "s3:GetObject"), transforms.StablePolicies()))
		text, _ := s.Cloud.Document(simcloud.Edge{Subject: simcloud.Object{Kind: simcloud.Role, Name: "worker"}, Relation: simcloud.Inline, Member: "a"})
		assert.Contains(t, text, "s3:GetObject")
		assert.NotContains(t, text, "ListBucket")
		assert.Contains(t, s.findResource("reader").Inputs["policyDocument"], "plaintext", "it is still a secret")
	})
}

func TestStablePoliciesOnPulumiAWS(t *testing.T) {
	s := newStack(t, "")
	policy := func(text string) pulumi.RunFunc {
		return s.wrap(func(a app) {
			a.addResource("aws:iam/policy:Policy", "reader", pulumi.Map{"policy": pulumi.ToSecret(text)})
		}, transforms.StablePolicies())
	}
	s.up(policy(readText))
	assert.Empty(t, s.listChanges(policy(`{"Statement": {"Resource": ["*"], "Action": "S3:getobject", "Effect": "Allow"}, "Version": "2012-10-17"}`)))
	assert.Len(t, s.listChanges(policy(`{"Statement": {"Resource": "*", "NotAction": "s3:GetObject", "Effect": "Allow"}, "Version": "2012-10-17"}`)), 1)
}
