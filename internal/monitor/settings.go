package monitor

import (
	"context"
	"fmt"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"

	"github.com/truce-iac/truce/internal/config"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/guard"
	"github.com/truce-iac/truce/internal/policies"
)

// ExplainVariable is the environment variable that turns on Options.Explain.
const ExplainVariable = "TRUCE_EXPLAIN"

// Options are what the user chooses.
type Options struct {
	ReportOnly, StablePolicies, Explain bool
	// ConfigFile is empty for the file that is found from the project's directory.
	ConfigFile string
	Observers  []func(guard.Decision)
}

// A Run is one run of a program, as its SDK or language host knows it.
type Run struct {
	Organization, Project, Stack string
	ProjectDirectory             string
	Config                       map[string]string
	IsPreview                    bool
	// Monitor is the engine's resource monitor. It is nil under mocks.
	Monitor grpc.ClientConnInterface
	Log     func(severity rpc.LogSeverity, message string)
	// RunProgram runs the program again as a preview, with address as both its resource monitor and its engine.
	RunProgram func(ctx context.Context, address string) error
	// IsPartial says that the program may have registered resources already.
	IsPartial bool
	// CanYield lets a guard inside the program take over, because that one has the program's options.
	CanYield bool
}

func (p *Proxy) loadSettings() (guard.Settings, error) {
	configuration, err := config.Resolve(p.options.ConfigFile, p.run.ProjectDirectory, policies.ListNames())
	if err != nil {
		return guard.Settings{}, fmt.Errorf("truce: %w", err)
	}
	isExempt := func(policy *policies.Policy) func(...diagnostic.Location) bool {
		return func(locations ...diagnostic.Location) bool {
			return policy.FindExemption(configuration.Settings(), locations...) != nil
		}
	}
	return guard.Settings{
		Catalog: configuration.Catalog(), DefaultAccounts: configuration.DefaultAccounts,
		Checks: guard.Checks{
			DescribeConflict: policies.NewConflictDiagnostic,
			AllowsConflict:   isExempt(policies.OwnershipConflict), AllowsUnguarded: isExempt(policies.UnguardedSide),
		},
		Organization: p.run.Organization, Project: p.run.Project, Stack: p.run.Stack, ProjectDirectory: p.run.ProjectDirectory,
		Config: p.run.Config, IsPreview: p.run.IsPreview, IsPartial: p.run.IsPartial,
		ReportOnly: p.options.ReportOnly, StablePolicies: p.options.StablePolicies,
		OnDecision: p.reportDecision, IsVerbose: p.options.Explain || p.options.ReportOnly || len(p.options.Observers) > 0,
	}, nil
}

func (p *Proxy) reportDecision(d guard.Decision) {
	for _, observe := range p.options.Observers {
		observe(d)
	}
	isProblem := d.Action == guard.Stopped || d.Action == guard.Warned
	switch {
	case p.options.ReportOnly && isProblem:
		p.run.Log(rpc.LogSeverity_WARNING, fmt.Sprintf("truce (report only) would have %s: %s", d.Action, d))
	case p.options.ReportOnly && (d.Action != guard.LeftAlone || p.options.Explain):
		p.run.Log(rpc.LogSeverity_INFO, "truce (report only) would decide: "+d.String())
	case d.Action == guard.Stopped && p.isPassive.Load():
		p.warnOfStop(d)
	case d.Action == guard.Stopped: // reportStop logs it, outside the guard's lock
	case d.Action == guard.Warned:
		p.run.Log(rpc.LogSeverity_WARNING, "truce: "+d.String())
	case p.options.Explain && !p.isPassive.Load():
		p.run.Log(rpc.LogSeverity_INFO, "truce: "+d.String())
	}
}
