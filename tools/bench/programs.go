package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/testing/simcloud"
)

// projectName is the project's name and starts every resource's, so that replacing it in a state makes another stack.
const projectName = "team0000"

// serviceSize is the number of resources in one service.
const serviceSize = 10

// The action in a program's policies, before and after an edit.
const (
	originalAction = "s3:GetObject"
	editedAction   = "s3:PutObject"
)

const (
	readOnly    = pulumi.String("arn:aws:iam::aws:policy/ReadOnlyAccess")
	attachment  = "aws:iam/rolePolicyAttachment:RolePolicyAttachment"
	trustPolicy = pulumi.String(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole",` +
		`"Principal":{"Service":"lambda.amazonaws.com"}}]}`)
)

func formatPolicyDocument(action, bucket string) pulumi.String {
	return pulumi.String(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":["s3:ListBucket","` + action +
		`"],"Resource":"arn:aws:s3:::` + bucket + `/*"}]}`)
}

type resource struct {
	pulumi.CustomResourceState
	Name     pulumi.StringOutput `pulumi:"name"`
	ARN      pulumi.StringOutput `pulumi:"arn"`
	RoleName pulumi.StringOutput `pulumi:"roleName"`
}

// A builder declares resources and collects the errors.
type builder struct {
	ctx *pulumi.Context
	err error
}

func program(body func(*builder)) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		b := &builder{ctx: ctx}
		body(b)
		return b.err
	}
}

// repeat is the program that declares a group of resources under each of n names.
func repeat(n int, group func(b *builder, name string)) pulumi.RunFunc {
	return program(func(b *builder) {
		for i := range n {
			group(b, formatName(i))
		}
	})
}

func formatName(i int) string { return fmt.Sprint(projectName, "-", i) }

func (b *builder) declare(token, name string, inputs pulumi.Map) *resource {
	var options []pulumi.ResourceOption
	if strings.HasPrefix(token, simcloud.Native+":") {
		options = append(options, pulumi.Version(simcloud.NativeNew))
	}
	r := &resource{}
	b.err = errors.Join(b.err, b.ctx.RegisterResource(token, name, inputs, r, options...))
	return r
}

func (b *builder) nativeRole(name string) *resource {
	return b.declare("aws-native:iam:Role", name+"-native", pulumi.Map{"assumeRolePolicyDocument": trustPolicy})
}

func (b *builder) nativePolicy(name, action string, roles ...pulumi.Input) {
	b.declare("aws-native:iam:ManagedPolicy", name+"-native", pulumi.Map{"policyDocument": formatPolicyDocument(action, name), "roles": pulumi.Array(roles)})
}

// attachedRole declares five pulumi-aws resources.
func (b *builder) attachedRole(name, action string) *resource {
	role := b.declare("aws:iam/role:Role", name, pulumi.Map{"assumeRolePolicy": trustPolicy})
	policy := b.declare("aws:iam/policy:Policy", name, pulumi.Map{"policy": formatPolicyDocument(action, name)})
	b.declare(attachment, name, pulumi.Map{"role": role.Name, "policyArn": policy.ARN})
	b.declare(attachment, name+"-read", pulumi.Map{"role": role.Name, "policyArn": readOnly})
	b.declare("aws:iam/rolePolicy:RolePolicy", name, pulumi.Map{"role": role.Name, "policy": formatPolicyDocument(action, name+"-logs")})
	return role
}

// services is a correct program in both providers. Truce has something to read in nine of its ten resources.
func services(size int, action string) pulumi.RunFunc {
	return repeat(size/serviceSize, func(b *builder, name string) {
		b.nativePolicy(name, action, b.nativeRole(name).RoleName)
		role := b.attachedRole(name, action)
		bucket := b.declare("aws:s3/bucket:Bucket", name, pulumi.Map{"tags": pulumi.StringMap{"service": pulumi.String(name)}})
		b.declare("aws:s3/bucketPolicy:BucketPolicy", name, pulumi.Map{"bucket": bucket.ID(), "policy": formatPolicyDocument(action, name)})
		b.declare("aws:sfn/stateMachine:StateMachine", name, pulumi.Map{
			"roleArn": role.ARN, "definition": pulumi.String(`{"StartAt":"Done","States":{"Done":{"Type":"Succeed"}}}`),
		})
	})
}

func nativePairs(size int) pulumi.RunFunc {
	return repeat(size/2, func(b *builder, name string) { b.nativePolicy(name, originalAction, b.nativeRole(name).RoleName) })
}

func attachedRoles(size int) pulumi.RunFunc {
	return repeat(size/5, func(b *builder, name string) { b.attachedRole(name, originalAction) })
}

func onePolicyOnMany(roles int) pulumi.RunFunc {
	return program(func(b *builder) {
		var names []pulumi.Input
		for i := range roles {
			names = append(names, b.nativeRole(formatName(i)).RoleName)
		}
		b.nativePolicy(projectName, originalAction, names...)
	})
}

func duplicates(n int) pulumi.RunFunc {
	return program(func(b *builder) {
		role := b.declare("aws:iam/role:Role", projectName, pulumi.Map{"assumeRolePolicy": trustPolicy})
		for i := range n {
			b.declare(attachment, formatName(i), pulumi.Map{"role": role.Name, "policyArn": readOnly})
		}
	})
}

// descriptionLength is the length of each description in largeRoles.
const descriptionLength = 64 << 10

// largeRoles has n roles, and exceeds gRPC's default message of 4 MiB from 64 on.
func largeRoles(n int) pulumi.RunFunc {
	description := pulumi.String(strings.Repeat("x", descriptionLength))
	return repeat(n, func(b *builder, name string) {
		b.declare("aws:iam/role:Role", name, pulumi.Map{"assumeRolePolicy": trustPolicy, "description": description})
	})
}
