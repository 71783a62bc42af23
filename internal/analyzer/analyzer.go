// Package analyzer implements Pulumi's analyzer protocol for the policies.
//
// It does not use the SDK's policyx, which gives stack policies no configuration and fails under
// `pulumi policy analyze`.
package analyzer

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/truce-iac/truce/internal/analyzer/plugin"
	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/config"
	"github.com/truce-iac/truce/internal/plaintext"
	"github.com/truce-iac/truce/internal/policies"
)

// Options adapt the analyzer to a driver other than the policy pack.
type Options struct {
	// Config, if set, replaces the configuration that the Pulumi CLI sends.
	Config *config.Config
	// OnResult, if set, receives the complete result at the end of an operation. The analyzer then reports no
	// violation and prints no note.
	OnResult func(stackName string, result policies.Result) error
}

// Serve runs the analyzer as a Pulumi plugin.
func Serve(options Options) error {
	// The catalog loads lazily. Most stacks need this part, which can load while the CLI connects.
	go catalog.Builtin().LookupType("aws:iam/role:Role")
	return plugin.Serve(newServer(options, os.Stderr))
}

type server struct {
	pulumirpc.UnimplementedAnalyzerServer
	options Options
	// notes receives the lines that are no violations. The CLI shows them among the stack's diagnostics.
	notes io.Writer

	mutex      sync.Mutex
	config     *config.Config
	configured bool
	// deployment has no stack under `pulumi policy analyze`, which reads a state and runs no program.
	deployment *pulumirpc.AnalyzerStackConfigureRequest
	operation  *operation
}

func newServer(options Options, notes io.Writer) *server {
	return &server{options: options, notes: notes, config: cmp.Or(options.Config, config.Default())}
}

func (s *server) ConfigureStack(
	_ context.Context, request *pulumirpc.AnalyzerStackConfigureRequest,
) (*pulumirpc.AnalyzerStackConfigureResponse, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.deployment, s.operation = request, nil
	return &pulumirpc.AnalyzerStackConfigureResponse{}, nil
}

// Configure reassembles the user's file, so that one parser validates it for the pack, the CLI and the guard.
func (s *server) Configure(_ context.Context, request *pulumirpc.ConfigureAnalyzerRequest) (*emptypb.Empty, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.configured = true
	if s.options.Config != nil {
		return &emptypb.Empty{}, nil
	}
	file := map[string]map[string]any{}
	for name, policy := range request.GetPolicyConfig() {
		file[name] = policy.GetProperties().AsMap()
		file[name]["enforcementLevel"] = strings.ToLower(policy.GetEnforcementLevel().String())
	}
	var parsed *config.Config
	text, err := json.Marshal(file)
	if err == nil {
		parsed, err = config.Parse(text, policies.ListNames())
	}
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, plaintext.Line(err.Error()))
	}
	s.config, s.operation = parsed, nil
	return &emptypb.Empty{}, nil
}

func (s *server) getOperation() *operation {
	if s.operation == nil {
		s.operation = newOperation(s.config, s.deployment)
	}
	return s.operation
}

// Analyze receives each resource's inputs before the resource is touched.
func (s *server) Analyze(ctx context.Context, request *pulumirpc.AnalyzeRequest) (*pulumirpc.AnalyzeResponse, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	op := s.getOperation()
	r := op.addResource(request)
	if r == nil || op.stored || s.options.OnResult != nil {
		return &pulumirpc.AnalyzeResponse{}, nil
	}
	response := newResponse(op.analyzeResource(ctx, r))
	return response, op.inventory.getFatalError()
}

// AnalyzeStack receives the outputs and dependencies of all resources, after the last step.
func (s *server) AnalyzeStack(ctx context.Context, request *pulumirpc.AnalyzeStackRequest) (*pulumirpc.AnalyzeResponse, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	op := s.getOperation()
	s.operation = nil
	defer op.inventory.close()
	result := op.analyzeStack(ctx, request.GetResources())
	if err := op.inventory.getFatalError(); err != nil {
		return nil, err
	}
	if s.options.OnResult != nil {
		return &pulumirpc.AnalyzeResponse{}, s.options.OnResult(op.stackName, result)
	}
	unreported, extended := op.partitionReported(result.Diagnostics)
	_, err := io.WriteString(s.notes, op.inventory.formatNote()+formatNotes(result, extended))
	return newResponse(unreported), err
}

// Cancel is the CLI's last call.
func (s *server) Cancel(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.deployment.GetStack() != "" && !s.configured {
		// The CLI rejects an unknown policy that has no level without naming it, and the pack never sees the name.
		fmt.Fprintln(s.notes, packName+`: the configuration did not arrive. If the error is 'invalid enforcement level ""', `+
			`a policy's name is misspelt. Give each policy an "enforcementLevel" to be told which.`)
	}
	return &emptypb.Empty{}, nil
}
