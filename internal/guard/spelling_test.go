package guard

import (
	"maps"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/catalog"
)

func formatSecret(json string) string {
	return `{"` + sig.Key + `": "` + sig.Secret + `", "value": ` + json + `}`
}

func formatPolicy(resource string) string {
	return `{"Statement": {"Effect": "Allow", "Action": "s3:*", "Resource": ` + resource + `}}`
}

func formatInlinePolicies(names ...string) string {
	for i, name := range names {
		names[i] = `{"policyName": "` + name + `", "policyDocument": ` + formatPolicy(`"`+name+`"`) + `}`
	}
	return `{"policies": [` + strings.Join(names, ",") + `]}`
}

func TestRestoreDocuments(t *testing.T) {
	trust := func(document string) string { return `{"assumeRolePolicyDocument": ` + document + `}` }
	one, listed := formatPolicy(`"a"`), formatPolicy(`["a"]`)
	for name, c := range map[string]struct{ deployed, program, expected string }{
		"a respelling":                     {trust(one), trust(listed), trust(one)},
		"an edit":                          {trust(one), trust(formatPolicy(`"A"`)), trust(formatPolicy(`"A"`))},
		"a secret document":                {trust(one), trust(formatSecret(listed)), trust(formatSecret(one))},
		"a part that has become secret":    {trust(one), trust(formatPolicy(formatSecret(`["a"]`))), trust(formatPolicy(formatSecret(`["a"]`)))},
		"a part that was secret before":    {trust(formatPolicy(formatSecret(`"a"`))), trust(formatPolicy(formatSecret(`["a"]`))), trust(formatPolicy(formatSecret(`"a"`)))},
		"an unknown part":                  {trust(one), trust(formatPolicy(`"` + sig.UnknownStringValue + `"`)), trust(formatPolicy(`"` + sig.UnknownStringValue + `"`))},
		"text that is no JSON":             {trust(one), trust(`"{"`), trust(`"{"`)},
		"a reordering":                     {formatInlinePolicies("a", "b"), formatInlinePolicies("b", "a"), formatInlinePolicies("a", "b")},
		"a reordering with one more, less": {formatInlinePolicies("a", "b", "c"), formatInlinePolicies("d", "c", "a"), formatInlinePolicies("a", "c", "d")},
	} {
		t.Run(name, func(t *testing.T) {
			var deployed, program structpb.Struct
			require.NoError(t, deployed.UnmarshalJSON([]byte(c.deployed)))
			require.NoError(t, program.UnmarshalJSON([]byte(c.program)))
			changed := restoreDocuments(catalog.Builtin().FindDocuments("aws-native:iam:Role"), &program, &deployed)
			maps.Copy(program.Fields, changed)
			actual, err := program.MarshalJSON()
			require.NoError(t, err)
			assert.JSONEq(t, c.expected, string(actual))
			assert.Equal(t, c.expected != c.program, len(changed) > 0)
		})
	}
}
