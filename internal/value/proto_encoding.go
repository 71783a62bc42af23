package value

import (
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	"google.golang.org/protobuf/types/known/structpb"
)

// UnknownText is the string that stands for an unknown value, or an unknown id, in Pulumi's protocol.
const UnknownText = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"

// NewProtoSecret puts v in a secret's envelope.
func NewProtoSecret(v *structpb.Value) *structpb.Value {
	return structpb.NewStructValue(&structpb.Struct{Fields: map[string]*structpb.Value{
		sig.Key: structpb.NewStringValue(sig.Secret), "value": v,
	}})
}

// EncodeProto is the inverse of DecodeProto, except that it drops dependencies.
func EncodeProto(v any) *structpb.Value {
	switch v := v.(type) {
	case Secret:
		return NewProtoSecret(EncodeProto(v.Value))
	case Unknown:
		return structpb.NewStringValue(UnknownText)
	case []any:
		list := &structpb.ListValue{}
		for _, element := range v {
			list.Values = append(list.Values, EncodeProto(element))
		}
		return structpb.NewListValue(list)
	case map[string]any:
		fields := make(map[string]*structpb.Value, len(v))
		for name, field := range v {
			fields[name] = EncodeProto(field)
		}
		return structpb.NewStructValue(&structpb.Struct{Fields: fields})
	}
	if scalar, err := structpb.NewValue(v); err == nil {
		return scalar
	}
	return structpb.NewNullValue()
}
