package plan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

func renderChanges(list steps) string {
	var text strings.Builder
	targets, _ := computeEffects(list).ListChanges()
	for _, target := range targets {
		for _, change := range target.Changes {
			text.WriteString("\n" + target.Name + " " + strings.Join(change.Lines(), "\n"))
		}
	}
	return text.String()
}

func TestListChanges(t *testing.T) {
	read, write := buildDocument("s3:Get"), buildDocument("s3:Put")
	const edit = `
    ~ statement: Allow s3:Get
        - Action s3:Get (grants less)
        + Action s3:Put (grants more)`
	newUncatalogued := func(document any) *resource.Resource {
		return newResource("example:index:Vault", "vault", properties{"access": []any{properties{"policy": document}}, "size": 1.0})
	}
	newPermission := func(token string) *resource.Resource {
		return newResource("aws:lambda/permission:Permission", "a", properties{"function": "fn", "principal": "*", "action": "lambda:*", "eventSourceToken": token})
	}
	newTeam := func(role any) *resource.Resource {
		return newResource("github:index/teamMembers:TeamMembers", "team", properties{
			"teamId": "7", "members": []any{properties{"username": "bob", "role": "member"}, properties{"username": "ann", "role": role}},
		})
	}
	readRole := newResource("aws:iam/role:Role", "read", properties{"name": "api"})
	readRole.Passive = true
	roleWithInline, roleWithBoundary := newRole(), newRole()
	roleWithBoundary.Inputs["permissionsBoundary"] = readPolicy
	roleWithInline.Inputs["inlinePolicies"] = []any{properties{"name": "data", "policy": read}}
	for name, c := range map[string]struct {
		steps    steps
		expected string
	}{
		"shortened list": {steps{updateStep(newRole(readPolicy, adminPolicy), newRole(readPolicy))}, `
Role "api" - managed policy attachments: "` + adminPolicy + `"`},
		"role that is also read": {steps{sameStep(readRole), updateStep(newRole(readPolicy, adminPolicy), newRole(readPolicy))}, `
Role "api" - managed policy attachments: "` + adminPolicy + `"`},
		"ownership transfer": {steps{newStep(resource.Same, newRole(readPolicy), newRole()), createStep(newAttachment("a", readPolicy))}, ""},
		"new exclusive resource": {steps{
			sameStep(withOutputs(newRole(), properties{"managedPolicyArns": []any{readPolicy, adminPolicy}})), createStep(newExclusive(readPolicy)),
		}, `
Role "api" - managed policy attachments: "` + adminPolicy + `"`},
		"stale outputs hide no attachment": {steps{
			sameStep(withOutputs(newRole(), properties{"managedPolicyArns": []any{adminPolicy}})), createStep(newAttachment("a", adminPolicy)),
		}, `
Role "api" + managed policy attachments: "` + adminPolicy + `"`},
		"boundary removed": {steps{updateStep(roleWithBoundary, newRole())}, `
Role "api" - permissions boundary: "` + readPolicy + `"`},
		"permission set grant": {steps{createStep(newResource("aws:ssoadmin/managedPolicyAttachment:ManagedPolicyAttachment", "a",
			properties{"permissionSetArn": "ps-1", "managedPolicyArn": adminPolicy}))}, `
"ps-1" + managed policies: "` + adminPolicy + `"`},
		"other input of a grant": {steps{replaceStep(resource.DeleteFirst, newPermission("a"), newPermission("b"))}, `
"fn" ~ permissions: "lambda:* to * from any source"
    - eventSourceToken a
    + eventSourceToken b`},
		"field of a listed grant": {steps{updateStep(newTeam("member"), newTeam("maintainer"))}, `
"7" ~ members: "ann"
    - role member
    + role maintainer`},
		"secret field of a listed grant": {steps{updateStep(newTeam("member"), newTeam(value.Secret{Value: "maintainer"}))}, `
[secret] ~ members: "ann" (secret)`},
		"unknown attachment": {steps{createStep(newAttachment("a", value.Unknown{}))}, `
"api" + managed policy attachments (not known until apply)`},
		"respelled document": {steps{updateStep(newBucketPolicy("a", read), newBucketPolicy("a", buildDocument("S3:GET")))}, ""},
		"edited document": {steps{updateStep(newBucketPolicy("a", read), newBucketPolicy("a", write))}, `
"assets" ~ bucket policy` + edit},
		"invalid document": {steps{updateStep(newBucketPolicy("a", read), newBucketPolicy("a", "{"))}, `
"assets" ~ bucket policy (cannot be read)`},
		"inline policy moved and edited": {steps{newStep(resource.Same, roleWithInline, newRole()), createStep(newInlinePolicy("a", "data", write))}, `
Role "api" ~ inline policies: "data"` + edit},
		"document outside the catalog": {steps{updateStep(newUncatalogued(read), newUncatalogued(write))}, `
Vault "vault" ~ access[0].policy` + edit},
		"unknown document outside the catalog": {steps{updateStep(newUncatalogued(read), newUncatalogued(value.Unknown{}))}, `
Vault "vault" ~ access[0].policy (not known until apply)`},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.expected, renderChanges(c.steps)) })
	}
}

func TestListChangesOmitsPossibleSecrets(t *testing.T) {
	const secretSentinel = "hunter2"
	plain, copied := buildDocument("s3:Get"), buildDocument("s3:"+secretSentinel)
	onRole := func(name string, role any) *resource.Resource {
		r := newAttachment(name, readPolicy)
		r.Inputs["role"] = role
		return r
	}
	unmarked := deleteStep(newInlinePolicy("a", "data", copied))
	unmarked.Unmarked = true
	for name, list := range map[string]steps{
		"secret document":        {createStep(newBucketPolicy("a", value.Secret{Value: copied}))},
		"copy of a document":     {updateStep(newBucketPolicy("a", copied), newBucketPolicy("a", plain)), sameStep(newBucketPolicy("b", encrypted))},
		"overwritten document":   {sameStep(newBucketPolicy("a", copied)), sameStep(newBucketPolicy("b", encrypted)), createStep(newBucketPolicy("c", plain))},
		"provider loses marks":   {unmarked},
		"name becomes encrypted": {createStep(newInlinePolicy("b", encrypted, plain)), deleteStep(newInlinePolicy("a", secretSentinel, plain))},
		"role becomes encrypted": {createStep(onRole("b", encrypted)), deleteStep(onRole("a", secretSentinel))},
		"name within a secret ARN": {
			createStep(onRole("b", value.Secret{Value: "arn:aws:iam::111122223333:role/" + secretSentinel})), deleteStep(onRole("a", secretSentinel)),
		},
		"name copied into a list": {updateStep(newRole(readPolicy, secretSentinel), newRole(readPolicy)), sameStep(newAttachment("a", encrypted))},
	} {
		text := renderChanges(list)
		assert.NotEmpty(t, text, name)
		assert.NotContains(t, text, secretSentinel, name)
	}
}
