package guard

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/guard/record"
	"github.com/truce-iac/truce/internal/value"
)

// readLiveOutputs reads a registration's remote object once. The result is nil if the object does not exist. It
// releases the lock.
func (g *Guard) readLiveOutputs(r *Registration) (*structpb.Struct, error) {
	var err error
	if !r.isLiveRead {
		g.withoutLock(func() { r.liveOutputs, err = g.readRemoteObject(r.prior, r.request) })
		r.isLiveRead = err == nil
	}
	return r.liveOutputs, err
}

// readRemoteObject reads a prior resource from the cloud through the provider of request. The state keeps the result
// as a read-only resource until the next update.
func (g *Guard) readRemoteObject(p *priorResource, request *rpc.RegisterResourceRequest) (*structpb.Struct, error) {
	if g.ReportOnly {
		return p.outputs, nil
	}
	// A failed read ends the update, so the id is tested first. Where the outputs omit it, it is one of the names.
	ids := []string{p.ID}
	if p.ID == "" {
		for _, producer := range p.catalogType.Producers {
			for _, name := range producer.Names {
				ids = append(ids, lookupText(p.outputs, name))
			}
		}
		for _, w := range p.catalogType.Writers {
			for _, name := range w.Names[w.OwningSide()].Inputs() {
				ids = append(ids, lookupText(p.outputs, name))
			}
		}
		ids = slices.Compact(ids)
	}
	var failures []error
	ids = slices.DeleteFunc(ids, func(id string) bool { return id == "" })
	for _, id := range ids {
		exists, err := g.checkExists(request, id)
		if err != nil {
			failures = append(failures, err)
		} else if exists {
			return g.engine.ReadResource(newReadRequest(p, request, id))
		}
	}
	if len(failures) == len(ids) {
		return nil, fmt.Errorf("read its current state from the cloud: %w", errors.Join(append(failures, errNoID)[0]))
	}
	return nil, nil
}

var errNoID = errors.New("its outputs have no id")

func (g *Guard) checkExists(request *rpc.RegisterResourceRequest, id string) (bool, error) {
	return g.engine.ExistsResource(&rpc.ExistsResourceRequest{
		Type: request.GetType(), Id: id, Provider: request.GetProvider(), Version: request.GetVersion(),
		PluginDownloadURL: request.GetPluginDownloadURL(), PluginChecksums: request.GetPluginChecksums(), PackageRef: request.GetPackageRef(),
	})
}

func newReadRequest(p *priorResource, request *rpc.RegisterResourceRequest, id string) *rpc.ReadResourceRequest {
	read := &rpc.ReadResourceRequest{
		Type: p.Type, Name: readPrefix + string(record.Hash(p.URN)), Id: id, AcceptSecrets: true,
		Provider: request.GetProvider(), Version: request.GetVersion(), PluginDownloadURL: request.GetPluginDownloadURL(),
		PluginChecksums: request.GetPluginChecksums(), PackageRef: request.GetPackageRef(),
	}
	if p.storedInputs == nil {
		read.Properties = p.outputs
	}
	for _, name := range slices.Sorted(maps.Keys(p.outputs.GetFields())) {
		if value.ContainsSecret(value.DecodeProto(p.outputs.GetFields()[name])) && name != "id" {
			read.AdditionalSecretOutputs = append(read.AdditionalSecretOutputs, name)
		}
	}
	return read
}
