package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/history"
	"github.com/truce-iac/truce/internal/testing/simcloud"
)

const motoStartTimeout = 2 * time.Minute

// A motoBackend is terraform-provider-aws behind the Pulumi Terraform bridge, on moto. It serves one stack at a time.
type motoBackend struct {
	moto       *exec.Cmd
	cloud      *motoCloud
	bridge     *harness.Bridge
	connection *grpc.ClientConn
}

// findMotoExecutables returns the paths of moto_server and terraform-provider-aws in one conda prefix: the one that
// TRUCE_CONDA_PREFIX names, else the one of moto_server on PATH.
func findMotoExecutables() (moto, provider string, err error) {
	const hint = "set TRUCE_CONDA_PREFIX to a conda prefix with moto and terraform-provider-aws"
	moto = "moto_server"
	if prefix := os.Getenv("TRUCE_CONDA_PREFIX"); prefix != "" {
		moto = filepath.Join(prefix, "bin", moto)
	}
	if moto, err = exec.LookPath(moto); err != nil {
		return "", "", fmt.Errorf("%s: %w", hint, err)
	}
	pattern := filepath.Join(filepath.Dir(moto), "../plugins/*/hashicorp/aws/*/*/terraform-provider-aws*")
	providers, _ := filepath.Glob(pattern) // A malformed pattern matches nothing.
	if len(providers) == 0 {
		return "", "", fmt.Errorf("%s: no file matches %s", hint, pattern)
	}
	return moto, providers[0], nil
}

func startMotoBackend(ctx context.Context) (_ *motoBackend, err error) {
	motoPath, providerPath, err := findMotoExecutables()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := listener.Addr().(*net.TCPAddr)
	listener.Close()
	b := &motoBackend{moto: exec.Command(motoPath, "--host", address.IP.String(), "--port", fmt.Sprint(address.Port))}
	b.moto.Env = []string{"PATH=" + filepath.Dir(motoPath), "MOTO_IAM_LOAD_MANAGED_POLICIES=true", "AWS_EC2_METADATA_DISABLED=true"}
	if err := b.moto.Start(); err != nil {
		return nil, err
	}
	b.cloud = newMotoCloud(address.String())
	defer func() {
		if err != nil {
			err = errors.Join(err, b.Close())
		}
	}()
	options := harness.BridgeOptions{
		Package: simcloud.Bridged, Version: history.BridgedVersion, Executable: providerPath,
		Tokens: map[string]string{}, IDProperties: map[string]string{},
		Env: []string{
			"AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_REGION=" + simcloud.DefaultRegion, "AWS_EC2_METADATA_DISABLED=true",
			"AWS_ENDPOINT_URL=" + b.cloud.proxy.URL, "HTTPS_PROXY=" + b.cloud.proxy.URL,
		},
	}
	for _, typeName := range history.ListBridgedTypeNames() {
		options.Tokens[formatTerraformType(typeName)] = history.Token(simcloud.Bridged, typeName)
		// These two overrides are those of pulumi-aws.
		if owner, isExclusive := strings.CutSuffix(typeName, "PolicyAttachmentsExclusive"); isExclusive {
			options.IDProperties[formatTerraformType(typeName)] = strings.ToLower(owner) + "Name"
		}
		if strings.HasSuffix(typeName, "PolicyAttachment") {
			options.DeleteBeforeReplace = append(options.DeleteBeforeReplace, formatTerraformType(typeName))
		}
	}
	if b.bridge, err = harness.StartBridge(ctx, options); err != nil {
		return nil, err
	}
	if b.connection, err = grpc.NewClient(fmt.Sprint("127.0.0.1:", b.bridge.Port), grpc.WithTransportCredentials(insecure.NewCredentials())); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(motoStartTimeout); ; time.Sleep(time.Second / 4) {
		response, err := http.Get("http://" + address.String() + "/moto-api/")
		if err == nil {
			return b, response.Body.Close()
		} else if ctx.Err() != nil || time.Now().After(deadline) {
			return nil, fmt.Errorf("wait for moto_server: %w", err)
		}
	}
}

// formatTerraformType converts "RolePolicy" to "aws_iam_role_policy".
func formatTerraformType(typeName string) string {
	name := []rune("aws_iam")
	for _, r := range typeName {
		if unicode.IsUpper(r) {
			name = append(name, '_')
		}
		name = append(name, unicode.ToLower(r))
	}
	return string(name)
}

func (b *motoBackend) Close() (err error) {
	if b.connection != nil {
		err = b.connection.Close()
	}
	if b.bridge != nil {
		err = errors.Join(err, b.bridge.Close())
	}
	b.cloud.proxy.Close()
	err = errors.Join(err, b.moto.Process.Kill())
	_ = b.moto.Wait() // It reports the kill.
	return err
}

// openStack is a history.Opener. Closing the stack empties the account.
func (b *motoBackend) openStack(context.Context) (history.Stack, history.Cloud, error) {
	connect := func(string) grpc.ClientConnInterface { return failingConnection{b.connection, b.cloud} }
	return &inProcessStack{name: history.InitialStackName, connectProvider: connect, closeCloud: b.cloud.reset}, b.cloud, nil
}

// A failingConnection injects the cloud's faults into provider operations, and logs every failed one.
type failingConnection struct {
	grpc.ClientConnInterface
	cloud *motoCloud
}

func (c failingConnection) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	invoke := func() error { return c.ClientConnInterface.Invoke(ctx, method, request, reply, options...) }
	var logicalName string
	switch request := request.(type) {
	case interface { // Create and Update
		GetName() string
		GetPreview() bool
	}:
		if !request.GetPreview() {
			logicalName = request.GetName()
		}
	case *rpc.DeleteRequest:
		logicalName = request.GetName()
	}
	if logicalName == "" {
		return invoke()
	}
	return status.Convert(c.cloud.runOperation(logicalName, invoke)).Err()
}
