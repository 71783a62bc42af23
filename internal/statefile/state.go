package statefile

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// A State is one stack's resources at one time.
type State struct {
	// Name is "org/project/stack" if the file has the organization, else "project/stack". It is empty for an export
	// without resources.
	Name    string
	Lineage Lineage
	// ResourceCount counts all resources, and Resources holds those that Options selects.
	ResourceCount int
	Resources     []*resource.Resource
	// Packages lists the packages of the resources that providers manage, in sorted order.
	Packages []string
	// Secrets holds the texts of Options.Secrets and of the secrets that the file has in plain text.
	Secrets   *value.SecretSet
	Unchecked []resource.Note
}

// ErrUnrelated matches the error for valid JSON that is not of the requested kind.
var ErrUnrelated = errors.New("not a file that Pulumi wrote")

// An unrelatedError is ErrUnrelated with a specific message.
type unrelatedError string

func (u unrelatedError) Error() string { return string(u) }
func (unrelatedError) Unwrap() error   { return ErrUnrelated }

// maxStateVersion is the newest supported version of the state format.
const maxStateVersion = 4

// knownFeatures are the additions of version 4. None changes the meaning of a resource's properties.
var knownFeatures = []string{
	"refreshBeforeUpdate", "views", "hooks", "taint", "replaceWith", "snippets-prototype", "extensionParameterization",
	"byteString",
}

// ReadState reads the output of `pulumi stack export`, or a self-managed backend's checkpoint.
func ReadState(r io.Reader, options Options) (*State, error) {
	s := &stateReader{converter: newConverter(options), providers: map[string]*resource.Provider{}}
	err := readDocument(r, s.readTopField)
	switch {
	case s.isPreview:
		return nil, unrelatedError("a preview, not a state; `truce plan` reads it")
	case !s.isState && (err == nil || s.hasUnknownField || errors.Is(err, ErrUnrelated)):
		return nil, unrelatedError("not a Pulumi state; expected the output of `pulumi stack export`, or a checkpoint")
	case s.version > maxStateVersion:
		return nil, fmt.Errorf("state version %v is newer than this Truce, which reads versions 1 to %d",
			s.version, maxStateVersion)
	case err != nil:
		return nil, err
	}
	return s.buildState(), nil
}

type stateReader struct {
	converter
	state                               State
	record                              record
	version                             float64
	isState, isPreview, hasUnknownField bool

	stackName string
	providers map[string]*resource.Provider // by reference
	origins   []resourceOrigin              // parallel to state.Resources
}

// A resourceOrigin holds the fields of a record that are needed once all providers are known.
type resourceOrigin struct {
	providerReference string
	hasStoredInputs   bool
}

func (s *stateReader) readTopField(dec *jsontext.Decoder, name []byte) error {
	field := string(name)
	switch kind := dec.PeekKind(); {
	case kind == 0:
	case field == "version" && kind == '0':
		return json.UnmarshalDecode(dec, &s.version)
	case field == "features" && kind == '[':
		return s.readFeatures(dec)
	case field == "deployment" && kind == 'n' && s.version > 0:
		s.isState = true
	case (field == "deployment" || field == "latest") && kind == '{':
		return s.readDeployment(dec)
	case field == "checkpoint" && kind == '{':
		return forEachField(dec, func(name []byte) error {
			s.isState = s.isState || string(name) == "stack" && s.version > 0
			return s.readTopField(dec, name) // an unversioned checkpoint has these fields at the top level
		})
	case field == "stack" && kind == '"':
		return json.UnmarshalDecode(dec, &s.stackName)
	case field == "changeSummary":
		s.isPreview = !s.isState
	case field != "config":
		s.hasUnknownField = true
	}
	return dec.SkipValue()
}

