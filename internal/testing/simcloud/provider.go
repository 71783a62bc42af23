package simcloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/plugin"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"
)

// The packages of the two providers.
const (
	Native  = "aws-native"
	Bridged = "aws"
)

// A resourceChange holds a resource's old inputs and state, which are empty on creation, and its new inputs.
type resourceChange struct {
	inputs, state, news resource.PropertyMap
	ignoreChanges       []string
}

// A behaviour is what the two providers do differently.
type behaviour interface {
	check(olds, news resource.PropertyMap, generatedName resource.PropertyValue) resource.PropertyMap
	diff(r resourceChange) *rpc.DiffResponse
	preview(r resourceChange) resource.PropertyMap
	create(news resource.PropertyMap) (id string, outputs resource.PropertyMap, err error)
	update(id string, r resourceChange) (outputs resource.PropertyMap, err error)
	// read returns no outputs for a resource that does not exist.
	read(id string, olds, state resource.PropertyMap) (inputs, outputs resource.PropertyMap, err error)
}

type provider struct {
	rpc.UnimplementedResourceProviderServer
	cloud *Cloud
	pkg   string
	// settings are by connection: the engine attaches every provider resource of a package to the same port.
	settings sync.Map
}

// Provider returns the provider of the package Native or Bridged. Called without gRPC, it serves one provider resource.
func (c *Cloud) Provider(pkg string) rpc.ResourceProviderServer { return &provider{cloud: c, pkg: pkg} }

// A codec converts properties from and to the wire, and keeps its errors for the end of the request.
type codec struct{ err error }

var marshalOptions = plugin.MarshalOptions{KeepUnknowns: true, KeepSecrets: true, SkipNulls: true}

func (c *codec) decode(s *structpb.Struct) resource.PropertyMap {
	m, err := plugin.UnmarshalProperties(s, marshalOptions)
	if err != nil {
		c.err = errors.Join(c.err, err)
		return resource.PropertyMap{}
	}
	return m
}

func (c *codec) encode(m resource.PropertyMap) *structpb.Struct {
	s, err := plugin.MarshalProperties(m, marshalOptions)
	c.err = errors.Join(c.err, err)
	return s
}

func newNotFoundError(id string, err error) error {
	return cmp.Or(err, fmt.Errorf("NotFound: the resource %q does not exist", id))
}

// newOperationContext resolves the scope of an operation. A pulumi-aws resource may name a region of its own.
func (p *provider) newOperationContext(ctx context.Context, urn string, properties resource.PropertyMap) operationContext {
	s := p.getSettings(ctx)
	if region := properties["region"]; p.pkg == Bridged && region.IsString() {
		s.region = region.StringValue()
	}
	return operationContext{
		store: &p.cloud.store, account: s.account, region: s.region, cloudControl: p.pkg == Native,
		token: string(resource.URN(urn).Type()), name: resource.URN(urn).Name(),
	}
}

func (p *provider) newBehaviour(ctx context.Context, urn string, properties resource.PropertyMap) behaviour {
	c := p.newOperationContext(ctx, urn, properties)
	if p.pkg == Native {
		return native{c, lookupType(c.token), p.getSettings(ctx).oldNative}
	}
	return bridged{c, lookupType(c.token)}
}

func (p *provider) Check(ctx context.Context, req *rpc.CheckRequest) (*rpc.CheckResponse, error) {
	var c codec
	urn, news := resource.URN(req.GetUrn()), c.decode(req.GetNews())
	var failures []*rpc.CheckFailure
	for _, key := range lookupType(string(urn.Type())).required {
		if !news.HasValue(resource.PropertyKey(key)) {
			failures = append(failures, &rpc.CheckFailure{Property: key, Reason: "missing required property " + key})
		}
	}
	name, err := resource.NewUniqueName(req.GetRandomSeed(), urn.Name()+"-", 7, 0, nil)
	if err != nil || failures != nil {
		return &rpc.CheckResponse{Failures: failures}, err
	}
	if strings.Contains(string(urn.Type()), ":s3") {
		name = strings.ToLower(name)
	}
	inputs := c.encode(p.newBehaviour(ctx, req.GetUrn(), news).check(c.decode(req.GetOlds()), news, resource.NewProperty(name)))
	return &rpc.CheckResponse{Inputs: inputs}, c.err
}

