// Package rpcproxy serves a gRPC proxy on loopback. It forwards messages without decoding them, so it preserves
// methods and fields that are newer than the SDK. It requires the run's token as Pulumi's servers do.
package rpcproxy

import (
	"context"
	"errors"
	"io"
	"math"
	"net"
	"os"
	"runtime"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/truce-iac/truce/internal/rpcauth"
)

// windowSize is a fixed flow control window, which saves the pings that estimate a window on every request.
const windowSize = 16 << 20

// A Message is an undecoded message: all of its fields are unknown fields.
type Message = emptypb.Empty

// A Handler serves one unary method. Its context has the request's metadata as outgoing metadata.
type Handler func(ctx context.Context, request *Message) (proto.Message, error)

// Handle returns a Handler that decodes the request.
func Handle[Request any, Pointer interface {
	*Request
	proto.Message
}](handler func(context.Context, Pointer) (proto.Message, error)) Handler {
	return func(ctx context.Context, raw *Message) (proto.Message, error) {
		request := Pointer(new(Request))
		if err := proto.Unmarshal(raw.ProtoReflect().GetUnknown(), request); err != nil {
			return nil, status.Error(codes.InvalidArgument, err.Error())
		}
		return handler(ctx, request)
	}
}

// Discard is a Handler that returns an empty response.
func Discard(context.Context, *Message) (proto.Message, error) { return &Message{}, nil }

// Dial returns a connection to a Pulumi server. It passes the trailers of a response on to the proxied call, if the
// context belongs to one.
func Dial(address string) (*grpc.ClientConn, error) {
	forwardTrailers := func(
		ctx context.Context, method string, request, response any, connection *grpc.ClientConn, invoke grpc.UnaryInvoker,
		options ...grpc.CallOption,
	) error {
		var trailers metadata.MD
		err := invoke(ctx, method, request, response, connection, append(options, grpc.Trailer(&trailers))...)
		if err != nil {
			_ = grpc.SetTrailer(ctx, filterMetadata(trailers)) // fails only outside a proxied call
		}
		return err
	}
	return grpc.NewClient("passthrough:///"+address, append(rpcauth.NewDialOptions(),
		grpc.WithNoProxy(), grpc.WithChainUnaryInterceptor(forwardTrailers),
		grpc.WithStaticStreamWindowSize(windowSize), grpc.WithStaticConnWindowSize(windowSize),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))...)
}

// filterMetadata removes the keys that each connection sets for itself.
func filterMetadata(values metadata.MD) metadata.MD {
	for _, key := range []string{"authorization", ":authority", "content-type", "user-agent", "grpc-accept-encoding"} {
		delete(values, key)
	}
	return values
}

// A Server is a running proxy.
type Server struct {
	// Address is the server's host and port.
	Address string
	server  *grpc.Server
	stopped chan struct{}
}

// Serve starts a server. handlers are keyed by full method name. Other methods go to upstream, or fail if it is nil.
func Serve(upstream grpc.ClientConnInterface, handlers map[string]Handler) (*Server, error) {
	options, err := rpcauth.NewServerOptions(os.Stderr)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	serveStream := func(_ any, stream grpc.ServerStream) error {
		method, _ := grpc.MethodFromServerStream(stream)
		incoming, _ := metadata.FromIncomingContext(stream.Context())
		ctx := metadata.NewOutgoingContext(stream.Context(), filterMetadata(incoming))
		switch handler := handlers[method]; {
		case handler != nil:
			return serveUnary(ctx, stream, handler)
		case upstream == nil:
			return status.Errorf(codes.Unimplemented, "unknown method %s", method)
		}
		return forwardStream(ctx, stream, upstream, method)
	}
	s := &Server{Address: listener.Addr().String(), stopped: make(chan struct{})}
	s.server = grpc.NewServer(append(options, grpc.UnknownServiceHandler(serveStream), grpc.MaxRecvMsgSize(math.MaxInt32),
		grpc.StaticStreamWindowSize(windowSize), grpc.StaticConnWindowSize(windowSize),
		grpc.NumStreamWorkers(uint32(4*runtime.GOMAXPROCS(0))))...)
	go func() {
		defer close(s.stopped)
		_ = s.server.Serve(listener) // clients report a server that they cannot reach
	}()
	return s, nil
}

// Close stops the server and cancels its calls.
func (s *Server) Close() {
	s.server.Stop()
	<-s.stopped
}

func serveUnary(ctx context.Context, stream grpc.ServerStream, handler Handler) error {
	request := &Message{}
	if err := stream.RecvMsg(request); err != nil {
		return err
	}
	response, err := handler(ctx, request)
	if err != nil {
		return err
	}
	return stream.SendMsg(response)
}

// forwardStream copies messages in both directions, which covers unary and streaming methods.
func forwardStream(ctx context.Context, client grpc.ServerStream, upstream grpc.ClientConnInterface, method string) error {
	server, err := upstream.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, method)
	if err != nil {
		return err
	}
	go func() {
		_ = copyMessages(server.SendMsg, client.RecvMsg) // a failure also ends the responses
		_ = server.CloseSend()
	}()
	err = copyMessages(client.SendMsg, server.RecvMsg)
	client.SetTrailer(filterMetadata(server.Trailer()))
	return err
}

func copyMessages(send, receive func(any) error) error {
	for {
		message := &Message{}
		err := receive(message)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = send(message)
		}
		if err != nil {
			return err
		}
	}
}
