package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/truce-iac/truce/internal/config"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/inventory"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/plan"
	"github.com/truce-iac/truce/internal/policies"
	"github.com/truce-iac/truce/internal/resource"
)

// A previewInventory supplies the claims of other stacks to the analysis of one preview, and keeps the first error.
type previewInventory struct {
	// inventory and view are nil if no inventory is configured.
	inventory *inventory.Inventory
	view      *inventory.View
	runner    *policies.Runner
	err       error
}

func openPreviewInventory(ctx context.Context, cfg *config.Config, preview *resource.Preview, runner *policies.Runner) *previewInventory {
	p := &previewInventory{runner: runner}
	location := inventory.ResolveLocation(cfg.Inventory)
	if location == "" {
		return p
	}
	if p.inventory, p.err = inventory.Open(ctx, location); p.err == nil {
		p.view = p.inventory.NewView(cfg.Catalog(), preview.Stack, time.Now())
	}
	return p
}

// newPlanOptions returns the options with which a plan's effects include the entries of other stacks.
func (p *previewInventory) newPlanOptions(cfg *config.Config) plan.Options {
	return plan.Options{
		FindExternalClaims: p.addExternalClaims,
		ConfigureResolver: func(resolver *ownership.Resolver) {
			if resolver.DefaultAccounts = cfg.DefaultAccounts; p.view != nil {
				resolver.FindAccount = p.view.FindAccount
			}
		},
	}
}

// addExternalClaims gives the runner the claims of other stacks that concern claims or deletedObjects, and returns them.
func (p *previewInventory) addExternalClaims(claims []*ownership.Claim, deletedObjects []*ownership.Object) (external []*ownership.Claim) {
	if p.view != nil && p.err == nil {
		external, p.err = p.view.FindClaims(claims, deletedObjects...)
		p.runner.AddExternalClaims(external)
	}
	return external
}

// addDeclaredClaims makes the runner also compare the new program's claims with those of other stacks.
func (p *previewInventory) addDeclaredClaims(effects *plan.Effects) {
	if p.view != nil {
		claims := effects.ListDeclaredClaims()
		p.addExternalClaims(claims, nil)
		p.runner.AddClaims(claims)
	}
}

// omitPackDiagnostics removes the diagnostics about claims within the stack, which are the policy pack's to report.
func omitPackDiagnostics(result policies.Result) policies.Result {
	for _, list := range []*[]diagnostic.Diagnostic{&result.Diagnostics, &result.Exempted, &result.Inconclusive} {
		*list = slices.DeleteFunc(*list, func(d diagnostic.Diagnostic) bool {
			return !policies.Lookup(d.Policy).NeedsEffects && !slices.ContainsFunc(d.Locations, func(l diagnostic.Location) bool { return l.External })
		})
	}
	return result
}

// close returns what the inventory left unchecked, and the first error.
func (p *previewInventory) close() ([]ownership.Note, error) {
	if p.view == nil {
		return nil, p.err
	}
	notes := p.view.Unchecked
	if warning := p.inventory.FormatStaleWarning(time.Now()); warning != "" {
		notes = append(notes, ownership.Note{Reason: warning})
	}
	return notes, errors.Join(p.err, p.inventory.Close())
}
