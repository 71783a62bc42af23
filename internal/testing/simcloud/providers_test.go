package simcloud_test

import (
	"slices"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/testing/simcloud"
)

func TestCreateOrImportExistingEdge(t *testing.T) {
	inline := simcloud.Edge{Subject: worker, Relation: simcloud.Inline, Member: "read"}
	attached := simcloud.Edge{Subject: worker, Relation: simcloud.Attached, Member: admin}
	bucketPolicy := simcloud.Edge{Subject: logs, Relation: simcloud.BucketPolicy}
	for token, c := range map[string]struct {
		edge            simcloud.Edge
		inputs          properties
		id              string
		refused, leaves bool
	}{
		"aws-native:iam:RolePolicy": {
			edge: inline, inputs: properties{"roleName": "worker", "policyName": "read", "policyDocument": document},
			id: "read|worker", refused: true,
		},
		"aws-native:s3:BucketPolicy": {
			edge: bucketPolicy, inputs: properties{"bucket": "logs", "policyDocument": document}, id: "logs", refused: true,
		},
		"aws:iam/rolePolicy:RolePolicy": {
			edge: inline, inputs: properties{"role": "worker", "name": "read", "policy": document}, id: "worker:read",
		},
		"aws:s3/bucketPolicy:BucketPolicy": {edge: bucketPolicy, inputs: properties{"bucket": "logs", "policy": document}, id: "logs"},
		"aws:iam/rolePolicyAttachment:RolePolicyAttachment": {
			edge: attached, inputs: properties{"role": "worker", "policyArn": admin}, id: "worker/" + admin,
		},
		"aws:iam/userGroupMembership:UserGroupMembership": {
			edge:   simcloud.Edge{Subject: alice, Relation: simcloud.MemberOf, Member: "staff"},
			inputs: properties{"user": "alice", "groups": []any{"staff"}}, id: "alice/staff",
		},
		"aws:iam/rolePoliciesExclusive:RolePoliciesExclusive": {
			edge: inline, inputs: properties{"roleName": "worker", "policyNames": []any{"read"}}, id: "worker", leaves: true,
		},
	} {
		t.Run(token, func(t *testing.T) {
			s := openStack(t, worker, alice, staff, logs)
			text := ""
			if c.edge.Relation == simcloud.Inline || c.edge.Relation == simcloud.BucketPolicy {
				text = document
			}
			require.NoError(t, s.Cloud.Link(c.edge, text))
			if err := s.tryUp(declareResource(token, c.inputs)); c.refused {
				require.ErrorContains(t, err, "AlreadyExists")
			} else {
				require.NoError(t, err)
				require.NoError(t, s.destroy())
				assert.Equal(t, c.leaves, len(s.Cloud.Edges()) == 1)
				require.NoError(t, s.Cloud.Link(c.edge, text))
			}
			before := len(s.Cloud.Events())
			s.up(declareResource(token, c.inputs, pulumi.Import(pulumi.ID(c.id))))
			assert.Empty(t, s.Cloud.Events()[before:], "an import changes nothing")
		})
	}
}

func TestAuthoritativeListRemovesForeignEntries(t *testing.T) {
	role := func(arns any) properties {
		return properties{"name": "worker", "assumeRolePolicy": document, "managedPolicyArns": arns}
	}
	for name, c := range map[string]struct {
		token   string
		inputs  properties
		removes bool
	}{
		"role with a list":    {"aws:iam/role:Role", role([]any{readOnly}), true},
		"role without":        {"aws:iam/role:Role", role(nil), false},
		"role, an empty list": {"aws:iam/role:Role", role([]any{}), true},
		"exclusive": {
			"aws:iam/rolePolicyAttachmentsExclusive:RolePolicyAttachmentsExclusive",
			properties{"roleName": "worker", "policyArns": []any{readOnly}}, true,
		},
		"policy attachment, through an unset list": {
			"aws:iam/policyAttachment:PolicyAttachment", properties{"policyArn": admin, "users": []any{"alice"}}, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := openStack(t, alice)
			if c.token != "aws:iam/role:Role" {
				require.NoError(t, s.Cloud.Create(worker, document))
			}
			s.up(declareResource(c.token, c.inputs))
			s.attachAdmin(worker)
			s.up(declareResource(c.token, c.inputs))
			require.Contains(t, s.Cloud.Members(worker, simcloud.Attached), admin, "nothing is removed before a refresh")
			s.up(declareResource(c.token, c.inputs), "--refresh")
			assert.Equal(t, c.removes, !slices.Contains(s.Cloud.Members(worker, simcloud.Attached), admin))
		})
	}
}

func TestEmptyBlockRemovesInlinePolicies(t *testing.T) {
	s := openStack(t)
	role := func(policies ...any) pulumi.RunFunc {
		return declareResource("aws:iam/role:Role", properties{"name": "worker", "assumeRolePolicy": document, "inlinePolicies": append([]any{}, policies...)})
	}
	s.up(role(properties{"name": "read", "policy": document}))
	s.up(role())
	assert.Equal(t, []string{"read"}, s.Cloud.Members(worker, simcloud.Inline))
	s.up(role(properties{}))
	assert.Empty(t, s.Cloud.Members(worker, simcloud.Inline))
}

func TestDeleteRoleWithForeignEntries(t *testing.T) {
	t.Run("aws-native detaches", func(t *testing.T) {
		s := openStack(t)
		s.up(declareResource("aws-native:iam:Role", properties{"roleName": "worker", "assumeRolePolicyDocument": document}))
		s.attachAdmin(worker)
		require.NoError(t, s.destroy())
		assert.Empty(t, s.Cloud.Edges())
	})
	t.Run("pulumi-aws is refused", func(t *testing.T) {
		s := openStack(t)
		s.up(declareResource("aws:iam/role:Role", properties{"name": "worker", "assumeRolePolicy": document}))
		s.attachAdmin(worker)
		require.ErrorContains(t, s.destroy(), "DeleteConflict")
	})
}

