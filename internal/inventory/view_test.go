package inventory

import (
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/testing/fixture"
	"github.com/truce-iac/truce/internal/value"
)

const (
	productionAccount = "111111111111"
	sandboxAccount    = "222222222222"
	readOnlyARN       = "arn:aws:iam::aws:policy/ReadOnlyAccess"
	auditARN          = "arn:aws:iam::aws:policy/SecurityAudit"
)

var createdAt = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

type testStack struct {
	name      string
	resources []*resource.Resource
}

// newTestStack gives the resources a provider with the given settings, which may be nil.
func newTestStack(name string, settings map[string]any, resources ...*resource.Resource) testStack {
	provider := resource.NewProvider("urn:pulumi:s::p::pulumi:providers:aws::default", settings)
	for _, r := range resources {
		r.Provider = provider
	}
	return testStack{name, resources}
}

func newAccountSettings(account string) map[string]any {
	return map[string]any{"allowedAccountIds": []any{account}}
}

func newResource(typeToken, name string, inputs map[string]any) *resource.Resource {
	return &resource.Resource{URN: "urn:pulumi:s::p::" + typeToken + "::" + name, Type: typeToken, Inputs: inputs}
}

// newDeployedRole returns a role with an inline list, whose ARN gives its account.
func newDeployedRole(account, name string, policyARNs ...any) *resource.Resource {
	role := newResource("aws:iam/role:Role", name, map[string]any{"name": name, "managedPolicyArns": policyARNs})
	role.Outputs = map[string]any{"arn": "arn:aws:iam::" + account + ":role/" + name}
	return role
}

func newAttachment(name string, role, policyARN any) *resource.Resource {
	return newResource("aws:iam/rolePolicyAttachment:RolePolicyAttachment", name, map[string]any{"role": role, "policyArn": policyARN})
}

func newExclusiveList(policyARNs ...any) *resource.Resource {
	return newResource("aws:iam/rolePolicyAttachmentsExclusive:RolePolicyAttachmentsExclusive", "exclusive",
		map[string]any{"roleName": "worker", "policyArns": policyARNs})
}

func writeInventory(t testing.TB, stacks ...testStack) string {
	t.Helper()
	return writeStacks(t, slices.Values(stacks))
}

func writeStacks(t testing.TB, stacks iter.Seq[testStack]) string {
	t.Helper()
	writer, path := NewWriter(createdAt), filepath.Join(t.TempDir(), "truce.inventory")
	var encoded []*EncodedStack
	for stack := range stacks {
		resolver := ownership.NewResolver(catalog.Builtin(), stack.name)
		encodedStack, err := writer.EncodeStack(resolver, stack.resources, resolver.ExtractAllClaims(stack.resources))
		require.NoError(t, err)
		encoded = append(encoded, encodedStack)
	}
	require.NoError(t, writer.WriteFile(path, encoded))
	return path
}

func openInventory(t testing.TB, path string) *Inventory {
	t.Helper()
	inventory, err := Open(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, inventory.Close()) })
	return inventory
}

// extractClaims returns a view from the stack and the stack's claims.
func extractClaims(inventory *Inventory, stack testStack) (*View, []*ownership.Claim) {
	view := inventory.NewView(catalog.Builtin(), stack.name, createdAt)
	resolver := ownership.NewResolver(catalog.Builtin(), stack.name)
	resolver.FindAccount = view.FindAccount
	return view, resolver.ExtractAllClaims(stack.resources)
}

func formatClaim(claim *ownership.Claim) string {
	urn, _ := resource.ParseURN(claim.URN)
	return claim.Stack.Name + ":" + urn.Name
}

// listConflicts returns the pairs of claims in conflict, sorted. A possible conflict has the suffix "?".
func listConflicts(claimLists ...[]*ownership.Claim) []string {
	var index ownership.Index
	for _, claim := range slices.Concat(claimLists...) {
		index.Add(claim)
	}
	var pairs []string
	for suffix, conflicts := range map[string][]*ownership.Conflict{"": index.Conflicts(), "?": index.FindPossibleConflicts()} {
		for _, conflict := range conflicts {
			for _, entry := range conflict.ConflictingEntries {
				if entry.Claim.Stack != conflict.Owner.Stack {
					a, b := formatClaim(conflict.Owner), formatClaim(entry.Claim)
					pairs = append(pairs, min(a, b)+" "+max(a, b)+suffix)
				}
			}
		}
	}
	slices.Sort(pairs)
	return slices.Compact(pairs)
}

