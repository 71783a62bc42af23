package analyzer

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/analyzer/plugin"
	"github.com/truce-iac/truce/internal/plaintext"
	"github.com/truce-iac/truce/internal/rpcauth"
)

type properties = map[string]any

const (
	urnPrefix   = "urn:pulumi:dev::demo::"
	readOnlyARN = "arn:aws:iam::aws:policy/ReadOnlyAccess"

	nativeRoleType   = "aws-native:iam:Role"
	nativePolicyType = "aws-native:iam:ManagedPolicy"
	bridgedRoleType  = "aws:iam/role:Role"
	attachmentType   = "aws:iam/rolePolicyAttachment:RolePolicyAttachment"
	exclusiveType    = "aws:iam/rolePolicyAttachmentsExclusive:RolePolicyAttachmentsExclusive"
	permissionsType  = "aws:lakeformation/permissions:Permissions"
)

func newState(t testing.TB, token, name string, values properties) *pulumirpc.AnalyzerResource {
	t.Helper()
	s, err := structpb.NewStruct(values)
	require.NoError(t, err)
	return &pulumirpc.AnalyzerResource{Urn: urnPrefix + token + "::" + name, Type: token, Properties: s}
}

func newSecret(value any) properties { return properties{sig.Key: sig.Secret, "value": value} }

// runOperation makes the calls of one operation, with each resource's properties as both its inputs and its outputs.
func runOperation(t *testing.T, deploying bool, resources ...*pulumirpc.AnalyzerResource) (violations []*pulumirpc.AnalyzeDiagnostic, notes string) {
	t.Helper()
	var out strings.Builder
	a := newServer(Options{}, &out)
	if deploying {
		_, err := a.ConfigureStack(t.Context(), &pulumirpc.AnalyzerStackConfigureRequest{Project: "demo", Stack: "dev"})
		require.NoError(t, err)
	}
	for _, r := range resources {
		resp, err := a.Analyze(t.Context(), &pulumirpc.AnalyzeRequest{
			Urn: r.GetUrn(), Type: r.GetType(), Properties: r.GetProperties(), Options: r.GetOptions(), Provider: r.GetProvider(),
		})
		require.NoError(t, err)
		violations = append(violations, resp.GetDiagnostics()...)
	}
	resp, err := a.AnalyzeStack(t.Context(), &pulumirpc.AnalyzeStackRequest{Resources: resources})
	require.NoError(t, err)
	return append(violations, resp.GetDiagnostics()...), out.String()
}

func TestEncryptedSecretsAreNotEqual(t *testing.T) {
	encrypted := properties{"role": "worker", "policyArn": newSecret("[secret]")}
	violations, notes := runOperation(t, false, newState(t, attachmentType, "a", encrypted), newState(t, attachmentType, "b", encrypted))
	assert.Empty(t, violations)
	assert.Contains(t, notes, `not checked: RolePolicyAttachment "a": policyArn is encrypted`)
}

func TestInputsAreRedactedIfProviderLosesSecretMarks(t *testing.T) {
	for version, expected := range map[string]string{"1.63.0": "[secret]", "": "[secret]", "1.64.0": "ReadOnlyAccess"} {
		role := newState(t, nativeRoleType, "worker", properties{"roleName": "worker", "managedPolicyArns": []any{readOnlyARN}})
		role.Provider = &pulumirpc.AnalyzerProviderResource{
			Type: "pulumi:providers:aws-native", Urn: "native", Properties: newState(t, "", "", properties{"version": version}).GetProperties(),
		}
		violations, _ := runOperation(t, false, role, newState(t, "aws:iam/policyAttachment:PolicyAttachment", "all", properties{"policyArn": readOnlyARN, "roles": []any{"other"}}))
		require.Len(t, violations, 1)
		assert.Contains(t, violations[0].GetMessage(), expected, version)
	}
}

func TestStacksInOneFileHaveSeparateScopes(t *testing.T) {
	pair := properties{"role": "worker", "policyArn": readOnlyARN}
	dev, prod := newState(t, attachmentType, "a", pair), newState(t, attachmentType, "a", pair)
	prod.Urn = strings.Replace(prod.Urn, ":dev:", ":prod:", 1)
	violations, notes := runOperation(t, false, dev, prod)
	assert.Empty(t, violations)
	assert.Contains(t, notes, "if both are in one account")
}

