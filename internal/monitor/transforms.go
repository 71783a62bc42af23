package monitor

import (
	"cmp"
	"context"
	"slices"
	"sync"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/truce-iac/truce/internal/rpcproxy"
)

// A transformChain has the program's own transforms. The engine applies them after the proxy, so the proxy calls them
// too, to learn what a request will become. The zero value has none.
type transformChain struct {
	mutex sync.Mutex
	stack []*rpc.Callback
	// inherited has, by URN, the transforms that apply to a resource's children.
	inherited   map[string][]*rpc.Callback
	connections map[string]*grpc.ClientConn
}

func (t *transformChain) addToStack(callback *rpc.Callback) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.stack = append(t.stack, callback)
}

// addResource returns the transforms that apply to a request, in the engine's order.
func (t *transformChain) addResource(buildURN func(*rpc.RegisterResourceRequest) string, request *rpc.RegisterResourceRequest) []*rpc.Callback {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	callbacks := slices.Concat(request.GetTransforms(), t.inherited[request.GetParent()])
	if len(callbacks) > 0 {
		if t.inherited == nil {
			t.inherited = map[string][]*rpc.Callback{}
		}
		t.inherited[buildURN(request)] = callbacks
	}
	return slices.Concat(callbacks, t.stack)
}

// apply returns the request that the engine will process, as far as the guard reads it.
func (t *transformChain) apply(ctx context.Context, callbacks []*rpc.Callback, request *rpc.RegisterResourceRequest) (*rpc.RegisterResourceRequest, error) {
	if len(callbacks) == 0 {
		return request, nil
	}
	transform := &rpc.TransformRequest{
		Type: request.GetType(), Name: request.GetName(), Custom: request.GetCustom(), Parent: request.GetParent(),
		Properties: request.GetObject(), Options: &rpc.TransformResourceOptions{
			DependsOn: request.GetDependencies(), Protect: request.Protect, IgnoreChanges: request.GetIgnoreChanges(),
			ReplaceOnChanges: request.GetReplaceOnChanges(), Version: request.GetVersion(), Aliases: request.GetAliases(),
			Provider: request.GetProvider(), Providers: request.GetProviders(), CustomTimeouts: request.GetCustomTimeouts(),
			PluginDownloadUrl: request.GetPluginDownloadURL(), RetainOnDelete: request.RetainOnDelete,
			DeletedWith: request.GetDeletedWith(), AdditionalSecretOutputs: request.GetAdditionalSecretOutputs(), Import: request.GetImportId(),
		},
	}
	if request.GetDeleteBeforeReplaceDefined() || request.GetDeleteBeforeReplace() {
		transform.Options.DeleteBeforeReplace = new(request.GetDeleteBeforeReplace())
	}
	for _, callback := range callbacks {
		response, err := t.call(ctx, callback, transform)
		if err != nil {
			return nil, err
		}
		transform.Properties = cmp.Or(response.GetProperties(), transform.GetProperties())
		transform.Options = cmp.Or(response.GetOptions(), transform.GetOptions())
	}
	effective := convertTransformRequest(transform)
	effective.PropertyDependencies = request.GetPropertyDependencies()
	effective.SourcePosition, effective.StackTrace = request.GetSourcePosition(), request.GetStackTrace()
	effective.AliasURNs, effective.PackageRef, effective.PluginChecksums = request.GetAliasURNs(), request.GetPackageRef(), request.GetPluginChecksums()
	return effective, nil
}

func convertTransformRequest(transform *rpc.TransformRequest) *rpc.RegisterResourceRequest {
	options := cmp.Or(transform.GetOptions(), &rpc.TransformResourceOptions{})
	return &rpc.RegisterResourceRequest{
		Type: transform.GetType(), Name: transform.GetName(), Custom: transform.GetCustom(), Parent: transform.GetParent(),
		Object: transform.GetProperties(), IgnoreChanges: options.GetIgnoreChanges(), ReplaceOnChanges: options.GetReplaceOnChanges(),
		Version: options.GetVersion(), Aliases: options.GetAliases(), Provider: options.GetProvider(), ImportId: options.GetImport(),
		PluginDownloadURL: options.GetPluginDownloadUrl(), PluginChecksums: options.GetPluginChecksums(), RetainOnDelete: options.RetainOnDelete,
		DeleteBeforeReplace: options.GetDeleteBeforeReplace(), DeleteBeforeReplaceDefined: options.DeleteBeforeReplace != nil,
	}
}

func (t *transformChain) call(ctx context.Context, callback *rpc.Callback, request *rpc.TransformRequest) (*rpc.TransformResponse, error) {
	connection, err := t.connect(callback.GetTarget())
	if err != nil {
		return nil, err
	}
	data, err := proto.Marshal(request)
	if err != nil {
		return nil, err
	}
	result, err := rpc.NewCallbacksClient(connection).Invoke(ctx, &rpc.CallbackInvokeRequest{Token: callback.GetToken(), Request: data})
	if err != nil {
		return nil, err
	}
	response := &rpc.TransformResponse{}
	return response, proto.Unmarshal(result.GetResponse(), response)
}

func (t *transformChain) connect(target string) (connection *grpc.ClientConn, err error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if connection = t.connections[target]; connection == nil {
		if connection, err = rpcproxy.Dial(target); err != nil {
			return nil, err
		}
		if t.connections == nil {
			t.connections = map[string]*grpc.ClientConn{}
		}
		t.connections[target] = connection
	}
	return connection, nil
}

func (t *transformChain) close() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, connection := range t.connections {
		connection.Close()
	}
}
