package policies

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

type (
	properties = map[string]any
	program    = []*resource.Resource
)

const policyARN = "arn:aws:iam::123456789012:policy/"

func newResource(token, name string, inputs properties) *resource.Resource {
	return &resource.Resource{
		URN: "urn:pulumi:dev::shop::" + token + "::" + name, Type: token, Inputs: inputs,
		Provider: &resource.Provider{Version: "1.74.0", Settings: map[string]any{"region": "eu-west-1"}},
	}
}

// newNativeRole and newNativePolicy leave their lists unset if they are nil.
func newNativeRole(name string, policies []any) *resource.Resource {
	r := newResource("aws-native:iam:Role", name, properties{"roleName": name})
	if policies != nil {
		r.Inputs["managedPolicyArns"] = policies
	}
	return r
}

func newNativePolicy(name string, roles []any) *resource.Resource {
	r := newResource("aws-native:iam:ManagedPolicy", name, properties{"managedPolicyName": name})
	if roles != nil {
		r.Inputs["roles"] = roles
	}
	return r
}

func newAttachment(name string, role, policy any) *resource.Resource {
	return newResource("aws:iam/rolePolicyAttachment:RolePolicyAttachment", name, properties{"role": role, "policyArn": policy})
}

func newInlinePolicy(name string, role, policyName any) *resource.Resource {
	return newResource("aws:iam/rolePolicy:RolePolicy", name, properties{"role": role, "name": policyName})
}

func newExclusive(policies ...any) *resource.Resource {
	return newResource("aws:iam/rolePolicyAttachmentsExclusive:RolePolicyAttachmentsExclusive", "worker",
		properties{"roleName": "worker", "policyArns": policies})
}

func withVersion(version string, r *resource.Resource) *resource.Resource {
	r.Provider.Version = version
	return r
}

// withIgnoredList gives a role whose list is ignored, and in which a refresh found the given policies.
func withIgnoredList(r *resource.Resource, found ...any) *resource.Resource {
	r.IgnoreChanges, r.Outputs = []string{"managedPolicyArns"}, properties{"managedPolicyArns": found}
	return r
}

func asPassive(r *resource.Resource) *resource.Resource {
	r.Passive = true
	return r
}

func runPolicies(settings diagnostic.Settings, resources program) Result {
	runner := NewRunner(settings)
	runner.AddStack(ownership.NewResolver(catalog.Builtin(), "shop/dev"), resources)
	return runner.RunPolicies()
}

func newExemptSettings(t *testing.T, policy, urnPattern string) diagnostic.Settings {
	t.Helper()
	var exemptions diagnostic.Exemptions
	require.NoError(t, exemptions.Add(diagnostic.Exemption{Policy: policy, URN: urnPattern, Reason: "migration"}))
	return diagnostic.Settings{FindExemption: exemptions.Find}
}

func getResourceName(urn string) string {
	parsed, _ := resource.ParseURN(urn)
	return parsed.Name
}

// summarizeResult returns a line for each diagnostic, with the names of its resources.
func summarizeResult(result Result) []string {
	var lines []string
	add := func(prefix string, diagnostics []diagnostic.Diagnostic) {
		for _, d := range diagnostics {
			var names []string
			for _, location := range d.Locations {
				names = append(names, getResourceName(location.URN))
			}
			slices.Sort(names)
			lines = append(lines, prefix+d.Policy+": "+strings.Join(names, " "))
		}
	}
	add("", result.Diagnostics)
	add("exempted ", result.Exempted)
	add("inconclusive ", result.Inconclusive)
	return lines
}

// summarizeEdits returns the operation, resource and property of each edit.
func summarizeEdits(fix diagnostic.Fix) []string {
	var lines []string
	for _, edit := range fix.Edits {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(edit.Operation, " ", getResourceName(edit.Target.URN), " ", edit.Target.Property)))
	}
	return lines
}

type policyCase struct {
	resources program
	expected  string
}