func TestThousandsOfDuplicatesGiveOneViolation(t *testing.T) {
	var resources []*pulumirpc.AnalyzerResource
	for i := range 5000 {
		resources = append(resources, newState(t, attachmentType, fmt.Sprint(i), properties{"role": "worker", "policyArn": readOnlyARN}))
	}
	for _, deploying := range []bool{true, false} {
		violations, notes := runOperation(t, deploying, resources...)
		require.Len(t, violations, 1)
		assert.Regexp(t, `499\d more`, violations[0].GetMessage()+notes)
	}
}

func startServer(t *testing.T, a pulumirpc.AnalyzerServer) pulumirpc.AnalyzerClient {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server, err := plugin.NewServer(a)
	require.NoError(t, err)
	go func() { assert.NoError(t, server.Serve(listener)) }()
	t.Cleanup(server.Stop)
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return pulumirpc.NewAnalyzerClient(conn)
}

func TestStackMayExceedDefaultMessageSize(t *testing.T) {
	large := newState(t, nativeRoleType, "worker", properties{"description": strings.Repeat("x", 8<<20)})
	_, err := startServer(t, newServer(Options{}, io.Discard)).AnalyzeStack(t.Context(), &pulumirpc.AnalyzeStackRequest{Resources: []*pulumirpc.AnalyzerResource{large}})
	assert.NoError(t, err)
}

type panickingServer struct{ *server }

func (panickingServer) AnalyzeStack(context.Context, *pulumirpc.AnalyzeStackRequest) (*pulumirpc.AnalyzeResponse, error) {
	panic("broken")
}

// The CLI skips an AnalyzeStack that is Unimplemented, and fails on any other code.
func TestPanicFailsCall(t *testing.T) {
	_, err := startServer(t, panickingServer{newServer(Options{}, io.Discard)}).AnalyzeStack(t.Context(), &pulumirpc.AnalyzeStackRequest{})
	assert.Equal(t, codes.Internal, status.Code(err))
	assert.ErrorContains(t, err, "left this program unchecked")
}

func TestTextThatAnyResourceMarksSecretIsRedacted(t *testing.T) {
	for _, deploying := range []bool{true, false} {
		violations, _ := runOperation(t, deploying,
			newState(t, "acme:index:Setting", "setting", properties{"values": []any{newSecret("tenant-name"), newSecret("worker")}}),
			newState(t, bridgedRoleType, "worker", properties{"name": "r", "managedPolicyArns": []any{}}),
			newState(t, attachmentType, "a", properties{"role": "r", "policyArn": "arn:aws:iam::123456789012:policy/tenant-name"}))
		require.Len(t, violations, 1)
		assert.Contains(t, violations[0].GetMessage(), `Role "worker" will detach [secret]`)
		assert.NotContains(t, violations[0].GetMessage(), "tenant-name")
	}
}

