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

var (
	errNotPreview    = errors.New("not a preview; expected the output of `pulumi preview --json`")
	errFailedPreview = errors.New("the preview failed, so it may lack steps; run it without --json to see why")
)

// ReadPreview reads the output of `pulumi preview --json`. Of a resource that changes, it keeps every input.
func ReadPreview(r io.Reader, options Options) (*resource.Preview, error) {
	p := &previewReader{converter: newConverter(options), providers: map[providerKey]*resource.Provider{}}
	err := readDocument(r, p.readTopField)
	switch {
	case p.isState:
		return nil, errors.New("a state, not a preview; `truce audit` reads it")
	case p.isEventStream:
		return nil, errors.New("a stream of engine events; use `pulumi preview --json` without PULUMI_ENABLE_STREAMING_JSON_PREVIEW")
	case errors.Is(err, ErrUnrelated):
		return nil, errNotPreview
	case err != nil:
		return nil, err
	case p.hasError && !p.AllowFailure, p.summary == nil && p.stackName != "" && !p.AllowFailure:
		return nil, errFailedPreview
	case p.summary == nil && p.stackName == "":
		return nil, errNotPreview
	case p.hasRefreshStep && !p.hasProgramStep:
		return nil, errors.New("the preview of a refresh, which does not run the program; use `pulumi preview --refresh --json`")
	}
	p.finishSecrets()
	preview := &resource.Preview{
		Stack: p.stackName, Steps: p.mergeSteps(), HidesSames: p.summary["same"] > p.sameCount, ChangedPackages: p.packages,
	}
	for _, count := range p.summary {
		preview.Count += count
	}
	return preview, nil
}

type previewReader struct {
	converter
	stackName string
	config    map[string]string
	summary   map[string]int
	steps     []*rawStep
	providers map[providerKey]*resource.Provider
	sameCount int

	hasError, hasRefreshStep, hasProgramStep, isState, isEventStream bool
}

// A providerKey identifies a provider in the old (0) or the new (1) state.
type providerKey struct {
	stateIndex int
	urn        string
}

// A rawStep is a step as the engine reports it. A replacement consists of three.
type rawStep struct {
	op, urn  string
	old, new *resource.Resource
	// providerReferences are those of old and new.
	providerReferences [2]string
	changed            []string
	// isRetained and hasStoredInputs apply to old.
	isRetained, hasStoredInputs bool
}

func (p *previewReader) readTopField(dec *jsontext.Decoder, name []byte) error {
	switch string(name) {
	case "config":
		return json.UnmarshalDecode(dec, &p.config)
	case "changeSummary":
		return json.UnmarshalDecode(dec, &p.summary)
	case "steps":
		return forEachElement(dec, func() error { return p.readStep(dec) })
	case "diagnostics":
		return forEachElement(dec, func() error {
			var diagnostic struct {
				Severity string `json:"severity"`
			}
			err := json.UnmarshalDecode(dec, &diagnostic)
			p.hasError = p.hasError || diagnostic.Severity == "error"
			return err
		})
	case "deployment", "checkpoint":
		p.isState = true
	case "sequence":
		p.isEventStream = true
	}
	return dec.SkipValue()
}

// An operation is the meaning of one of the engine's step operations, and the states that such a step must have.
type operation struct {
	op             resource.Op
	hasOld, hasNew bool
}

// operations lists all of the engine's step operations. Those without states do not change the cloud.
var operations = map[string]operation{
	"same": {resource.Same, true, true}, "create": {resource.Create, false, true}, "update": {resource.Update, true, true},
	"replace": {resource.Replace, true, true}, "delete": {resource.Delete, true, false}, deleteReplaced: {resource.Delete, true, false},
	"read": {resource.Same, false, true}, "read-replacement": {resource.Same, false, true}, "import": {resource.Same, false, true},
	"create-replacement": {}, "import-replacement": {}, "refresh": {}, "discard": {}, "discard-replaced": {},
	"remove-pending-replace": {}, "diff": {}, "extend-parameterize": {},
}

const deleteReplaced = "delete-replaced"

