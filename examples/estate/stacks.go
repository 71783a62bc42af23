package main

import "github.com/pulumi/pulumi/sdk/v3/go/pulumi"

// The programs register aws-native's types by their tokens, so that the example needs no provider SDK.
const (
	roleType    = "aws-native:iam:Role"
	policyType  = "aws-native:iam:ManagedPolicy"
	readOnlyARN = "arn:aws:iam::aws:policy/ReadOnlyAccess"
)

var (
	trustPolicy = newPolicyDocument(pulumi.Map{
		"Action": pulumi.String("sts:AssumeRole"), "Principal": pulumi.Map{"Service": pulumi.String("ec2.amazonaws.com")},
	})
	invoicesPolicy = newPolicyDocument(pulumi.Map{
		"Action": pulumi.String("s3:GetObject"), "Resource": pulumi.String("arn:aws:s3:::invoices/*"),
	})
)

func newPolicyDocument(statement pulumi.Map) pulumi.Map {
	statement["Effect"] = pulumi.String("Allow")
	return pulumi.Map{"Version": pulumi.String("2012-10-17"), "Statement": pulumi.Array{statement}}
}

// registerResource replaces an SDK's constructor. The state records the line that calls it.
func registerResource(ctx *pulumi.Context, typeToken, name string, inputs pulumi.Map, options ...pulumi.ResourceOption) (pulumi.IDOutput, error) {
	var r pulumi.CustomResourceState
	err := ctx.RegisterResource(typeToken, name, inputs, &r, append(options, pulumi.Version("1.74.1"))...)
	return r.ID(), err
}

// runPlatform declares a role, and lists all of its policies.
func runPlatform(ctx *pulumi.Context) error {
	_, err := registerResource(ctx, roleType, "worker", pulumi.Map{
		"roleName": pulumi.String("worker"), "assumeRolePolicyDocument": trustPolicy,
		"managedPolicyArns": pulumi.ToStringArray([]string{readOnlyARN}),
	})
	return err
}

// runBilling attaches a policy of its own to that role. Each program alone is correct.
func runBilling(ctx *pulumi.Context) error {
	_, err := registerResource(ctx, policyType, "invoices", pulumi.Map{
		"managedPolicyName": pulumi.String("invoices"), "policyDocument": invoicesPolicy,
		"roles": pulumi.ToStringArray([]string{"worker"}),
	})
	return err
}

// runSandbox uses the same names in another account, where they conflict with nothing.
func runSandbox(ctx *pulumi.Context) error {
	policy, err := registerResource(ctx, policyType, "invoices", pulumi.Map{
		"managedPolicyName": pulumi.String("invoices"), "policyDocument": invoicesPolicy,
	})
	if err != nil {
		return err
	}
	_, err = registerResource(ctx, roleType, "worker", pulumi.Map{
		"roleName": pulumi.String("worker"), "assumeRolePolicyDocument": trustPolicy, "managedPolicyArns": pulumi.Array{policy},
	})
	return err
}
