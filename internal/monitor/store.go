package monitor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/guard"
	"github.com/truce-iac/truce/internal/guard/record"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// The outputs of a component can be written once in an update. So the record is written at the end, and the journal
// component's sequence before the first change. Each journal is a read of the engine's own Stash type, which can be
// repeated, is stored at once, and is discarded by the next update without showing as a change.
const (
	componentName = "truce"
	journalType   = "truce:index:Journal"
	stashType     = "pulumi:index:Stash"
	journalPrefix = "truce-journal-"

	versionOutput, listsOutput, sequenceOutput, stashInput = "version", "lists", "sequence", "input"
)

// A store keeps the record and the journals in the stack's state.
type store struct {
	ctx                   context.Context
	client                rpc.ResourceMonitorClient
	isPreview             bool
	recordURN, journalURN string
	// recordSequence is that of the stored record, and sequence that of this update.
	recordSequence, sequence int
	markUnfinished           func() error

	// writing serializes the journals. Those that wait meanwhile are merged into pending, which mutex protects.
	writing, mutex sync.Mutex
	pending        *journalBatch
}

type journalBatch struct {
	journal *record.Record
	write   func() error
}

func newStruct(fields map[string]*structpb.Value) *structpb.Struct {
	return &structpb.Struct{Fields: fields}
}

// invoke calls one of the engine's own functions.
func (s *store) invoke(token, parameter, argument string) (map[string]*structpb.Value, error) {
	response, err := s.client.Invoke(s.ctx, &rpc.ResourceInvokeRequest{
		Tok: token, Args: newStruct(map[string]*structpb.Value{parameter: structpb.NewStringValue(argument)}),
	})
	if failures := response.GetFailures(); len(failures) > 0 {
		err = errors.New(failures[0].GetReason())
	}
	return response.GetReturn().GetFields(), err
}

const getResourceToken = "pulumi:pulumi:getResource"

// getResource returns the id and the outputs of a resource that this deployment has registered. A component has its
// old outputs until it registers new ones.
func (s *store) getResource(urn string) (*rpc.RegisterResourceResponse, error) {
	result, err := s.invoke(getResourceToken, "urn", urn)
	if err != nil {
		return nil, err
	}
	return &rpc.RegisterResourceResponse{Urn: urn, Id: result["id"].GetStringValue(), Object: newStruct(value.GetProtoFields(result["state"]))}, nil
}

// openComponent registers one of the two components, and returns its old outputs. Unknown says that it is new and
// not targeted.
func (s *store) openComponent(token, stackURN string, migrations ...*rpc.Callback) (*rpc.RegisterResourceResponse, error) {
	response, err := s.client.RegisterResource(s.ctx, &rpc.RegisterResourceRequest{
		Type: token, Name: componentName, Parent: stackURN, AcceptSecrets: true, StateMigrations: migrations,
	})
	if err != nil {
		return nil, err
	}
	state, err := s.getResource(response.GetUrn())
	if err == nil {
		state.Unknown = response.GetUnknown()
	}
	return state, err
}

func getText(outputs *structpb.Struct, name string) string {
	v, _ := value.OpenProtoSecret(outputs.GetFields()[name])
	return v.GetStringValue()
}

// parseHistory reads the outputs of the two components.
func (s *store) parseHistory(recordOutputs, journalOutputs *structpb.Struct) (history guard.History, err error) {
	switch version, text := recordOutputs.GetFields()[versionOutput], getText(recordOutputs, listsOutput); {
	case version == nil:
	case version.GetNumberValue() == 1:
		history.Version1, err = record.ParseVersion1(text)
	case version.GetNumberValue() == record.Version:
		if history.Record, err = record.Parse(text); err == nil {
			s.recordSequence = history.Record.Sequence
		}
	default:
		return history, fmt.Errorf("the stack's %s has version %v, and this release reads up to version %d. Upgrade Truce",
			resource.GuardRecordType, version.GetNumberValue(), record.Version)
	}
	if err != nil {
		return history, fmt.Errorf("parse output %q of %s: %w", listsOutput, resource.GuardRecordType, err)
	}
	started := int(journalOutputs.GetFields()[sequenceOutput].GetNumberValue())
	history.IsInterrupted, s.sequence = started > s.recordSequence, max(started, s.recordSequence)+1
	s.markUnfinished = sync.OnceValue(func() error {
		return s.writeOutput(s.journalURN, sequenceOutput, structpb.NewNumberValue(float64(s.sequence)))
	})
	return history, nil
}

func (s *store) writeOutput(urn, name string, v *structpb.Value) error {
	if s.isPreview {
		v = structpb.NewStringValue(value.UnknownText) // an update plan then allows any value
	}
	outputs := map[string]*structpb.Value{name: v}
	if urn == s.recordURN {
		outputs[name], outputs[versionOutput] = value.NewProtoSecret(v), structpb.NewNumberValue(record.Version)
	}
	_, err := s.client.RegisterResourceOutputs(s.ctx, &rpc.RegisterResourceOutputsRequest{Urn: urn, Outputs: newStruct(outputs)})
	return err
}

// encode returns a text that must be stored as a secret: its digests are of names that may be secret, and are short
// enough to guess.
func (s *store) encode(r *record.Record) *structpb.Value {
	r.Sequence = s.sequence
	return structpb.NewStringValue(r.Encode())
}

func (s *store) writeRecord(r *record.Record) error {
	if s.isPreview {
		if err := s.markUnfinished(); err != nil {
			return err
		}
	}
	return s.writeOutput(s.recordURN, listsOutput, s.encode(r))
}

// WriteJournal implements guard.Engine.
func (s *store) WriteJournal(journal *record.Record) error {
	if err := s.markUnfinished(); err != nil || journal == nil {
		return err
	}
	s.mutex.Lock()
	if s.pending == nil {
		s.pending = &journalBatch{record.New(), sync.OnceValue(s.writePending)}
	}
	batch := s.pending
	batch.journal.Merge(journal)
	s.mutex.Unlock()
	return batch.write()
}

func (s *store) writePending() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mutex.Lock()
	journal := s.pending.journal
	s.pending = nil
	s.mutex.Unlock()
	_, err := s.client.ReadResource(s.ctx, &rpc.ReadResourceRequest{
		Type: stashType, Name: journalPrefix + rand.Text()[:12], Id: componentName, AcceptSecrets: true,
		Properties: newStruct(map[string]*structpb.Value{stashInput: value.NewProtoSecret(s.encode(journal))}),
	})
	return err
}

// parseJournal returns nil for a journal that the record already has.
func (s *store) parseJournal(outputs *structpb.Struct) (*record.Record, error) {
	journal, err := record.Parse(getText(outputs, stashInput))
	if err != nil {
		return nil, fmt.Errorf("parse a journal of %s: %w", journalType, err)
	}
	if journal.Sequence <= s.recordSequence {
		return nil, nil
	}
	return journal, nil
}
