package simcloud_test

import (
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/simcloud"
)

const (
	admin    = "arn:aws:iam::aws:policy/AdministratorAccess"
	readOnly = "arn:aws:iam::aws:policy/ReadOnlyAccess"
	document = `{"Statement":[{"Action":"s3:GetObject","Effect":"Allow","Resource":"*"}]}`
)

var (
	worker = simcloud.Object{Kind: simcloud.Role, Name: "worker"}
	alice  = simcloud.Object{Kind: simcloud.User, Name: "alice"}
	staff  = simcloud.Object{Kind: simcloud.Group, Name: "staff"}
	logs   = simcloud.Object{Kind: simcloud.Bucket, Name: "logs"}
)

type properties = map[string]any

// declareResource returns a program of one resource, named "it".
func declareResource(token string, inputs properties, options ...pulumi.ResourceOption) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		return ctx.RegisterResource(token, "it", pulumi.ToMap(inputs), &pulumi.CustomResourceState{}, options...)
	}
}

type stack struct {
	*harness.Stack
	t *testing.T
}

// openStack creates a stack on a cloud that has the objects already.
func openStack(t *testing.T, objects ...simcloud.Object) stack {
	t.Parallel()
	s := stack{harness.ForTest(t, harness.Options{}), t}
	for _, o := range objects {
		require.NoError(t, s.Cloud.Create(o, document))
	}
	return s
}

func (s stack) tryUp(program pulumi.RunFunc, flags ...string) error {
	_, err := s.Up(s.t.Context(), program, append(flags, "--skip-preview")...)
	return err
}

func (s stack) up(program pulumi.RunFunc, flags ...string) {
	s.t.Helper()
	require.NoError(s.t, s.tryUp(program, flags...))
}

func (s stack) destroy() error {
	_, err := s.Destroy(s.t.Context(), nil)
	return err
}

// attachAdmin attaches a policy outside Pulumi.
func (s stack) attachAdmin(subject simcloud.Object) {
	require.NoError(s.t, s.Cloud.Link(simcloud.Edge{Subject: subject, Relation: simcloud.Attached, Member: admin}, ""))
}
