package statefile

import (
	"hash/maphash"
	"slices"
	"time"

	"github.com/truce-iac/truce/internal/resource"
)

// A Lineage distinguishes two snapshots of one stack from two stacks with the same URNs, as two backends or
// organizations can have. A state has no id of its own.
type Lineage struct {
	// Time is the manifest's time, or zero if there is none.
	Time time.Time
	// stableIDs persist between updates: the stack's creation time, and its providers' random ids.
	stableIDs []string
	// contentHash is the sum of the hashes of each resource's URN, id and ARN.
	contentHash uint64
}

var hashSeed = maphash.MakeSeed()

func (l *Lineage) setTime(manifest any) {
	fields, _ := manifest.(map[string]any)
	text, _ := fields["time"].(string)
	l.Time, _ = time.Parse(time.RFC3339Nano, text) // without one, the snapshot counts as the oldest
}

// addRecord adds rec, and its resource r if that is kept.
func (l *Lineage) addRecord(rec *record, r *resource.Resource) {
	var arn string
	switch {
	case resource.IsProviderType(rec.Type) && rec.ID != "":
		l.stableIDs = append(l.stableIDs, rec.ID)
	case rec.Type == resource.RootStackType && len(rec.Created) > 0:
		l.stableIDs = append(l.stableIDs, string(rec.Created))
	case r != nil:
		arn, _ = r.Outputs["arn"].(string)
	}
	l.contentHash += maphash.Comparable(hashSeed, [...]string{rec.URN, rec.ID, arn})
}

// IsSameStack reports whether two snapshots with the same project and stack name are of one stack. Random ids and
// creation times do not repeat by chance. The manifest time is no evidence: `pulumi state` edits keep it.
func (l Lineage) IsSameStack(other Lineage) bool {
	return slices.ContainsFunc(l.stableIDs, func(id string) bool { return slices.Contains(other.stableIDs, id) }) ||
		l.contentHash == other.contentHash
}
