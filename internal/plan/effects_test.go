package plan

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// summarizeEffects returns one line for each distinct effect, with the names of the removing and the declaring step.
func summarizeEffects(effects *Effects) (lines []string) {
	for _, removal := range effects.Removals {
		for _, e := range removal.Entries {
			verb := map[bool]string{false: "removes", true: "overwrites"}[e.Overwritten]
			lines = append(lines, getStepName(removal.Step)+" "+verb+" "+getStepName(e.DeclaredBy))
		}
	}
	for _, possible := range effects.PossibleRemovals {
		cause := map[bool]string{false: "value", true: "scope"}[possible.UnknownScope]
		lines = append(lines, fmt.Sprintf("%s may remove %s: %s", getStepName(possible.Step), getStepName(possible.DeclaredBy), cause))
	}
	for _, o := range effects.Orphans {
		verb := map[bool]string{false: "orphans", true: "may orphan"}[o.Possible]
		name, _ := o.Member.Name()
		cause := []string{"unset", "kept", "ignored", "retained"}[o.Cause]
		lines = append(lines, fmt.Sprintf("%s %s %s: %s", getStepName(o.Step), verb, name[len("arn:aws:iam::aws:policy/"):], cause))
	}
	return slices.Compact(lines)
}

type effectCases map[string]struct {
	steps    steps
	expected []string
}

func (cases effectCases) run(t *testing.T) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.expected, summarizeEffects(computeEffects(c.steps))) })
	}
}

func TestDeletionsOfDeclaredEntries(t *testing.T) {
	policy, otherAccount := newBucketPolicy("policy", buildDocument("s3:Get")), newProvider("other", properties{"allowedAccountIds": []any{"444455556666"}})
	unknownAccount := newProvider("profile", properties{"profile": "ops"})
	newParameter := func(name string) *resource.Resource {
		return newResource("aws:ssm/parameter:Parameter", name, properties{"name": "/app/key"})
	}
	newRecord := func(name string) *resource.Resource {
		return newResource("aws:route53/record:Record", name, properties{"zoneId": "Z1", "name": "api", "type": "A"})
	}
	renameWith := func(provider *resource.Provider) steps {
		return steps{createStep(withProvider(newAttachment("b", readPolicy), provider)), deleteStep(newAttachment("a", readPolicy))}
	}
	effectCases{
		"rename":                     {renameWith(defaultProvider), []string{"a removes b"}},
		"rename to another account":  {renameWith(otherAccount), nil},
		"rename to unknown account":  {renameWith(unknownAccount), []string{"a may remove b: scope"}},
		"another policy":             {steps{createStep(newAttachment("b", adminPolicy)), deleteStep(newAttachment("a", readPolicy))}, nil},
		"unknown policy":             {steps{createStep(newAttachment("b", value.Unknown{})), deleteStep(newAttachment("a", readPolicy))}, []string{"a may remove b: value"}},
		"deleted duplicate":          {steps{sameStep(newAttachment("b", readPolicy)), deleteStep(newAttachment("a", readPolicy))}, []string{"a removes b"}},
		"retained duplicate":         {steps{sameStep(newAttachment("b", readPolicy)), retainStep(newAttachment("a", readPolicy))}, nil},
		"deleted exclusive resource": {steps{sameStep(newAttachment("b", readPolicy)), deleteStep(newExclusive(readPolicy))}, nil},
		"create-first replacement":   {steps{replaceStep(resource.CreateFirst, policy, policy)}, []string{"policy removes policy"}},
		"delete-first replacement":   {steps{replaceStep(resource.DeleteFirst, policy, policy)}, nil},
		"renamed parameter":          {steps{createStep(newParameter("b")), deleteStep(newParameter("a"))}, []string{"a removes b"}},
		"name freed by an update": {steps{
			updateStep(newParameter("a"), newResource("aws:ssm/parameter:Parameter", "a", properties{"name": "/app/old"})), createStep(newParameter("b")),
		}, nil},
		"renamed record with a relative name": {
			steps{createStep(newRecord("b")), deleteStep(withOutputs(newRecord("a"), properties{"fqdn": "api.example.org"}))}, []string{"a removes b"},
		},
		"role replaced by name": {
			steps{replaceStep(resource.DeleteFirst, newRole(), newRole()), sameStep(newAttachment("a", readPolicy))}, []string{"api removes a"},
		},
		"role moved to unknown account": {
			steps{replaceStep(resource.CreateFirst, newRole(), withProvider(newRole(), unknownAccount))}, []string{"api may remove api: scope"},
		},
	}.run(t)
}

