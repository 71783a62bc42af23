package iampolicy

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
)

// maxWrapperDepth is the deepest level at which AWS responses hold a policy, as in resourcePolicies[0].policyDocument.
// A CloudFormation template holds its policies deeper, and is not a wrapper.
const maxWrapperDepth = 3

// Extracted is the document in a file.
type Extracted struct {
	*Document
	// IsWrapped reports that the file is URL-encoded, or contains the policy inside other JSON.
	IsWrapped bool
}

// Extract is Parse, but also accepts the forms in which AWS returns a policy: URL-encoded, as a JSON string, and as a
// member of a response. JSON that contains no policy is returned whole, and JSON that contains several is an error.
func Extract(text []byte) (*Extracted, error) {
	doc, isEncoded, err := parseEncoded(text)
	if err != nil {
		return nil, err
	}
	if doc.IsPolicy() {
		return &Extracted{doc, isEncoded}, nil
	}
	switch policies := findPolicies(nil, doc.tree, 0); len(policies) {
	case 0:
		return &Extracted{doc, isEncoded}, nil
	case 1:
		return &Extracted{policies[0], true}, nil
	default:
		return nil, fmt.Errorf("contains %d policy documents; select one, such as with the AWS CLI's --query", len(policies))
	}
}

// parseEncoded parses JSON text, which may be percent-encoded as in RFC 3986.
func parseEncoded(text []byte) (doc *Document, isEncoded bool, err error) {
	trimmed := bytes.TrimSpace(text)
	if !bytes.HasPrefix(trimmed, []byte("%")) {
		doc, err = Parse(text)
		return doc, false, err
	}
	decoded, err := url.PathUnescape(string(trimmed))
	if err != nil { // Its message quotes the input.
		return nil, true, errors.New("invalid URL encoding: expected two hexadecimal digits after %")
	}
	if doc, err = Parse([]byte(decoded)); err != nil {
		return nil, true, fmt.Errorf("after URL decoding: %w", err)
	}
	return doc, true, nil
}

// findPolicies appends the policies in tree, which is at the given depth of a response.
func findPolicies(policies []*Document, tree any, depth int) []*Document {
	var children []any
	switch v := tree.(type) {
	case string:
		if doc, _, err := parseEncoded([]byte(v)); err == nil && doc.IsPolicy() {
			return append(policies, doc)
		}
	case []any:
		children = v
	case map[string]any:
		if doc := newDocument(v); doc.IsPolicy() {
			return append(policies, doc)
		}
		for _, member := range v {
			children = append(children, member)
		}
	}
	for i := 0; i < len(children) && depth < maxWrapperDepth; i++ {
		policies = findPolicies(policies, children[i], depth+1)
	}
	return policies
}
