package guard

import (
	"cmp"
	"errors"
	"slices"

	"github.com/truce-iac/truce/internal/guard/record"
	"github.com/truce-iac/truce/internal/resource"
)

var errFailedUpdate = errors.New("a resource failed, so it is not known what the program declares, and nothing has been deleted")

// Finish makes the checks that need the whole program, after its last registration and before the engine's deletes.
// It returns the record to store, also with a StopError, or nil if the stored one stays.
func (g *Guard) Finish() (*record.Record, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.firstStop != nil && !g.ReportOnly {
		return nil, g.firstStop
	}
	if g.engine == nil || g.isUnchanged() {
		return nil, nil
	}
	next, err := g.checkResult()
	return next, g.wrapError(g.program.stackURN, err)
}

// isUnchanged reports whether the program has registered exactly what the record has.
func (g *Guard) isUnchanged() bool {
	stored := g.history.Record
	if stored == nil || g.hasChanges || g.history.IsInterrupted || len(stored.Recreated) > 0 {
		return false
	}
	for key := range stored.Resources {
		if g.owners[key] == "" {
			return false
		}
	}
	return true
}

func (g *Guard) checkResult() (*record.Record, error) {
	if err := g.loadPriorState(); err != nil {
		return nil, err
	}
	if g.hasFailure {
		// Under --continue-on-error, the engine goes on to its deletes.
		if len(g.listDeletedResources()) > 0 {
			return nil, errFailedUpdate
		}
		return nil, nil
	}
	final := g.buildFinalSnapshot()
	if err := g.stopConflicts(final.index.Conflicts()); err != nil {
		return nil, err
	}
	next := g.prior.record.Clone()
	clear(next.Recreated)
	if err := cmp.Or(g.updateRecord(next, final), g.checkReplacements(final, next)); err != nil {
		return next, err
	}
	return next, g.retireResources(final)
}

// buildFinalSnapshot returns what the program has declared, on resolved values. It may release the lock.
func (g *Guard) buildFinalSnapshot() *snapshot {
	var resources []*resource.Resource
	for _, r := range g.registrations {
		if r.catalogType != nil {
			resources = append(resources, r.toResource())
		}
	}
	if g.IsPartial && slices.ContainsFunc(g.prior.guarded, func(p *priorResource) bool { return g.owners[p.key] == "" }) {
		g.getLookAhead()
		for _, r := range g.dryRun.resources {
			if g.findRegistration(r.URN) == nil {
				resources = append(resources, r)
			}
		}
	}
	return g.newSnapshot(resources)
}

// findRegistration returns the registration that the program or the guard has given a URN, or nil.
func (g *Guard) findRegistration(urn string) *Registration {
	if g.byURN == nil || g.indexedCount != len(g.registrations) {
		g.byURN, g.indexedCount = map[string]*Registration{}, len(g.registrations)
		for _, r := range g.registrations {
			g.byURN[r.URN], g.byURN[r.getProgramURN()] = r, r
		}
	}
	return g.byURN[urn]
}

// isApplied reports whether the engine has put a writer into effect, which it does not for an untargeted new one.
func (g *Guard) isApplied(e entry) bool {
	r := g.findRegistration(e.claim.URN)
	return r == nil || !r.isSkipped
}