func TestWritesOverOtherResources(t *testing.T) {
	read, write := buildDocument("s3:Get"), buildDocument("s3:Put")
	effectCases{
		"second bucket policy": {steps{sameStep(newBucketPolicy("a", read)), createStep(newBucketPolicy("b", write))}, []string{"b overwrites a"}},
		"two new bucket policies": {
			steps{createStep(newBucketPolicy("a", read)), createStep(newBucketPolicy("b", write))}, []string{"b overwrites a"},
		},
		"edit to one of two": {
			steps{updateStep(newBucketPolicy("a", read), newBucketPolicy("a", write)), sameStep(newBucketPolicy("b", read))}, []string{"a overwrites b"},
		},
		"identical documents": {steps{sameStep(newBucketPolicy("a", read)), createStep(newBucketPolicy("b", read))}, nil},
		"a third document": {
			steps{sameStep(newBucketPolicy("a", read)), createStep(newBucketPolicy("b", read)), createStep(newBucketPolicy("c", write))},
			[]string{"c overwrites b"},
		},
		"encrypted documents": {steps{sameStep(newBucketPolicy("a", encrypted)), createStep(newBucketPolicy("b", encrypted))}, []string{"b overwrites a"}},
		"inline policy of the same name": {
			steps{sameStep(newInlinePolicy("a", "data", read)), createStep(newInlinePolicy("b", "data", write))}, []string{"b overwrites a"},
		},
		"inline policy of another name": {steps{sameStep(newInlinePolicy("a", "data", read)), createStep(newInlinePolicy("b", "logs", write))}, nil},
		"duplicate attachment":          {steps{sameStep(newAttachment("a", readPolicy)), createStep(newAttachment("b", readPolicy))}, nil},
		"exclusive omits an attachment": {steps{sameStep(newAttachment("a", readPolicy)), createStep(newExclusive(adminPolicy))}, []string{"all removes a"}},
		"exclusive omits a new one":     {steps{createStep(newAttachment("a", readPolicy)), createStep(newExclusive(adminPolicy))}, []string{"all removes a"}},
		"exclusive lists it":            {steps{createStep(newAttachment("a", readPolicy)), createStep(newExclusive(readPolicy))}, nil},
		"exclusive may list it": {
			steps{sameStep(newAttachment("a", readPolicy)), createStep(newExclusive(value.Unknown{}))}, []string{"all may remove a: value"},
		},
		"permission set list omits an attachment": {steps{
			sameStep(newResource("aws:ssoadmin/managedPolicyAttachment:ManagedPolicyAttachment", "a",
				properties{"permissionSetArn": "ps-1", "managedPolicyArn": readPolicy})),
			createStep(newResource("aws:ssoadmin/managedPolicyAttachmentsExclusive:ManagedPolicyAttachmentsExclusive", "all",
				properties{"permissionSetArn": "ps-1", "managedPolicyArns": []any{adminPolicy}})),
		}, []string{"all removes a"}},
		"function policy erases a permission": {steps{
			sameStep(newResource("aws:lambda/permission:Permission", "a", properties{"function": "fn"})),
			createStep(newResource("aws:lambda/resourcePolicy:ResourcePolicy", "all", properties{"resourceArn": "fn", "policy": read})),
		}, []string{"all overwrites a"}},
		"native list omits an attachment": {
			steps{updateStep(newNativeRole(), newNativeRole(adminPolicy)), sameStep(newAttachment("a", readPolicy))}, []string{"api removes a"},
		},
	}.run(t)
}

