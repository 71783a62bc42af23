package policies

import (
	"cmp"

	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/plan"
	"github.com/truce-iac/truce/internal/resource"
)

// A Result holds the diagnostics of the enabled policies.
type Result struct {
	Diagnostics []diagnostic.Diagnostic
	// Exempted are the diagnostics that an exemption suppresses.
	Exempted []diagnostic.Diagnostic
	// Inconclusive are the violations that could not be ruled out. A mandatory one must not pass an audit or a plan.
	Inconclusive []diagnostic.Diagnostic
}

// A Runner collects the input of the policies, from any number of stacks, and runs them.
type Runner struct {
	settings  diagnostic.Settings
	claims    ownership.Index
	resources []Resource
	effects   *plan.Effects
	// externalStacks holds the stacks of AddExternalClaims by name.
	externalStacks map[string]*ownership.Resolver

	exemptConflicts []ExemptConflict
	exemptByOwner   map[exemptionKey]*ownership.Conflict
	// incrementalPasses are created once, since AddAndReport is called for every resource.
	incrementalPasses map[*Policy]*Pass
	incrementalResult Result
}

type exemptionKey struct {
	owner     *ownership.Claim
	exemption *diagnostic.Exemption
}

// NewRunner returns a runner without input.
func NewRunner(settings diagnostic.Settings) *Runner {
	r := &Runner{
		settings: settings, externalStacks: map[string]*ownership.Resolver{},
		exemptByOwner: map[exemptionKey]*ownership.Conflict{}, incrementalPasses: map[*Policy]*Pass{},
	}
	r.claims.Accept = r.skipConflict
	r.claims.IsExempt = func(owner, other *ownership.Claim) bool {
		return OwnershipConflict.FindExemption(settings, Locate(owner), Locate(other)) != nil
	}
	return r
}

// skipConflict reports whether a conflict is between two external claims or exempt. It records an exempt one.
func (r *Runner) skipConflict(owner, other *ownership.Claim) bool {
	if r.externalStacks[owner.Stack.Name] != nil && r.externalStacks[other.Stack.Name] != nil {
		return true
	}
	key := exemptionKey{owner, OwnershipConflict.FindExemption(r.settings, Locate(owner), Locate(other))}
	if key.exemption == nil {
		return false
	}
	conflict := r.exemptByOwner[key]
	if conflict == nil {
		conflict = &ownership.Conflict{Owner: owner}
		r.exemptByOwner[key] = conflict
		r.exemptConflicts = append(r.exemptConflicts, ExemptConflict{conflict, key.exemption})
	}
	conflict.ConflictingEntries = append(conflict.ConflictingEntries, ownership.EntryReference{Claim: other})
	return true
}

// AddStack adds the claims and the selected resources of a whole stack.
func (r *Runner) AddStack(stack *ownership.Resolver, resources []*resource.Resource) {
	r.AddClaims(stack.ExtractAllClaims(resources))
	r.AddResources(SelectResources(stack, resources))
}

// AddClaims adds claims.
func (r *Runner) AddClaims(claims []*ownership.Claim) {
	for _, c := range claims {
		r.claims.Add(c)
	}
}

// AddExternalClaims adds the claims of other stacks, from an inventory. A diagnostic is reported only if it also
// involves a resource that is not external. Add them before the claims that they conflict with.
func (r *Runner) AddExternalClaims(claims []*ownership.Claim) {
	for _, c := range claims {
		r.externalStacks[c.Stack.Name] = c.Stack
	}
	r.AddClaims(claims)
}

// AddResources adds the result of SelectResources.
func (r *Runner) AddResources(resources []Resource) { r.resources = append(r.resources, resources...) }

// SetEffects sets the effects of the preview under analysis.
func (r *Runner) SetEffects(effects *plan.Effects) { r.effects = effects }

// AddAndReport adds the claims of one resource, and returns the diagnostics that they make certain. RunPolicies
// repeats those, with any resources that joined them later.
func (r *Runner) AddAndReport(claims []*ownership.Claim) []diagnostic.Diagnostic {
	var conflicts []*ownership.Conflict
	for _, c := range claims {
		conflicts = append(conflicts, r.claims.Add(c)...)
	}
	r.incrementalResult = Result{}
	for _, p := range All {
		if p.RunIncremental == nil {
			continue
		}
		if r.incrementalPasses[p] == nil {
			r.incrementalPasses[p] = r.newPass(p, &r.incrementalResult)
		}
		pass := r.incrementalPasses[p]
		pass.AddedClaims, pass.AddedConflicts = claims, conflicts
		p.RunIncremental(pass)
	}
	return r.incrementalResult.Diagnostics
}

// RunPolicies runs every policy on all the input. Its result omits the notes of each ownership.Resolver.
func (r *Runner) RunPolicies() Result {
	var result Result
	for _, p := range All {
		// A disabled policy runs too, so that its exemptions do not count as unused.
		if r.effects != nil || !p.NeedsEffects {
			p.Run(r.newPass(p, &result))
		}
	}
	return result
}

func (r *Runner) newPass(p *Policy, result *Result) *Pass {
	level := p.GetLevel(r.settings)
	return &Pass{
		Claims: &r.claims, ExemptConflicts: r.exemptConflicts, Resources: r.resources, Effects: r.effects,
		Reported: map[*ownership.Claim]bool{},
		GetLevel: func(policy string) diagnostic.Level { return Lookup(policy).GetLevel(r.settings) },
		FindExemption: func(cause, affected diagnostic.Location) *diagnostic.Exemption {
			return p.FindExemption(r.settings, cause, affected)
		},
		ReportDiagnostic: func(d diagnostic.Diagnostic) {
			d.Policy, d.Level = p.Name, min(cmp.Or(d.Level, level), level)
			switch {
			case !r.markExternalLocations(&d), d.Level == diagnostic.Disabled, d.Inconclusive && d.Exemption != nil:
			case d.Inconclusive:
				result.Inconclusive = append(result.Inconclusive, d)
			case d.Exemption != nil:
				result.Exempted = append(result.Exempted, d)
			default:
				result.Diagnostics = append(result.Diagnostics, d)
			}
		},
	}
}

// markExternalLocations marks the external locations of d, and reports whether it has any other.
func (r *Runner) markExternalLocations(d *diagnostic.Diagnostic) (hasLocal bool) {
	for i, location := range d.Locations {
		d.Locations[i].External = r.externalStacks[location.Stack] != nil
		hasLocal = hasLocal || !d.Locations[i].External
	}
	// The text names the stack of every resource but the cause.
	if cause := d.Locations[0]; cause.External {
		d.Details = append(d.Details, diagnostic.Format("%s is in stack %s.", cause.FormatResource(cause.Stack), cause.Stack))
	}
	for _, location := range d.Locations {
		if location.External {
			d.Details = append(d.Details, diagnostic.Format("%s", r.externalStacks[location.Stack].Provenance))
			break
		}
	}
	return hasLocal
}
