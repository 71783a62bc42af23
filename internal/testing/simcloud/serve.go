package simcloud

import (
	"fmt"
	"math"
	"net"
	"strings"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
)

// A Server serves both providers on loopback.
type Server struct {
	// Env is the environment variable, as NAME=value, that attaches the Pulumi CLI to them.
	Env     string
	servers []*grpc.Server
}

// Serve starts the providers. The caller closes the server.
func (c *Cloud) Serve() (*Server, error) {
	s := &Server{}
	var ports []string
	for _, pkg := range []string{Native, Bridged} {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			s.Close()
			return nil, fmt.Errorf("serving %s: %w", pkg, err)
		}
		server := grpc.NewServer(grpc.MaxRecvMsgSize(math.MaxInt32))
		rpc.RegisterResourceProviderServer(server, c.Provider(pkg))
		go server.Serve(listener) //nolint:errcheck // The engine reports a failed connection.
		s.servers = append(s.servers, server)
		ports = append(ports, fmt.Sprintf("%s:%d", pkg, listener.Addr().(*net.TCPAddr).Port))
	}
	s.Env = "PULUMI_DEBUG_PROVIDERS=" + strings.Join(ports, ",")
	return s, nil
}

// Close stops the providers.
func (s *Server) Close() {
	for _, server := range s.servers {
		server.Stop()
	}
}
