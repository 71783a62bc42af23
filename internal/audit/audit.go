// Package audit reads the states of many stacks in parallel, and runs the policies within and across them.
package audit

import (
	"cmp"
	"context"
	"slices"

	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/policies"
	"github.com/truce-iac/truce/internal/statefile"
)

// A Result holds the diagnostics of the stacks that could be read. They name each stack by its Resolver.Name.
type Result struct {
	policies.Result
	Omissions
	Stacks []Stack
}

// retainedInput is what stays in memory of one stack.
type retainedInput struct {
	summary   ownership.ClaimSummary
	claims    []*ownership.Claim
	resources []policies.Resource
}

// Run audits the stacks at the sources.
//
// It first retains only the claims that can be part of a diagnostic within their own stack, and then reads again each
// stack of which the others make more claims relevant. That is faster than retaining all, in a fraction of the memory.
func Run(ctx context.Context, sources []statefile.Source, options Options, settings diagnostic.Settings) Result {
	r := &reader[retainedInput]{options: options, convert: newRetainer(nil)}
	stacks := r.readLatestSnapshots(ctx, sources)
	summaries := make([]ownership.ClaimSummary, len(stacks))
	for i, stack := range stacks {
		summaries[i] = stack.Value.summary
	}
	filter := ownership.NewClaimFilter(summaries...)
	r.convert = newRetainer(filter)
	stacks = r.readAgain(ctx, stacks, func(stack MappedStack[retainedInput]) bool {
		input := stack.Value
		canBeReported := len(input.claims)+len(input.resources)+len(stack.Resolver.Unchecked) > 0
		return len(filter.SelectClaims(input.summary)) > len(input.claims) || canBeReported && !r.secrets.IsEmpty()
	})

	result := Result{Omissions: r.omissions}
	storedNames := map[string]string{}
	for _, stack := range stacks {
		storedNames[stack.Resolver.Name] = stack.Name
		result.Stacks = append(result.Stacks, stack.Stack)
	}
	if findExemption := settings.FindExemption; findExemption != nil {
		// An exemption's pattern matches a stack's name without the location that makes it unique.
		settings.FindExemption = func(policy string, pair ...diagnostic.Location) *diagnostic.Exemption {
			pair = slices.Clone(pair)
			for i := range pair {
				pair[i].Stack = cmp.Or(storedNames[pair[i].Stack], pair[i].Stack)
			}
			return findExemption(policy, pair...)
		}
	}
	runner := policies.NewRunner(settings)
	for _, stack := range stacks {
		runner.AddClaims(stack.Value.claims)
		runner.AddResources(stack.Value.resources)
	}
	result.Result = runner.RunPolicies()
	return result
}

// newRetainer returns a callback that retains the claims which are relevant within their stack, or which globalFilter
// selects if it is not nil. Both apply, since the source may have changed between the two reads.
func newRetainer(globalFilter *ownership.ClaimFilter) func(Stack, []*ownership.Claim) (retainedInput, error) {
	return func(stack Stack, claims []*ownership.Claim) (retainedInput, error) {
		input := retainedInput{ownership.SummarizeClaims(claims), claims, policies.SelectResources(stack.Resolver, stack.Resources)}
		if !stack.Source.Reopenable { // it is the only source
			return input, nil
		}
		indexes := ownership.NewClaimFilter(input.summary).SelectClaims(input.summary)
		if globalFilter != nil {
			indexes = slices.Compact(slices.Sorted(slices.Values(append(indexes, globalFilter.SelectClaims(input.summary)...))))
		}
		input.claims = make([]*ownership.Claim, len(indexes))
		for i, index := range indexes {
			input.claims[i] = claims[index]
		}
		return input, nil
	}
}