// runCases runs each program in both orders.
func runCases(t *testing.T, settings diagnostic.Settings, cases map[string]policyCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			for range 2 {
				assert.Equal(t, c.expected, strings.Join(summarizeResult(runPolicies(settings, c.resources)), "; "))
				slices.Reverse(c.resources)
			}
		})
	}
}

var (
	readerARN = []any{policyARN + "reader"}
	toWorker  = []any{"worker"}
)

func TestOwnershipConflict(t *testing.T) {
	const conflict = "ownership-conflict: reader worker"
	runCases(t, diagnostic.Settings{}, map[string]policyCase{
		"one side":           {program{newNativeRole("worker", nil), newNativePolicy("reader", toWorker)}, ""},
		"the other side":     {program{newNativeRole("worker", readerARN), newNativePolicy("reader", nil)}, ""},
		"empty list":         {program{newNativeRole("worker", []any{}), newNativePolicy("reader", toWorker)}, conflict},
		"lists that agree":   {program{newNativeRole("worker", readerARN), newNativePolicy("reader", toWorker)}, conflict},
		"name in upper case": {program{newNativeRole("worker", []any{}), newNativePolicy("reader", []any{"WORKER"})}, conflict},
		"ignored list":       {program{withIgnoredList(newNativeRole("worker", readerARN)), newNativePolicy("reader", toWorker)}, ""},
		"only read":          {program{asPassive(newNativeRole("worker", readerARN)), newNativePolicy("reader", toWorker)}, ""},
		"mixed providers":    {program{newNativeRole("worker", []any{}), newAttachment("reader", "worker", readerARN[0])}, conflict},
		"two attachments":    {program{newAttachment("a", "worker", policyARN+"a"), newAttachment("b", "worker", policyARN+"b")}, ""},
		"duplicates": {
			program{newAttachment("a", "worker", readerARN[0]), newAttachment("b", "worker", readerARN[0])}, "ownership-conflict: a b",
		},
		"exclusive that lists it": {program{newExclusive(readerARN...), newAttachment("reader", "worker", readerARN[0])}, ""},
		"exclusive that omits it": {program{newExclusive(policyARN + "other"), newAttachment("reader", "worker", readerARN[0])}, conflict},
		"unknown role":            {program{newNativeRole("worker", []any{}), newAttachment("a", value.Unknown{}, readerARN[0])}, ""},
	})
}

func TestAttachmentsOnBothSides(t *testing.T) {
	user := newResource("aws-native:iam:User", "ann", properties{"userName": "ann", "managedPolicyArns": []any{}})
	runCases(t, diagnostic.Settings{}, map[string]policyCase{
		"reported once": {
			program{newNativeRole("a", []any{}), newNativeRole("b", []any{policyARN + "x"}), newNativePolicy("p", []any{}), newNativePolicy("q", toWorker)},
			"attachments-on-both-sides: a b p q",
		},
		"users and roles are apart": {program{user, newNativePolicy("reader", toWorker)}, ""},
		"a conflict is reported once": {
			program{newNativeRole("worker", []any{}), newNativeRole("other", []any{}), newNativePolicy("reader", toWorker)},
			"ownership-conflict: reader worker",
		},
	})
}

func TestLevelOfOnePolicyDoesNotWeakenAnother(t *testing.T) {
	resources := program{newNativeRole("worker", []any{}), newNativePolicy("reader", toWorker)}
	for level, expected := range map[diagnostic.Level][]string{
		diagnostic.Mandatory: {"ownership-conflict: reader worker"},
		diagnostic.Advisory:  {"attachments-on-both-sides: reader worker", "ownership-conflict: reader worker"},
		diagnostic.Disabled:  {"attachments-on-both-sides: reader worker"},
	} {
		result := runPolicies(diagnostic.Settings{Levels: map[string]diagnostic.Level{OwnershipConflict.Name: level}}, resources)
		assert.Equal(t, expected, summarizeResult(result), level)
		assert.Equal(t, diagnostic.Mandatory, result.Diagnostics[0].Level, level)
	}
}

