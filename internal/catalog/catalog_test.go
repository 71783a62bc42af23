package catalog

import (
	"encoding/json/v2"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Built-in rows are compiled on first use, so only this test finds an invalid one before a user does.
func TestIndexFindsEveryRow(t *testing.T) {
	c, err := New(Definitions{})
	require.NoError(t, err)
	usedKinds, relationships := map[string]bool{}, map[string]*Relationship{}
	for _, r := range c.ListRelationships() {
		require.Nil(t, relationships[r.ID], "the id %s is defined twice", r.ID)
		relationships[r.ID], usedKinds[r.Subject], usedKinds[r.Member] = r, true, true
		require.NoError(t, r.Kinds[Subject].checkPatterns(), r.ID)
	}
	names, err := fs.Glob(dataFiles, "data/*/*.json")
	require.NoError(t, err)
	kinds := map[string]bool{}
	for _, name := range names {
		data, err := dataFiles.ReadFile(name)
		require.NoError(t, err)
		var expected Definitions
		require.NoError(t, json.Unmarshal(data, &expected, json.RejectUnknownMembers(true)), name)
		for _, p := range expected.Providers {
			require.NotNil(t, c.LookupProvider(p.Package), p.Package)
			require.NoError(t, p.checkPatterns(), p.Package)
		}
		for _, k := range expected.Kinds {
			require.NoError(t, k.checkPatterns(), k.Name)
			assert.True(t, usedKinds[k.Name] && !kinds[k.Name], "the kind %s is unused or defined twice", k.Name)
			kinds[k.Name] = true
			for _, p := range k.Producers {
				require.NotNil(t, c.LookupType(p.Type), p.Type)
				assert.NotNil(t, c.LookupType(p.Type).FindProducer(c.store.findKind(k.Name)), p.Type)
			}
		}
		for _, r := range expected.Relationships {
			require.NotNil(t, relationships[r.ID], r.ID)
			for _, w := range relationships[r.ID].Writers {
				require.NotNil(t, c.WithPlanRows().LookupType(w.Type), w.Type)
				assert.True(t, slices.Contains(c.WithPlanRows().LookupType(w.Type).Writers, w), "%s in %s", w.Type, r.ID)
			}
		}
		for _, d := range expected.Documents {
			assert.True(t, slices.ContainsFunc(c.FindDocuments(d.Type), func(found *Document) bool { return found.Path == d.Path }), d.Type)
		}
	}
}

func TestLookupLoadsOnlyTheRowsOfTheType(t *testing.T) {
	c, err := New(Definitions{})
	require.NoError(t, err)
	var group sync.WaitGroup
	types := make([]*Type, 4)
	for i := range types {
		group.Go(func() { types[i] = c.LookupType("aws:iam/rolePolicyAttachment:RolePolicyAttachment") })
	}
	group.Wait()
	require.NotNil(t, types[0])
	assert.Len(t, slices.Compact(types), 1)
	assert.Equal(t, []string{"aws"}, slices.Collect(maps.Keys(c.store.directories)))
	for _, r := range c.store.directories["aws"].rows {
		if r.compiled != nil && r.section != providerRow {
			assert.Contains(t, r.text, "aws:iam/", r.name)
		}
	}
}

func TestProviderDefinitions(t *testing.T) {
	bridged, native := Builtin().LookupProvider("pulumi:providers:aws"), Builtin().LookupProvider("aws-native:iam:Role")
	assert.Subset(t, bridged.ListSettings(), []string{"version", "region", "assumeRoles", "allowedAccountIds", "ignoreTags"})
	assert.Equal(t, []string{"arn", "id", "managedPolicyArn", "policyArn"}, native.ListIDOutputs("aws-native:iam:ManagedPolicy"))
	assert.Empty(t, bridged.ListIDOutputs("aws:sns/topicSubscription:TopicSubscription"))
	assert.Equal(t, "123456789012", native.ParseAccount("arn:aws:iam::123456789012:role/a"))
	assert.Empty(t, native.ParseAccount("arn:aws:iam::aws:policy/a"))
	assert.Equal(t, "__inputs", native.GetStoredInputs())
	for version, expected := range map[string]bool{"": true, "1.63.0": true, "1.64.0": false} {
		assert.Equal(t, expected, native.MayLoseSecretMarks(version), version)
		assert.False(t, bridged.MayLoseSecretMarks(version))
	}
	assert.False(t, Builtin().CoversPackage("okta"))
	assert.Equal(t, []string{"version"}, Builtin().LookupProvider("okta").ListSettings())
}

func TestNormalizeName(t *testing.T) {
	const account, region = "111122223333", "eu-west-1"
	const scope = ":" + region + ":" + account + ":"
	regional := func(id string) Name { return Name{id, account, region} }
	for _, c := range []struct {
		kind, value string
		expected    Name
	}{
		{"iam-role", "arn:aws-cn:iam::" + account + ":role/team/Worker", Name{"worker", account, ""}},
		{"iam-policy", "arn:aws:iam::aws:policy/ReadOnlyAccess", Name{ID: "arn:aws:iam::aws:policy/readonlyaccess"}},
		{"security-group", "arn:aws:ec2" + scope + "security-group/sg-1", regional("sg-1")},
		{"route-table", "arn:aws:ec2" + scope + "route-table/rtb-1", regional("rtb-1")},
		{"ec2-resource", "arn:aws:ec2" + scope + "subnet/subnet-1", regional("subnet-1")},
		{"transit-route-table", "arn:aws:ec2" + scope + "transit-gateway-route-table/tgw-rtb-1", regional("tgw-rtb-1")},
		{"bucket", "arn:aws:s3:::logs", Name{ID: "logs"}},
		{"access-point", "arn:aws:s3" + scope + "accesspoint/reports", regional("reports")},
		{"queue", "https://sqs." + region + ".amazonaws.com/" + account + "/Jobs.fifo", regional("Jobs.fifo")},
		{"queue", "https://queue.amazonaws.com/" + account + "/jobs", Name{"jobs", account, ""}},
		{"queue", "arn:aws:sqs" + scope + "jobs", regional("jobs")},
		{"topic", "arn:aws:sns" + scope + "alerts", regional("alerts")},
		{"kms-key", "arn:aws:kms" + scope + "key/1234-ab", regional("1234-ab")},
		{"secret", "arn:aws:secretsmanager" + scope + "secret:db/main-secret-a1B2c3", regional("db/main-secret")},
		{"secret", "main-secret", Name{ID: "main-secret"}},
		{"lambda-function", "arn:aws:lambda" + scope + "function:resize:live", regional("resize:live")},
		{"lambda-function", account + ":function:resize", Name{"resize", account, ""}},
		{"event-bus", "arn:aws:events" + scope + "event-bus/aws.partner/a/b", regional("aws.partner/a/b")},
		{"ecs-service", "arn:aws:ecs" + scope + "cluster/main/web", regional("main/web")},
		{"ecs-service", "service/main/web", Name{ID: "main/web"}},
		{"dynamodb-table", "table/orders", Name{ID: "orders"}},
		{"dynamodb-table", "arn:aws:dynamodb" + scope + "table/orders", regional("orders")},
		{"hosted-zone", "/hostedzone/Z1", Name{ID: "Z1"}},
		{"hosted-zone", "arn:aws:route53:::hostedzone/Z1", Name{ID: "Z1"}},
		{"dns-record", "A//WWW.Example.com.", Name{ID: "a//www.example.com"}},
		{"rest-api", "arn:aws:apigateway:" + region + "::/restapis/abc", Name{"abc", "", region}},
	} {
		assert.Equal(t, c.expected, newStore().findKind(c.kind).NormalizeName(c.value), c.value)
	}
}

func TestFindAnchoredPrefix(t *testing.T) {
	for pattern, expected := range map[string]string{`^arn:[^:]*`: "arn:", `^ab?`: "a", `^a|b`: "", `(?i)^arn`: "", `(?m)^a`: "", `a`: "", `^`: ""} {
		assert.Equal(t, expected, findAnchoredPrefix(pattern), pattern)
	}
}

// BenchmarkFirstLookup measures a new catalog and its first lookup, with warm reflection and pattern caches.
func BenchmarkFirstLookup(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		require.NotNil(b, newCatalog(newStore()).LookupType("aws:iam/role:Role"))
	}
}
