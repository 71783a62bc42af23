package analyzer

import (
	"context"
	"path"
	"slices"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/config"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/inventory"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/policies"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// An operation is the state of one preview, update or analysis. It runs the policies twice: on each resource as it is
// registered, with the values known then, and on the whole stack at the end, when dependencies and outputs can
// resolve unknown values.
type operation struct {
	config *config.Config
	// stored says that the inputs come from a state. Nothing is about to be created, so only the second run is made.
	stored                  bool
	organization, stackName string

	resources []*resource.Resource
	byURN     map[string]*resource.Resource
	providers map[string]*resource.Provider
	secrets   value.SecretSet
	// propertyNames caches listProperties.
	propertyNames map[string][]string

	inventory inventorySource

	resolver *ownership.Resolver
	view     *inventory.View
	runner   *policies.Runner
	// reportedPairs holds the cause of each diagnostic of the first run with each affected resource, in both orders.
	reportedPairs map[reportedPair]bool
}

// A reportedPair includes the level, so that an advisory diagnostic is reported again if it becomes mandatory.
type reportedPair struct {
	policy, relationship string
	level                diagnostic.Level
	firstURN, secondURN  string
}

func newOperation(c *config.Config, deployment *pulumirpc.AnalyzerStackConfigureRequest) *operation {
	return &operation{
		config: c, stored: deployment.GetStack() == "", organization: deployment.GetOrganization(),
		stackName: path.Join(deployment.GetOrganization(), deployment.GetProject(), deployment.GetStack()),
		byURN:     map[string]*resource.Resource{}, providers: map[string]*resource.Provider{}, propertyNames: map[string][]string{},
		runner: policies.NewRunner(c.Settings()), reportedPairs: map[reportedPair]bool{}, inventory: inventorySource{config: c},
	}
}

// listProperties returns the inputs and outputs of a type that a policy reads or that show its provider's account.
func (o *operation) listProperties(token string) []string {
	names, cached := o.propertyNames[token]
	if cached {
		return names
	}
	if token == resource.StackReferenceType {
		names = []string{"outputs"}
	} else if names = policies.ListProperties(o.config.Catalog(), token); names == nil {
		names = o.config.Catalog().LookupProvider(token).ListScopeProperties(token)
	}
	o.propertyNames[token] = names
	return names
}

// addResource records the inputs of a resource. It returns nil for a type without properties to read.
func (o *operation) addResource(request *pulumirpc.AnalyzeRequest) *resource.Resource {
	o.collectSecrets(request.GetProperties())
	names := o.listProperties(request.GetType())
	if names == nil {
		return nil
	}
	r := o.getResource(request.GetUrn(), request.GetType(), request.GetProvider())
	r.Inputs = o.decodeProperties(request.GetProperties(), names)
	r.IgnoreChanges, r.Parent = request.GetOptions().GetIgnoreChanges(), request.GetOptions().GetParent()
	// The engine sends no inputs for a create that --target skips, and a state has none for a resource that was read.
	r.Passive = len(request.GetProperties().GetFields()) == 0
	r.ApplyGuardMarkers()
	if o.stored && o.config.Catalog().LookupProvider(r.Type).MayLoseSecretMarks(r.Provider.GetVersion()) {
		for name, input := range r.Inputs {
			r.Inputs[name] = value.Secret{Value: input}
		}
	}
	return r
}

// analyzeResource returns the diagnostics that the inputs of r make certain.
func (o *operation) analyzeResource(ctx context.Context, r *resource.Resource) []diagnostic.Diagnostic {
	if o.resolver == nil {
		o.resolver = o.newResolver(o.getStackName(r.URN))
		if o.view = o.inventory.newView(ctx, o.resolver); o.view != nil {
			o.view.IsIncremental = true
		}
	}
	o.resolver.IndexObjects(r)
	claims := o.resolver.ExtractClaims(r)
	o.inventory.addExternalClaims(o.runner, o.view, claims)
	diagnostics := o.runner.AddAndReport(claims)
	for _, d := range diagnostics {
		for _, affected := range d.Locations[1:] {
			o.reportedPairs[reportedPair{d.Policy, d.Relationship, d.Level, d.Locations[0].URN, affected.URN}] = true
			o.reportedPairs[reportedPair{d.Policy, d.Relationship, d.Level, affected.URN, d.Locations[0].URN}] = true
		}
	}
	return o.redact(diagnostics)
}

// analyzeStack runs the policies on all resources, given their final states.
func (o *operation) analyzeStack(ctx context.Context, states []*pulumirpc.AnalyzerResource) policies.Result {
	for _, state := range states {
		o.collectSecrets(state.GetProperties())
		if names := o.listProperties(state.GetType()); names != nil {
			o.addOutputs(state, names)
		}
	}
	// The file of `pulumi policy analyze --file` can hold several stacks.
	var stackNames []string
	stacks := map[string][]*resource.Resource{}
	for _, r := range o.resources {
		name := o.getStackName(r.URN)
		if stacks[name] == nil {
			stackNames = append(stackNames, name)
		}
		stacks[name] = append(stacks[name], r)
	}
	runner := policies.NewRunner(o.config.Settings())
	var notes []diagnostic.Diagnostic
	for _, name := range stackNames {
		resolver := o.newResolver(name)
		var view *inventory.View
		if len(stackNames) == 1 { // several stacks would meet each other's older claims
			view = o.inventory.newView(ctx, resolver)
		}
		claims := resolver.ExtractAllClaims(stacks[name])
		o.inventory.addExternalClaims(runner, view, claims)
		runner.AddClaims(claims)
		runner.AddResources(policies.SelectResources(resolver, stacks[name]))
		if view != nil {
			resolver.Unchecked = append(resolver.Unchecked, view.Unchecked...)
		}
		for _, note := range resolver.Unchecked {
			notes = append(notes, diagnostic.Diagnostic{
				Policy: policies.OwnershipConflict.Name, Level: diagnostic.Advisory, Inconclusive: true,
				Locations: []diagnostic.Location{{URN: note.URN, Stack: name}}, Message: diagnostic.Format("%s", note.Reason),
			})
		}
	}
	result := runner.RunPolicies()
	if slices.ContainsFunc(policies.All, func(p *policies.Policy) bool {
		return !p.NeedsEffects && p.GetLevel(o.config.Settings()) != diagnostic.Disabled
	}) {
		result.Inconclusive = append(notes, result.Inconclusive...)
	}
	if o.stored {
		o.flagPossibleReads(result.Diagnostics)
	}
	o.redact(slices.Concat(result.Diagnostics, result.Exempted, result.Inconclusive))
	return result
}

// flagPossibleReads adds a detail to each diagnostic whose cause may be a resource that is only read. A refresh gives
// such a resource inputs, and Pulumi does not tell an analyzer that it is external.
func (o *operation) flagPossibleReads(diagnostics []diagnostic.Diagnostic) {
	for i, d := range diagnostics {
		cause := d.Locations[0]
		r := o.byURN[cause.URN]
		if r == nil || len(r.Dependencies)+len(r.IgnoreChanges) > 0 {
			continue // a read has neither
		}
		if t := o.config.Catalog().LookupType(r.Type); t != nil && len(t.Producers) > 0 {
			diagnostics[i].Details = append(diagnostics[i].Details, diagnostic.Format(
				"This does not apply if the program only reads %s: %s cannot tell, and %s can.",
				cause.FormatResource(cause.Stack), diagnostic.Command("pulumi policy analyze"), diagnostic.Command("truce audit")))
		}
	}
}

func (o *operation) newResolver(stackName string) *ownership.Resolver {
	resolver := ownership.NewResolver(o.config.Catalog(), stackName)
	resolver.Stored, resolver.DefaultAccounts = o.stored, o.config.DefaultAccounts
	return resolver
}

// addOutputs records what is known only at the end. Outputs name objects and are never claims: after a refresh they
// show both sides of a correct program.
func (o *operation) addOutputs(state *pulumirpc.AnalyzerResource, names []string) {
	r := o.getResource(state.GetUrn(), state.GetType(), state.GetProvider())
	if r.Inputs == nil {
		r.Passive = true // it is read, or the program no longer declares it and --target prevents its deletion
	}
	r.Outputs = o.decodeProperties(state.GetProperties(), names)
	for _, name := range names {
		if urns := state.GetPropertyDependencies()[name].GetUrns(); len(urns) > 0 {
			if r.Dependencies == nil {
				r.Dependencies = map[string][]string{}
			}
			r.Dependencies[name] = urns
		}
	}
}

// partitionReported returns the diagnostics that analyzeResource has not returned, and those that it returned with
// fewer resources.
func (o *operation) partitionReported(diagnostics []diagnostic.Diagnostic) (unreported, extended []diagnostic.Diagnostic) {
	for _, d := range diagnostics {
		reportedCount := 0
		for _, affected := range d.Locations[1:] {
			if o.reportedPairs[reportedPair{d.Policy, d.Relationship, d.Level, d.Locations[0].URN, affected.URN}] {
				reportedCount++
			}
		}
		if reportedCount == 0 {
			unreported = append(unreported, d)
		} else if reportedCount < len(d.Locations)-1 {
			extended = append(extended, d)
		}
	}
	return unreported, extended
}

// getResource returns the resource of a URN, and creates it on first use.
func (o *operation) getResource(urn, token string, provider *pulumirpc.AnalyzerProviderResource) *resource.Resource {
	r := o.byURN[urn]
	if r != nil && r.Type == token {
		return r
	}
	r = &resource.Resource{URN: urn, Type: token}
	if provider != nil {
		if r.Provider = o.providers[provider.GetUrn()]; r.Provider == nil {
			settings := o.config.Catalog().LookupProvider(token).ListSettings()
			r.Provider = resource.NewProvider(provider.GetUrn(), o.decodeProperties(provider.GetProperties(), settings))
			o.providers[provider.GetUrn()] = r.Provider
		}
	}
	o.byURN[urn], o.resources = r, append(o.resources, r)
	return r
}

// getStackName returns the "project/stack" of a URN, after the organization if the CLI gave one.
func (o *operation) getStackName(urn string) string {
	parsed, _ := resource.ParseURN(urn)
	return path.Join(o.organization, parsed.StackName())
}

func (o *operation) decodeProperties(properties *structpb.Struct, names []string) map[string]any {
	decoded := value.DecodeProtoProperties(properties, names)
	if !o.stored {
		return decoded
	}
	// `pulumi policy analyze` sends one placeholder for every secret that it cannot decrypt, so they would be equal.
	return value.MapLeaves(decoded, func(leaf any, secret bool) any {
		if secret && leaf == value.RedactedText {
			return value.Unknown{}
		}
		return leaf
	}).(map[string]any)
}
