name: yaml-example
runtime: yaml
description: A role, and a policy that attaches itself. Deploy it with `truce run -- pulumi up`

resources:
  worker:
    type: aws-native:iam:Role
    properties:
      assumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
  reader:
    type: aws-native:iam:ManagedPolicy
    properties:
      roles: ["${worker.roleName}"]
      policyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: s3:GetObject, Resource: "arn:aws:s3:::example-reports/*"}
