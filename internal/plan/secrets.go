package plan

import (
	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// A secretIndex records where either program has a secret. A refresh copies values from the cloud into a state in
// plain text, also those that another resource wrote as secrets. An old value in the same position as a secret can
// therefore be that secret, although nothing marks it.
type secretIndex struct {
	// encryptedNames has the entries of which one side is encrypted.
	encryptedNames map[encryptedName]bool
	// documents has the key of each secret document, and lists that key without its member.
	documents, lists map[changeKey]bool
}

type encryptedName struct {
	// key has the object of the opposite side, if that is known.
	key  entryKey
	side catalog.Side
}

func (a *analysis) indexSecrets() secretIndex {
	index := secretIndex{map[encryptedName]bool{}, map[changeKey]bool{}, map[changeKey]bool{}}
	add := func(s *step, state *resource.Resource, claims []*ownership.Claim) {
		for _, d := range a.listDocuments(s, state, claims) {
			if value.ContainsSecret(d.value) {
				index.documents[d.key] = true
				index.lists[changeKey{subject: d.key.subject, label: d.key.label}] = true
			}
		}
		for _, c := range claims {
			for _, e := range a.listEntries(s, c) {
				for side, o := range e.objects {
					if o == nil && !e.isKnown() && e.classifyUnknown(state) == SecretValue {
						index.encryptedNames[encryptedName{e.getKey(), catalog.Side(side)}] = true
					}
				}
			}
		}
	}
	for _, s := range a.steps {
		add(s, s.Old, s.oldInputClaims)
		add(s, s.New, s.newInputClaims)
	}
	return index
}

// mayRevealName reports whether the name on one side of the old entry e can be an encrypted one.
func (s secretIndex) mayRevealName(e entry, side catalog.Side) bool {
	if o := e.objects[side]; o == nil || o.URN != "" {
		return false
	}
	key := e.getKey()
	return s.encryptedNames[encryptedName{key.keepSide(side.Opposite()), side}] ||
		s.encryptedNames[encryptedName{entryKey{relationship: key.relationship}, side}]
}

// mayRevealDocument reports whether the old document at key can be a secret one. If inWholeList is true, a secret
// document of any other entry of the list counts too.
func (s secretIndex) mayRevealDocument(key changeKey, inWholeList bool) bool {
	return s.documents[key] || inWholeList && s.lists[changeKey{subject: key.subject, label: key.label}]
}
