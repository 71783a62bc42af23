package value

import (
	"encoding/json/v2"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
)

// RedactedText is the text that the Pulumi CLI prints or sends in place of a secret that it does not decrypt.
const RedactedText = "[secret]"

// maxSecretDepth limits nested secret envelopes, each of which holds JSON text that is parsed again.
const maxSecretDepth = 8

var encrypted = Secret{Value: Unknown{}}

// DecodeCheckpoint decodes the JSON of a value in a checkpoint, a stack export, a preview or an engine event. A secret
// envelope with plaintext is opened; ciphertext and RedactedText are decoded as Secret{Unknown{}}.
func DecodeCheckpoint(data []byte, options ...json.Options) (any, error) {
	var tree any
	if err := json.Unmarshal(data, &tree, options...); err != nil {
		return nil, err
	}
	return ConvertCheckpoint(tree), nil
}

// ConvertCheckpoint is DecodeCheckpoint for JSON that is already unmarshalled. It modifies tree in place.
func ConvertCheckpoint(tree any) any { return convertCheckpoint(tree, 0) }

func convertCheckpoint(tree any, secretDepth int) any {
	switch node := tree.(type) {
	case string:
		if sig.IsUnknown(node) {
			return Unknown{}
		}
		if node == RedactedText {
			return encrypted
		}
	case []any:
		for i, element := range node {
			node[i] = convertCheckpoint(element, secretDepth)
		}
	case map[string]any:
		if _, signed := node[sig.Key]; signed {
			return convertEnvelope(node, secretDepth)
		}
		for name, field := range node {
			node[name] = convertCheckpoint(field, secretDepth)
		}
	}
	return tree
}

func convertEnvelope(fields map[string]any, secretDepth int) any {
	switch signature, _ := fields[sig.Key].(string); signature {
	case sig.Secret:
		var inner any
		plaintext, _ := fields["plaintext"].(string)
		if secretDepth == maxSecretDepth || json.Unmarshal([]byte(plaintext), &inner) != nil {
			return encrypted
		}
		return Secret{Value: convertCheckpoint(inner, secretDepth+1)}
	case sig.ResourceReference:
		urn, _ := fields["urn"].(string)
		return resolveReference(urn, convertCheckpoint(fields["id"], secretDepth))
	}
	return Unknown{From: []string{}} // an asset or an archive, which has no text to compare
}

// resolveReference returns the value that a provider receives for a resource reference: the id of a custom resource,
// or the URN of a component, whose id is nil.
func resolveReference(urn string, id any) any {
	if id == nil {
		return urn
	}
	if text, _ := id.(string); text != "" {
		return text
	}
	return Unknown{From: []string{urn}}
}
