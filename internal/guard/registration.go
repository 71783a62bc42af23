package guard

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/guard/record"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// An Edit is what has to change in a request.
type Edit struct {
	// Name replaces the resource's name and its aliases, for one update.
	Name string
	// AliasURN and ImportID are added to the options.
	AliasURN, ImportID string
	// IgnorePaths are added to ignoreChanges.
	IgnorePaths []string
	// Markers are added to hideDiffs.
	Markers []string
	// Values replace top-level inputs.
	Values              map[string]*structpb.Value
	DeleteBeforeReplace bool
	// RefreshedValues replace top-level properties in the resource's state. A nil value removes the property.
	RefreshedValues map[string]*structpb.Value
	// StoredInputsName is the output in which the provider keeps a copy of the inputs, if it does.
	StoredInputsName string
	// OnCreate, if set, is called after the engine has created the resource, also as a replacement.
	OnCreate func()
	// Recall, if set, is called with the inputs and options in the resource's state, before it changes.
	Recall func(inputs *structpb.Struct, ignoreChanges, hideDiffs []string)
}

// A Registration is one resource of the program, from its request to the end of the run.
type Registration struct {
	Edit
	resource.Resource

	// request is set until the response.
	request *rpc.RegisterResourceRequest
	// catalogType is nil for a resource that neither writes nor produces anything in the catalog.
	catalogType *catalog.Type
	key         record.Digest
	// inputDigest covers the inputs, and fingerprint also the options that matter.
	inputDigest, fingerprint record.Digest
	providerKey              record.Provider
	isRemoteChild            bool
	isRetained               bool
	// isComplete says that the engine has responded, and isSkipped that it did not create the resource.
	isComplete, isSkipped bool
	// name and instance are the digests that record.Resource describes, as of the response.
	name, instance record.Digest
	// responseURN is that of the prior resource if the engine has not applied an alias.
	responseURN string
	recorded    record.Resource
	claims      []*ownership.Claim
	lists       []*list

	// The remaining fields are set only if isChanged.
	isChanged bool
	// programURN is set if the guard has renamed the resource.
	programURN string
	// isMoved says that a separate resource no longer manages the same thing.
	isMoved     bool
	prior       *priorResource
	replacement replacement
	// isVerified says that its entries were compared with the cloud after the replacement of their objects.
	isVerified  bool
	lockClasses map[*catalog.Relationship]lockClass
	// outputs are those of the response, and liveOutputs those that were read from the cloud.
	outputs, liveOutputs *structpb.Struct
	isLiveRead           bool
}

// newRegistration decodes a request. It does not need the lock.
func (s *Settings) newRegistration(request *rpc.RegisterResourceRequest, isRemoteChild bool) *Registration {
	r := &Registration{request: request, isRemoteChild: isRemoteChild, isRetained: request.GetRetainOnDelete()}
	r.URN, r.Type, r.Parent = s.buildURN(request.GetParent(), request.GetType(), request.GetName()), request.GetType(), request.GetParent()
	r.key, r.IgnoreChanges = hashURN(r.URN), request.GetIgnoreChanges()
	if request.GetCustom() {
		r.catalogType = s.Catalog.LookupType(r.Type)
	}
	if r.catalogType == nil && !request.GetRemote() {
		return r
	}
	r.inputDigest = record.Hash(string(appendCanonical(make([]byte, 0, 512), structpb.NewStructValue(request.GetObject()))))
	r.fingerprint = computeFingerprint(request, r.inputDigest)
	r.Source = s.findSource(request)
	if r.catalogType != nil {
		r.Inputs, r.Dependencies = value.DecodeProtoProperties(request.GetObject(), r.catalogType.Properties), map[string][]string{}
		for name := range r.Inputs {
			r.Dependencies[name] = findDependencies(request, name)
		}
	}
	return r
}

// findDependencies returns the URNs that an input depends on. An SDK gives them beside the value or inside it.
func findDependencies(request *rpc.RegisterResourceRequest, name string) []string {
	if dependencies := request.GetPropertyDependencies()[name]; dependencies != nil {
		return dependencies.GetUrns()
	}
	urns := appendOutputDependencies(nil, request.GetObject().GetFields()[name])
	slices.Sort(urns)
	return slices.Compact(urns)
}

func (r *Registration) setResponse(response *rpc.RegisterResourceResponse, isPreview bool) {
	r.ID, r.Outputs = response.GetId(), value.DecodeProtoProperties(response.GetObject(), r.catalogType.Properties)
	r.isComplete, r.isSkipped, r.responseURN = true, r.ID == "" && !isPreview, response.GetUrn()
	if r.ID == "" {
		r.Outputs["id"] = value.Unknown{}
	}
	r.name, r.instance = hashInstance(r.catalogType, r.Inputs, response.GetObject())
	if r.isChanged {
		r.outputs = response.GetObject()
	}
}

// setValue sends v at a property path, in a copy of the top-level input that contains it.
func (r *Registration) setValue(path []string, v *structpb.Value) {
	if r.Values == nil {
		r.Values = map[string]*structpb.Value{}
	}
	r.Values[path[0]] = replacePath(cmp.Or(r.Values[path[0]], r.request.GetObject().GetFields()[path[0]]), path[1:], v)
}

// toResource returns the resource for a snapshot. Inputs that the provider filled in, such as a generated name, are
// taken from the outputs.
func (r *Registration) toResource() *resource.Resource {
	filled := r.Resource
	filled.Inputs = map[string]any{}
	maps.Copy(filled.Inputs, r.Outputs)
	for _, w := range r.catalogType.Writers {
		if w.Property != "" {
			delete(filled.Inputs, splitProperty(w)[0])
		}
	}
	maps.Copy(filled.Inputs, r.Inputs)
	return &filled
}

func convertRead(request *rpc.ReadResourceRequest) *rpc.RegisterResourceRequest {
	return &rpc.RegisterResourceRequest{
		Type: request.GetType(), Name: request.GetName(), Parent: request.GetParent(), Custom: true,
		Provider: request.GetProvider(), Version: request.GetVersion(), ImportId: request.GetId(),
	}
}

func (s *Settings) buildURN(parentURN, token, name string) string {
	return resource.NewURN(s.Stack, s.Project, parentURN, token, name).String()
}

// hashURN returns a resource's key in the record. It omits the stack and the project, which `stack rename` changes.
func hashURN(urn string) record.Digest {
	_, rest, _ := strings.Cut(urn, "::")
	_, rest, _ = strings.Cut(rest, "::")
	return record.Hash(rest)
}

func computeFingerprint(request *rpc.RegisterResourceRequest, inputDigest record.Digest) record.Digest {
	providerURN, _, _ := strings.CutLast(request.GetProvider(), "::")
	return record.Hash(string(inputDigest), string(hashURN(providerURN)), request.GetVersion(), request.GetImportId(),
		strings.Join(request.GetIgnoreChanges(), "\x01"), strings.Join(request.GetReplaceOnChanges(), "\x01"),
		fmt.Sprint(request.GetRetainOnDelete()))
}