func TestAllLevelDoesNotApplyToRemovesDeclared(t *testing.T) {
	settings := diagnostic.Settings{AllLevel: diagnostic.Disabled}
	assert.Equal(t, diagnostic.Disabled, OwnershipConflict.GetLevel(settings))
	assert.Equal(t, diagnostic.Mandatory, RemovesDeclared.GetLevel(settings))
	settings.Levels = map[string]diagnostic.Level{RemovesDeclared.Name: diagnostic.Advisory}
	assert.Equal(t, diagnostic.Advisory, RemovesDeclared.GetLevel(settings))
}

func TestPossibleConflictIsMandatoryAndInconclusive(t *testing.T) {
	runner := NewRunner(diagnostic.Settings{})
	for _, r := range (program{newNativeRole("worker", []any{}), newAttachment("reader", "worker", readerARN[0])}) {
		runner.AddStack(ownership.NewResolver(catalog.Builtin(), getResourceName(r.URN)), program{r})
	}
	result := runner.RunPolicies()
	require.Equal(t, []string{"inconclusive ownership-conflict: reader worker"}, summarizeResult(result))
	assert.Equal(t, diagnostic.Mandatory, result.Inconclusive[0].Level)
}

func TestExternalClaimsAreReportedOnlyWithLocalResource(t *testing.T) {
	extract := func(stack string, resources ...*resource.Resource) []*ownership.Claim {
		for _, r := range resources {
			withAccount("123456789012", r)
		}
		return ownership.NewResolver(catalog.Builtin(), stack).ExtractAllClaims(resources)
	}
	runner := NewRunner(diagnostic.Settings{})
	runner.AddExternalClaims(extract("platform/prod", newNativeRole("worker", []any{}), newNativePolicy("other", toWorker)))
	assert.Empty(t, summarizeResult(runner.RunPolicies()))

	reported := runner.AddAndReport(extract("shop/prod", newAttachment("reader", "worker", readerARN[0])))
	require.Equal(t, []string{"ownership-conflict: reader worker"}, summarizeResult(Result{Diagnostics: reported}))
	assert.Equal(t, "shop/prod", reported[0].FindLocalLocation().Stack)
	assert.Contains(t, reported[0].String(), "platform/prod")
}

func TestInferredWriterGivesAdvisoryDiagnostic(t *testing.T) {
	newWriter := func(token string, mode catalog.Mode, evidence catalog.Evidence) *catalog.Writer {
		w := &catalog.Writer{Type: token, Mode: mode, Subject: "{team}", Member: "{user}", Evidence: evidence}
		if mode == catalog.AllMembers {
			w.Property, w.Entries, w.Member = "users", "users[]", "{.}"
		}
		return w
	}
	extended, err := catalog.New(catalog.Definitions{
		Kinds: []*catalog.Kind{{Name: "team", Scope: catalog.Global}},
		Relationships: []*catalog.Relationship{{ID: "members", DisplayName: "members", Subject: "team", Writers: []*catalog.Writer{
			newWriter("acme:index:List", catalog.AllMembers, ""), newWriter("acme:index:Member", catalog.Additive, ""),
			newWriter("acme:index:Guest", catalog.Additive, catalog.Inferred),
		}}},
	})
	require.NoError(t, err)
	resolver, runner := ownership.NewResolver(extended, "shop/dev"), NewRunner(diagnostic.Settings{})
	add := func(token string, inputs properties) []diagnostic.Diagnostic {
		inputs["team"] = "ops"
		return runner.AddAndReport(resolver.ExtractClaims(newResource(token, token, inputs)))
	}
	add("acme:index:List", properties{"users": []any{"a"}})
	assert.Empty(t, add("acme:index:Guest", properties{"user": "b"}))
	assert.Equal(t, diagnostic.Advisory, runner.RunPolicies().Diagnostics[0].Level)
	add("acme:index:Member", properties{"user": "c"})
	assert.Equal(t, diagnostic.Mandatory, runner.RunPolicies().Diagnostics[0].Level)
}

