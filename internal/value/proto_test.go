package value

import (
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/urn"
	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/pulumi/pulumi/sdk/v3/go/propertyrpc"
	"github.com/stretchr/testify/assert"
)

// The SDK's own marshaller writes the values, so that the test does not share the decoder's assumptions.
func TestDecodeProto(t *testing.T) {
	const role = "urn:pulumi:dev::p::aws:iam/role:Role::r"
	from := []urn.URN{role}
	computed, fromRole := property.New(property.Computed), Unknown{From: []string{role}}
	ref := func(id property.Value) property.Value {
		return property.New(property.ResourceReference{URN: role, ID: id})
	}
	for name, c := range map[string]struct {
		input    property.Value
		expected any
	}{
		"null":           {property.Value{}, nil},
		"empty list":     {property.New([]property.Value{}), []any{}},
		"unknown":        {computed, Unknown{}},
		"secret":         {property.New("s").WithSecret(true), Secret{Value: "s"}},
		"known output":   {property.New("a").WithDependencies(from), "a"},
		"unknown output": {computed.WithDependencies(from), fromRole},
		"secret output":  {computed.WithDependencies(from).WithSecret(true), Secret{Value: fromRole}},
		"reference":      {ref(property.New("id")), "id"},
		"new reference":  {ref(computed), fromRole},
		"component":      {ref(property.Value{}), role},
		"bytes":          {property.New("\xff"), Unknown{From: []string{}}},
		"nested": {
			property.New(map[string]property.Value{"a": property.New([]property.Value{property.New(1.5), property.New(true), computed})}),
			map[string]any{"a": []any{1.5, true, Unknown{}}},
		},
	} {
		for _, prefer := range []bool{false, true} {
			input := propertyrpc.MarshalValueWithOptions(c.input, propertyrpc.MarshalOptions{PreferOutputValues: prefer})
			assert.Equal(t, c.expected, DecodeProto(input), name)
		}
	}
}

func TestDecodeProtoPropertiesDecodesOnlyNamedProperties(t *testing.T) {
	input := propertyrpc.Marshal(property.NewMap(map[string]property.Value{
		"a": property.New("x"), "b": property.New("y"), "null": {},
	}))
	assert.Equal(t, map[string]any{"a": "x"}, DecodeProtoProperties(input, []string{"a", "null", "abinput"}))
	assert.Equal(t, map[string]any{}, DecodeProtoProperties(nil, []string{"a"}))
}

func TestOpenProtoSecret(t *testing.T) {
	object := property.New(map[string]property.Value{"a": property.New("x")})
	for _, expected := range []bool{false, true} {
		encoded := propertyrpc.MarshalValue(object.WithSecret(expected))
		inner, secret := OpenProtoSecret(encoded)
		assert.Equal(t, expected, secret)
		assert.Equal(t, map[string]any{"a": "x"}, DecodeProto(inner))
		assert.Equal(t, "x", GetProtoFields(encoded)["a"].GetStringValue())
	}
	assert.Nil(t, GetProtoFields(nil))
}
