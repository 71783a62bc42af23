package analyzer

import (
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/value"
)

// collectSecrets records the secret texts of any resource, also of a type that no policy reads.
func (o *operation) collectSecrets(properties *structpb.Struct) {
	for _, property := range properties.GetFields() {
		o.collectValueSecrets(property)
	}
}

func (o *operation) collectValueSecrets(v *structpb.Value) {
	if _, secret := value.OpenProtoSecret(v); secret {
		o.secrets.Add(value.DecodeProto(v))
		return
	}
	o.collectSecrets(v.GetStructValue())
	for _, element := range v.GetListValue().GetValues() {
		o.collectValueSecrets(element)
	}
}

// redact removes the unmarked copies of the secrets collected so far.
func (o *operation) redact(diagnostics []diagnostic.Diagnostic) []diagnostic.Diagnostic {
	for _, d := range diagnostics {
		d.Redact(&o.secrets)
	}
	return diagnostics
}
