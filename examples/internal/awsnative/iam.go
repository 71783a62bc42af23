// Package awsnative declares the two aws-native resources that the examples use, in the shape of that provider's Go
// SDK. In your own program, import github.com/pulumi/pulumi-aws-native/sdk/go/aws/iam instead.
package awsnative

import (
	"reflect"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// A Role is an aws-native:iam:Role.
type Role struct {
	pulumi.CustomResourceState
	Arn      pulumi.StringOutput    `pulumi:"arn"`
	RoleName pulumi.StringPtrOutput `pulumi:"roleName"`
}

// RoleArgs are a Role's inputs.
type RoleArgs struct {
	AssumeRolePolicyDocument pulumi.Input
	ManagedPolicyArns        pulumi.StringArrayInput
}

// ElementType gives the SDK the inputs' names.
func (RoleArgs) ElementType() reflect.Type {
	return reflect.TypeFor[struct {
		AssumeRolePolicyDocument any      `pulumi:"assumeRolePolicyDocument"`
		ManagedPolicyArns        []string `pulumi:"managedPolicyArns"`
	}]()
}

// NewRole declares a Role.
func NewRole(ctx *pulumi.Context, name string, args *RoleArgs, opts ...pulumi.ResourceOption) (*Role, error) {
	var role Role
	opts = append(opts, pulumi.ReplaceOnChanges([]string{"path", "roleName"}))
	return &role, ctx.RegisterResource("aws-native:iam:Role", name, args, &role, opts...)
}

// A ManagedPolicy is an aws-native:iam:ManagedPolicy.
type ManagedPolicy struct {
	pulumi.CustomResourceState
	PolicyArn pulumi.StringOutput `pulumi:"policyArn"`
}

// ManagedPolicyArgs are a ManagedPolicy's inputs.
type ManagedPolicyArgs struct {
	PolicyDocument pulumi.Input
	Roles          pulumi.StringArrayInput
}

// ElementType gives the SDK the inputs' names.
func (ManagedPolicyArgs) ElementType() reflect.Type {
	return reflect.TypeFor[struct {
		PolicyDocument any      `pulumi:"policyDocument"`
		Roles          []string `pulumi:"roles"`
	}]()
}

// NewManagedPolicy declares a ManagedPolicy.
func NewManagedPolicy(ctx *pulumi.Context, name string, args *ManagedPolicyArgs, opts ...pulumi.ResourceOption) (*ManagedPolicy, error) {
	var policy ManagedPolicy
	opts = append(opts, pulumi.ReplaceOnChanges([]string{"description", "managedPolicyName", "path"}))
	return &policy, ctx.RegisterResource("aws-native:iam:ManagedPolicy", name, args, &policy, opts...)
}