func TestFixEdits(t *testing.T) {
	const cloudManaged = "arn:aws:iam::aws:policy/ReadOnlyAccess"
	newMembership := func(name string, groups ...any) *resource.Resource {
		return newResource("aws:iam/userGroupMembership:UserGroupMembership", name, properties{"user": "ann", "groups": groups})
	}
	newPolicyAttachment := func(name string, roles ...any) *resource.Resource {
		return newResource("aws:iam/policyAttachment:PolicyAttachment", name, properties{"policyArn": cloudManaged, "roles": roles})
	}
	for name, c := range map[string]struct {
		resources program
		expected  []string
	}{
		"both sides: the side that can move does": {
			program{
				newNativeRole("auditor", []any{cloudManaged}), newNativeRole("worker", nil),
				newNativePolicy("a", toWorker), newNativePolicy("b", toWorker),
			},
			[]string{
				"add-entries worker managedPolicyArns", "add-entries worker managedPolicyArns",
				"unset-property a roles", "ignore-changes a roles", "unset-property b roles", "ignore-changes b roles",
			},
		},
		"both sides: neither can move": {
			program{newNativeRole("worker", []any{cloudManaged}), newNativePolicy("reader", []any{"of-another-stack"})},
			[]string{"declare-resources reader roles", "unset-property reader roles", "ignore-changes reader roles"},
		},
		"a bridged policy has no list to move to": {
			program{
				newResource("aws:iam/policy:Policy", "bridged", properties{"name": "bridged"}), newNativePolicy("reader", []any{}),
				newNativeRole("worker", []any{policyARN + "reader", policyARN + "bridged"}),
			},
			[]string{"unset-property reader roles", "ignore-changes reader roles"},
		},
		"a role of another stack has no list to move to": {
			program{newNativeRole("worker", []any{cloudManaged}), newNativePolicy("reader", []any{"worker", "of-another-stack"})},
			[]string{
				"add-entries worker managedPolicyArns", "unset-property reader roles", "ignore-changes reader roles",
				"declare-resources reader roles",
			},
		},
		"duplicate attachments": {
			program{newAttachment("a", "worker", cloudManaged), newAttachment("b", "worker", cloudManaged)},
			[]string{"remove-resource b", "retain-on-delete b"},
		},
		"overlapping memberships lose only the shared group": {
			program{newMembership("base", "staff"), newMembership("project", "staff", "reporting")},
			[]string{"remove-entries project groups"},
		},
		"inline policies of one name keep both documents": {
			program{newInlinePolicy("a", "worker", "access"), newInlinePolicy("b", "worker", "access")},
			[]string{"rename a name", "rename b name"},
		},
		"no PolicyAttachment remains": {
			program{newPolicyAttachment("a", "x"), newPolicyAttachment("b", "y")},
			[]string{
				"remove-resource a roles", "retain-on-delete a roles", "declare-resources a roles",
				"remove-resource b roles", "retain-on-delete b roles", "declare-resources b roles",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			result := runPolicies(diagnostic.Settings{}, c.resources)
			require.Len(t, result.Diagnostics, 1)
			assert.Equal(t, c.expected, summarizeEdits(result.Diagnostics[0].Fixes[0]))
		})
	}
}

func TestUnguardedSide(t *testing.T) {
	pair := func(role *resource.Resource) program { return program{role, newNativePolicy("reader", toWorker)} }
	runCases(t, diagnostic.Settings{}, map[string]policyCase{
		"before 1.64":     {pair(withVersion("1.63.0", newNativeRole("worker", nil))), "unguarded-side: reader worker"},
		"from 1.64":       {pair(withVersion("1.64.0", newNativeRole("worker", nil))), ""},
		"ignored":         {pair(withVersion("1.63.0", withIgnoredList(newNativeRole("worker", nil)))), ""},
		"unpaired":        {pair(withVersion("1.63.0", newNativeRole("other", nil))), ""},
		"unknown version": {pair(withVersion("", newNativeRole("worker", nil))), "inconclusive unguarded-side: reader worker"},
		"pulumi-aws":      {pair(withVersion("1.0.0", newResource("aws:iam/role:Role", "worker", properties{"name": "worker"}))), ""},
	})
}

