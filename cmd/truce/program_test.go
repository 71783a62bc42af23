package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/simcloud"
)

const (
	nativeRole   = "aws-native:iam:Role"
	nativePolicy = "aws-native:iam:ManagedPolicy"
	nativeInline = "aws-native:iam:RolePolicy"
	awsRole      = "aws:iam/role:Role"
	awsPolicy    = "aws:iam/policy:Policy"
	awsInline    = "aws:iam/rolePolicy:RolePolicy"
	awsAttach    = "aws:iam/rolePolicyAttachment:RolePolicyAttachment"
	awsAttachAll = "aws:iam/policyAttachment:PolicyAttachment"
	awsBucket    = "aws:s3/bucket:Bucket"
	bucketPolicy = "aws:s3/bucketPolicy:BucketPolicy"

	readOnly = "arn:aws:iam::aws:policy/ReadOnlyAccess"
	admin    = "arn:aws:iam::aws:policy/AdministratorAccess"
	// secretSentinel is in every secret.
	secretSentinel = "hunter2"
)

type props = map[string]any

// buildPolicy returns a policy with a statement for each action.
func buildPolicy(actions ...string) props {
	var statements []any
	for _, action := range actions {
		statements = append(statements, props{"Effect": "Allow", "Action": action, "Resource": "*"})
	}
	return props{"Version": "2012-10-17", "Statement": statements}
}

func encodeJSON(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// A declareFunc registers a resource, with the documents that its type requires, and returns its id.
type declareFunc func(token, name string, inputs props, options ...pulumi.ResourceOption) pulumi.StringOutput

// A liveStack runs programs through the real CLI on the simulated cloud.
type liveStack struct {
	*harness.Stack
	t *testing.T
	// nativeVersion is the version of aws-native.
	nativeVersion string
}

func newLiveStack(t *testing.T, options harness.Options) *liveStack {
	t.Parallel()
	return &liveStack{harness.ForTest(t, options), t, simcloud.NativeNew}
}

func (s *liveStack) buildProgram(body func(declareFunc)) pulumi.RunFunc {
	required := map[string]props{
		nativeRole: {"assumeRolePolicyDocument": buildPolicy("sts:AssumeRole")}, nativePolicy: {"policyDocument": buildPolicy("s3:GetObject")},
		awsRole: {"assumeRolePolicy": encodeJSON(buildPolicy("sts:AssumeRole"))}, awsPolicy: {"policy": encodeJSON(buildPolicy("s3:GetObject"))},
	}
	return func(ctx *pulumi.Context) error {
		body(func(token, name string, inputs props, options ...pulumi.ResourceOption) pulumi.StringOutput {
			all := pulumi.ToMap(required[token])
			for property, v := range inputs {
				all[property] = convertInput(v)
			}
			if strings.HasPrefix(token, simcloud.Native) {
				options = append(options, pulumi.Version(s.nativeVersion))
			}
			var r pulumi.CustomResourceState
			if err := ctx.RegisterResource(token, name, all, &r, options...); err != nil {
				panic(err)
			}
			return r.ID().ToStringOutput()
		})
		return nil
	}
}

// convertInput keeps known values apart from the Outputs beside them.
func convertInput(v any) pulumi.Input {
	switch v := v.(type) {
	case pulumi.Input:
		return v
	case []any:
		list := pulumi.Array{}
		for _, e := range v {
			list = append(list, convertInput(e))
		}
		return list
	case props:
		fields := pulumi.Map{}
		for name, e := range v {
			fields[name] = convertInput(e)
		}
		return fields
	}
	return pulumi.ToOutput(v)
}

func (s *liveStack) runUp(body func(declareFunc)) {
	s.t.Helper()
	_, err := s.Up(s.t.Context(), s.buildProgram(body), "--skip-preview")
	require.NoError(s.t, err)
}

func (s *liveStack) runRefresh() {
	s.t.Helper()
	_, err := s.Refresh(s.t.Context(), nil)
	require.NoError(s.t, err)
}

var planFlags = strings.Fields(previewCommand)[2:]

// runPreview returns the JSON of a preview with the given flags, or else with those that the manual asks for.
func (s *liveStack) runPreview(body func(declareFunc), flags ...string) string {
	s.t.Helper()
	if flags == nil {
		flags = planFlags
	}
	result, err := s.Preview(s.t.Context(), s.buildProgram(body), flags...)
	require.NoError(s.t, err)
	return result.Stdout
}

func (s *liveStack) exportState(flags ...string) string {
	s.t.Helper()
	state, err := s.Export(s.t.Context(), flags...)
	require.NoError(s.t, err)
	return string(state)
}

// runInEveryFormat returns all that a command prints in each format, whose exit codes must agree.
func runInEveryFormat(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	var all strings.Builder
	code := runTruce(stdin, args...).code
	for _, format := range listFormatNames() {
		actual := runTruce(stdin, append(args, "--format", format)...)
		require.Equal(t, code, actual.code, format)
		require.NotContains(t, actual.stderr, "internal error")
		all.WriteString(actual.stdout + actual.stderr)
	}
	return all.String()
}