func (s *stateReader) readFeatures(dec *jsontext.Decoder) error {
	var features []any
	err := json.UnmarshalDecode(dec, &features)
	for _, feature := range features {
		if name, _ := feature.(string); !slices.Contains(knownFeatures, name) {
			s.addNote("", fmt.Sprintf("the state uses the feature %q, which this Truce does not know", name))
		}
	}
	return err
}

func (s *stateReader) addNote(urn, reason string) {
	s.state.Unchecked = append(s.state.Unchecked, resource.Note{URN: urn, Reason: reason})
}

func (s *stateReader) readDeployment(dec *jsontext.Decoder) error {
	return forEachField(dec, func(name []byte) error {
		switch string(name) {
		case "manifest":
			s.isState = s.isState || dec.PeekKind() == '{'
			var manifest any
			err := json.UnmarshalDecode(dec, &manifest)
			s.state.Lineage.setTime(manifest)
			return err
		case "resources":
			s.isState = s.isState || s.version > 0 && dec.PeekKind() == '['
			return forEachElement(dec, func() error { return s.readResource(dec) })
		case "pending_operations":
			return forEachElement(dec, func() error { return s.readPendingOperation(dec) })
		}
		return dec.SkipValue()
	})
}

func (s *stateReader) readPendingOperation(dec *jsontext.Decoder) error {
	var operation struct {
		Resource record `json:"resource"`
	}
	err := json.UnmarshalDecode(dec, &operation)
	if len(s.Properties(operation.Resource.Type)) > 0 {
		s.addNote(operation.Resource.URN, "an operation on it was under way, so the state may not show what it wrote")
	}
	return err
}

func (s *stateReader) readResource(dec *jsontext.Decoder) error {
	rec := &s.record
	if err := rec.UnmarshalJSONFrom(dec); err != nil {
		return err
	}
	if s.state.ResourceCount++; s.state.ResourceCount == 1 {
		urn, _ := resource.ParseURN(rec.URN)
		s.state.Name, s.isState = urn.StackName(), true
	}
	s.collectSecrets(rec)
	s.addPackage(rec)
	r, err := s.convertResource(rec, s.selectProperties(rec))
	s.state.Lineage.addRecord(rec, r)
	switch {
	case resource.IsProviderType(rec.Type):
		s.providers[resource.FormatProviderReference(rec.URN, rec.ID)], err = s.convertProvider(rec)
	case r != nil:
		r.ApplyGuardMarkers()
		s.state.Resources = append(s.state.Resources, r)
		s.origins = append(s.origins, resourceOrigin{rec.Provider, rec.hasOutput(s.getStoredInputs(rec.Type))})
	}
	return err
}

func (s *stateReader) buildState() *State {
	state := s.state // a copy, which does not keep the reader's buffers alive
	if strings.Count(s.stackName, "/") == 2 || state.Name == "" {
		state.Name = s.stackName
	}
	s.finishSecrets()
	state.Packages, state.Secrets = s.packages, new(s.secrets)
	activeURNs := map[string]bool{}
	hasPassive := slices.ContainsFunc(state.Resources, func(r *resource.Resource) bool { return r.Passive })
	for i, r := range state.Resources {
		reference := s.origins[i].providerReference
		if reference != "" && s.providers[reference] == nil {
			urn, _ := resource.ParseProviderReference(reference)
			s.providers[reference] = resource.NewUnknownProvider(urn)
		}
		r.Provider = s.providers[reference]
		s.markSecrets(r.Inputs, r.Outputs)
		if s.origins[i].hasStoredInputs && s.mayLoseSecretMarks(r) {
			for name, input := range r.Inputs {
				r.Inputs[name] = value.Secret{Value: input}
			}
		}
		if hasPassive && !r.Passive {
			activeURNs[r.URN] = true
		}
	}
	// A replaced resource that is pending deletion has its successor's URN, so the two would resolve to one object.
	state.Resources = slices.DeleteFunc(state.Resources, func(r *resource.Resource) bool {
		return r.Passive && activeURNs[r.URN]
	})
	return &state
}