type changeRequest interface {
	GetOldInputs() *structpb.Struct
	GetOlds() *structpb.Struct
	GetNews() *structpb.Struct
	GetIgnoreChanges() []string
}

func (c *codec) decodeChange(req changeRequest) resourceChange {
	return resourceChange{c.decode(req.GetOldInputs()), c.decode(req.GetOlds()), c.decode(req.GetNews()), req.GetIgnoreChanges()}
}

func (p *provider) Diff(ctx context.Context, req *rpc.DiffRequest) (*rpc.DiffResponse, error) {
	var c codec
	r := c.decodeChange(req)
	return p.newBehaviour(ctx, req.GetUrn(), r.state).diff(r), c.err
}

func (p *provider) Create(ctx context.Context, req *rpc.CreateRequest) (*rpc.CreateResponse, error) {
	var c codec
	var id string
	var outputs resource.PropertyMap
	news := c.decode(req.GetProperties())
	b := p.newBehaviour(ctx, req.GetUrn(), news)
	if req.GetPreview() {
		outputs = b.preview(resourceChange{news: news})
	} else if c.err == nil {
		c.err = p.cloud.runOperation(Create, resource.URN(req.GetUrn()).Name(), func() (err error) {
			id, outputs, err = b.create(news)
			return err
		})
	}
	properties := c.encode(outputs)
	return &rpc.CreateResponse{Id: id, Properties: properties}, c.err
}

func (p *provider) Update(ctx context.Context, req *rpc.UpdateRequest) (*rpc.UpdateResponse, error) {
	var c codec
	var outputs resource.PropertyMap
	r := c.decodeChange(req)
	b := p.newBehaviour(ctx, req.GetUrn(), r.state)
	if req.GetPreview() {
		outputs = b.preview(r)
	} else if c.err == nil {
		c.err = p.cloud.runOperation(Update, resource.URN(req.GetUrn()).Name(), func() (err error) {
			outputs, err = b.update(req.GetId(), r)
			return err
		})
	}
	properties := c.encode(outputs)
	return &rpc.UpdateResponse{Properties: properties}, c.err
}

func (p *provider) Read(ctx context.Context, req *rpc.ReadRequest) (*rpc.ReadResponse, error) {
	var c codec
	state := c.decode(req.GetProperties())
	b := p.newBehaviour(ctx, req.GetUrn(), state)
	defer p.cloud.lock()()
	inputs, outputs, err := b.read(req.GetId(), c.decode(req.GetInputs()), state)
	if outputs == nil {
		return &rpc.ReadResponse{}, errors.Join(err, c.err)
	}
	response := &rpc.ReadResponse{Id: req.GetId(), Inputs: c.encode(inputs), Properties: c.encode(outputs)}
	return response, c.err
}

func (p *provider) Delete(ctx context.Context, req *rpc.DeleteRequest) (*emptypb.Empty, error) {
	var c codec
	state := c.decode(req.GetProperties())
	if c.err != nil {
		return nil, c.err
	}
	call := p.newOperationContext(ctx, req.GetUrn(), state)
	return &emptypb.Empty{}, p.cloud.runOperation(Delete, call.name, func() error {
		return lookupType(call.token).delete(call, req.GetId(), revealProperties(state))
	})
}

// Invoke implements the functions that return the account and the region.
func (p *provider) Invoke(ctx context.Context, req *rpc.InvokeRequest) (*rpc.InvokeResponse, error) {
	s := p.getSettings(ctx)
	answer, ok := map[string]values{
		"aws-native:index:getAccountId":                 {"accountId": s.account},
		"aws-native:index:getRegion":                    {"region": s.region},
		"aws:index/getCallerIdentity:getCallerIdentity": {"accountId": s.account, "id": s.account},
		"aws:index/getRegion:getRegion":                 {"region": s.region, "name": s.region, "id": s.region},
	}[req.GetTok()]
	if !ok {
		return nil, fmt.Errorf("the function %s is not simulated", req.GetTok())
	}
	var c codec
	result := c.encode(answer.toPropertyMap())
	return &rpc.InvokeResponse{Return: result}, c.err
}

func (*provider) GetPluginInfo(context.Context, *emptypb.Empty) (*rpc.PluginInfo, error) {
	return &rpc.PluginInfo{}, nil
}

func (*provider) Attach(context.Context, *rpc.PluginAttach) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}

func (*provider) Cancel(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}
