// Package transforms gives each cloud relationship of a Pulumi program one owner.
//
//	pulumi.Run(transforms.Wrap(program))
//
// The guard adds ignoreChanges to each unset list that could remove another writer's entries, revokes the entries that
// the program stops declaring, and keeps those that move to another writer. It stops a program that sets both sides.
// docs/transform.md has the details.
package transforms

import (
	"errors"
	"os"

	"github.com/pulumi/pulumi/sdk/v3/go/common/util/cmdutil"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/gosdk"
	"github.com/truce-iac/truce/internal/monitor"
)

// Wrap returns the program under the guard. The result may run any number of times, also concurrently, under
// pulumi.Run, the Automation API or pulumi.WithMocks. In a program that is guarded already, it changes nothing.
//
// An update that may revoke an entry runs the program a second time, as a preview.
func Wrap(program pulumi.RunFunc, options ...Option) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		session, err := install(ctx, program, options)
		if err != nil {
			return err
		}
		err = errPanic
		defer func() { session.EndBody(err) }()
		err = program(ctx) // called from here, because the engine stores every frame of each declaration
		return err
	}
}

var errPanic = errors.New("the program panicked")

// Guard guards the resources that ctx registers from now on, for a component library that does not own the program's
// main function. In a program that is guarded already, it changes nothing. An inline program needs Wrap.
func Guard(ctx *pulumi.Context, options ...Option) error {
	_, err := install(ctx, nil, options)
	return err
}

func install(ctx *pulumi.Context, program pulumi.RunFunc, options []Option) (*gosdk.Session, error) {
	s := settings{Explain: cmdutil.IsTruthy(os.Getenv(monitor.ExplainVariable))}
	for _, option := range options {
		option(&s)
	}
	session, err := gosdk.Install(ctx, program, monitor.Options(s))
	if err != nil && s.ReportOnly {
		_ = ctx.Log.Warn(err.Error(), nil) // the program's own calls fail too if the engine has gone
		return nil, nil
	}
	return session, err
}

// An Option changes what the guard does.
type Option func(*settings)

type settings monitor.Options

// ReportOnly changes nothing and never fails the program. It prints what the guard would do.
func ReportOnly() Option { return func(s *settings) { s.ReportOnly = true } }

// StablePolicies keeps the deployed spelling of a policy document, and the deployed order of inline policies, for as
// long as the program's mean the same.
func StablePolicies() Option { return func(s *settings) { s.StablePolicies = true } }

// ConfigFile reads exemptions and your own relationships from path, instead of the truce.json that is found from the
// project's directory.
func ConfigFile(path string) Option { return func(s *settings) { s.ConfigFile = path } }

// Explain prints every decision with its reason. So does TRUCE_EXPLAIN=1 in the program's environment.
func Explain() Option { return func(s *settings) { s.Explain = true } }

// OnDecision calls observe with every decision, one at a time, before the run of the program ends. observe must not
// declare resources or wait for Outputs.
func OnDecision(observe func(Decision)) Option {
	return func(s *settings) { s.Observers = append(s.Observers, observe) }
}
