package resource

import (
	"slices"
	"strings"
)

// The guard marks the requests whose inputs are not the program's with extra ignoreChanges paths, since that is the
// only option that both a policy pack and the state show.
const (
	// RevocationMarkerPrefix precedes a list property for which the guard sends the entries that remain after a
	// revocation.
	RevocationMarkerPrefix = "truce:"
	// RetiredMarker marks a resource that the program no longer declares, and that the guard registers for one update
	// so that its deletion changes only the state.
	RetiredMarker = "truce:retired"
)

// GuardRecordType is the type of the resource in which the guard stores its record.
const GuardRecordType = "truce:index:Record"

// ApplyGuardMarkers makes a marked list ignored and a retired resource passive, so that neither gives a claim.
func (r *Resource) ApplyGuardMarkers() {
	for _, path := range r.IgnoreChanges {
		if path == RetiredMarker {
			r.Passive = true
		} else if property, marked := strings.CutPrefix(path, RevocationMarkerPrefix); marked {
			r.IgnoreChanges = append(slices.Clip(r.IgnoreChanges), property)
		}
	}
}