func TestUndeclaredGrant(t *testing.T) {
	reader, record := newNativePolicy("reader", toWorker), asPassive(newResource(resource.GuardRecordType, "truce", nil))
	runCases(t, diagnostic.Settings{}, map[string]policyCase{
		"declared":                 {program{withIgnoredList(newNativeRole("worker", nil), readerARN...), reader}, ""},
		"undeclared":               {program{withIgnoredList(newNativeRole("worker", nil), readerARN[0], policyARN+"admin"), reader}, "undeclared-grant: worker"},
		"no other writer":          {program{withIgnoredList(newNativeRole("worker", nil), readerARN...)}, "undeclared-grant: worker"},
		"guarded, no other writer": {program{withIgnoredList(newNativeRole("worker", nil), readerARN...), record}, ""},
		"guarded, undeclared": {
			program{withIgnoredList(newNativeRole("worker", nil), readerARN[0], policyARN+"admin"), reader, record}, "undeclared-grant: worker",
		},
		"revoked by its own side since the refresh": {
			program{withIgnoredList(newNativeRole("worker", nil), readerARN...), newNativePolicy("reader", []any{})}, "",
		},
	})
}

func TestExemptionCoversOnlyItsOwnPairs(t *testing.T) {
	exempt := newExemptSettings(t, OwnershipConflict.Name, "*::legacy")
	legacy := newNativePolicy("legacy", toWorker)
	runCases(t, exempt, map[string]policyCase{
		"one of two writers": {
			program{newNativeRole("worker", []any{}), legacy, newNativePolicy("reader", toWorker)},
			"ownership-conflict: reader worker; exempted ownership-conflict: legacy worker",
		},
		"both sides":     {program{newNativeRole("worker", []any{}), legacy}, "exempted ownership-conflict: legacy worker"},
		"left unguarded": {program{withVersion("1.63.0", newNativeRole("worker", nil)), legacy}, "exempted unguarded-side: legacy worker"},
	})
}

func TestIncrementalDiagnosticIsReportedOnceWithSecondWriter(t *testing.T) {
	for policy, first := range map[*Policy]*resource.Resource{
		OwnershipConflict: newNativeRole("worker", []any{}),
		UnguardedSide:     withVersion("1.63.0", newNativeRole("worker", nil)),
	} {
		resolver, runner := ownership.NewResolver(catalog.Builtin(), "shop/dev"), NewRunner(diagnostic.Settings{})
		var reported [][]string
		for _, r := range (program{first, newNativePolicy("a", toWorker), newNativePolicy("b", toWorker)}) {
			resolver.IndexObjects(r)
			reported = append(reported, summarizeResult(Result{Diagnostics: runner.AddAndReport(resolver.ExtractClaims(r))}))
		}
		assert.Equal(t, [][]string{nil, {policy.Name + ": a worker"}, nil}, reported)
		assert.Equal(t, []string{policy.Name + ": a b worker"}, summarizeResult(runner.RunPolicies()))
	}
}

func TestDiagnosticNamesParent(t *testing.T) {
	child := newAttachment("reader", "worker", readerARN[0])
	child.Parent = "urn:pulumi:dev::shop::eks:index:Cluster::analytics"
	result := runPolicies(diagnostic.Settings{}, program{newNativeRole("worker", []any{}), child})
	require.Len(t, result.Diagnostics, 1)
	assert.Contains(t, result.Diagnostics[0].String(), `child of Cluster "analytics"`)
}

func TestDiagnosticsRedactSecretNames(t *testing.T) {
	secret := value.Secret{Value: "sentinel"}
	r := runPolicies(diagnostic.Settings{}, program{
		newInlinePolicy("a", secret, secret), newInlinePolicy("b", secret, secret), newExclusive(policyARN + "x"), newAttachment("c", "worker", value.Secret{Value: policyARN + "sentinel"}),
		withIgnoredList(newNativeRole("idle", nil), secret),
		newGrant("all", allowedPrincipals.text, "table", newTable("db", secret)), newGrant("ann", "ann", "table", newTable("db", "sentinel")),
	})
	require.Len(t, r.Diagnostics, 4)
	for _, f := range r.Diagnostics {
		assert.NotContains(t, f.String(), "sentinel")
	}
}

