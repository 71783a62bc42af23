package record_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/guard/record"
)

const encoded = "s,7 p,,1.74.1 r,role,print,0,name,instance, p,provider,7.0.0%2Bbuild+1 r,shared,,1,,,rkdu l,list,sx,a,b l,none,p x,name"

func TestEncodingIsStable(t *testing.T) {
	expected := &record.Record{
		Sequence: 7,
		Resources: map[record.Digest]record.Resource{
			"role":   {Fingerprint: "print", Provider: record.Provider{Version: "1.74.1"}, Name: "name", Instance: "instance"},
			"shared": {Provider: record.Provider{Key: "provider", Version: "7.0.0+build 1"}, IsRead: true, IsRetained: true, IsUnseen: true, IsDependent: true},
		},
		Lists: map[record.Digest]record.List{
			"list": {IsSet: true, IsSecret: true, Entries: map[record.Digest]bool{"a": true, "b": true}},
			"none": {IsPending: true, Entries: map[record.Digest]bool{}},
		},
		Recreated: map[record.Digest]bool{"name": true},
	}
	assert.Equal(t, encoded, expected.Encode())
	actual, err := record.Parse(encoded)
	require.NoError(t, err)
	assert.Equal(t, expected, actual)
}

func TestParseRejectsDamagedTextWithoutQuotingIt(t *testing.T) {
	for text, expected := range map[string]string{
		"": "word 1", "s,sentinel": "word 1", "l,sentinel,s": "word 1", "s,1 r,sentinel,,0,,,": "word 2", "s,1 p,, z,sentinel": "word 3",
	} {
		_, err := record.Parse(text)
		require.ErrorContains(t, err, expected, text)
		assert.NotContains(t, err.Error(), "sentinel")
	}
}

func TestMergeRemovesNothing(t *testing.T) {
	r, err := record.Parse("s,1 p,,1 r,role,print,0,,, l,list,p,a")
	require.NoError(t, err)
	journal, err := record.Parse("s,2 p,,2 r,role,,0,,, r,new,,0,,, l,list,s,b x,name")
	require.NoError(t, err)
	r.Merge(journal)
	assert.Equal(t, "s,1 p,,2 r,new,,0,,, p,,1 r,role,print,1,,, l,list,s,a,b x,name", r.Encode())
}

func TestUpgradeList(t *testing.T) {
	const urn, producerURN = "urn:pulumi:dev::demo::aws-native:iam:Role::worker", "urn:pulumi:dev::demo::aws-native:iam:ManagedPolicy::reader"
	shown := []record.Entry{{Name: "reader", ProducerURN: producerURN}, {Name: "admin"}}
	key := string(record.Hash(urn + "#managedPolicyArns"))
	for marks, expected := range map[string]record.List{
		".set." + string(record.Hash(producerURN)):  {IsSet: true, Entries: map[record.Digest]bool{record.Hash("reader"): true}},
		".dropped.!" + string(record.Hash("admin")): {IsSecret: true, Entries: map[record.Digest]bool{record.Hash("admin"): true}},
		".dropped.*": {IsSecret: true, Entries: map[record.Digest]bool{record.Hash("admin"): true, record.Hash("reader"): true}},
	} {
		old, err := record.ParseVersion1("# " + key + marks)
		require.NoError(t, err)
		actual, exists := old.UpgradeList(urn, "managedPolicyArns", shown)
		assert.True(t, exists)
		assert.Equal(t, expected, actual, marks)
		_, exists = old.UpgradeList(urn, "policies", shown)
		assert.False(t, exists)
	}
	_, err := record.ParseVersion1("# " + key + ".unknown")
	require.ErrorContains(t, err, "word 2")
}

func FuzzParse(f *testing.F) {
	f.Add(encoded)
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := record.Parse(text); err == nil {
			again, err := record.Parse(r.Encode())
			require.NoError(t, err)
			assert.Equal(t, r, again)
		}
	})
}