func TestViewFindsConflicts(t *testing.T) {
	production, sandbox := newAccountSettings(productionAccount), newAccountSettings(sandboxAccount)
	newProfile := func(name string) map[string]any { return map[string]any{"profile": name} }
	newPlatform := func(settings map[string]any) testStack {
		return newTestStack("acme/platform/main", settings, newDeployedRole(productionAccount, "worker", readOnlyARN))
	}
	newSandbox := func(settings map[string]any) testStack {
		return newTestStack("acme/sandbox/main", settings, newDeployedRole(sandboxAccount, "worker", readOnlyARN))
	}
	newBilling := func(settings map[string]any) testStack {
		return newTestStack("acme/billing/main", settings, newAttachment("audit", "worker", auditARN))
	}
	const roleConflict, possibleSandboxConflict = "acme/billing/main:audit acme/platform/main:worker", "acme/billing/main:audit acme/sandbox/main:worker?"
	for name, test := range map[string]struct {
		stored   []testStack
		local    testStack
		expected []string
	}{
		"another stack would remove the entry":            {[]testStack{newPlatform(nil), newSandbox(nil)}, newBilling(production), []string{roleConflict}},
		"the list would remove another's entry":           {[]testStack{newBilling(production)}, newPlatform(nil), []string{roleConflict}},
		"the same name in another account":                {[]testStack{newPlatform(nil)}, newBilling(sandbox), nil},
		"the stack's own older claims":                    {[]testStack{newPlatform(nil)}, newPlatform(nil), nil},
		"an entry that moved within the stack":            {[]testStack{newBilling(production)}, newTestStack("billing/main", production, newAttachment("renamed", "worker", auditARN)), nil},
		"a profile that other stacks use":                 {[]testStack{newPlatform(newProfile("production")), newSandbox(newProfile("sandbox"))}, newBilling(newProfile("production")), []string{roleConflict}},
		"a reference to the only role of its name":        {[]testStack{newPlatform(nil)}, newBilling(nil), []string{roleConflict}},
		"a stored reference to the only role of its name": {[]testStack{newPlatform(nil), newBilling(nil)}, newPlatform(nil), []string{roleConflict}},
		"a namesake without claims makes a reference ambiguous": {
			[]testStack{newPlatform(nil), newTestStack("acme/sandbox/main", sandbox, newResource("aws:iam/role:Role", "worker", map[string]any{"name": "worker"}))},
			newBilling(nil), []string{roleConflict + "?"},
		},
		"an ARN does not give the account of the stack that uses it": {
			[]testStack{newPlatform(nil)},
			newTestStack("acme/billing/main", nil, newAttachment("audit", "arn:aws:iam::"+sandboxAccount+":role/worker", auditARN)),
			[]string{roleConflict + "?"},
		},
		"a profile with two accounts": {
			[]testStack{newPlatform(newProfile("main")), newSandbox(newProfile("main"))}, newBilling(newProfile("main")),
			[]string{roleConflict + "?", possibleSandboxConflict},
		},
		"the account of the stack's older entry": {
			[]testStack{newPlatform(nil), newSandbox(nil), newTestStack("acme/billing/main", nil, newDeployedRole(productionAccount, "billing"))},
			newBilling(nil), []string{roleConflict},
		},
		"a new stack that creates a role of the same name": {
			[]testStack{newPlatform(nil)},
			newTestStack("acme/platform/test", nil, newResource("aws:iam/role:Role", "worker", map[string]any{"name": "worker", "managedPolicyArns": []any{auditARN}})),
			nil,
		},
		"a duplicate attachment": {
			[]testStack{newBilling(production)}, newTestStack("acme/billing/test", production, newAttachment("audit", "worker", auditARN)),
			[]string{"acme/billing/main:audit acme/billing/test:audit"},
		},
		"a secret name": {
			[]testStack{newTestStack("a/b", production, newAttachment("audit", value.Secret{Value: "worker"}, value.Secret{Value: auditARN}))},
			newTestStack("c/d", production, newExclusiveList(readOnlyARN)), []string{"a/b:audit c/d:exclusive"},
		},
		"a secret name that the exclusive resource lists": {
			[]testStack{newTestStack("a/b", production, newAttachment("audit", value.Secret{Value: "worker"}, value.Secret{Value: auditARN}))},
			newTestStack("c/d", production, newExclusiveList(auditARN)), nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			view, local := extractClaims(openInventory(t, writeInventory(t, test.stored...)), test.local)
			external, err := view.FindClaims(local)
			require.NoError(t, err)
			assert.Equal(t, test.expected, listConflicts(external, local))
			repeated, err := view.FindClaims(local)
			require.NoError(t, err)
			assert.Empty(t, repeated)
		})
	}
}

