// Package plan computes the effects of a deployment's steps: the entries that they add, remove and orphan. It does no
// I/O.
package plan

import (
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
)

// Options configures ComputeEffects. Each field is optional.
type Options struct {
	// ConfigureResolver is called on each resolver before its first use, such as to set default accounts.
	ConfigureResolver func(*ownership.Resolver)
	// FindExternalClaims returns other stacks' claims on the objects of claims, and on deletedObjects. Their entries
	// count as declared and existing.
	FindExternalClaims func(claims []*ownership.Claim, deletedObjects []*ownership.Object) []*ownership.Claim
}

// Effects are the results of a deployment's steps. Each list is in the order of the steps.
type Effects struct {
	Stack            string
	Removals         []Removal
	PossibleRemovals []PossibleRemoval
	Orphans          []Orphan
	// NeedsSames and NeedsReplacementSteps report that the lists may be incomplete, because the preview omits
	// unchanged resources or the order of a replacement.
	NeedsSames, NeedsReplacementSteps bool

	analysis *analysis
}

// An Entry is one entry of a claim.
type Entry struct {
	Claim        *ownership.Claim
	Relationship *catalog.Relationship
	// Subject and Member are nil if they are unknown. Member is also nil if the writer's entries have no names.
	Subject, Member *ownership.Object
}

// A Declaration is a resource that declares an entry or a remote object after the deployment.
type Declaration struct {
	// DeclaredBy is a Same step for a resource of another stack.
	DeclaredBy     *resource.Step
	DeclaringStack string
	// DeclaringClaim is nil for a remote object.
	DeclaringClaim *ownership.Claim
}

// A Removal lists what one step removes although it is still declared.
type Removal struct {
	Step *resource.Step
	// Object is set if the step deletes a remote object that is still declared.
	Object  *ownership.Object
	Entries []RemovedEntry
	// RevokesUndeclared reports that the step also removes an entry that nothing declares.
	RevokesUndeclared bool
	// ReusesName reports that the step's old and new resources produce an object of the same name.
	ReusesName bool
}

// A RemovedEntry is an entry with one of its declarations. For the Object of a Removal, only Declaration is set.
type RemovedEntry struct {
	Entry
	Declaration
	// WrittenBy is the step of Entry.Claim.
	WrittenBy *resource.Step
	// Writer is that of the removing step, or nil if the entry is deleted together with its subject or member.
	Writer *catalog.Writer
	// Permanent reports that no later step writes the entry again.
	Permanent bool
	// Overwritten reports that the step replaces the entry's value with its own.
	Overwritten bool
}

// A PossibleRemoval is a removal of something declared that depends on an unknown value or scope.
type PossibleRemoval struct {
	Step *resource.Step
	Declaration
	// Relationship is nil for a remote object.
	Relationship *catalog.Relationship
	// UnknownScope reports that the names are equal, and only the account or the region is unknown.
	UnknownScope bool
}

// An Orphan is an entry or a singleton setting that still exists after the deployment removes its last declaration.
type Orphan struct {
	Step *resource.Step
	Entry
	Cause OrphanCause
	// IsGrant reports that the entry gives access: it is a grant or a policy document.
	IsGrant bool
	// Possible reports that a declaration with an unknown value or scope may be of this entry.
	Possible bool
}

// OrphanCause is the edit that orphans an entry.
type OrphanCause uint8

// The causes.
const (
	UnsetList    OrphanCause = iota // the list is unset, and its provider then leaves the entries alone
	KeptOnDelete                    // the resource is deleted, and its provider leaves the entries alone
	IgnoredList                     // the list is added to ignoreChanges, so the program's value is not visible
	Retained                        // the resource is deleted with retainOnDelete, or retired by the guard
)

// ComputeEffects returns the effects of the steps of preview. Deletions take effect last, whatever their position.
func ComputeEffects(c *catalog.Catalog, preview *resource.Preview, options Options) *Effects {
	a := &analysis{catalog: c.WithPlanRows(), preview: preview, options: options}
	a.effects = &Effects{Stack: preview.Stack, analysis: a}
	a.extractClaims()
	a.applySteps()
	a.findDeclaredRemovals()
	a.findOrphans()
	return a.effects
}

// ListDeclaredClaims returns the claims of the new program as the policy pack sees them: an ignored list, and a request
// that the guard has marked, declare nothing.
func (e *Effects) ListDeclaredClaims() (claims []*ownership.Claim) {
	for _, s := range e.analysis.steps {
		if s.plannedState != nil {
			r := *s.plannedState
			r.IgnoreChanges = s.New.IgnoreChanges
			r.ApplyGuardMarkers()
			claims = append(claims, slices.DeleteFunc(e.analysis.plannedResolver.ExtractClaims(&r), func(c *ownership.Claim) bool {
				return isPlanOnly(c) || s.Step != s.source && c.State != ownership.Set // a wrapper manages only what it sets
			})...)
		}
	}
	return claims
}

// An analysis holds the intermediate results of ComputeEffects.
type analysis struct {
	catalog *catalog.Catalog
	preview *resource.Preview
	options Options
	effects *Effects

	steps           []*step
	plannedResolver *ownership.Resolver
	// externalSteps has one Same step for each claim of another stack.
	externalSteps []*step
	// secretObjects has the objects whose names are secret in either the old or the new state.
	secretObjects map[ownership.Key]*ownership.Object
	timeline
	declarations declarationIndex
}
