package examples_test

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/plugin"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/testing/harness"
)

type yamlProgram struct {
	Resources map[string]struct {
		Type       string         `yaml:"type"`
		Properties map[string]any `yaml:"properties,omitempty"`
	} `yaml:"resources"`
}

// A previewProvider supports only the first preview of a program. Outputs that are not inputs are unknown.
type previewProvider struct {
	rpc.UnimplementedResourceProviderServer
	packageName string
	program     yamlProgram
}

func (p *previewProvider) GetSchema(context.Context, *rpc.GetSchemaRequest) (*rpc.GetSchemaResponse, error) {
	anyType := map[string]any{"$ref": "pulumi.json#/Any"}
	properties, resources := map[string]any{"name": anyType, "slug": anyType}, map[string]any{}
	for _, r := range p.program.Resources {
		for name := range r.Properties {
			properties[name] = anyType
		}
		resources[r.Type] = map[string]any{"inputProperties": properties, "properties": properties}
	}
	schema, err := json.Marshal(map[string]any{"name": p.packageName, "resources": resources})
	return &rpc.GetSchemaResponse{Schema: string(schema)}, err
}

func (*previewProvider) Attach(context.Context, *rpc.PluginAttach) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}

func (*previewProvider) GetPluginInfo(context.Context, *emptypb.Empty) (*rpc.PluginInfo, error) {
	return &rpc.PluginInfo{Version: "1.0.0"}, nil
}

func (*previewProvider) Configure(context.Context, *rpc.ConfigureRequest) (*rpc.ConfigureResponse, error) {
	return &rpc.ConfigureResponse{SupportsPreview: true}, nil
}

func (*previewProvider) Check(_ context.Context, request *rpc.CheckRequest) (*rpc.CheckResponse, error) {
	return &rpc.CheckResponse{Inputs: request.GetNews()}, nil
}

func (*previewProvider) Create(_ context.Context, request *rpc.CreateRequest) (*rpc.CreateResponse, error) {
	outputs := &structpb.Struct{Fields: map[string]*structpb.Value{}}
	maps.Copy(outputs.Fields, request.GetProperties().GetFields())
	outputs.Fields["id"] = structpb.NewStringValue(plugin.UnknownStringValue) // as a bridged provider does
	return &rpc.CreateResponse{Properties: outputs}, nil
}

func TestPackRejectsEachCloudExampleUntilItIsFixed(t *testing.T) {
	if testing.Short() {
		t.Skip("starts the Pulumi CLI")
	}
	pack, err := harness.Build(t.Context(), "./policypack", t.TempDir())
	require.NoError(t, err)
	for directory, relationship := range map[string]string{"gcp": "IAM grants", "azure": "subnets", "github": "members"} {
		t.Run(directory, func(t *testing.T) {
			source, err := os.ReadFile(filepath.Join(directory, "Pulumi.yaml"))
			require.NoError(t, err)
			provider := &previewProvider{}
			require.NoError(t, yaml.Unmarshal(source, &provider.program))
			provider.packageName, _, _ = strings.Cut(provider.program.Resources["conflicting"].Type, ":")

			listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
			require.NoError(t, err)
			server := grpc.NewServer()
			rpc.RegisterResourceProviderServer(server, provider)
			go server.Serve(listener) //nolint:errcheck // Stop ends it.
			t.Cleanup(server.Stop)

			stack := harness.ForTest(t, harness.Options{Runtime: "yaml", Project: directory + "-example", Env: map[string]string{
				"PULUMI_DEBUG_PROVIDERS": fmt.Sprintf("%s:%d", provider.packageName, listener.Addr().(*net.TCPAddr).Port),
			}})
			require.NoError(t, stack.WriteFile("Pulumi.yaml", source))
			result, err := stack.Preview(t.Context(), nil, "--policy-pack", pack)
			require.Error(t, err)
			assert.Contains(t, result.Output(), "ownership-conflict")
			assert.Contains(t, result.Output(), relationship)

			fixed, _, found := strings.Cut(string(source), "  # The conflict.")
			require.True(t, found)
			require.NoError(t, stack.WriteFile("Pulumi.yaml", []byte(fixed)))
			result, err = stack.Preview(t.Context(), nil, "--policy-pack", pack)
			require.NoError(t, err)
			assert.NotContains(t, result.Output(), "ownership-conflict")
		})
	}
}