// Each resource of each case in turn is the local stack, and the others are in the inventory.
func TestViewMatchesDirectComparisonForEveryCase(t *testing.T) {
	conflictCount := 0
	for _, c := range fixture.LoadCases() {
		for i, localResource := range c.Resources {
			// A passive copy names the same objects and writes nothing.
			splitCase := func(name string, isLocal bool) testStack {
				resources := c.BuildState()
				for j, r := range resources {
					r.Passive = r.Passive || (i == j) != isLocal
				}
				return testStack{name, resources}
			}
			other, local := splitCase("other/dev", false), splitCase("local/dev", true)
			inventory := openInventory(t, writeInventory(t, other))
			_, otherClaims := extractClaims(inventory, other)
			_, localClaims := extractClaims(inventory, local)
			expected := listConflicts(otherClaims, localClaims)

			view, localClaims := extractClaims(inventory, local)
			external, err := view.FindClaims(localClaims)
			require.NoError(t, err)
			assert.Equal(t, expected, listConflicts(external, localClaims), "%s: %s", c, localResource.Name)
			assert.Empty(t, view.Unchecked)
			conflictCount += len(expected)
		}
	}
	assert.Greater(t, conflictCount, 100)
}

func TestIncrementalViewTreatsUnmatchedSecretNameAsUnknown(t *testing.T) {
	production := newAccountSettings(productionAccount)
	inventory := openInventory(t, writeInventory(t, newTestStack("a/b", production, newExclusiveList(value.Secret{Value: auditARN}, readOnlyARN))))
	view, local := extractClaims(inventory, newTestStack("c/d", production,
		newAttachment("first", "worker", readOnlyARN), newAttachment("second", "worker", auditARN)))
	view.IsIncremental = true
	external, err := view.FindClaims(local[:1])
	require.NoError(t, err)
	require.Len(t, external, 1)
	assert.Empty(t, listConflicts(external, local))
}

func TestViewFindsEntriesOnDeletedObject(t *testing.T) {
	inventory := openInventory(t, writeInventory(t, newTestStack("a/b", newAccountSettings(productionAccount),
		newAttachment("audit", "worker", auditARN), newAttachment("unrelated", "other", auditARN),
		newResource("aws:iam/rolePolicy:RolePolicy", "inline", map[string]any{"role": "worker", "name": "inline"}))))
	view, local := extractClaims(inventory, newTestStack("c/d", nil, newDeployedRole(productionAccount, "worker", readOnlyARN)))
	external, err := view.FindClaims(nil, local[0].OwningObject)
	require.NoError(t, err)
	require.Len(t, external, 2)
	assert.Equal(t, []string{"a/b:audit", "a/b:inline"}, []string{formatClaim(external[0]), formatClaim(external[1])})
}

func TestViewReadsOnlySelectedBlocks(t *testing.T) {
	inventory := openInventory(t, writeStacks(t, generateStacks(20, 100, false)))
	view, local := extractClaims(inventory, newTestStack("c/d", newAccountSettings(productionAccount),
		newAttachment("duplicate", "role-7-90", readOnlyARN), newAttachment("unrelated", "another", readOnlyARN)))
	external, err := view.FindClaims(local)
	require.NoError(t, err)
	require.NotEmpty(t, external)
	for _, claim := range external {
		assert.Equal(t, "acme/project-7/main", claim.Stack.Name)
	}
	assert.Len(t, inventory.blockCache, 1)
}

func TestIsSameStack(t *testing.T) {
	for _, test := range []struct {
		a, b     string
		expected bool
	}{
		{"acme/web/dev", "acme/web/dev", true},
		{"acme/web/dev", "web/dev", true},
		{"organization/web/dev", "acme/web/dev", true},
		{"organization/dev", "organization/organization/dev", true},
		{"acme/web/dev", "other/web/dev", false},
		{"acme/web/dev", "acme/api/dev", false},
		{"acme/cobweb/dev", "web/dev", false},
		{"organization/dev", "web/dev", false},
	} {
		assert.Equal(t, test.expected, isSameStack(test.a, test.b), "%s and %s", test.a, test.b)
		assert.Equal(t, test.expected, isSameStack(test.b, test.a), "%s and %s", test.b, test.a)
	}
}

// generateStacks yields stacks in which every resource has a claim: half are roles with a list, and half attachments
// of one policy. With sharesNames, all stacks use the same names, each in its own account.
func generateStacks(stackCount, resourceCount int, sharesNames bool) iter.Seq[testStack] {
	return func(yield func(testStack) bool) {
		for i := range stackCount {
			account, prefix := productionAccount, fmt.Sprintf("role-%d-", i)
			if sharesNames {
				account, prefix = fmt.Sprintf("%012d", i), "role-"
			}
			var resources []*resource.Resource
			for j := 0; j < resourceCount; j += 2 {
				name := fmt.Sprint(prefix, j)
				resources = append(resources,
					newDeployedRole(account, name, "arn:aws:iam::"+account+":policy/"+name),
					newAttachment(name+"-read-only", name+"-external", readOnlyARN))
			}
			if !yield(newTestStack(fmt.Sprintf("acme/project-%d/main", i), nil, resources...)) {
				return
			}
		}
	}
}
