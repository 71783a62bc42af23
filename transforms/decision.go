package transforms

import "github.com/truce-iac/truce/internal/guard"

// A Decision is what the guard did about one resource, and why. Its fields are URN, Property (empty for the whole
// resource), Action, Reason and, for Stopped and Warned, Fix and the structured Diagnostic. They hold no secret value.
type Decision = guard.Decision

// An Action is a kind of decision.
type Action = guard.Action

// The actions.
const (
	// Ignored is an unset list that got ignoreChanges.
	Ignored = guard.Ignored
	// LeftAlone is a list that is set, safe when unset, exempt, or ignored by the program.
	LeftAlone = guard.LeftAlone
	// Emptied is a list that the program dropped, sent once without the entries that nothing declares now.
	Emptied = guard.Emptied
	// Restored is the list of an object that is replaced under the same name, sent with the other writers' entries.
	Restored = guard.Restored
	// Cleaned is a list whose outdated value in the state was replaced with the current one.
	Cleaned = guard.Cleaned
	// Adopted is a new resource that imports an entry which another writer of the program has declared so far.
	Adopted = guard.Adopted
	// Aliased is a resource that got an alias to the old resource which manages the same thing.
	Aliased = guard.Aliased
	// Renamed is a resource that has a temporary name for one update.
	Renamed = guard.Renamed
	// Retired is a deleted resource that stays in the state for one update, so that the right entries remain.
	Retired = guard.Retired
	// Ordered is a resource that got deleteBeforeReplace.
	Ordered = guard.Ordered
	// KeptSpelling is a property that StablePolicies left as deployed.
	KeptSpelling = guard.KeptSpelling
	// Warned is an entry that stays in the cloud although the program no longer declares it.
	Warned = guard.Warned
	// Stopped ends an update or a preview with a StopError.
	Stopped = guard.Stopped
)

// A StopError is the error of a program that the guard has stopped. It embeds the Decision.
type StopError = guard.StopError
