package transforms_test

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/simcloud"
	"github.com/truce-iac/truce/transforms"
)

const (
	nativeRole       = "aws-native:iam:Role"
	nativePolicy     = "aws-native:iam:ManagedPolicy"
	nativeRolePolicy = "aws-native:iam:RolePolicy"
	bridgedRole      = "aws:iam/role:Role"
	attachment       = "aws:iam/rolePolicyAttachment:RolePolicyAttachment"

	admin    = "arn:aws:iam::aws:policy/AdministratorAccess"
	readOnly = "arn:aws:iam::aws:policy/ReadOnlyAccess"
	readText = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"s3:GetObject","Resource":"*"}]}`
)

var versions = []string{simcloud.NativeOld, simcloud.NativeNew}

func newDocument(actions ...string) pulumi.Map {
	return pulumi.Map{"Version": pulumi.String("2012-10-17"), "Statement": pulumi.Array{pulumi.Map{
		"Effect": pulumi.String("Allow"), "Action": pulumi.ToStringArray(actions), "Resource": pulumi.String("*"),
	}}}
}

func newList(entries ...pulumi.Input) pulumi.Array { return append(pulumi.Array{}, entries...) }

type customResource struct {
	pulumi.CustomResourceState
	Arn       pulumi.StringOutput `pulumi:"arn"`
	PolicyArn pulumi.StringOutput `pulumi:"policyArn"`
	RoleName  pulumi.StringOutput `pulumi:"roleName"`
	Name      pulumi.StringOutput `pulumi:"name"`
}

type component struct{ pulumi.ResourceState }

// An app declares resources tersely. A declaration that fails is a bug in the test, and panics.
type app struct {
	*pulumi.Context
	nativeVersion string
}

func newProgram(native string, body func(app)) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		body(app{ctx, cmp.Or(native, simcloud.NativeOld)})
		return nil
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func (a app) addResource(token, name string, inputs pulumi.Input, options ...pulumi.ResourceOption) *customResource {
	version := a.nativeVersion
	if resource.URN("urn:pulumi:s::p::"+token+"::n").Type().Package() == simcloud.Bridged {
		version = "7.43.0"
	}
	e := &customResource{}
	must(a.RegisterResource(token, name, inputs, e, append(options, pulumi.Version(version))...))
	return e
}

func withInput(inputs pulumi.Map, name string, value pulumi.Input) pulumi.Map {
	all := pulumi.Map{name: value}
	for name, value := range inputs {
		all[name] = value
	}
	return all
}

func (a app) addRole(name string, inputs pulumi.Map, options ...pulumi.ResourceOption) *customResource {
	options = append(options, pulumi.ReplaceOnChanges([]string{"path", "roleName"}))
	return a.addResource(nativeRole, name, withInput(inputs, "assumeRolePolicyDocument", newDocument("sts:AssumeRole")), options...)
}

func (a app) addBridgedRole(inputs pulumi.Map) *customResource {
	return a.addResource(bridgedRole, "worker", withInput(withInput(inputs, "name", pulumi.String("worker")), "assumeRolePolicy", pulumi.String(readText)))
}

// addPolicy attaches itself to the roles, unless they are nil.
func (a app) addPolicy(name string, roles pulumi.Input, options ...pulumi.ResourceOption) *customResource {
	return a.addResource(nativePolicy, name, pulumi.Map{"policyDocument": newDocument("s3:GetObject"), "roles": roles}, options...)
}

func (a app) addAttachment(name string, role, policy pulumi.Input) {
	a.addResource(attachment, name, pulumi.Map{"role": role, "policyArn": policy})
}

func (a app) addComponent(name string, options ...pulumi.ResourceOption) *component {
	c := &component{}
	must(a.RegisterComponentResource("test:index:Service", name, c, options...))
	return c
}

func withRoleName(name string) pulumi.Map { return pulumi.Map{"roleName": pulumi.String(name)} }

func declarePolicySide(a app) {
	a.addPolicy("reader", newList(a.addRole("worker", withRoleName("worker")).RoleName))
}

func declareBothSides(a app) {
	a.addPolicy("reader", newList(a.addRole("worker", withInput(withRoleName("worker"), "managedPolicyArns", newList(pulumi.String(admin)))).RoleName))
}

// A decisionLog collects decisions as "name.property".
type decisionLog struct {
	mu        sync.Mutex
	decisions []transforms.Decision
}

func (log *decisionLog) newOption() transforms.Option {
	return transforms.OnDecision(func(d transforms.Decision) {
		log.mu.Lock()
		defer log.mu.Unlock()
		log.decisions = append(log.decisions, d)
	})
}

func (log *decisionLog) listSubjects(action transforms.Action) []string {
	log.mu.Lock()
	defer log.mu.Unlock()
	var subjects []string
	for _, d := range log.decisions {
		if d.Action == action {
			subjects = append(subjects, resource.URN(d.URN).Name()+"."+d.Property)
		}
	}
	slices.Sort(subjects)
	return slices.Compact(subjects)
}

// A stack is one on the simulated cloud, driven by the real CLI. Its commands have to succeed unless they say otherwise.
type stack struct {
	*harness.Stack
	t             *testing.T
	nativeVersion string
}

func newStack(t *testing.T, native string) stack {
	t.Helper()
	t.Parallel()
	return stack{harness.ForTest(t, harness.Options{}), t, native}
}

func runOnBothVersions(t *testing.T, test func(*testing.T, stack)) {
	t.Parallel()
	for _, version := range versions {
		t.Run(version, func(t *testing.T) { test(t, newStack(t, version)) })
	}
}

func (s stack) wrap(body func(app), options ...transforms.Option) pulumi.RunFunc {
	return transforms.Wrap(newProgram(s.nativeVersion, body), options...)
}

func (s stack) skipGuard(body func(app)) pulumi.RunFunc { return newProgram(s.nativeVersion, body) }

func (s stack) up(run pulumi.RunFunc, flags ...string) string {
	s.t.Helper()
	result, err := s.Up(s.t.Context(), run, append(flags, "--skip-preview")...)
	require.NoError(s.t, err)
	return result.Output()
}

// requireStop runs an update that has to be stopped, and returns its output.
func (s stack) requireStop(run pulumi.RunFunc, flags ...string) string {
	s.t.Helper()
	result, err := s.Up(s.t.Context(), run, flags...)
	_, isStop := errors.AsType[*transforms.StopError](err)
	require.True(s.t, isStop, "expected a stop, got %v", err)
	return result.Output()
}

func (s stack) refresh() {
	s.t.Helper()
	_, err := s.Refresh(s.t.Context(), nil)
	require.NoError(s.t, err)
}

func (s stack) listChanges(run pulumi.RunFunc, flags ...string) []harness.Change {
	s.t.Helper()
	changes, err := s.Changes(s.t.Context(), run, flags...)
	require.NoError(s.t, err)
	// The CLI does not count the discarding of a read resource as a change.
	return slices.DeleteFunc(changes, func(change harness.Change) bool { return change.Op == apitype.OpReadDiscard })
}

// listMembers returns those of the role "worker".
func (s stack) listMembers(relation simcloud.Relation) []string {
	return s.Cloud.Members(simcloud.Object{Kind: simcloud.Role, Name: "worker"}, relation)
}

func (s stack) listDetached() (edges []string) {
	for _, e := range s.Cloud.Events() {
		if e.Op == simcloud.Unlink {
			edges = append(edges, e.Edge.Member)
		}
	}
	return edges
}

// attachForeign attaches the policy foreign to the role "worker" as another stack would.
func (s stack) attachForeign() {
	role := simcloud.Object{Kind: simcloud.Role, Name: "worker"}
	require.NoError(s.t, s.Cloud.Link(simcloud.Edge{Subject: role, Relation: simcloud.Attached, Member: foreign}, ""))
}

// countInDiagnostics counts text in the summary that ends the CLI's output.
func countInDiagnostics(output, text string) int {
	_, diagnostics, _ := strings.Cut(output, "Diagnostics:")
	return strings.Count(diagnostics, text)
}