func (p *previewReader) readStep(dec *jsontext.Decoder) error {
	var raw struct {
		Op             string              `json:"op"`
		URN            string              `json:"urn"`
		Old            *record             `json:"oldState"`
		New            *record             `json:"newState"`
		DiffReasons    []string            `json:"diffReasons"`
		ReplaceReasons []string            `json:"replaceReasons"`
		DetailedDiff   map[string]struct{} `json:"detailedDiff"`
	}
	if err := json.UnmarshalDecode(dec, &raw); err != nil {
		return err
	}
	operation, isKnown := operations[raw.Op]
	urn, isURN := resource.ParseURN(raw.URN)
	switch {
	case !isURN:
		return errMissingURN
	case !isKnown:
		return fmt.Errorf("%s has the operation %.40q, which this Truce does not know", resource.FormatURN(raw.URN), raw.Op)
	case operation.hasOld && raw.Old == nil, operation.hasNew && raw.New == nil:
		return fmt.Errorf(`the step of %s lacks "oldState" or "newState"`, resource.FormatURN(raw.URN))
	case raw.Op == "same":
		p.sameCount++
	}
	if p.stackName == "" {
		p.stackName = urn.StackName()
	}
	p.hasRefreshStep = p.hasRefreshStep || raw.Op == "refresh"
	p.hasProgramStep = p.hasProgramStep || raw.Op == "same" || raw.Op == "create"
	s := &rawStep{op: raw.Op, urn: raw.URN, changed: slices.Concat(raw.DiffReasons, raw.ReplaceReasons)}
	for path := range raw.DetailedDiff {
		s.changed = append(s.changed, path[:strings.IndexAny(path+".", ".[")])
	}
	var errs [2]error
	s.old, errs[0] = p.convertState(s, 0, raw.Old)
	s.new, errs[1] = p.convertState(s, 1, raw.New)
	if raw.Old != nil {
		s.isRetained, s.hasStoredInputs = raw.Old.RetainOnDelete, raw.Old.hasOutput(p.getStoredInputs(raw.Old.Type))
	}
	p.steps = append(p.steps, s)
	return errors.Join(errs[:]...)
}

// convertState returns the old (0) or the new (1) state of s, or nil if it is absent or dropped.
func (p *previewReader) convertState(s *rawStep, stateIndex int, rec *record) (r *resource.Resource, err error) {
	if rec == nil {
		return nil, nil
	}
	p.collectSecrets(rec)
	if resource.IsProviderType(rec.Type) {
		p.providers[providerKey{stateIndex, rec.URN}], err = p.convertProvider(rec)
		return nil, err
	}
	var names []string
	switch {
	case operations[s.op].op != resource.Same && rec.Provider != "":
		p.addPackage(rec)
		names = slices.Concat(p.Properties(rec.Type), p.listScopeProperties(rec.Type), rec.listInputs())
	case s.old != nil && rec.Type != resource.StackReferenceType: // the new state of a step whose old state is kept
		names = slices.Concat(p.Properties(rec.Type), p.listScopeProperties(rec.Type))
	default:
		names = p.selectProperties(rec)
	}
	if r, err = p.convertResource(rec, names); r != nil {
		// Under an alias the old state has the old URN. A resource that is pending deletion is not passive here.
		r.URN, r.Passive, s.providerReferences[stateIndex] = s.urn, rec.External, rec.Provider
	}
	return r, err
}

// resolveProvider returns the provider of a step's old (0) or new (1) state.
func (p *previewReader) resolveProvider(stateIndex int, reference string) *resource.Provider {
	urnText, _ := resource.ParseProviderReference(reference)
	key := providerKey{stateIndex, urnText}
	if p.providers[key] != nil {
		return p.providers[key]
	}
	p.providers[key] = resource.NewUnknownProvider(urnText)
	// A preview has no step for a default provider, whose settings are the stack's configuration.
	if urn, _ := resource.ParseURN(urnText); urn.Name == "default" || strings.HasPrefix(urn.Name, "default_") || reference == "" {
		settings := map[string]any{}
		for _, name := range p.listSettings(urn.Type) {
			if text := p.config[resource.PackageName(urn.Type)+":"+name]; text != "" {
				settings[name] = value.ConvertCheckpoint(text)
			}
		}
		p.providers[key] = resource.NewProvider(urnText, settings)
	}
	return p.providers[key]
}
