package plan

import (
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/ownership"
)

// An entry is one entry of one step's claim.
type entry struct {
	step  *step
	claim *ownership.Claim
	index int
	// objects is indexed by catalog.Side. An object is nil if it is unknown or the writer does not name it.
	objects [2]*ownership.Object
}

// An entryKey identifies an entry in the cloud, whichever resource writes it. Without a member it identifies the
// subject's singleton setting, or all its entries without names.
type entryKey struct {
	relationship *catalog.Relationship
	objects      [2]ownership.Key
}

func (e entry) getKey() entryKey {
	key := entryKey{relationship: e.claim.Writer.Relationship}
	for side, o := range e.objects {
		if o != nil {
			key.objects[side] = o.Key
		}
	}
	return key
}

// keepSide returns the key without the object on the opposite side.
func (k entryKey) keepSide(side catalog.Side) entryKey {
	k.objects[side.Opposite()] = ownership.Key{}
	return k
}

// listPartialKeys returns the key with only its subject, with only its member, and with neither.
func (k entryKey) listPartialKeys() []entryKey {
	return []entryKey{k.keepSide(catalog.Subject), k.keepSide(catalog.Member), {relationship: k.relationship}}
}

func (e entry) isUnnamed() bool { return e.claim.Writer.Names[catalog.Member].IsZero() }

// isKnown reports whether every object that the writer names is known.
func (e entry) isKnown() bool {
	return e.objects[catalog.Subject] != nil && (e.objects[catalog.Member] != nil || e.isUnnamed())
}

func (e entry) export() Entry {
	return Entry{e.claim, e.claim.Writer.Relationship, e.objects[catalog.Subject], e.objects[catalog.Member]}
}

func (e entry) exportDeclaration() Declaration {
	return Declaration{e.step.source, e.step.stack, e.claim}
}

// listNamingInputs returns the top-level inputs from which a writer reads its subject and its members.
func listNamingInputs(w *catalog.Writer) []string {
	names := slices.Concat(w.Names[catalog.Subject].Inputs(), w.Names[catalog.Member].Inputs(), w.KeyTemplate.Inputs())
	if w.EntryPath != nil {
		names = append(names, w.EntryPath[0].Key)
	}
	return names
}

// getTopProperty returns the top-level input that contains the property of w, or "" if w has no property.
func getTopProperty(w *catalog.Writer) string {
	if w.Property == "" {
		return ""
	}
	return w.PropertyPath[0].Key
}

// selectWritingClaims returns the claims of w that write. A writer whose entries are subjects has one for each.
func selectWritingClaims(claims []*ownership.Claim, w *catalog.Writer) (selected []*ownership.Claim) {
	for _, c := range claims {
		if c.Writer == w && c.IsWriting() {
			selected = append(selected, c)
		}
	}
	return selected
}

// listEntries returns the entries of claims of s.
func (a *analysis) listEntries(s *step, claims ...*ownership.Claim) (entries []entry) {
	for _, c := range claims {
		for _, source := range c.Entries {
			e := entry{step: s, claim: c, index: int(source.Index)}
			for side := range e.objects {
				o := c.GetObject(catalog.Side(side), source)
				if o != nil && o.URN == "" && a.secretObjects[o.Key] != nil {
					o = a.secretObjects[o.Key]
				}
				e.objects[side] = o
			}
			entries = append(entries, e)
		}
	}
	return entries
}

// subtractEntries returns the entries whose keys are not in others, without duplicates. It keeps unknown entries.
func subtractEntries(entries, others []entry) (result []entry) {
	seen := make(map[entryKey]bool, len(others))
	for _, e := range others {
		if e.isKnown() {
			seen[e.getKey()] = true
		}
	}
	for _, e := range entries {
		if key := e.getKey(); !e.isKnown() || !seen[key] {
			result, seen[key] = append(result, e), e.isKnown()
		}
	}
	return result
}

func containsUnknownEntry(entries []entry) bool {
	return slices.ContainsFunc(entries, func(e entry) bool { return !e.isKnown() })
}
