// Package documents has the examples' policy documents.
package documents

import "github.com/pulumi/pulumi/sdk/v3/go/pulumi"

// The documents, as objects for aws-native. pulumi.JSONMarshal makes the text that pulumi-aws takes.
var (
	LambdaMayAssume = buildAllowDocument(map[string]any{"Action": "sts:AssumeRole", "Principal": map[string]any{"Service": "lambda.amazonaws.com"}})
	ReadReports     = buildAllowDocument(map[string]any{"Action": "s3:GetObject", "Resource": "arn:aws:s3:::example-reports/*"})
)

func buildAllowDocument(statement map[string]any) pulumi.Map {
	statement["Effect"] = "Allow"
	return pulumi.ToMap(map[string]any{"Version": "2012-10-17", "Statement": []any{statement}})
}
