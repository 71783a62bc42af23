package gosdk

import (
	"errors"
	"reflect"
	"sync"
	"unsafe"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
)

// This file has every use of the SDK's private fields.

var errUnsupportedSDK = errors.New("truce: this release of the Pulumi SDK keeps a program's context where Truce cannot find it. " +
	"Upgrade Truce, or guard the program with `truce run`, which works with any SDK")

// privateState holds the parts of a pulumi.Context that have no accessor.
type privateState struct {
	monitor    *rpc.ResourceMonitorClient
	connection *grpc.ClientConn
	info       pulumi.RunInfo
	stack      pulumi.Resource
	// outputs counts the context's unresolved Outputs.
	outputs interface{ Wait() }
	// callError is the first failure of a call, under the lock of callsDone.
	callsDone *sync.Cond
	callError *error
	// mocks is nil unless the context runs with mocks.
	mocks *pulumi.MockResourceMonitor
}

func findField(parent reflect.Value, name string) reflect.Value {
	if parent = reflect.Indirect(parent); parent.Kind() != reflect.Struct || !parent.CanAddr() {
		return reflect.Value{}
	}
	field := parent.FieldByName(name)
	if !field.IsValid() {
		return field
	}
	return reflect.NewAt(field.Type(), unsafe.Pointer(field.UnsafeAddr())).Elem()
}

// findTypedField returns the address of a struct's field, or nil if it has no field of that name and type.
func findTypedField[T any](parent reflect.Value, name string) *T {
	if field := findField(parent, name); field.IsValid() && field.Type() == reflect.TypeFor[T]() {
		return field.Addr().Interface().(*T)
	}
	return nil
}

func readPrivateState(ctx *pulumi.Context) (*privateState, error) {
	state := findField(reflect.ValueOf(ctx), "state")
	monitor, connection := findTypedField[rpc.ResourceMonitorClient](state, "monitor"), findTypedField[*grpc.ClientConn](state, "monitorConn")
	info, stack, join := findTypedField[pulumi.RunInfo](state, "info"), findTypedField[pulumi.Resource](state, "stack"), findField(state, "join")
	if monitor == nil || *monitor == nil || connection == nil || info == nil || stack == nil || *stack == nil || !join.IsValid() {
		return nil, errUnsupportedSDK
	}
	s := &privateState{monitor: monitor, connection: *connection, info: *info, stack: *stack}
	s.outputs, _ = join.Addr().Interface().(interface{ Wait() })
	s.callError = findTypedField[error](state, "rpcError")
	if callsDone := findTypedField[*sync.Cond](state, "rpcsDone"); callsDone != nil {
		s.callsDone = *callsDone
	}
	if ctx.RunningWithMocks() {
		s.mocks = findTypedField[pulumi.MockResourceMonitor](reflect.ValueOf(*monitor), "mocks")
	}
	if s.outputs == nil || s.callsDone == nil || s.callError == nil || s.mocks == nil && (ctx.RunningWithMocks() || s.connection == nil) {
		return nil, errUnsupportedSDK
	}
	return s, nil
}

// getCallError returns the first failure of a registration, including one whose inputs could not be resolved.
func (s *privateState) getCallError() error {
	s.callsDone.L.Lock()
	defer s.callsDone.L.Unlock()
	return *s.callError
}

// hasResources reports whether the program has declared a resource, or whether that cannot be told.
func (s *privateState) hasResources() bool {
	lock, children := findTypedField[sync.RWMutex](reflect.ValueOf(s.stack), "m"), findField(reflect.ValueOf(s.stack), "children")
	if lock == nil || children.Kind() != reflect.Map {
		return true
	}
	lock.RLock()
	defer lock.RUnlock()
	return children.Len() > 0
}
