package analyzer

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/truce-iac/truce/internal/config"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/inventory"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/plaintext"
	"github.com/truce-iac/truce/internal/policies"
)

// An inventorySource opens the configured inventory on first use, and keeps the first error.
type inventorySource struct {
	config    *config.Config
	inventory *inventory.Inventory
	err       error
}

// newView returns the view from a resolver's stack, or nil if there is no usable inventory.
func (s *inventorySource) newView(ctx context.Context, resolver *ownership.Resolver) *inventory.View {
	if location := inventory.ResolveLocation(s.config.Inventory); location != "" && s.inventory == nil && s.err == nil {
		s.inventory, s.err = inventory.Open(ctx, location)
	}
	if s.inventory == nil {
		return nil
	}
	view := s.inventory.NewView(s.config.Catalog(), resolver.Name, time.Now())
	resolver.FindAccount = view.FindAccount
	return view
}

// addExternalClaims gives runner the claims of other stacks that concern claims. view may be nil.
func (s *inventorySource) addExternalClaims(runner *policies.Runner, view *inventory.View, claims []*ownership.Claim) {
	if view != nil && s.err == nil {
		var external []*ownership.Claim
		external, s.err = view.FindClaims(claims)
		runner.AddExternalClaims(external)
	}
}

// getFatalError returns the error that fails the operation. An unusable inventory blocks only a mandatory policy.
func (s *inventorySource) getFatalError() error {
	if s.err == nil || policies.OwnershipConflict.GetLevel(s.config.Settings()) != diagnostic.Mandatory {
		return nil
	}
	return status.Error(codes.FailedPrecondition, "inventory: "+plaintext.Line(s.err.Error()))
}

// formatNote returns a line that says that the inventory is unusable or stale, or "".
func (s *inventorySource) formatNote() string {
	var warning string
	if s.err != nil {
		warning = "other stacks were not checked: inventory: " + s.err.Error()
	} else if s.inventory != nil {
		warning = s.inventory.FormatStaleWarning(time.Now())
	}
	if warning == "" {
		return ""
	}
	return fmt.Sprintf("%s: %s\n", packName, plaintext.Line(warning))
}

func (s *inventorySource) close() {
	if s.inventory != nil {
		_ = s.inventory.Close() // it was only read
	}
}
