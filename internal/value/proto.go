package value

import (
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	"google.golang.org/protobuf/types/known/structpb"
)

// DecodeProtoProperties decodes the named properties, omitting those that are absent or null. The result is never nil.
func DecodeProtoProperties(s *structpb.Struct, names []string) map[string]any {
	properties := map[string]any{}
	for _, name := range names {
		if v := DecodeProto(s.GetFields()[name]); v != nil {
			properties[name] = v
		}
	}
	return properties
}

// DecodeProto decodes one value. A resource reference becomes its id. A value that has no text to compare, such as an
// asset, becomes Unknown.
func DecodeProto(v *structpb.Value) any {
	switch v := v.GetKind().(type) {
	case *structpb.Value_BoolValue:
		return v.BoolValue
	case *structpb.Value_NumberValue:
		return v.NumberValue
	case *structpb.Value_StringValue:
		if sig.IsUnknown(v.StringValue) {
			return Unknown{}
		}
		return v.StringValue
	case *structpb.Value_ListValue:
		list := make([]any, len(v.ListValue.GetValues()))
		for i, element := range v.ListValue.GetValues() {
			list[i] = DecodeProto(element)
		}
		return list
	case *structpb.Value_StructValue:
		return decodeProtoObject(v.StructValue.GetFields())
	}
	return nil
}

// OpenProtoSecret returns the message inside the secret envelopes of v, or v itself, and whether v had an envelope.
// The result is not a copy, so a caller can edit it in place.
func OpenProtoSecret(v *structpb.Value) (inner *structpb.Value, secret bool) {
	for v.GetStructValue().GetFields()[sig.Key].GetStringValue() == sig.Secret {
		v, secret = v.GetStructValue().GetFields()["value"], true
	}
	return v, secret
}

// GetProtoFields returns the fields of an object that may be inside secret envelopes, or nil if v is no object.
func GetProtoFields(v *structpb.Value) map[string]*structpb.Value {
	inner, _ := OpenProtoSecret(v)
	return inner.GetStructValue().GetFields()
}

func decodeProtoObject(fields map[string]*structpb.Value) any {
	switch fields[sig.Key].GetStringValue() {
	case "":
		object := make(map[string]any, len(fields))
		for name, field := range fields {
			object[name] = DecodeProto(field)
		}
		return object
	case sig.Secret:
		return Secret{Value: DecodeProto(fields["value"])}
	case sig.OutputValue:
		return decodeProtoOutput(fields)
	case sig.ResourceReference:
		return resolveReference(fields["urn"].GetStringValue(), DecodeProto(fields["id"]))
	}
	return Unknown{From: []string{}}
}

func decodeProtoOutput(fields map[string]*structpb.Value) any {
	encoded, known := fields["value"]
	v := DecodeProto(encoded)
	if unknown, ok := v.(Unknown); !known || ok && unknown.From == nil {
		var from []string
		for _, urn := range fields["dependencies"].GetListValue().GetValues() {
			from = append(from, urn.GetStringValue())
		}
		v = Unknown{From: from}
	}
	if fields["secret"].GetBoolValue() {
		return Secret{Value: v}
	}
	return v
}
