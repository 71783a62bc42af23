package ownership

import (
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// testDefinitions describes an imaginary provider, with a writer for each feature of the format.
const testDefinitions = `{
"providers": [{"package": "t", "credentials": ["token"], "qualifiedNames": true, "refreshRewritesLists": true,
	"refreshStoresEmptyLists": true, "idPattern": "^projects/(?P<account>[^/]+)/", "idOutputs": ["id"],
	"ignoreTags": {"keys": "ignore.keys[]", "prefixes": "ignore.prefixes[]"},
	"scopes": {"account": {"inputs": ["project"], "settings": ["project"], "outputs": ["project"], "foldCase": true},
		"zone": {"inputs": ["zone"], "settings": ["zone"]}}}],
"kinds": [
	{"name": "vault", "scope": "account", "patterns": ["^projects/(?P<account>[^/]+)/groups/(?P<id>[^/]+)/vaults/(?P<id>[^/]+)$"],
		"producers": [{"type": "t:m:Vault", "names": ["{group}/{name}", "id"]}]},
	{"name": "share", "scope": "account", "local": true, "patterns": ["^projects/(?P<account>[^/]+)/shares/(?P<id>.+)$"]},
	{"name": "principal", "scope": "global", "foldCase": true, "keepCase": "^set:"},
	{"name": "dns", "scope": "global", "foldCase": true, "relative": true}],
"relationships": [
	{"id": "access", "what": "access", "subject": "vault", "member": "principal", "writers": [
		{"type": "t:m:Vault", "property": "spec.users", "mode": "all-members", "subject": "self", "entries": "spec.users[]", "member": "{.}", "unset": "removes"},
		{"type": "t:m:List", "property": "users", "mode": "all-members", "subject": "{vault}", "entries": "users[]", "member": "{.}", "except": "skip[]", "unset": "removes"},
		{"type": "t:m:Exclusive", "property": "users", "mode": "all-members", "subject": "{vault}", "entries": "users[]", "member": "{.}", "fence": true},
		{"type": "t:m:Policy", "mode": "all-members", "subject": "{vault}", "entries": "data.bindings[].users[]", "member": "{.}", "key": "{..role}"},
		{"type": "t:m:Binding", "mode": "all-members", "subject": "{vault}", "entries": "users[]", "member": "{.}", "key": "{role} {condition|''}"},
		{"type": "t:m:Member", "mode": "additive", "subject": "{vault}", "member": "{user}", "key": "{role} {condition|''}"},
		{"type": "t:m:Removal", "mode": "additive", "subject": "{vault}", "member": "{user}", "key": "{role}", "absent": true},
		{"type": "t:m:User", "mode": "additive", "subject": "{vault}", "member": "{user}"},
		{"type": "t:m:GroupUser", "mode": "additive", "subject": "{group}/{vaultName}", "member": "{user}"}]},
	{"id": "tags", "what": "tags", "subject": "vault", "writers": [
		{"type": "t:m:Tags", "property": "tags", "mode": "all-members", "subject": "{vault}", "entries": "tags{}", "member": "{.}", "unset": "removes", "ignoreTags": true},
		{"type": "t:m:Tag", "mode": "additive", "subject": "{vault}", "member": "{key}"}]},
	{"id": "records", "what": "records", "subject": "vault", "member": "dns", "writers": [
		{"type": "t:m:Records", "property": "all", "mode": "all-members", "subject": "{vault}", "entries": "all[]", "member": "{.}", "fence": true, "keepsApex": ["NS/"]},
		{"type": "t:m:Record", "mode": "additive", "subject": "{vault}", "member": "{type}/{@output.fqdn|name}", "repeatable": true, "value": ["data"]}]},
	{"id": "mount", "what": "mount", "subject": "share", "writers": [{"type": "t:m:Mount", "mode": "slot", "subject": "{share}"}]},
	{"id": "disk", "what": "disk", "identity": true, "scope": "zone", "writers": [{"type": "t:m:Disk", "subject": "{name}"}]},
	{"id": "setting", "what": "setting", "scope": "account", "writers": [{"type": "t:m:Setting", "subject": "{owner|@account}"}]},
	{"id": "acl", "what": "ACL", "scope": "account", "writers": [{"type": "t:m:Acl", "property": "subnets", "entries": "subnets[]", "subject": "{.}"}]}]}`

var testCatalog = func() *catalog.Catalog {
	var definitions catalog.Definitions
	if err := json.Unmarshal([]byte(testDefinitions), &definitions, json.RejectUnknownMembers(true)); err != nil {
		panic(err)
	}
	c, err := catalog.New(definitions)
	if err != nil {
		panic(err)
	}
	return c
}()

const urnPrefix = "urn:pulumi:dev::p::t:m:T::"

// parseProperties parses key=value pairs. A value is JSON, or else a string; "?" is unknown and "!text" is secret.
func parseProperties(pairs ...string) map[string]any {
	properties := map[string]any{}
	for _, pair := range pairs {
		key, text, _ := strings.Cut(pair, "=")
		var parsed any
		if json.Unmarshal([]byte(text), &parsed) != nil {
			parsed = text
		}
		properties[key] = value.MapLeaves(parsed, func(leaf any, _ bool) any {
			text, _ := leaf.(string)
			if plaintext, secret := strings.CutPrefix(text, "!"); secret {
				return value.Secret{Value: plaintext}
			} else if text == "?" {
				return value.Unknown{}
			}
			return leaf
		})
	}
	return properties
}

// parseResources parses lines of the form "name Type input=value out.output=value provider.setting=value
// dep.input=name ignore=path id=text passive=true". The input vault defaults to g/v.
func parseResources(lines ...string) []*resource.Resource {
	var resources []*resource.Resource
	for _, line := range lines {
		fields := strings.Fields(line)
		r := &resource.Resource{
			URN: urnPrefix + fields[0], Type: fields[1], Inputs: map[string]any{"vault": "g/v"}, Dependencies: map[string][]string{},
			Provider: &resource.Provider{URN: "provider-of-" + fields[0], Settings: map[string]any{}},
		}
		if !strings.Contains(r.Type, ":") {
			r.Type = "t:m:" + r.Type
		}
		for key, v := range parseProperties(fields[2:]...) {
			switch prefix, name, _ := strings.Cut(key, "."); prefix {
			case "out":
				if r.Outputs == nil {
					r.Outputs = map[string]any{}
				}
				r.Outputs[name] = v
			case "provider":
				r.Provider.Settings[name] = v
			case "dep":
				r.Dependencies[name] = []string{urnPrefix + v.(string)}
			case "ignore":
				r.IgnoreChanges = []string{v.(string)}
			case "id":
				r.ID = v.(string)
			case "passive":
				r.Passive = true
			default:
				r.Inputs[key] = v
			}
		}
		resources = append(resources, r)
	}
	return resources
}

func getName(c *Claim) string { return strings.TrimPrefix(c.URN, urnPrefix) }

// summarizeIndex returns "a b" for each conflicting pair, with the prefix "possible" or "undecided" where that applies.
// It exempts the resource named "exempt".
func summarizeIndex(claims []*Claim) []string {
	isExempt := func(a, b *Claim) bool { return getName(a) == "exempt" || getName(b) == "exempt" }
	index := Index{Accept: isExempt, IsExempt: isExempt}
	for _, c := range claims {
		index.Add(c)
	}
	var lines []string
	add := func(prefix string, a, b *Claim) {
		lines = append(lines, strings.TrimSpace(prefix+" "+min(getName(a), getName(b))+" "+max(getName(a), getName(b))))
	}
	for prefix, conflicts := range map[string][]*Conflict{"": index.Conflicts(), "possible": index.FindPossibleConflicts()} {
		for _, conflict := range conflicts {
			for _, entry := range conflict.ConflictingEntries {
				add(prefix, conflict.Owner, entry.Claim)
			}
		}
	}
	for _, pair := range index.Undecided {
		add("undecided", pair.Owner, pair.Other)
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

const (
	testPolicy = `a Policy data="{\"bindings\":[{\"role\":\"r\",\"users\":[\"x\"]}]}"`
	bridgedARN = "arn:aws:iam::123456789012:"
)

var conflictCases = []struct {
	name      string
	resources []string
	expected  []string
}{
	{"list and additive", []string{`a List users=["x"]`, `b User user=y`}, []string{"a b"}},
	{"different subjects", []string{`a List users=["x"]`, `b User user=y vault=g/w`}, nil},
	{"two empty lists", []string{`a List users=[]`, `b List users=[]`}, nil},
	{"passive list", []string{`a List users=["x"] passive=true`, `b User user=y`}, nil},
	{"entry against every list", []string{`a Exclusive users=["y"]`, `b List users=["x"]`, `c User user=y`}, []string{"a b", "b c"}},
	{"exempt list", []string{`exempt List users=["x"]`, `a List users=["x"]`, `b List users=["y"]`}, []string{"a b"}},
	{"exempt duplicate", []string{`exempt User user=x`, `a User user=x`, `b User user=X`}, []string{"a b"}},
	{"keepCase", []string{`a User user=set:x`, `b User user=set:X`}, nil},
	{"exclusive lists the entry", []string{`a Exclusive users=["x"] out.users=["x"]`, `b User user=x`}, nil},
	{"exclusive with an unknown entry", []string{`a Exclusive users=["?"]`, `b User user=x`}, []string{"undecided a b"}},
	{"exclusive rewritten by a refresh", []string{`a Exclusive users=["x"] out.users=["x","y"]`, `b User user=x`}, []string{"undecided a b"}},
	{"exception", []string{`a List users=["x"] skip=["Y"]`, `b User user=y`, `c User user=z`}, []string{"a c"}},

	{"same key", []string{`a Binding role=r users=["x"]`, `b Member role=r user=y`}, []string{"a b"}},
	{"other keys", []string{`a Binding role=r users=["x"]`, `b Member role=s user=x`, `c Member role=r condition=c user=x`, `d Binding role=t users=["x"]`}, nil},
	{"two owners of a key", []string{`a Binding role=r users=["x"]`, `b Binding role=r users=[]`}, []string{"a b"}},
	{"same key, unknown member", []string{`a Binding role=r users=["x"]`, `b Member role=r user=?`}, []string{"a b"}},
	{"unknown keys", []string{`a Binding role=? users=["x"]`, `b Member role=? user=x`, `c Member role=? user=x`}, nil},
	{"owner of all keys", []string{testPolicy, `b Binding role=s users=["x"]`, `c Member role=t user=x`}, []string{"a b", "a c"}},
	{"empty owner of a listed key", []string{testPolicy, `b Binding role=r users=[]`}, []string{"a b"}},
	{"absent entry is declared", []string{testPolicy, `b Removal role=r user=x`, `c Removal role=r user=y`, `d Removal role=r user=y`}, []string{"a b"}},
	{"absent and additive", []string{`a Member role=r user=x`, `b Removal role=r user=x`}, []string{"a b"}},

	{"nested property", []string{`a Vault group=g name=v spec={"users":["x"]}`, `b User user=y`}, []string{"a b"}},
	{"nested property is unset", []string{`a Vault group=g name=v spec={"size":1}`, `b User user=y`}, nil},
	{"nested property's parent is unknown", []string{`a Vault group=g name=v spec=?`, `b User user=y`}, nil},
	{"stored empty list", []string{`a Vault group=g name=v spec={"users":[]}`, `b User user=y`}, nil},
	{"id and parts", []string{`a Vault project=P group=g name=v spec={"users":["x"]}`, `b User user=y vault=projects/p/groups/g/vaults/v`}, []string{"a b"}},
	{"qualified names", []string{`a User user=x vault=projects/p/groups/g/vaults/v`, `b User user=x vault=projects/q/groups/g/vaults/v`}, nil},
	{"unknown part", []string{`a Vault group=? name=v spec={"users":["x"]}`, `b GroupUser group=? vaultName=v dep.vaultName=a user=y`}, []string{"a b"}},
	{"unknown scope", []string{`a List users=["x"] provider.project=p`, `b User user=y provider.token=t`}, []string{"possible a b"}},
	{"unknown scope, second entry", []string{`a Exclusive users=["x"] project=p`, `b User user=x`, `c User user=y`}, []string{"possible a c"}},
	{"unknown scope, exempt list", []string{`exempt List users=["x"] project=q`, `a List users=["x"] project=p`, `b List users=["y"]`}, []string{"possible a b"}},
	{"unknown scope, other key", []string{`a Binding role=r users=["x"] project=p`, `b Member role=s user=x`}, nil},

	{"ignored tags", []string{`a Tags tags={"k":"v"} ignore=tags.i provider.ignore="{\"prefixes\":[\"p\"]}"`, `b Tag key=i`, `c Tag key=p1`, `d Tag key=j`}, []string{"a d"}},
	{"relative name", []string{`a Records all=["A/www.dev.example.com"]`, `b Record type=A name=www`}, nil},
	{"resolved name", []string{`a Records all=["A/www.dev.example.com"]`, `b Record type=A name=www out.fqdn=www.example.com`}, []string{"a b"}},
	{"apex and delegation", []string{`a Records all=["A/www.example.com"]`, `b Record type=NS name=example.com`, `c Record type=NS name=dev.example.com`}, []string{"a c"}},
	{"equal values", []string{`a Record type=A name=w data=1`, `b Record type=A name=w data=1`}, nil},
	{"different values", []string{`a Record type=A name=w data=1`, `b Record type=A name=w data=2`}, []string{"a b"}},

	{"identity", []string{`a Disk name=d zone=z`, `b Disk name=d provider.zone=z`, `c Disk name=d zone=y`, `d Disk name=?`, `e Disk name=d`}, []string{"a b"}},
	{"implied account", []string{`a Setting provider.project=p`, `b Setting owner=p provider.project=q`, `c Setting provider.project=q`}, []string{"a b"}},
	{"subject per entry", []string{`a Acl subnets=["s","t"]`, `b Acl subnets=["u","t"]`, `c Acl subnets=["v"]`}, []string{"a b"}},
	{"wrapper", []string{
		`a aws-native:index:ExtensionResource type=AWS::IAM::Role properties={"RoleName":"r","Policies":[{"PolicyName":"p"}]}`,
		`b aws:iam/rolePolicy:RolePolicy role=r name=q`,
		`c aws-native:index:ExtensionResource type=AWS::IAM::Role properties={"RoleName":"s","Policies":[]} ignore=properties.Policies`,
		`d aws:iam/rolePolicy:RolePolicy role=s name=q`,
	}, []string{"a b"}},
	{"dependency across accounts", []string{
		`a aws:iam/role:Role name=? managedPolicyArns=[] provider.allowedAccountIds=["111111111111"]`,
		`b aws:iam/rolePolicyAttachment:RolePolicyAttachment role=? dep.role=a policyArn=p provider.allowedAccountIds=["222222222222"]`,
		`c aws:iam/rolePolicyAttachment:RolePolicyAttachment role=? dep.role=a policyArn=p provider.allowedAccountIds=["111111111111"]`,
	}, []string{"a c"}},
}

// Each case must also give the same result in reverse order, through a ClaimFilter, and through ClaimRecord.
func TestConflicts(t *testing.T) {
	for _, c := range conflictCases {
		t.Run(c.name, func(t *testing.T) {
			extract := func() []*Claim {
				resolver := NewResolver(testCatalog, "dev")
				resolver.Stored = true
				return resolver.ExtractAllClaims(parseResources(c.resources...))
			}
			assert.Equal(t, c.expected, summarizeIndex(extract()))
			reversed := extract()
			slices.Reverse(reversed)
			assert.Equal(t, c.expected, summarizeIndex(reversed), "reversed")

			var selected, restored []*Claim
			claims, resolver := extract(), NewResolver(testCatalog, "dev")
			for _, i := range NewClaimFilter(SummarizeClaims(claims)).SelectClaims(SummarizeClaims(claims)) {
				selected = append(selected, claims[i])
			}
			for _, claim := range claims {
				copied, err := resolver.RestoreClaim(claim.ToRecord())
				require.NoError(t, err)
				restored = append(restored, copied)
			}
			assert.Equal(t, c.expected, summarizeIndex(selected), "filtered")
			assert.Equal(t, c.expected, summarizeIndex(restored), "restored")
		})
	}
}

// The documentation of the first release taught the names that the built-in GitHub definitions now have.
func TestUserDefinitionsWithBuiltinNamesReportOnce(t *testing.T) {
	for _, id := range []string{"github-team-members", "own-team-members"} {
		var definitions catalog.Definitions
		require.NoError(t, json.Unmarshal([]byte(`{
			"kinds": [{"name": "github-team", "scope": "global", "producers": [{"type": "github:index/team:Team", "names": ["slug", "id"]}]}],
			"relationships": [{"id": "`+id+`", "what": "members", "subject": "github-team", "writers": [
				{"type": "github:index/teamMembers:TeamMembers", "mode": "all-members", "subject": "{teamId}", "entries": "members[]", "member": "{.username}"},
				{"type": "github:index/teamMembership:TeamMembership", "mode": "additive", "subject": "{teamId}", "member": "{username}"}]}]}`), &definitions))
		c, err := catalog.New(definitions)
		require.NoError(t, err)
		var index Index
		for _, claim := range NewResolver(c, "dev").ExtractAllClaims(parseResources(
			"t github:index/team:Team id=t1 out.slug=ops",
			`a github:index/teamMembers:TeamMembers teamId=ops members=[{"username":"x"}]`,
			"b github:index/teamMembership:TeamMembership teamId=t1 username=y",
		)) {
			index.Add(claim)
		}
		require.Len(t, index.Conflicts(), 1, id)
		assert.Same(t, definitions.Relationships[0], index.Conflicts()[0].Owner.Writer.Relationship)
	}
}

func TestComparisonsStayLinear(t *testing.T) {
	const count = 1000
	var lines []string
	for i := range count {
		lines = append(lines, fmt.Sprintf(`l%d List users=["x"]`, i), fmt.Sprintf("u%d User user=x", i))
	}
	comparisons := 0
	index := Index{Accept: func(_, _ *Claim) bool { comparisons++; return false }}
	for _, c := range NewResolver(testCatalog, "dev").ExtractAllClaims(parseResources(lines...)) {
		index.Add(c)
	}
	assert.Less(t, comparisons, count*(maxRedundantClaims+3))
	for _, c := range index.Claims() {
		require.True(t, c.HasConflict(), c.URN)
	}
}

func TestIgnoreChanges(t *testing.T) {
	for line, expected := range map[string]State{
		`a List users=["x"] ignore=users`:                            Ignored,
		`a List users=["x"] ignore=*`:                                Ignored,
		`a List users=["x"] ignore=users[*]`:                         Set,
		`a List users=["x"] ignore=users[0]`:                         Set,
		`a List ignore=users[*]`:                                     Unset,
		`a List ignore=users.`:                                       Unset,
		`a Tags tags={"k":"v"} ignore=tags.*`:                        Ignored,
		`a Tags ignore=tags.*`:                                       Unset,
		`a Vault group=g name=v ignore=spec`:                         Ignored,
		`a Vault group=g name=v spec={} ignore=spec["users"]`:        Ignored,
		`a Vault group=g name=v spec={"users":[1]} ignore=spec.size`: Set,
	} {
		claims := NewResolver(testCatalog, "dev").ExtractAllClaims(parseResources(line))
		require.Len(t, claims, 1, line)
		assert.Equal(t, expected, claims[0].State, line)
	}
}

func TestAccountInference(t *testing.T) {
	const account, attachment = "123456789012", "z aws:iam/rolePolicyAttachment:RolePolicyAttachment role=r "
	const queue, otherARN = " aws:sqs/queue:Queue out.arn=", "arn:aws:sqs:eu-west-1:210987654321:q"
	const reference = `a pulumi:pulumi:StackReference passive=true out.outputs={"arn":"` + bridgedARN + `role/r"}`
	for name, c := range map[string]struct {
		resources []string
		expected  string
	}{
		"no evidence":       {[]string{attachment}, ""},
		"allowlist":         {[]string{attachment + `provider.allowedAccountIds="[\"` + account + `\"]"`}, account},
		"longer allowlist":  {[]string{attachment + `provider.allowedAccountIds=["` + account + `","210987654321"]`}, ""},
		"last role":         {[]string{attachment + `provider.assumeRoles=[{"roleArn":"` + otherARN + `"},{"roleArn":"` + bridgedARN + `role/a"}]`}, account},
		"session policy":    {[]string{attachment + `provider.assumeRole={"roleArn":"` + bridgedARN + `role/a","zPolicy":"arn:aws:iam::210987654321:role/b"}`}, account},
		"type without rows": {[]string{"a aws-native:some:BigThing out.thingArn=" + bridgedARN + "x", attachment}, account},
		"other credentials": {[]string{"a" + queue + otherARN + " provider.profile=p", attachment}, ""},
		"passive":           {[]string{"a" + queue + otherARN + " passive=true", attachment}, ""},
		"foreign id":        {[]string{"a aws:sns/topicSubscription:TopicSubscription id=" + otherARN, attachment}, ""},
		"tie":               {[]string{"a" + queue + otherARN, "b" + queue + bridgedARN, attachment}, ""},
		"majority":          {[]string{"a" + queue + otherARN, "b" + queue + bridgedARN, "c" + queue + bridgedARN, attachment}, account},
		"local kind":        {[]string{"z Mount out.share=projects/p/shares/s"}, "p"},
		"stack reference":   {[]string{reference, attachment + "dep.role=a"}, account},
		"unused reference":  {[]string{reference, attachment}, ""},
		"other cloud":       {[]string{"a" + queue + otherARN, "z User"}, ""},
		"scope output":      {[]string{"a Disk out.project=P", "b Disk project=q out.project=q", "z User"}, "p"},
		"other setting":     {[]string{"a Disk provider.project=q id=projects/q/x", "z User"}, ""},
		"encrypted setting": {[]string{"z User provider.project=? id=projects/p/x"}, "p"},
	} {
		resources := parseResources(c.resources...)
		for _, defaults := range []map[string]string{nil, {"aws": "default", "t": "default"}} {
			resolver, expected := NewResolver(testCatalog, "dev"), c.expected
			resolver.DefaultAccounts = defaults
			resolver.InferScopes(resources)
			if expected == "" {
				expected = defaults["t"]
			}
			if actual := resolver.GetScope(resources[len(resources)-1]).Account; expected == "" {
				assert.True(t, actual.Unknown, name)
			} else {
				assert.Equal(t, ScopePart{Value: expected}, actual, name)
			}
		}
	}
}

// The guard and the pack resolve one resource at a time, so a later provider must not change an earlier scope.
func TestScopeIsStableBetweenResources(t *testing.T) {
	resources := parseResources("a aws-native:iam:Role", `b aws:iam/role:Role provider.allowedAccountIds=["123456789012"]`)
	resolver := NewResolver(testCatalog, "dev")
	expected := resolver.GetScope(resources[0])
	assert.Equal(t, ScopePart{Value: "123456789012"}, resolver.GetScope(resources[1]).Account)
	assert.Equal(t, expected, resolver.GetScope(resources[0]))
}

func TestIdentityIsStableAndHoldsNoCredential(t *testing.T) {
	getIdentity := func(resolver *Resolver, line string) ObjectIdentity {
		r := parseResources(line + " provider.accessKey=!AKIASENTINEL")[0]
		resolver.IndexObjects(r)
		return resolver.ListProducedObjects(r.URN)[0].GetIdentity()
	}
	first := NewResolver(testCatalog, "dev")
	assert.Empty(t, getIdentity(first, "a aws:iam/role:Role").Name)
	identity := getIdentity(first, "a aws:iam/role:Role out.name=Worker")
	assert.Equal(t, identity, getIdentity(NewResolver(testCatalog, "dev"), "b aws-native:iam:Role roleName=worker"))
	encoded, err := json.Marshal(identity)
	require.NoError(t, err)
	assert.Regexp(t, `^\{"kind":"iam-role","name":"worker","account":\{"value":"dev/aws/[0-9a-f]{32}","unknown":true\}\}$`, string(encoded))
}

func TestSecretNamesAreRedacted(t *testing.T) {
	for line, expected := range map[string]string{
		"a Member role=r user=x":         `"x" in "r"`,
		"a Member role=!sentinel user=x": "[secret]",
		"a Member role=r user=!sentinel": "[secret]",

		"a Record type=A name=!sentinel out.fqdn=sentinel.example.com": "[secret]",
	} {
		claims := NewResolver(testCatalog, "dev").ExtractAllClaims(parseResources(line))
		assert.Equal(t, expected, claims[0].Entries[0].InverseObject.String(), line)
	}
}

func TestImportIDNamesAnotherRegion(t *testing.T) {
	for region, expected := range map[string]string{"us-east-1": "rtb_0.0.0.0/0", "eu-west-1": "rtb_0.0.0.0/0@eu-west-1"} {
		claims := NewResolver(testCatalog, "dev").ExtractAllClaims(parseResources(
			`a aws:ec2/routeTable:RouteTable id=rtb routes=[{"cidrBlock":"0.0.0.0/0"}] provider.region=us-east-1 region=` + region))
		i := slices.IndexFunc(claims, func(c *Claim) bool { return c.Writer.Property == "routes" })
		assert.Equal(t, expected, claims[i].Moves[0].Import)
	}
}
