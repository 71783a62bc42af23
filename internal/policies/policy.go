// Package policies defines the policies and runs them on claims, resources and the effects of a preview.
//
// A policy is one file that calls register, and its page is docs/policies/NAME.md.
package policies

import (
	"cmp"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/plan"
	"github.com/truce-iac/truce/internal/resource"
)

// A Policy is one check.
type Policy struct {
	Name, Summary, Remedy string
	// Severity is Pulumi's: low, medium, high or critical.
	Severity     string
	DefaultLevel diagnostic.Level
	// InheritsExemptions names a policy whose exemptions also apply to this one.
	InheritsExemptions string
	// NeedsEffects marks a policy that only a preview's steps can violate. The level of "all" does not apply to it,
	// so that relaxing the pack during a rollout does not let a destructive plan pass.
	NeedsEffects bool
	// Inputs lists, by type token, the top-level inputs that Run reads from Pass.Resources.
	Inputs map[string][]string
	// Run reports the diagnostics of all the input.
	Run func(*Pass)
	// RunIncremental, if set, reports what Pass.AddedClaims make certain, before their resource is touched.
	RunIncremental func(*Pass)
}

// All lists the policies by name.
var All []*Policy

func register(p *Policy) *Policy {
	All = append(All, p)
	slices.SortFunc(All, func(a, b *Policy) int { return strings.Compare(a.Name, b.Name) })
	return p
}

// Lookup returns the policy of that name, or nil.
func Lookup(name string) *Policy {
	if i := slices.IndexFunc(All, func(p *Policy) bool { return p.Name == name }); i >= 0 {
		return All[i]
	}
	return nil
}

// ListNames returns the names of All.
func ListNames() []string {
	names := make([]string, len(All))
	for i, p := range All {
		names[i] = p.Name
	}
	return names
}

// GetLevel returns the level at which settings enforce the policy.
func (p *Policy) GetLevel(settings diagnostic.Settings) diagnostic.Level {
	if p.NeedsEffects {
		settings.AllLevel = 0
	}
	return cmp.Or(settings.Levels[p.Name], settings.AllLevel, p.DefaultLevel)
}

// FindExemption returns the exemption, the policy's own or an inherited one, that covers a pair of resources, or nil.
func (p *Policy) FindExemption(settings diagnostic.Settings, pair ...diagnostic.Location) *diagnostic.Exemption {
	if settings.FindExemption == nil {
		return nil
	}
	exemption := settings.FindExemption(p.Name, pair...)
	if exemption == nil && p.InheritsExemptions != "" {
		return settings.FindExemption(p.InheritsExemptions, pair...)
	}
	return exemption
}

// ListProperties returns the top-level inputs and outputs of a type that any policy reads, so that readers can skip
// the rest. It is nil for a type that no policy reads.
func ListProperties(c *catalog.Catalog, token string) []string {
	var names []string
	if t := c.LookupType(token); t != nil {
		names = t.Properties
	}
	for _, p := range All {
		if inputs := p.Inputs[token]; inputs != nil {
			names = slices.Compact(slices.Sorted(slices.Values(slices.Concat(names, inputs))))
		}
	}
	return names
}

// A Resource is a resource with the resolver of its stack.
type Resource struct {
	*resource.Resource
	Stack *ownership.Resolver
}

// SelectResources returns the resources of a stack whose types are in some Policy.Inputs.
func SelectResources(stack *ownership.Resolver, resources []*resource.Resource) []Resource {
	var selected []Resource
	for _, r := range resources {
		if slices.ContainsFunc(All, func(p *Policy) bool { return p.Inputs[r.Type] != nil }) {
			selected = append(selected, Resource{r, stack})
		}
	}
	return selected
}

// A Pass is the input of one run of one policy.
type Pass struct {
	Claims *ownership.Index
	// ExemptConflicts are the conflicts that Claims omits because an exemption from ownership-conflict covers them.
	ExemptConflicts []ExemptConflict
	Resources       []Resource
	// Effects is nil without a preview.
	Effects *plan.Effects

	// AddedClaims are those of the latest resource, and AddedConflicts those that they start. Reported persists
	// between the policy's calls of RunIncremental, for the claims that it has reported.
	AddedClaims    []*ownership.Claim
	AddedConflicts []*ownership.Conflict
	Reported       map[*ownership.Claim]bool

	// GetLevel returns the configured level of any policy.
	GetLevel func(policy string) diagnostic.Level
	// FindExemption returns the exemption that covers a cause and an affected resource, or nil.
	FindExemption func(cause, affected diagnostic.Location) *diagnostic.Exemption
	// ReportDiagnostic fills in the policy and the level.
	ReportDiagnostic func(diagnostic.Diagnostic)
}

// An ExemptConflict is the part of a conflict that one exemption covers.
type ExemptConflict struct {
	*ownership.Conflict
	Exemption *diagnostic.Exemption
}

// reportPairs groups the affected items by the exemption that covers their pair with cause, and reports the
// diagnostic that build returns for each group.
func reportPairs[T any](
	pass *Pass, cause diagnostic.Location, affected []T, locate func(T) diagnostic.Location, build func([]T) diagnostic.Diagnostic,
) {
	exemptions, groups := groupBy(affected, func(item T) *diagnostic.Exemption { return pass.FindExemption(cause, locate(item)) })
	for _, exemption := range exemptions {
		d := build(groups[exemption])
		d.Exemption = exemption
		pass.ReportDiagnostic(d)
	}
}

// groupBy returns the distinct keys of items in order of appearance, and the items of each.
func groupBy[T any, K comparable](items []T, getKey func(T) K) ([]K, map[K][]T) {
	var keys []K
	groups := map[K][]T{}
	for _, item := range items {
		key := getKey(item)
		if groups[key] == nil {
			keys = append(keys, key)
		}
		groups[key] = append(groups[key], item)
	}
	return keys, groups
}
