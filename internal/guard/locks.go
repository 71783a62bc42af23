package guard

import (
	"sync"

	"github.com/truce-iac/truce/internal/catalog"
)

// writeLocks keep other writes to a relationship from coming between the guard's read of a list and its write. A
// registration waits only for those that the engine is already working on, so no program can deadlock on them.
type writeLocks struct {
	// released uses the guard's mutex.
	released *sync.Cond
	holders  map[*catalog.Relationship]lockHolders
}

// Registrations of the same lockClass do not exclude each other.
type lockClass uint8

const (
	programWrite lockClass = iota
	subjectRewrite
	memberRewrite
)

type lockHolders struct {
	class lockClass
	count int
}

// acquire takes all the locks of r at once. It releases the guard's mutex while it waits.
func (l *writeLocks) acquire(r *Registration) {
	classes := map[*catalog.Relationship]lockClass{}
	for _, claim := range r.claims {
		if claim.IsWriting() {
			classes[claim.Writer.Relationship] = programWrite
		}
	}
	for _, list := range r.lists {
		if list.change.needsRewrite() {
			classes[list.writer.Relationship] = subjectRewrite + lockClass(list.writer.OwningSide())
		}
	}
	for !l.isAvailable(classes) {
		l.released.Wait()
	}
	for relationship, class := range classes {
		l.holders[relationship] = lockHolders{class, l.holders[relationship].count + 1}
	}
	r.lockClasses = classes
}

func (l *writeLocks) isAvailable(classes map[*catalog.Relationship]lockClass) bool {
	for relationship, class := range classes {
		if holders := l.holders[relationship]; holders.count > 0 && holders.class != class {
			return false
		}
	}
	return true
}

func (l *writeLocks) release(r *Registration) {
	for relationship, class := range r.lockClasses {
		if l.holders[relationship] = (lockHolders{class, l.holders[relationship].count - 1}); l.holders[relationship].count == 0 {
			l.released.Broadcast()
		}
	}
	r.lockClasses = nil
}
