package simcloud

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/blang/semver"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc/peer"
)

// providerSettings are the resolved configuration of a provider resource.
type providerSettings struct {
	account, region string
	oldNative       bool
}

var roleAccountPattern = regexp.MustCompile(`arn:[a-z-]+:iam::(\d{12}):role/`)

func getPeerAddress(ctx context.Context) string {
	if p, ok := peer.FromContext(ctx); ok {
		return p.Addr.String()
	}
	return ""
}

func (p *provider) getSettings(ctx context.Context) providerSettings {
	stored, _ := p.settings.Load(getPeerAddress(ctx))
	s, _ := stored.(providerSettings)
	return s
}

func (*provider) CheckConfig(_ context.Context, req *rpc.CheckRequest) (*rpc.CheckResponse, error) {
	return &rpc.CheckResponse{Inputs: req.GetNews()}, nil
}

// DiffConfig never replaces, so an upgrade leaves the provider's resources in place.
func (*provider) DiffConfig(_ context.Context, req *rpc.DiffRequest) (*rpc.DiffResponse, error) {
	var c codec
	response := &rpc.DiffResponse{Changes: rpc.DiffResponse_DIFF_NONE}
	if diff := c.decode(req.GetOldInputs()).Diff(c.decode(req.GetNews())); diff != nil {
		response.Changes = rpc.DiffResponse_DIFF_SOME
		for _, key := range diff.ChangedKeys() {
			response.Diffs = append(response.Diffs, string(key))
		}
	}
	return response, c.err
}

// Configure selects the account of the last role assumed, else the profile's, else the default one.
func (p *provider) Configure(ctx context.Context, req *rpc.ConfigureRequest) (*rpc.ConfigureResponse, error) {
	get := func(key string) string {
		return req.GetVariables()[p.pkg+":config:"+key] //nolint:staticcheck // aws-native reads these, not the args.
	}
	defer p.cloud.lock()()
	s := providerSettings{account: cmp.Or(p.cloud.profiles[get("profile")], DefaultAccount), region: cmp.Or(get("region"), DefaultRegion)}
	for _, match := range roleAccountPattern.FindAllStringSubmatch(get("assumeRole")+get("assumeRoles"), -1) {
		s.account = match[1]
	}
	if allowed := get("allowedAccountIds"); allowed != "" && !strings.Contains(allowed, s.account) ||
		strings.Contains(get("forbiddenAccountIds"), s.account) {
		return nil, fmt.Errorf("AWS account ID not allowed: %s", s.account)
	}
	// The engine leaves the version out of the variables.
	version, err := semver.ParseTolerant(cmp.Or(req.GetArgs().GetFields()["version"].GetStringValue(), p.cloud.nativeVersion))
	if err != nil {
		return nil, fmt.Errorf("provider version: %w", err)
	}
	s.oldNative = version.LT(semver.Version{Major: 1, Minor: 64})
	p.settings.Store(getPeerAddress(ctx), s)
	// The bridge takes no secrets: the engine strips them from requests and marks the responses.
	return &rpc.ConfigureResponse{AcceptSecrets: p.pkg == Native, SupportsPreview: true}, nil
}
