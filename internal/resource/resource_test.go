package resource

import (
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/urn"
	"github.com/stretchr/testify/assert"
)

func TestParseURNMatchesSDK(t *testing.T) {
	for _, text := range []string{
		"", "urn:pulumi:dev::p::t", "dev::p::t::n", "urn:pulumi:dev::p::a:b:C::", "urn:pulumi:dev::p::a:b:C::n::m$x",
		"urn:pulumi:dev::p::x:y:Z$d:e:F$a:b:C::n", "urn:pulumi:dev::p::pulumi:pulumi:Stack::p-dev",
	} {
		expected := urn.URN(text)
		actual, ok := ParseURN(text)
		if assert.Equal(t, expected.IsValid(), ok, text); !ok {
			continue
		}
		assert.Equal(t,
			[]string{text, string(expected.Stack()), string(expected.Project()), string(expected.Type()), expected.Name()},
			[]string{actual.String(), actual.Stack, actual.Project, actual.Type, actual.Name})
		child := urn.New("dev", "p", expected.QualifiedType(), "c:d:E", "child")
		assert.Equal(t, string(child), NewURN("dev", "p", text, "c:d:E", "child").String())
	}
}

func TestProviderVersionAndReference(t *testing.T) {
	const prefix = "urn:pulumi:dev::p::pulumi:providers:aws::"
	for name, expected := range map[string]string{
		"default_7_16_0": "7.16.0", "default_1_2_3_alpha": "1.2.3", "default": "", "default_a_b_c": "", "east_1_2_3": "",
	} {
		assert.Equal(t, expected, NewProvider(prefix+name, nil).Version, name)
		providerURN, id := ParseProviderReference(FormatProviderReference(prefix+name, "id"))
		assert.Equal(t, []string{prefix + name, "id"}, []string{providerURN, id})
	}
	assert.Equal(t, "2.0.0", NewProvider(prefix+"default_1_0_0", map[string]any{"version": "2.0.0"}).Version)
	assert.Equal(t, "aws", PackageName("pulumi:providers:aws"))
	assert.Equal(t, "aws-native", PackageName("aws-native:iam:Role"))
}

func TestPositions(t *testing.T) {
	for expected, actual := range map[string]Position{
		"my dir/main.go:21": ParseStoredPosition("project:///my%20dir/main.go#21,5"),
		"infra/main.go:0":   ParseStoredPosition("project:///main.go").JoinDirectory("infra"),
		"":                  ParseStoredPosition("file:///main.go#1").JoinDirectory("infra"),
		"iam/a b.go:3":      ParseRequestPosition("file:///src/app/iam/a%20b.go", 3, "/src/app"),
		"roles.go:4":        ParseRequestPosition("file:///src/app/iam/roles.go", 4, ""),
	} {
		assert.Equal(t, expected, actual.String())
	}
}
