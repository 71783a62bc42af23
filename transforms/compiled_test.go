package transforms_test

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/simcloud"
	"github.com/truce-iac/truce/transforms"
)

// programVariable makes the test executable run one of compiledPrograms.
const programVariable = "TRUCE_TEST_PROGRAM"

// declareWithLibrary installs the guard after an attachment, as a component library would.
func declareWithLibrary(roleInputs pulumi.Map, isAttached bool) pulumi.RunFunc {
	return newProgram(simcloud.NativeNew, func(a app) {
		if isAttached {
			awaitOutput(a, a.addResource(attachment, "early", pulumi.Map{"role": pulumi.String("worker"), "policyArn": pulumi.String(readOnly)}).URN())
		}
		must(transforms.Guard(a.Context))
		a.addRole("worker", withInput(roleInputs, "roleName", pulumi.String("worker")))
	})
}

var compiledPrograms = map[string]pulumi.RunFunc{
	"list":          transforms.Wrap(newProgram(simcloud.NativeNew, declareRoleList(admin, readOnly))),
	"attachment":    transforms.Wrap(newProgram(simcloud.NativeNew, declareAttachments(readOnly))),
	"conflict":      transforms.Wrap(newProgram(simcloud.NativeNew, declareBothSides)),
	"library list":  declareWithLibrary(pulumi.Map{"managedPolicyArns": pulumi.ToStringArray([]string{admin, readOnly})}, false),
	"library unset": declareWithLibrary(nil, true),
}

func TestMain(m *testing.M) {
	if program := compiledPrograms[os.Getenv(programVariable)]; program != nil {
		pulumi.Run(program)
		return
	}
	m.Run()
}

// compiledHost starts a program in its own process, as Pulumi's Go language host does.
type compiledHost struct {
	rpc.UnimplementedLanguageRuntimeServer
	programName string
}

func (compiledHost) GetRequiredPackages(context.Context, *rpc.GetRequiredPackagesRequest) (*rpc.GetRequiredPackagesResponse, error) {
	return &rpc.GetRequiredPackagesResponse{}, nil
}

func (h compiledHost) Run(ctx context.Context, request *rpc.RunRequest) (*rpc.RunResponse, error) {
	executable, err := os.Executable()
	command := exec.CommandContext(ctx, executable)
	command.Env = append(os.Environ(), programVariable+"="+h.programName,
		pulumi.EnvOrganization+"="+request.GetOrganization(), pulumi.EnvProject+"="+request.GetProject(), pulumi.EnvStack+"="+request.GetStack(),
		pulumi.EnvMonitor+"="+request.GetMonitorAddress(), pulumi.EnvEngine+"="+request.GetArgs()[0],
		pulumi.EnvDryRun+"="+strconv.FormatBool(request.GetDryRun()))
	return &rpc.RunResponse{Bail: errors.Join(err, command.Run()) != nil}, nil
}

func (s stack) upCompiled(programName string) (harness.Result, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(s.t, err)
	server := grpc.NewServer()
	rpc.RegisterLanguageRuntimeServer(server, compiledHost{programName: programName})
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	return s.Run(s.t.Context(), nil, "up", "--yes", "--client", listener.Addr().String())
}

func TestCompiledProgramLooksAheadInASecondProcess(t *testing.T) {
	t.Parallel()
	for _, programs := range [][]string{{"list", "attachment"}, {"library list", "library unset", "library unset"}} {
		t.Run(programs[0], func(t *testing.T) {
			s := newStack(t, "")
			for _, name := range programs {
				_, err := s.upCompiled(name)
				require.NoError(t, err)
			}
			assert.Equal(t, []string{admin}, s.listDetached())
		})
	}
}

func TestCompiledProgramPrintsAStopOnce(t *testing.T) {
	result, err := newStack(t, "").upCompiled("conflict")
	require.Error(t, err)
	assert.Equal(t, 1, countInDiagnostics(result.Output(), "ownership-conflict"), result.Output())
	assert.NotContains(t, result.Output(), "unhandled")
}
