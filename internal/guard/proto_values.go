package guard

import (
	"maps"
	"slices"
	"strconv"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/value"
)

// unwrapValue removes the secret and output envelopes from the top of v. An unknown output stays as it is.
func unwrapValue(v *structpb.Value) (inner *structpb.Value, isSecret bool) {
	for {
		fields := v.GetStructValue().GetFields()
		switch signature := fields[sig.Key].GetStringValue(); {
		case signature == sig.Secret:
			isSecret = true
		case signature == sig.OutputValue && fields["value"] != nil:
			isSecret = isSecret || fields["secret"].GetBoolValue()
		default:
			return v, isSecret
		}
		v = fields["value"]
	}
}

// lookupPath returns the unwrapped value at a path of field names, or nil if it is absent or null.
func lookupPath(values *structpb.Struct, path []string) (v *structpb.Value, isSecret bool) {
	v = structpb.NewStructValue(values)
	for _, name := range path {
		var isFieldSecret bool
		v, isFieldSecret = unwrapValue(v.GetStructValue().GetFields()[name])
		isSecret = isSecret || isFieldSecret
	}
	if _, isNull := v.GetKind().(*structpb.Value_NullValue); isNull {
		return nil, isSecret
	}
	return v, isSecret
}

func lookupText(values *structpb.Struct, name string) string {
	v, _ := lookupPath(values, []string{name})
	return v.GetStringValue()
}

// replacePath returns a copy of container that has v at a path of field names, or lacks the path if v is nil.
func replacePath(container *structpb.Value, path []string, v *structpb.Value) *structpb.Value {
	if len(path) == 0 {
		return v
	}
	container, isSecret := unwrapValue(container)
	fields := map[string]*structpb.Value{}
	maps.Copy(fields, container.GetStructValue().GetFields())
	if fields[path[0]] = replacePath(fields[path[0]], path[1:], v); fields[path[0]] == nil {
		delete(fields, path[0])
	}
	return wrapSecretIf(isSecret, structpb.NewStructValue(&structpb.Struct{Fields: fields}))
}

func wrapSecretIf(isSecret bool, v *structpb.Value) *structpb.Value {
	if !isSecret {
		return v
	}
	return value.NewProtoSecret(v)
}

// appendCanonical appends a text that is equal for equal values. It omits secret marks and dependencies.
func appendCanonical(text []byte, v *structpb.Value) []byte {
	v, _ = unwrapValue(v)
	switch kind := v.GetKind().(type) {
	case *structpb.Value_StringValue:
		return append(append(strconv.AppendInt(text, int64(len(kind.StringValue)), 10), '"'), kind.StringValue...)
	case *structpb.Value_NumberValue:
		return append(strconv.AppendFloat(text, kind.NumberValue, 'g', -1, 64), ',')
	case *structpb.Value_BoolValue:
		return strconv.AppendBool(text, kind.BoolValue)
	case *structpb.Value_ListValue:
		text = append(text, '[')
		for _, element := range kind.ListValue.GetValues() {
			text = appendCanonical(text, element)
		}
		return append(text, ']')
	case *structpb.Value_StructValue:
		fields := kind.StructValue.GetFields()
		names := slices.AppendSeq(make([]string, 0, len(fields)), maps.Keys(fields))
		slices.Sort(names)
		text = append(text, '{')
		for _, name := range names {
			text = appendCanonical(append(append(text, name...), ':'), fields[name])
		}
		return append(text, '}')
	}
	return append(text, 'n')
}

func formatCanonical(v *structpb.Value) string { return string(appendCanonical(nil, v)) }

// appendOutputDependencies appends the URNs that the output values within v depend on.
func appendOutputDependencies(urns []string, v *structpb.Value) []string {
	fields := v.GetStructValue().GetFields()
	if fields[sig.Key].GetStringValue() == sig.OutputValue {
		for _, urn := range fields["dependencies"].GetListValue().GetValues() {
			urns = append(urns, urn.GetStringValue())
		}
		return appendOutputDependencies(urns, fields["value"])
	}
	for _, field := range fields {
		urns = appendOutputDependencies(urns, field)
	}
	for _, element := range v.GetListValue().GetValues() {
		urns = appendOutputDependencies(urns, element)
	}
	return urns
}

// omitBlankFields returns an output without the null and empty fields that a provider would reject as inputs.
func omitBlankFields(v *structpb.Value) *structpb.Value {
	if fields := v.GetStructValue().GetFields(); len(fields) > 0 {
		fields = maps.Clone(fields)
		maps.DeleteFunc(fields, func(_ string, field *structpb.Value) bool {
			return slices.Contains([]string{"n", `0"`, "[]"}, formatCanonical(field))
		})
		return structpb.NewStructValue(&structpb.Struct{Fields: fields})
	}
	return v
}
