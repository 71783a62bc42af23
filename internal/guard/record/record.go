// Package record defines what the guard stores in a stack's state, and reads every released version of it.
// docs/transform.md describes the format.
package record

import (
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"strings"
)

// Version is the version that Encode writes.
const Version = 2

// A Digest is the first 6 bytes of a SHA-256, in unpadded URL-safe base64.
type Digest string

// Hash returns the digest of parts, joined by NUL bytes.
func Hash(parts ...string) Digest {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return Digest(base64.RawURLEncoding.EncodeToString(sum[:6]))
}

// A Record holds what a program declared. State cannot tell that from what a refresh merged in. A journal is a Record
// that holds only what one update is about to add.
type Record struct {
	// Sequence numbers the updates that changed a guarded resource.
	Sequence int
	// Resources are keyed by the digest of a URN without its stack and project.
	Resources map[Digest]Resource
	// Lists are keyed by the digest of a remote object's identity and a property. A journal keys the list of an
	// object that does not exist yet by its resource.
	Lists map[Digest]List
	// Recreated holds the names of objects that were replaced under the same name, and may have lost entries.
	Recreated map[Digest]bool
}

// A Resource is the last registration of a resource of a guarded type.
type Resource struct {
	// Fingerprint is the digest of the registration. It is empty if the next one must be checked even if it is equal.
	Fingerprint Digest
	Provider    Provider
	// Name and Instance are the digests of the remote object's name, and of an id that changes when it is replaced.
	Name, Instance Digest
	// IsRead marks a resource that is only read, and IsRetained one with retainOnDelete. Deleting either changes
	// nothing in the cloud.
	IsRead, IsRetained bool
	// IsDependent marks a separate resource that the engine deletes first when it replaces the owning object.
	IsDependent bool
	// IsUnseen marks a resource of the state whose registration the guard has never seen, so nothing else is known.
	IsUnseen bool
}

// A Provider identifies a provider resource.
type Provider struct {
	// Key is the provider's key in the form of Record.Resources. It is empty for a default provider.
	Key     Digest
	Version string
}

// A List holds the entries that the program declared in one property and that may still exist.
type List struct {
	// IsSet says that the program set the property in the last update.
	IsSet bool
	// IsSecret says that the names of the entries must not be shown.
	IsSecret bool
	// IsPending says that a complete run of the program declared the entries nowhere.
	IsPending bool
	// Entries are the digests of the entries' names.
	Entries map[Digest]bool
}

// New returns an empty record.
func New() *Record {
	return &Record{Resources: map[Digest]Resource{}, Lists: map[Digest]List{}, Recreated: map[Digest]bool{}}
}

// Clone returns a copy whose maps are independent of r. The lists share their Entries, which are never modified.
func (r *Record) Clone() *Record {
	return &Record{r.Sequence, maps.Clone(r.Resources), maps.Clone(r.Lists), maps.Clone(r.Recreated)}
}

// Merge adds the contents of a journal. It removes nothing, because the journal's update may not have been applied.
func (r *Record) Merge(journal *Record) {
	for key, resource := range journal.Resources {
		if old, exists := r.Resources[key]; !exists || old.IsUnseen {
			r.Resources[key] = resource
		}
	}
	for key, list := range journal.Lists {
		r.Lists[key] = r.Lists[key].Union(list)
	}
	maps.Copy(r.Recreated, journal.Recreated)
}

// Union returns the list that has the entries of both. It is pending only if neither is set.
func (l List) Union(other List) List {
	union := List{IsSet: l.IsSet || other.IsSet, IsSecret: l.IsSecret || other.IsSecret, Entries: map[Digest]bool{}}
	union.IsPending = (l.IsPending || other.IsPending) && !union.IsSet
	maps.Copy(union.Entries, l.Entries)
	maps.Copy(union.Entries, other.Entries)
	return union
}
