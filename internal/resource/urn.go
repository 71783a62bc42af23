package resource

import (
	"fmt"
	"strings"
)

// RootStackType is the type of the resource that is the parent of a stack's top-level resources.
const RootStackType = "pulumi:pulumi:Stack"

// StackReferenceType is the type of a resource whose output "outputs" holds the outputs of another stack.
const StackReferenceType = "pulumi:pulumi:StackReference"

// A URN is a parsed Pulumi URN.
type URN struct {
	Stack, Project string
	// ParentType is the qualified type of the parent: the ancestors' types joined by "$". It is empty at the top level.
	ParentType string
	Type, Name string
}

// ParseURN parses text. If text is not a URN, it returns the zero URN and false.
func ParseURN(text string) (URN, bool) {
	rest, hasPrefix := strings.CutPrefix(text, "urn:pulumi:")
	stack, rest, _ := strings.Cut(rest, "::")
	project, rest, _ := strings.Cut(rest, "::")
	qualifiedType, name, complete := strings.Cut(rest, "::")
	if !hasPrefix || !complete {
		return URN{}, false
	}
	urn := URN{Stack: stack, Project: project, Type: qualifiedType, Name: name}
	if parentType, ownType, nested := strings.CutLast(qualifiedType, "$"); nested {
		urn.ParentType, urn.Type = parentType, ownType
	}
	return urn, true
}

// NewURN returns the URN that the engine assigns to a resource. parentURN is empty if the resource has no parent.
func NewURN(stack, project, parentURN, typeToken, name string) URN {
	urn := URN{Stack: stack, Project: project, Type: typeToken, Name: name}
	if parent, _ := ParseURN(parentURN); parent.QualifiedType() != RootStackType {
		urn.ParentType = parent.QualifiedType()
	}
	return urn
}

// QualifiedType returns the types of the ancestors and of the resource, joined by "$".
func (u URN) QualifiedType() string {
	if u.ParentType == "" {
		return u.Type
	}
	return u.ParentType + "$" + u.Type
}

// StackName returns "project/stack".
func (u URN) StackName() string { return u.Project + "/" + u.Stack }

// String returns the URN's text.
func (u URN) String() string {
	return "urn:pulumi:" + u.Stack + "::" + u.Project + "::" + u.QualifiedType() + "::" + u.Name
}

// FormatURN returns the display name of a resource, such as `Role "worker"`.
func FormatURN(text string) string {
	urn, ok := ParseURN(text)
	if !ok {
		return fmt.Sprintf("%q", text)
	}
	return fmt.Sprintf("%s %q", TypeName(urn.Type), urn.Name)
}

// TypeName returns the last part of a type token.
func TypeName(token string) string { return token[strings.LastIndexByte(token, ':')+1:] }

// PackageName returns the first part of a type token, or the package of a provider's type.
func PackageName(token string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(token, providerTypePrefix), ":")
	return name
}