// buildSkewedCases returns programs in which one object has n writers, and the policy that each breaks.
func buildSkewedCases(n int) map[string]policyCase {
	many := func(each func(name string) *resource.Resource, more ...*resource.Resource) program {
		for i := range n {
			more = append(more, each(fmt.Sprint("r", i)))
		}
		return more
	}
	var names, arns []any
	for i := range n {
		names, arns = append(names, fmt.Sprint("r", i)), append(arns, fmt.Sprint(policyARN, "r", i))
	}
	onPolicy := func(name string) *resource.Resource { return newNativeRole(name, readerARN) }
	onRole := func(name string) *resource.Resource { return newAttachment(name, "worker", policyARN+name) }
	ignored := func(name string) *resource.Resource { return withIgnoredList(newNativeRole(name, nil), readerARN...) }
	duplicate := func(name string) *resource.Resource { return newAttachment(name, "worker", readerARN[0]) }
	columns := func(name string) *resource.Resource { return newColumnGrant(name, name, "a") }
	return map[string]policyCase{
		"roles list one policy":              {many(onPolicy, newNativePolicy("reader", nil)), ""},
		"one policy lists roles":             {many(ignored, newNativePolicy("reader", names)), ""},
		"one exclusive list":                 {many(onRole, newExclusive(arns...)), ""},
		"one policy conflicts with roles":    {many(onPolicy, newNativePolicy("reader", []any{})), OwnershipConflict.Name},
		"one policy unguarded":               {many(onPolicy, withVersion("1.63.0", newNativePolicy("reader", nil))), UnguardedSide.Name},
		"both sides list all":                {many(onPolicy, newNativePolicy("reader", names)), OwnershipConflict.Name},
		"every role conflicts with one list": {many(func(name string) *resource.Resource { return newNativeRole(name, []any{}) }, newNativePolicy("reader", names)), OwnershipConflict.Name},
		"every role is unguarded":            {many(func(name string) *resource.Resource { return withVersion("1.63.0", newNativeRole(name, nil)) }, newNativePolicy("reader", names)), UnguardedSide.Name},
		"duplicates":                         {many(duplicate), OwnershipConflict.Name},
		"grants on one open table":           {many(columns, newGrant("all", allowedPrincipals.text, "table", newTable("sales", "orders"))), UnrevocableGrant.Name},
	}
}

func TestOneCauseGivesOneShortDiagnostic(t *testing.T) {
	const n = 5000
	for name, c := range buildSkewedCases(n) {
		r := runPolicies(diagnostic.Settings{}, c.resources)
		assert.Empty(t, r.Inconclusive, name)
		if c.expected == "" {
			assert.Empty(t, r.Diagnostics, name)
			continue
		}
		require.Equal(t, 1, len(r.Diagnostics), name) //nolint:testifylint // Len would print thousands
		assert.Equal(t, c.expected, r.Diagnostics[0].Policy, name)
		assert.GreaterOrEqual(t, len(r.Diagnostics[0].Locations), n, name)
		assert.Less(t, len(r.Diagnostics[0].String()), 2000, name)

		resolver, runner, early := ownership.NewResolver(catalog.Builtin(), "shop/dev"), NewRunner(diagnostic.Settings{}), 0
		for _, resource := range c.resources {
			resolver.IndexObjects(resource)
			early += len(runner.AddAndReport(resolver.ExtractClaims(resource)))
		}
		assert.LessOrEqual(t, early, 1, name)
	}
}

func BenchmarkSkewed(b *testing.B) {
	for _, n := range []int{500, 5000} {
		for name, c := range buildSkewedCases(n) {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					runPolicies(diagnostic.Settings{}, c.resources)
				}
			})
		}
	}
}
