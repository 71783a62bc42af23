package monitor

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/proto"

	"github.com/truce-iac/truce/internal/rpcproxy"
)

// A callbackServer serves functions to the engine, from the first one on. The Go SDK's own server would drop the
// options that it does not know.
type callbackServer struct {
	mutex     sync.Mutex
	server    *rpcproxy.Server
	isClosed  bool
	functions map[string]func(request []byte) (proto.Message, error)
}

// addCallback returns the reference by which the engine calls a function.
func addCallback[Request any, Pointer interface {
	*Request
	proto.Message
}](c *callbackServer, function func(Pointer) (proto.Message, error)) (*rpc.Callback, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.isClosed {
		return nil, errors.New("truce: the program has ended")
	}
	if c.server == nil {
		server, err := rpcproxy.Serve(nil, map[string]rpcproxy.Handler{rpc.Callbacks_Invoke_FullMethodName: rpcproxy.Handle(c.invoke)})
		if err != nil {
			return nil, err
		}
		c.server, c.functions = server, map[string]func([]byte) (proto.Message, error){}
	}
	token := rand.Text()
	c.functions[token] = func(data []byte) (proto.Message, error) {
		request := Pointer(new(Request))
		if err := proto.Unmarshal(data, request); err != nil {
			return nil, err
		}
		return function(request)
	}
	return &rpc.Callback{Target: c.server.Address, Token: token, AcceptsByteString: true}, nil
}

func (c *callbackServer) invoke(_ context.Context, request *rpc.CallbackInvokeRequest) (proto.Message, error) {
	c.mutex.Lock()
	function := c.functions[request.GetToken()]
	c.mutex.Unlock()
	if function == nil {
		return nil, errors.New("truce: unknown callback token")
	}
	response, err := function(request.GetRequest())
	if err != nil {
		return nil, err
	}
	data, err := proto.Marshal(response)
	return &rpc.CallbackInvokeResponse{Response: data}, err
}

func (c *callbackServer) close() {
	c.mutex.Lock()
	server := c.server
	c.isClosed, c.server = true, nil
	c.mutex.Unlock()
	if server != nil {
		server.Close()
	}
}