func TestOrphans(t *testing.T) {
	dropList := newStep(resource.Same, newRole(readPolicy, adminPolicy), newRole())
	effectCases{
		"partial migration":  {steps{dropList, createStep(newAttachment("a", readPolicy))}, []string{"api orphans iamfullaccess: unset"}},
		"complete migration": {steps{dropList, createStep(newAttachment("a", readPolicy)), createStep(newAttachment("b", adminPolicy))}, nil},
		"exclusive revokes":  {steps{dropList, createStep(newExclusive(readPolicy))}, nil},
		"unknown successor": {
			steps{dropList, createStep(newAttachment("a", readPolicy)), createStep(newAttachment("b", encrypted))},
			[]string{"api may orphan iamfullaccess: unset"},
		},
		"already detached": {
			steps{newStep(resource.Same, withOutputs(newRole(adminPolicy), properties{"managedPolicyArns": []any{}}), newRole())}, nil,
		},
		"shortened list":             {steps{updateStep(newRole(readPolicy, adminPolicy), newRole(readPolicy))}, nil},
		"dropped native list":        {steps{updateStep(newNativeRole(adminPolicy), newNativeRole())}, nil},
		"deleted exclusive resource": {steps{sameStep(newRole()), deleteStep(newExclusive(adminPolicy))}, []string{"all orphans iamfullaccess: kept"}},
		"deleted with its role":      {steps{deleteStep(newExclusive(adminPolicy)), deleteStep(newRole())}, nil},
		"retained attachment":        {steps{retainStep(newAttachment("a", adminPolicy))}, []string{"a orphans iamfullaccess: retained"}},
		"newly ignored list": {
			steps{newStep(resource.Same, newRole(adminPolicy), withIgnoreChanges(newRole(adminPolicy), "managedPolicyArns"))},
			[]string{"api orphans iamfullaccess: ignored"},
		},
	}.run(t)
}

func TestGuardedPrograms(t *testing.T) {
	const marker = resource.RevocationMarkerPrefix + "managedPolicyArns"
	newRetired := func() *resource.Resource {
		return withIgnoreChanges(newAttachment("a", readPolicy), "*", resource.RetiredMarker)
	}
	effectCases{
		"revocation keeps a foreign entry": {steps{updateStep(newRole(readPolicy, adminPolicy), withIgnoreChanges(newRole(readPolicy), marker))}, nil},
		"update after a revocation":        {steps{newStep(resource.Same, withIgnoreChanges(newRole(readPolicy), marker), newRole())}, nil},
		"revoking list declares nothing": {
			steps{updateStep(newRole(readPolicy, adminPolicy), withIgnoreChanges(newRole(readPolicy), marker)), deleteStep(newAttachment("a", readPolicy))}, nil,
		},
		"revoking list still writes": {
			steps{updateStep(newRole(readPolicy, adminPolicy), withIgnoreChanges(newRole(readPolicy), marker)), sameStep(newAttachment("a", adminPolicy))},
			[]string{"api removes a"},
		},
		"attachment is retired": {
			steps{updateStep(newRole(), newRole(readPolicy)), newStep(resource.Same, newAttachment("a", readPolicy), newRetired())}, nil,
		},
		"retired attachment declares nothing": {steps{updateStep(newRole(readPolicy, adminPolicy), newRole(adminPolicy)), sameStep(newRetired())}, nil},
		"retired attachment is deleted":       {steps{sameStep(newRole(adminPolicy)), retainStep(newRetired())}, nil},
	}.run(t)
}

