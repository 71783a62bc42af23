package languagehost

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"

	"github.com/truce-iac/truce/internal/rpcproxy"
)

// A process is a running real host.
type process struct {
	command    *exec.Cmd
	stdout     *bufio.Reader
	connection *grpc.ClientConn
	client     rpc.LanguageRuntimeClient
}

// startProcess starts a host and connects to the port that it prints. The host is interrupted when ctx ends.
func startProcess(ctx context.Context, executable string, arguments []string, stderr io.Writer) (*process, error) {
	command := exec.CommandContext(ctx, executable, arguments...)
	command.Stderr = stderr
	command.Cancel = func() error {
		if command.Process.Signal(os.Interrupt) != nil { // Windows has no such signal
			return command.Process.Kill()
		}
		return nil
	}
	stdout, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, err
	}
	p := &process{command: command, stdout: bufio.NewReader(stdout)}
	line, _ := p.stdout.ReadString('\n') // without a whole line, the next check fails
	port, err := strconv.Atoi(strings.TrimSpace(line))
	if err != nil {
		_ = p.kill() // it has usually exited
		return nil, errors.Join(fmt.Errorf("%s did not print its port", executable), command.Wait())
	}
	if p.connection, err = rpcproxy.Dial("127.0.0.1:" + strconv.Itoa(port)); err != nil {
		return nil, errors.Join(err, p.kill())
	}
	p.connection.Connect()
	p.client = rpc.NewLanguageRuntimeClient(p.connection)
	return p, nil
}

// wait copies the rest of the host's standard output, which includes the program's, until the host exits.
func (p *process) wait(stdout io.Writer) error {
	defer p.connection.Close()
	_, copyError := io.Copy(stdout, p.stdout)
	return errors.Join(p.command.Wait(), copyError)
}

func (p *process) kill() error { return p.command.Process.Kill() }
