package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/simcloud"
)

var (
	outputDirectory string
	// TRUCE_PACK names another form of the pack to test: the directory, or a release's executable.
	buildPack = sync.OnceValues(func() (string, error) {
		if path := os.Getenv("TRUCE_PACK"); path != "" {
			return filepath.Abs(path)
		}
		return harness.Build(context.Background(), "./policypack", outputDirectory)
	})
)

func TestMain(m *testing.M) {
	var err error
	if outputDirectory, err = os.MkdirTemp("", "truce-pack-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(outputDirectory)
	m.Run()
}

const (
	document    = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"s3:GetObject","Resource":"*"}]}`
	readOnlyARN = "arn:aws:iam::aws:policy/ReadOnlyAccess"

	nativeRoleType    = "aws-native:iam:Role"
	nativePolicyType  = "aws-native:iam:ManagedPolicy"
	bridgedRoleType   = "aws:iam/role:Role"
	bridgedPolicyType = "aws:iam/policy:Policy"
	attachmentType    = "aws:iam/rolePolicyAttachment:RolePolicyAttachment"
	inlinePolicyType  = "aws:iam/rolePolicy:RolePolicy"
	exclusiveType     = "aws:iam/rolePolicyAttachmentsExclusive:RolePolicyAttachmentsExclusive"
	permissionsType   = "aws:lakeformation/permissions:Permissions"
	optInType         = "aws:lakeformation/optIn:OptIn"
	urnPrefix         = "urn:pulumi:dev::demo::"
)

// requiredInputs are the inputs that no test cares about.
var requiredInputs = map[string]string{
	nativeRoleType: "assumeRolePolicyDocument", nativePolicyType: "policyDocument",
	bridgedRoleType: "assumeRolePolicy", bridgedPolicyType: "policy", inlinePolicyType: "policy",
}

type resourceDeclaration struct {
	pulumi.CustomResourceState
	Name      pulumi.StringOutput `pulumi:"name"`
	ARN       pulumi.StringOutput `pulumi:"arn"`
	RoleName  pulumi.StringOutput `pulumi:"roleName"`
	PolicyARN pulumi.StringOutput `pulumi:"policyArn"`
}

type declareFunc func(token, name string, inputs pulumi.Map, options ...pulumi.ResourceOption) *resourceDeclaration

// newProgram returns a program whose body declares resources with the given version of aws-native.
func newProgram(version string, body func(declare declareFunc)) pulumi.RunFunc {
	return func(ctx *pulumi.Context) (err error) {
		body(func(token, name string, inputs pulumi.Map, options ...pulumi.ResourceOption) *resourceDeclaration {
			if inputs == nil {
				inputs = pulumi.Map{}
			}
			if property := requiredInputs[token]; property != "" {
				inputs[property] = pulumi.String(document)
			}
			if token == nativeRoleType || token == nativePolicyType {
				options = append(options, pulumi.Version(version))
			}
			r := &resourceDeclaration{}
			if e := ctx.RegisterResource(token, name, inputs, r, options...); e != nil {
				err = e
			}
			return r
		})
		return err
	}
}

func newArray(values ...pulumi.Input) pulumi.Array { return values }

var ignorePolicies = pulumi.IgnoreChanges([]string{"managedPolicyArns"})

// newOneSideProgram has a policy attach itself to a role with the given inputs.
func newOneSideProgram(version string, role pulumi.Map, options ...pulumi.ResourceOption) pulumi.RunFunc {
	return newProgram(version, func(declare declareFunc) {
		worker := declare(nativeRoleType, "worker", role, options...)
		declare(nativePolicyType, "reader", pulumi.Map{"roles": newArray(worker.RoleName)})
	})
}

func newBothSidesProgram() pulumi.RunFunc {
	return newOneSideProgram(simcloud.NativeNew, pulumi.Map{"managedPolicyArns": newArray(pulumi.String(readOnlyARN))})
}

// A packStack runs its commands with the pack.
type packStack struct {
	*harness.Stack
	t     *testing.T
	flags []string
}

func newPackStack(t *testing.T) *packStack {
	t.Helper()
	if testing.Short() {
		t.Skip("starts the Pulumi CLI")
	}
	t.Parallel()
	pack, err := buildPack()
	require.NoError(t, err)
	return &packStack{harness.ForTest(t, harness.Options{}), t, []string{"--policy-pack", pack}}
}

func (s *packStack) writeConfig(text string) {
	path := filepath.Join(s.Dir, "truce.json")
	require.NoError(s.t, os.WriteFile(path, []byte(text), 0o600))
	s.flags = append(s.flags[:2], "--policy-pack-config", path)
}

var violationPattern = regexp.MustCompile(`- \[(\w+)\] \[severity: \w+\] +(\S+)`)

// assertViolations runs a command, and checks its violations, each as "level policy", and that only a mandatory one fails it.
func (s *packStack) assertViolations(program pulumi.RunFunc, command []string, expected ...string) string {
	s.t.Helper()
	result, err := s.Run(s.t.Context(), program, slices.Concat(command, s.flags)...)
	var actual []string
	blocked := false
	for _, m := range violationPattern.FindAllStringSubmatch(result.Output(), -1) {
		actual, blocked = append(actual, m[1]+" "+m[2]), blocked || m[1] == "mandatory"
	}
	assert.Equal(s.t, expected, actual, result.Output())
	require.Equal(s.t, blocked, err != nil, fmt.Sprint(err))
	return result.Output()
}

// assertNoDiagnostics runs a command for which the pack must print no violation and no note.
func (s *packStack) assertNoDiagnostics(program pulumi.RunFunc, command []string) {
	s.t.Helper()
	out := s.assertViolations(program, command)
	assert.Contains(s.t, out, "truce@v")
	assert.NotContains(s.t, out, "truce: ")
}

func (s *packStack) requireSuccess(_ harness.Result, err error) {
	s.t.Helper()
	require.NoError(s.t, err)
}

var (
	preview = []string{"preview"}
	up      = []string{"up", "--yes", "--skip-preview"}
	analyze = []string{"policy", "analyze"}
)

const conflict = "mandatory ownership-conflict"
