package transforms_test

import (
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/testing/simcloud"
	"github.com/truce-iac/truce/transforms"
)

// declareInlinePolicies and declareSeparatePolicies are two releases of one component.
func declareInlinePolicies(names ...string) func(app) {
	return func(a app) {
		policies := newList()
		for _, name := range names {
			policies = append(policies, pulumi.Map{"policyName": pulumi.String(name), "policyDocument": newDocument(name + ":Get*")})
		}
		a.addRole("worker", withInput(withRoleName("worker"), "policies", policies), pulumi.Parent(a.addComponent("service")))
	}
}

func declareSeparatePolicies(description string, names ...string) func(app) {
	return func(a app) {
		parent := pulumi.Parent(a.addComponent("service"))
		worker := a.addRole("worker", withInput(withRoleName("worker"), "description", pulumi.String(description)), parent)
		for _, name := range names {
			a.addResource(nativeRolePolicy, name, pulumi.Map{
				"roleName": worker.RoleName, "policyName": pulumi.String(name), "policyDocument": newDocument(name + ":Get*"),
			}, parent)
		}
	}
}

func TestInlinePoliciesMoveToSeparateResources(t *testing.T) {
	runOnBothVersions(t, func(t *testing.T, s stack) {
		s.up(s.wrap(declareInlinePolicies("s3", "sqs")))
		var log decisionLog
		_, err := s.Up(t.Context(), s.wrap(declareSeparatePolicies("first", "s3", "sqs", "sns"), log.newOption()))
		require.NoError(t, err)
		assert.Equal(t, []string{"s3.", "sqs."}, log.listSubjects(transforms.Adopted))
		assert.Empty(t, s.listDetached())

		// The parent's old list must not come back with its later edits.
		s.up(s.wrap(declareSeparatePolicies("first", "s3", "sns")))
		s.up(s.wrap(declareSeparatePolicies("second", "s3", "sns")))
		s.refresh()
		s.up(s.wrap(declareSeparatePolicies("third", "s3", "sns")))
		assert.Equal(t, []string{"s3", "sns"}, s.listMembers(simcloud.Inline))
		assert.Equal(t, []string{"sqs"}, s.listDetached())
		s.refresh()
		assert.Empty(t, s.listChanges(s.wrap(declareSeparatePolicies("third", "s3", "sns"))))
	})
}

func TestTransferInFirstGuardedUpdate(t *testing.T) {
	runOnBothVersions(t, func(t *testing.T, s stack) {
		s.up(s.skipGuard(declareInlinePolicies("s3")))
		_, err := s.Up(t.Context(), s.skipGuard(declareSeparatePolicies("", "s3")), "--skip-preview", "--target", "**::s3", "--target", "**::service")
		require.Error(t, err, "without the transform, the cloud refuses the duplicate")
		s.up(s.wrap(declareSeparatePolicies("first", "s3")))
		assert.Equal(t, []string{"s3"}, s.listMembers(simcloud.Inline))
		assert.Empty(t, s.listDetached())
	})
}

func TestForeignEntryIsNotAdopted(t *testing.T) {
	runOnBothVersions(t, func(t *testing.T, s stack) {
		s.up(s.wrap(declareInlinePolicies("s3")))
		foreign := simcloud.Edge{Subject: simcloud.Object{Kind: simcloud.Role, Name: "worker"}, Relation: simcloud.Inline, Member: "sqs"}
		require.NoError(t, s.Cloud.Link(foreign, readText))
		s.refresh()
		var log decisionLog
		_, err := s.Up(t.Context(), s.wrap(declareSeparatePolicies("first", "s3", "sqs"), log.newOption()), "--skip-preview")
		require.ErrorContains(t, err, "AlreadyExists")
		assert.NotContains(t, log.listSubjects(transforms.Adopted), "sqs.")
		text, _ := s.Cloud.Document(foreign)
		assert.JSONEq(t, readText, text)
	})
}

func TestPulumiAWSListsMoveToSeparateAndExclusiveResources(t *testing.T) {
	s := newStack(t, "")
	s.up(s.wrap(func(a app) {
		a.addBridgedRole(pulumi.Map{
			"managedPolicyArns": newList(pulumi.String(readOnly), pulumi.String(admin)),
			"inlinePolicies":    newList(pulumi.Map{"name": pulumi.String("s3"), "policy": pulumi.String(readText)}),
		})
	}))
	moved := s.wrap(func(a app) {
		worker := a.addBridgedRole(nil)
		a.addResource("aws:iam/rolePolicy:RolePolicy", "s3", pulumi.Map{"role": worker.Name, "name": pulumi.String("s3"), "policy": pulumi.String(readText)})
		a.addResource("aws:iam/rolePolicyAttachmentsExclusive:RolePolicyAttachmentsExclusive", "all",
			pulumi.Map{"roleName": worker.Name, "policyArns": newList(pulumi.String(readOnly))})
	})
	s.up(moved)
	assert.Equal(t, []string{admin}, s.listDetached())
	assert.Equal(t, []string{"s3"}, s.listMembers(simcloud.Inline))
	s.refresh()
	assert.Empty(t, s.listChanges(moved))
}
