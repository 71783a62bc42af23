package transforms_test

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/provider"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/simcloud"
)

func (s stack) findResource(name string) apitype.ResourceV3 {
	resources, err := s.Resources(s.t.Context())
	require.NoError(s.t, err)
	i := slices.IndexFunc(resources, func(r apitype.ResourceV3) bool { return r.URN.Name() == name })
	require.NotEqual(s.t, -1, i, name)
	return resources[i]
}

func TestEveryOtherOptionReachesTheEngine(t *testing.T) {
	s := newStack(t, simcloud.NativeNew)
	body := func(a app) {
		must(a.RegisterStackTransformation(func(args *pulumi.ResourceTransformationArgs) *pulumi.ResourceTransformationResult {
			return &pulumi.ResourceTransformationResult{Props: args.Props, Opts: append(args.Opts, pulumi.RetainOnDelete(true))}
		}))
		other := a.addRole("other", withRoleName("other"))
		worker := a.addRole("worker", withInput(withRoleName("worker"), "description", pulumi.ToSecret(other.Arn)),
			pulumi.DeletedWith(other), pulumi.ReplaceWith([]pulumi.Resource{other}), pulumi.ReplacementTrigger(pulumi.String("v1")),
			pulumi.HideDiffs([]string{"tags"}), pulumi.DeleteBeforeReplace(false), pulumi.IgnoreChanges([]string{"tags"}),
			pulumi.AdditionalSecretOutputs([]string{"roleId"}), pulumi.Timeouts(&pulumi.CustomTimeouts{Create: "5m"}),
			pulumi.DependsOn([]pulumi.Resource{other}), pulumi.Protect(true))
		a.addPolicy("reader", newList(worker.RoleName))
	}
	s.up(s.skipGuard(body))
	bare := s.findResource("worker")
	s.up(s.wrap(body))
	wrapped := s.findResource("worker")
	assert.Equal(t, []string{"tags", "managedPolicyArns", "policies"}, wrapped.IgnoreChanges)
	assert.True(t, wrapped.RetainOnDelete)
	wrapped.IgnoreChanges, wrapped.StackTrace = bare.IgnoreChanges, bare.StackTrace
	assert.Equal(t, bare, wrapped)
}

func TestEngineSideTransformsAreTakenIntoAccount(t *testing.T) {
	s := newStack(t, simcloud.NativeNew)
	transformed := func(edit func(*pulumi.ResourceTransformArgs)) pulumi.RunFunc {
		return s.wrap(func(a app) {
			must(a.RegisterResourceTransform(func(_ context.Context, args *pulumi.ResourceTransformArgs) *pulumi.ResourceTransformResult {
				if args.Type != nativeRole {
					return nil
				}
				edit(args)
				return &pulumi.ResourceTransformResult{Props: args.Props, Opts: args.Opts}
			}))
			declarePolicySide(a)
		})
	}
	s.up(transformed(func(args *pulumi.ResourceTransformArgs) { args.Opts.IgnoreChanges = []string{"tags"} }))
	assert.Equal(t, []string{"tags", "managedPolicyArns", "policies"}, s.findResource("worker").IgnoreChanges)

	output := s.requireStop(transformed(func(args *pulumi.ResourceTransformArgs) {
		args.Props["managedPolicyArns"] = newList(pulumi.String(admin))
	}))
	assert.Contains(t, output, "ownership-conflict")
}

// componentProvider is a provider of one component, which has a policy that lists the roles it is given.
type componentProvider struct {
	rpc.UnimplementedResourceProviderServer
}

func (componentProvider) Attach(context.Context, *rpc.PluginAttach) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}

func (componentProvider) GetPluginInfo(context.Context, *emptypb.Empty) (*rpc.PluginInfo, error) {
	return &rpc.PluginInfo{Version: "1.0.0"}, nil
}

func (componentProvider) Configure(context.Context, *rpc.ConfigureRequest) (*rpc.ConfigureResponse, error) {
	return &rpc.ConfigureResponse{AcceptSecrets: true, SupportsPreview: true, AcceptResources: true}, nil
}

func (componentProvider) Construct(ctx context.Context, req *rpc.ConstructRequest) (*rpc.ConstructResponse, error) {
	return provider.Construct(ctx, req, nil, func(
		ctx *pulumi.Context, token, name string, inputs provider.ConstructInputs, options pulumi.ResourceOption,
	) (*provider.ConstructResult, error) {
		values, err := inputs.Map()
		must(err)
		c := &component{}
		must(ctx.RegisterComponentResource(token, name, c, options))
		app{ctx, simcloud.NativeOld}.addPolicy("reader", values["roles"], pulumi.Parent(c))
		return provider.NewConstructResult(c)
	})
}

func TestChildrenOfRemoteComponentsAreGuarded(t *testing.T) {
	t.Parallel()
	cloud := simcloud.New()
	providers, err := cloud.Serve()
	require.NoError(t, err)
	t.Cleanup(providers.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer()
	rpc.RegisterResourceProviderServer(server, componentProvider{})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	name, ports, _ := strings.Cut(providers.Env, "=")
	env := map[string]string{name: fmt.Sprintf("%s,team:%d", ports, listener.Addr().(*net.TCPAddr).Port)}
	s := stack{harness.ForTest(t, harness.Options{Cloud: cloud, Env: env}), t, simcloud.NativeOld}

	run := func(isAttached bool, roleInputs pulumi.Map) pulumi.RunFunc {
		return s.wrap(func(a app) {
			inputs, worker := pulumi.Map{}, a.addRole("worker", roleInputs)
			if isAttached {
				inputs["roles"] = newList(worker.RoleName)
			}
			must(a.RegisterRemoteComponentResource("team:index:Access", "access", inputs, &component{}))
		})
	}
	s.up(run(true, nil))
	assert.Contains(t, s.findResource("reader").IgnoreChanges, "users")
	s.refresh()
	assert.Empty(t, s.listChanges(run(true, nil)))
	s.requireStop(run(true, pulumi.Map{"managedPolicyArns": newList()}))
	assert.Len(t, cloud.Edges(), 1)

	// A dry run cannot see the children of a changed component, so the revocation is certain only at the end.
	s.up(run(false, nil))
	assert.Empty(t, cloud.Edges())
}
