// Command mixed attaches a policy to an aws-native role with pulumi-aws. The guard adds the role's unset
// managedPolicyArns to ignoreChanges, and prints that decision.
package main

import (
	"github.com/pulumi/pulumi-aws/sdk/v7/go/aws/iam"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/examples/internal/awsnative"
	"github.com/truce-iac/truce/examples/internal/documents"
	"github.com/truce-iac/truce/transforms"
)

func main() { pulumi.Run(transforms.Wrap(program, transforms.Explain())) }

func program(ctx *pulumi.Context) error {
	worker, err := awsnative.NewRole(ctx, "worker", &awsnative.RoleArgs{
		AssumeRolePolicyDocument: documents.LambdaMayAssume,
	})
	if err != nil {
		return err
	}
	_, err = iam.NewRolePolicyAttachment(ctx, "worker-logs", &iam.RolePolicyAttachmentArgs{
		Role:      worker.RoleName.Elem(),
		PolicyArn: iam.ManagedPolicyAWSLambdaBasicExecutionRole,
	})
	return err
}
