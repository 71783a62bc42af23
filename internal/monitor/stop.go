package monitor

import (
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/guard"
)

// A loggedStop keeps an SDK from printing a stop a second time.
type loggedStop struct{ stop *guard.StopError }

func (loggedStop) Error() string   { return "Truce stopped the deployment" }
func (e loggedStop) Unwrap() error { return e.stop }

// reportStop logs a stop once, and returns the error for the program. A refresh or a destroy is never stopped.
func (p *Proxy) reportStop(stop *guard.StopError) error {
	isUpdate := p.isUpdate()
	if _, isLogged := p.loggedStops.LoadOrStore(stop, true); !isLogged && isUpdate {
		p.run.Log(rpc.LogSeverity_ERROR, stop.Error())
	} else if !isLogged {
		p.warnOfStop(stop.Decision)
	}
	if !isUpdate {
		p.isPassive.Store(true)
		return nil
	}
	p.isStopped.Store(true)
	return loggedStop{stop}
}

func (p *Proxy) warnOfStop(d guard.Decision) {
	p.run.Log(rpc.LogSeverity_WARNING, "truce: an update of this program would be stopped: "+d.String())
}

// probeUpdate tells an update from a refresh or a destroy where no state migration could, as in the first guarded run.
// Those two commands skip the creation of a custom resource. The next update deletes the probe.
func (p *Proxy) probeUpdate(stackURN string) bool {
	response, err := p.client.RegisterResource(p.ctx, &rpc.RegisterResourceRequest{
		Type: stashType, Name: "truce-stop", Custom: true, Parent: stackURN, SupportsResultReporting: true,
		Object: newStruct(map[string]*structpb.Value{stashInput: structpb.NewBoolValue(true)}),
	})
	return err != nil || !response.GetUnknown()
}