func TestOnlyOldNativeRefreshRevealsChangedSecret(t *testing.T) {
	for version, revealed := range map[string]bool{simcloud.NativeOld: true, simcloud.NativeNew: false} {
		t.Run(version, func(t *testing.T) {
			s := openStack(t)
			inputs := properties{"assumeRolePolicyDocument": document, "roleName": "worker", "managedPolicyArns": pulumi.ToSecret([]string{readOnly})}
			s.up(declareResource("aws-native:iam:Role", inputs, pulumi.Version(version)))
			s.attachAdmin(worker)
			_, err := s.Refresh(t.Context(), nil)
			require.NoError(t, err)
			resources, err := s.Resources(t.Context())
			require.NoError(t, err)
			_, isPlain := resources[len(resources)-1].Inputs["managedPolicyArns"].([]any)
			assert.Equal(t, revealed, isPlain)
		})
	}
}

func TestProviderConfigurationSelectsAccount(t *testing.T) {
	s := openStack(t)
	s.Cloud.AddProfile("audit", "333333333333")
	assume := func(account string) properties {
		return properties{"roleArn": "arn:aws:iam::" + account + ":role/deploy"}
	}
	s.up(func(ctx *pulumi.Context) error {
		for name, c := range map[string]struct {
			pkg    string
			config properties
		}{
			"default": {simcloud.Native, properties{}},
			"native":  {simcloud.Native, properties{"assumeRole": assume("111111111111")}},
			"chained": {simcloud.Bridged, properties{"assumeRoles": []any{assume("111111111111"), assume("222222222222")}}},
			"profile": {simcloud.Bridged, properties{"profile": "audit"}},
		} {
			var provider pulumi.ProviderResourceState
			if err := ctx.RegisterResource("pulumi:providers:"+c.pkg, name, pulumi.ToMap(c.config), &provider); err != nil {
				return err
			}
			token, inputs := "aws-native:iam:Group", properties{"groupName": "staff"}
			if c.pkg == simcloud.Bridged {
				token, inputs = "aws:iam/group:Group", properties{"name": "staff"}
			}
			if err := ctx.RegisterResource(token, name, pulumi.ToMap(inputs), &pulumi.CustomResourceState{}, pulumi.Provider(&provider)); err != nil {
				return err
			}
		}
		return nil
	})
	var accounts []string
	for _, o := range s.Cloud.Objects() {
		accounts = append(accounts, o.Account)
	}
	assert.ElementsMatch(t, []string{simcloud.DefaultAccount, "111111111111", "222222222222", "333333333333"}, accounts)
}

func TestInjectedFailureOccursOnce(t *testing.T) {
	s := openStack(t)
	group := declareResource("aws-native:iam:Group", properties{"groupName": "staff"})
	s.Cloud.FailNext("it", simcloud.Create)
	require.ErrorContains(t, s.tryUp(group), simcloud.ErrInjected.Error())
	assert.Empty(t, s.Cloud.Objects())
	s.up(group)
	assert.Len(t, s.Cloud.Objects(), 1)
}

func TestNameUniquenessIgnoresCaseAndPath(t *testing.T) {
	cloud := simcloud.New()
	policy := func(path, name string) simcloud.Object {
		return simcloud.Object{Kind: simcloud.Policy, Name: simcloud.ARN("", simcloud.Policy, path, name)}
	}
	require.NoError(t, cloud.Create(policy("/", "reader"), document))
	require.ErrorContains(t, cloud.Create(policy("/a/", "Reader"), document), "EntityAlreadyExists")
}

func TestReplaceColumnGrant(t *testing.T) {
	const analyst = "arn:aws:iam::123456789012:role/analyst"
	table := func(columns []any) properties {
		return properties{"databaseName": "db", "name": "t", "columnNames": columns}
	}
	classic := func(options ...pulumi.ResourceOption) func(...any) pulumi.RunFunc {
		return func(columns ...any) pulumi.RunFunc {
			return declareResource("aws:lakeformation/permissions:Permissions",
				properties{"principal": analyst, "permissions": []any{"SELECT"}, "tableWithColumns": table(columns)}, options...)
		}
	}
	native := func(columns ...any) pulumi.RunFunc {
		return declareResource("aws-native:lakeformation:PrincipalPermissions", properties{
			"principal": properties{"dataLakePrincipalIdentifier": analyst}, "resource": properties{"tableWithColumns": table(columns)},
			"permissions": []any{"SELECT"}, "permissionsWithGrantOption": []any{},
		}, pulumi.ReplaceOnChanges([]string{"resource"}))
	}
	for name, c := range map[string]struct {
		grant             func(...any) pulumi.RunFunc
		widened, narrowed []string
	}{
		"pulumi-aws creates first":  {classic(), []string{"c"}, nil},
		"pulumi-aws told to delete": {classic(pulumi.DeleteBeforeReplace(true)), []string{"a", "b", "c"}, []string{"a"}},
		"aws-native deletes first":  {native, []string{"a", "b", "c"}, []string{"a"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := openStack(t)
			s.up(c.grant("a", "b"))
			s.up(c.grant("a", "b", "c"))
			assert.Equal(t, c.widened, s.Cloud.Columns(analyst, "db", "t"))
			s.up(c.grant("a"))
			assert.Equal(t, c.narrowed, s.Cloud.Columns(analyst, "db", "t"))
		})
	}
}
