package history

import (
	"strings"

	"github.com/truce-iac/truce/internal/testing/simcloud"
)

// The tokens of the aws-native types that manage objects. Token returns the others.
const (
	NativeRole   = "aws-native:iam:Role"
	NativeUser   = "aws-native:iam:User"
	NativeGroup  = "aws-native:iam:Group"
	NativePolicy = "aws-native:iam:ManagedPolicy"
)

// Token returns the token of an IAM type, such as "RolePolicy", in simcloud.Native or simcloud.Bridged.
func Token(packageName, typeName string) string {
	if packageName == simcloud.Native {
		return packageName + ":iam:" + typeName
	}
	return packageName + ":iam/" + strings.ToLower(typeName[:1]) + typeName[1:] + ":" + typeName
}

// A typeSchema maps the fields of a Resource to the properties of one type.
type typeSchema struct {
	// kind is set for a type that manages an object.
	kind simcloud.Kind
	// nameProperty holds the physical name, and referenceOutput the value by which others refer to the object.
	nameProperty, referenceOutput string
	documentInput                 string
	// ownerInput holds Resource.Of.
	ownerInput string
	// scalarInput holds one entry and not a list.
	scalarInput string
	// replaceOnChanges is the option that the aws-native SDKs set.
	replaceOnChanges []string
}

var typeNamesByKind = map[simcloud.Kind]string{simcloud.Role: "Role", simcloud.User: "User", simcloud.Group: "Group"}

var typeSchemas = func() map[string]typeSchema {
	const native, bridged = simcloud.Native, simcloud.Bridged
	schemas := map[string]typeSchema{
		NativePolicy: {
			kind: simcloud.Policy, nameProperty: "managedPolicyName", referenceOutput: "policyArn", documentInput: "policyDocument",
			replaceOnChanges: []string{"description", "managedPolicyName", "path"},
		},
		Token(bridged, "Policy"):              {kind: simcloud.Policy, nameProperty: "name", referenceOutput: "arn", documentInput: "policy"},
		Token(bridged, "PolicyAttachment"):    {ownerInput: "policyArn"},
		Token(bridged, "GroupMembership"):     {ownerInput: "group"},
		Token(bridged, "UserGroupMembership"): {ownerInput: "user"},
	}
	for kind, typeName := range typeNamesByKind {
		name := string(kind) + "Name"
		n := typeSchema{kind: kind, nameProperty: name, referenceOutput: name, replaceOnChanges: []string{name}}
		b := typeSchema{kind: kind, nameProperty: "name", referenceOutput: "name"}
		if kind == simcloud.Role {
			n.documentInput, n.replaceOnChanges, b.documentInput = "assumeRolePolicyDocument", []string{"path", name}, "assumeRolePolicy"
		}
		schemas[Token(native, typeName)], schemas[Token(bridged, typeName)] = n, b
		schemas[Token(native, typeName+"Policy")] = typeSchema{
			ownerInput: name, scalarInput: "policyName", documentInput: "policyDocument", replaceOnChanges: []string{"policyName", name},
		}
		schemas[Token(bridged, typeName+"Policy")] = typeSchema{ownerInput: string(kind), scalarInput: "name", documentInput: "policy"}
		schemas[Token(bridged, typeName+"PolicyAttachment")] = typeSchema{ownerInput: string(kind), scalarInput: "policyArn"}
		schemas[Token(bridged, typeName+"PolicyAttachmentsExclusive")] = typeSchema{ownerInput: name}
	}
	return schemas
}()

// ListBridgedTypeNames returns the names of the pulumi-aws IAM types that programs use.
func ListBridgedTypeNames() []string {
	var names []string
	for token := range typeSchemas {
		if r := (Resource{Type: token}); !r.isNative() {
			names = append(names, r.getTypeName())
		}
	}
	return names
}
