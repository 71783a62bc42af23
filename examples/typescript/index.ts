// An aws-native role with pulumi-aws attachments. The program does not import Truce.
import * as aws from "@pulumi/aws";
import * as awsNative from "@pulumi/aws-native";
import * as pulumi from "@pulumi/pulumi";

const policyArns = new pulumi.Config().getObject<string[]>("policyArns") ?? [
    aws.iam.ManagedPolicy.AWSLambdaBasicExecutionRole,
    aws.iam.ManagedPolicy.AmazonS3ReadOnlyAccess,
];

const worker = new awsNative.iam.Role("worker", {
    assumeRolePolicyDocument: aws.iam.assumeRolePolicyForPrincipal({ Service: "lambda.amazonaws.com" }),
});

// Removing the first ARN shifts the others to new resources. Without the guard, deleting the last resource then
// detaches a policy that the program still declares.
for (const [index, policyArn] of policyArns.entries()) {
    new aws.iam.RolePolicyAttachment(`worker-${index}`, { role: worker.id, policyArn });
}

export const roleArn = worker.arn;
