// Command quickstart is an aws-native role, and a policy that attaches itself to it. Both resources can write that
// attachment, so the guard adds the role's unset managedPolicyArns to ignoreChanges.
package main

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/examples/internal/awsnative"
	"github.com/truce-iac/truce/examples/internal/documents"
	"github.com/truce-iac/truce/transforms"
)

func main() { pulumi.Run(transforms.Wrap(program)) }

func program(ctx *pulumi.Context) error {
	worker, err := awsnative.NewRole(ctx, "worker", &awsnative.RoleArgs{
		AssumeRolePolicyDocument: documents.LambdaMayAssume,
	})
	if err != nil {
		return err
	}
	ctx.Export("role", worker.Arn)

	_, err = awsnative.NewManagedPolicy(ctx, "reader", &awsnative.ManagedPolicyArgs{
		PolicyDocument: documents.ReadReports,
		Roles:          pulumi.StringArray{worker.RoleName.Elem()},
	})
	return err
}