func TestServerRequiresToken(t *testing.T) {
	t.Setenv(rpcauth.ModeVariable, "require")
	t.Setenv(rpcauth.TokenVariable, "token")
	client := startServer(t, newServer(Options{}, io.Discard))
	_, err := client.Remediate(t.Context(), &pulumirpc.AnalyzeRequest{})
	assert.Equal(t, codes.Unauthenticated, status.Code(err))
	_, err = client.Analyze(t.Context(), &pulumirpc.AnalyzeRequest{})
	assert.Equal(t, codes.Unauthenticated, status.Code(err))
	_, err = client.Analyze(metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer token"), &pulumirpc.AnalyzeRequest{})
	assert.NoError(t, err)
}

func TestPossibleReadIsNamedOnlyForStoredInputs(t *testing.T) {
	role := newState(t, bridgedRoleType, "worker", properties{"name": "worker", "managedPolicyArns": []any{}})
	attachment := newState(t, attachmentType, "a", properties{"role": "worker", "policyArn": readOnlyARN})
	for _, deploying := range []bool{true, false} {
		violations, _ := runOperation(t, deploying, role, attachment)
		require.Len(t, violations, 1)
		assert.Equal(t, !deploying, strings.Contains(violations[0].GetMessage(), `only reads Role "worker"`))
	}
}

// FuzzRequests mutates a stack as JSON. Every secret then gets one value, which must not appear in the output.
func FuzzRequests(f *testing.F) {
	const secretSentinel = "sentinel-sentinel"
	unknown := properties{sig.Key: sig.OutputValue, "dependencies": []any{urnPrefix + nativeRoleType + "::r"}}
	table := properties{"databaseName": "d", "name": newSecret("t")}
	for _, stack := range [][]*pulumirpc.AnalyzerResource{
		{newState(f, nativeRoleType, "r", properties{"roleName": "r"}), newState(f, nativePolicyType, "p", properties{"roles": []any{unknown, sig.UnknownStringValue}})},
		{newState(f, bridgedRoleType, "r", properties{"name": "r", "managedPolicyArns": []any{newSecret("a")}}), newState(f, attachmentType, "a", properties{"role": "r", "policyArn": newSecret("b")})},
		{newState(f, exclusiveType, "f", properties{"roleName": "r", "policyArns": newSecret([]any{"a"})}), newState(f, nativePolicyType, "p", properties{"roles": []any{"r"}})},
		{newState(f, permissionsType, "a", properties{"principal": "IAM_ALLOWED_PRINCIPALS", "table": table}), newState(f, permissionsType, "b", properties{"principal": unknown, "tableWithColumns": table})},
		{
			newState(f, "aws:ec2/routeTable:RouteTable", "t", properties{"id": "t", "routes": []any{properties{"cidrBlock": newSecret("c")}}}),
			newState(f, "aws:ec2/route:Route", "r", properties{"routeTableId": "t", "destinationCidrBlock": "d"}),
		},
	} {
		stack[0].Provider = &pulumirpc.AnalyzerProviderResource{Properties: newState(f, "", "", properties{"version": "1.63.0", "accessKey": newSecret("k")}).GetProperties()}
		stack[1].Options = &pulumirpc.AnalyzerResourceOptions{IgnoreChanges: []string{`groups["a"]`}}
		stack[1].PropertyDependencies = map[string]*pulumirpc.AnalyzerPropertyDependencies{"roles": {Urns: []string{stack[0].GetUrn()}}}
		text, err := protojson.Marshal(&pulumirpc.AnalyzeStackRequest{Resources: stack})
		require.NoError(f, err)
		f.Add(text, true)
		f.Add(text, false)
	}
	f.Fuzz(func(t *testing.T, text []byte, deploying bool) {
		var req pulumirpc.AnalyzeStackRequest
		if (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(text, &req) != nil {
			return
		}
		if sent, err := proto.Marshal(&req); err != nil || bytes.Contains(bytes.ToLower(sent), []byte("sentinel")) {
			return
		}
		for _, r := range req.GetResources() {
			replaceSecretText(structpb.NewStructValue(r.GetProperties()), secretSentinel, false)
			replaceSecretText(structpb.NewStructValue(r.GetProvider().GetProperties()), secretSentinel, false)
		}
		violations, output := runOperation(t, deploying, req.GetResources()...)
		for _, d := range violations {
			output += d.GetMessage() + "\n"
		}
		assert.NotContains(t, output, secretSentinel)
		for line := range strings.SplitSeq(output, "\n") {
			assert.Equal(t, plaintext.Line(line), line)
		}
	})
}

// replaceSecretText replaces every string inside a secret.
func replaceSecretText(v *structpb.Value, with string, inside bool) {
	if _, isString := v.GetKind().(*structpb.Value_StringValue); isString && inside {
		v.Kind = &structpb.Value_StringValue{StringValue: with}
	}
	for _, element := range v.GetListValue().GetValues() {
		replaceSecretText(element, with, inside)
	}
	fields := v.GetStructValue().GetFields()
	for name, field := range fields {
		if name != sig.Key {
			replaceSecretText(field, with, inside || fields[sig.Key].GetStringValue() == sig.Secret && name == "value")
		}
	}
}
