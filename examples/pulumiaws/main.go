// Command pulumiaws is a pulumi-aws role with a separate attachment. The role's managedPolicyArns removes nothing while
// it is unset, so the guard does not edit it. Setting it as well would be a conflict, and Truce would stop the update.
package main

import (
	"github.com/pulumi/pulumi-aws/sdk/v7/go/aws/iam"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/examples/internal/documents"
	"github.com/truce-iac/truce/transforms"
)

func main() { pulumi.Run(transforms.Wrap(program(nil))) }

// program takes the role's inline list, so that the test can set it.
func program(managedPolicyArns pulumi.StringArrayInput) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		worker, err := iam.NewRole(ctx, "worker", &iam.RoleArgs{
			AssumeRolePolicy:  pulumi.JSONMarshal(documents.LambdaMayAssume),
			ManagedPolicyArns: managedPolicyArns,
		})
		if err != nil {
			return err
		}
		reader, err := iam.NewPolicy(ctx, "reader", &iam.PolicyArgs{Policy: pulumi.JSONMarshal(documents.ReadReports)})
		if err != nil {
			return err
		}
		_, err = iam.NewRolePolicyAttachment(ctx, "worker-reads", &iam.RolePolicyAttachmentArgs{
			Role:      worker.Name,
			PolicyArn: reader.Arn,
		})
		return err
	}
}