func TestIncompletePreviews(t *testing.T) {
	policy := newBucketPolicy("policy", buildDocument("s3:Get"))
	for name, c := range map[string]struct {
		step                              *resource.Step
		needsSames, needsReplacementSteps bool
	}{
		"attachment created": {createStep(newAttachment("a", readPolicy)), false, false},
		"attachment deleted": {deleteStep(newAttachment("a", readPolicy)), true, false},
		"role deleted":       {deleteStep(newRole()), true, false},
		"exclusive created":  {createStep(newExclusive(readPolicy)), true, false},
		"exclusive deleted":  {deleteStep(newExclusive(readPolicy)), true, false},
		"policy replaced":    {replaceStep(resource.OrderHidden, policy, policy), true, true},
	} {
		effects := ComputeEffects(catalog.Builtin(), &resource.Preview{Steps: steps{c.step}, HidesSames: true}, Options{})
		assert.Equal(t, c.needsSames, effects.NeedsSames, name)
		assert.Equal(t, c.needsReplacementSteps, effects.NeedsReplacementSteps, name)
	}
}

func TestClaimsOfOtherStacks(t *testing.T) {
	options := Options{FindExternalClaims: func([]*ownership.Claim, []*ownership.Object) []*ownership.Claim {
		return ownership.NewResolver(catalog.Builtin(), "team/prod").ExtractAllClaims([]*resource.Resource{newAttachment("theirs", readPolicy)})
	}}
	for name, c := range (effectCases{
		"exclusive created":    {steps{createStep(newExclusive(adminPolicy))}, []string{"all removes theirs"}},
		"duplicate deleted":    {steps{deleteStep(newAttachment("a", readPolicy))}, []string{"a removes theirs"}},
		"role deleted":         {steps{deleteStep(newRole())}, []string{"api removes theirs"}},
		"moved to other stack": {steps{retainStep(newAttachment("a", readPolicy))}, nil},
		"list taken over":      {steps{newStep(resource.Same, newRole(readPolicy), newRole())}, nil},
	}) {
		effects := ComputeEffects(catalog.Builtin(), &resource.Preview{Stack: "app/prod", Steps: c.steps}, options)
		require.Equal(t, c.expected, summarizeEffects(effects), name)
		for _, removal := range effects.Removals {
			assert.Equal(t, "team/prod", removal.Entries[0].DeclaringStack)
		}
	}
}

func TestListDeclaredClaimsHonoursIgnoreChanges(t *testing.T) {
	for path, expected := range map[string]bool{"tags": true, "managedPolicyArns": false, "truce:managedPolicyArns": false} {
		claims := computeEffects(steps{sameStep(withIgnoreChanges(newRole(readPolicy), path))}).ListDeclaredClaims()
		assert.Equal(t, expected, slices.ContainsFunc(claims, func(c *ownership.Claim) bool {
			return c.Writer.Property == "managedPolicyArns" && c.IsWriting()
		}), path)
	}
}

func TestWritersOfOneRole(t *testing.T) {
	newMember := func(name, role string) *resource.Resource {
		return newResource("gcp:projects/iAMMember:IAMMember", name, properties{"project": "p", "role": role, "member": "user:ann@example.org"})
	}
	binding := newResource("gcp:projects/iAMBinding:IAMBinding", "binding", properties{
		"project": "p", "role": "roles/viewer", "members": []any{"user:bob@example.org"},
	})
	members := steps{sameStep(newMember("viewer", "roles/viewer")), sameStep(newMember("editor", "roles/editor"))}
	effectCases{
		"binding created": {append(steps{createStep(binding)}, members...), []string{"binding removes viewer"}},
		"binding deleted": {append(steps{deleteStep(binding)}, members...), []string{"binding removes viewer"}},
		"role changed":    {steps{createStep(newMember("b", "roles/editor")), deleteStep(newMember("a", "roles/viewer"))}, nil},
	}.run(t)
}
