// Command bridge is a Pulumi provider made of the Pulumi Terraform bridge and any Terraform provider executable:
//
//	bridge -package aws -version 7.48.0 -provider DIRECTORY/terraform-provider-aws aws_iam_role=aws:iam/role:Role ...
//
// Each argument maps a Terraform resource type to a Pulumi type token, optionally followed by =PROPERTY, the
// output that is the ID of a type without an id attribute. The command prints its loopback port, for
// PULUMI_DEBUG_PROVIDERS, and serves until its standard input is closed. The Terraform provider inherits the
// environment, and holds one configuration at a time. The patches and overrides of a published Pulumi provider are
// absent, except for auto-naming and the order of replacements.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"net"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/pulumi/pulumi-terraform-bridge/v3/dynamic/internal/shim/run"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/pf/proto"
	pfbridge "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/pf/tfbridge"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
)

func main() {
	var (
		packageName = flag.String("package", "", "the Pulumi package `name`")
		version     = flag.String("version", "1.0.0", "the Pulumi package version")
		executable  = flag.String("provider", "", "the `path` of the Terraform provider executable")
		deleteFirst = flag.String("delete-before-replace", "", "comma-separated Terraform `types` whose replacement deletes first")
	)
	flag.Parse()
	resources, err := parseTypeMappings(flag.Args(), strings.Split(*deleteFirst, ","))
	if *packageName == "" || *executable == "" {
		err = errors.New("-package and -provider are required")
	}
	if err == nil {
		err = serveProvider(context.Background(), *executable, tfbridge.ProviderInfo{Name: *packageName, Version: *version, Resources: resources})
	}
	if err != nil {
		log.SetOutput(os.Stderr) // The bridge redirects the standard logger.
		log.Fatal("bridge: ", err)
	}
}

func parseTypeMappings(mappings, deleteFirstTypes []string) (map[string]*tfbridge.ResourceInfo, error) {
	resources := map[string]*tfbridge.ResourceInfo{}
	for _, mapping := range mappings {
		terraformType, token, found := strings.Cut(mapping, "=")
		if !found {
			return nil, fmt.Errorf("argument %q: expected TERRAFORM_TYPE=PULUMI_TOKEN", mapping)
		}
		token, idProperty, hasIDProperty := strings.Cut(token, "=")
		resources[terraformType] = &tfbridge.ResourceInfo{
			Tok: tokens.Type(token), DeleteBeforeReplace: slices.Contains(deleteFirstTypes, terraformType),
		}
		if hasIDProperty {
			resources[terraformType].ComputeID = tfbridge.DelegateIDField(resource.PropertyKey(idProperty), "bridge", "")
		}
	}
	return resources, nil
}

func serveProvider(ctx context.Context, executable string, info tfbridge.ProviderInfo) error {
	terraformProvider, err := run.LocalProvider(ctx, executable)
	if err != nil {
		return err
	}
	defer terraformProvider.Close()

	info.P = proto.New(ctx, terraformProvider)
	info.MetadataInfo = &tfbridge.MetadataInfo{Data: tfbridge.ProviderMetadata(nil)}
	for terraformType, mapping := range info.Resources {
		schema, found := info.P.ResourcesMap().GetOk(terraformType)
		if !found {
			return fmt.Errorf("%s has no resource type %q", executable, terraformType)
		}
		// The bridge requires an ID, which resources of the Terraform plugin framework may lack.
		if _, hasID := schema.Schema().GetOk("id"); !hasID && mapping.ComputeID == nil {
			mapping.ComputeID = tfbridge.MissingIDComputeID()
		}
	}
	info.SetAutonaming(255, "-")
	metadata := pfbridge.ProviderMetadata{PackageSchema: fmt.Appendf(nil, `{"name":%q}`, info.Name)}
	provider, err := pfbridge.NewProviderServer(ctx, nil, info, metadata)
	if err != nil {
		return err
	}

	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	server := grpc.NewServer(grpc.MaxRecvMsgSize(math.MaxInt32))
	rpc.RegisterResourceProviderServer(server, &reusableProvider{ResourceProviderServer: provider})
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // A read error also means that the parent process is gone.
		server.Stop()
	}()
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	return server.Serve(listener)
}

// A reusableProvider outlives the engines that attach to it, because a Terraform provider takes seconds to start.
type reusableProvider struct {
	rpc.ResourceProviderServer
	// hasExplicitName maps a URN to whether its last Check request set the "name" input.
	hasExplicitName sync.Map
}

func (p *reusableProvider) Check(ctx context.Context, request *rpc.CheckRequest) (*rpc.CheckResponse, error) {
	p.hasExplicitName.Store(request.GetUrn(), request.GetNews().GetFields()["name"] != nil)
	return p.ResourceProviderServer.Check(ctx, request)
}

// Diff deletes an explicitly named resource before it is replaced. The bridge does so for the Terraform SDKv2 resources
// that published providers link, but not for a provider that it reaches through the Terraform protocol.
func (p *reusableProvider) Diff(ctx context.Context, request *rpc.DiffRequest) (*rpc.DiffResponse, error) {
	response, err := p.ResourceProviderServer.Diff(ctx, request)
	if isExplicit, _ := p.hasExplicitName.Load(request.GetUrn()); isExplicit == true && len(response.GetReplaces()) > 0 {
		response.DeleteBeforeReplace = true
	}
	return response, err
}

// Attach does not connect to the engine's log service, which ends with the engine.
func (*reusableProvider) Attach(context.Context, *rpc.PluginAttach) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}

// Cancel does not stop the Terraform provider.
func (*reusableProvider) Cancel(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}
