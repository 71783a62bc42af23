package plan

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// A changeKey identifies a Change. An object that the stack produces keeps its key when it is replaced.
type changeKey struct {
	subject, member displayObject
	label           string
}

// A displayObject is an object as a report names it. The zero value is no object.
type displayObject struct {
	urn, name string
	key       ownership.Key // if the stack does not produce it
	// discriminator distinguishes the entries whose members are unknown.
	discriminator string
}

func newDisplayObject(o *ownership.Object) displayObject {
	if o.URN != "" {
		return displayObject{urn: o.URN, name: o.String()}
	}
	return displayObject{name: o.String(), key: o.Key}
}

func (s *step) getDisplayObject() displayObject {
	return displayObject{urn: s.URN, name: resource.FormatURN(s.URN)}
}

// getChangeKey lists an entry under its subject, or under its resource if the subject is unknown.
func (e entry) getChangeKey() changeKey {
	key := changeKey{subject: e.step.getDisplayObject(), label: e.claim.Writer.Relationship.DisplayName}
	// A plan-only relationship has no kinds, so it does not know that its subject is the resource's own object.
	isOwnProperty := isPlanOnly(e.claim) && e.claim.Writer.Property != "" && len(e.step.oldObjects)+len(e.step.newObjects) > 0
	if o := e.objects[catalog.Subject]; o != nil && !isOwnProperty {
		key.subject = newDisplayObject(o)
	}
	if o := e.objects[catalog.Member]; o != nil {
		key.member = newDisplayObject(o)
	} else if !e.isUnnamed() {
		key.member.discriminator = e.step.URN + strconv.Itoa(e.index)
	}
	return key
}

// A pendingChange accumulates the effects on one changeKey.
type pendingChange struct {
	step               *step
	isAdded, isRemoved bool
	omission           Omission
	// entry is the last entry that is added, removed or edited. Its claim is nil for a change to a document alone.
	entry entry
	// isListed reports that the entry is in an authoritative list.
	isListed bool
	// oldDocument and newDocument are nil if there is none.
	oldDocument, newDocument any
	// oldProperties and newProperties describe a grant without a document.
	oldProperties, newProperties map[string]any
}

// isGrant reports whether the change is shown even without a document.
func (c *pendingChange) isGrant() bool {
	return c.entry.claim != nil && isGrantWriter(c.entry.claim.Writer)
}

func isGrantWriter(w *catalog.Writer) bool { return w.Relationship.Grants || w.Relationship.PlanOnly }

type pendingChanges map[changeKey]*pendingChange

func (p pendingChanges) getOrCreate(key changeKey, s *step) *pendingChange {
	if p[key] == nil {
		p[key] = &pendingChange{step: s}
	}
	return p[key]
}

// addEntry returns the change of e, which is an entry of the given state of its step.
func (p pendingChanges) addEntry(e entry, state *resource.Resource) *pendingChange {
	c := p.getOrCreate(e.getChangeKey(), e.step)
	c.entry, c.isListed = e, c.isListed || e.claim.IsAuthoritative()
	if !e.isKnown() {
		c.omission = e.classifyUnknown(state)
	}
	return c
}

// classifyUnknown returns the reason why an entry of the given state is not known.
func (e entry) classifyUnknown(state *resource.Resource) Omission {
	if slices.ContainsFunc(listNamingInputs(e.claim.Writer), func(name string) bool { return value.ContainsSecret(state.Inputs[name]) }) {
		return SecretValue
	}
	return UnknownValue
}

// ListChanges returns the net effect on grants and policy documents, which is never nil, and a note for each document
// that cannot be parsed.
func (e *Effects) ListChanges() (targets []Target, notes []ownership.Note) {
	a, pending := e.analysis, pendingChanges{}
	a.addEntryChanges(pending)
	a.addDocumentChanges(pending)
	a.addPropertyChanges(pending)
	secrets, bySubject := a.indexSecrets(), map[displayObject]*Target{}
	for key, c := range pending {
		change, isShown, err := c.describeChange(key, secrets)
		if err != nil {
			notes = append(notes, ownership.Note{URN: c.step.URN, Reason: err.Error()})
		}
		if !isShown {
			continue
		}
		if change.Kind == Removed && secrets.mayRevealName(c.entry, catalog.Subject) {
			key.subject = c.step.getDisplayObject()
		}
		if bySubject[key.subject] == nil {
			bySubject[key.subject] = &Target{Name: key.subject.name, URN: key.subject.urn}
		}
		bySubject[key.subject].Changes = append(bySubject[key.subject].Changes, change)
	}
	a.addAffectedPrincipals(bySubject)
	return sortTargets(bySubject), notes
}

// addEntryChanges records the entries that are added and removed.
func (a *analysis) addEntryChanges(pending pendingChanges) {
	isObserved := map[entryKey]bool{}
	for _, e := range a.observed {
		isObserved[e.getKey()] = true
	}
	for _, e := range a.writes {
		// Outputs can be stale, so they count only for an exclusive resource, which lists what others attached.
		key := e.getKey()
		exists := a.existing[key] || e.claim.Writer.Exclusive && isObserved[key]
		if !e.isKnown() || !exists && !a.isRemoved(key) || e.isUnnamed() && !e.claim.IsAuthoritative() && e.step.Op == resource.Create {
			pending.addEntry(e, e.step.New).isAdded = true
		}
	}
	for _, r := range a.removals {
		switch {
		case r.isOverwrite, r.isAlias:
		case r.isPossible && r.isKnown() && !r.isUnnamed():
			c := pending.addEntry(r.entry, nil)
			c.isRemoved, c.omission = true, PossibleMatch
		case !r.isKnown() || a.isRemoved(r.getKey()):
			pending.addEntry(r.entry, r.step.Old).isRemoved = true
		}
	}
}

// describeChange returns the Change for c, and false if there is nothing to show.
func (c *pendingChange) describeChange(key changeKey, secrets secretIndex) (change Change, isShown bool, err error) {
	change = Change{Kind: Edited, Label: key.label, Name: key.member.name, Omission: c.omission}
	before, after := c.oldDocument, c.newDocument
	switch {
	case c.isRemoved && !c.isAdded:
		change.Kind, after = Removed, nil
		if secrets.mayRevealName(c.entry, catalog.Member) {
			change.Name, change.Omission = "", PossiblySecret
		}
	case c.isAdded && !c.isRemoved, before == nil && after != nil:
		change.Kind, before = Added, nil
	case after == nil:
		before = nil
	}
	if before == nil && after == nil {
		if change.Kind != Removed {
			change.diffProperties(c.oldProperties, c.newProperties)
		}
		return change, c.isGrant() && (change.Kind != Edited || change.Omission != "" || len(change.Properties) > 0), nil
	}
	isPlain := before != nil && !value.ContainsSecret([]any{before, after})
	if isPlain && (secrets.mayRevealDocument(key, c.isListed && after == nil) || after == nil && c.step.Unmarked) {
		change.Omission = PossiblySecret
		return change, true, nil
	}
	isDifferent, err := change.diffDocuments(before, after)
	return change, isDifferent || change.Kind != Edited, err
}

// addAffectedPrincipals fills in Target.AttachedTo for each policy whose document is edited.
func (a *analysis) addAffectedPrincipals(bySubject map[displayObject]*Target) {
	isDocumentEdit := func(c Change) bool { return c.Kind == Edited && c.Name == "" }
	for _, e := range a.declared {
		if e.isKnown() && !e.isUnnamed() && isGrantWriter(e.claim.Writer) && !a.isRemoved(e.getKey()) {
			if t := bySubject[newDisplayObject(e.objects[catalog.Member])]; t != nil && slices.ContainsFunc(t.Changes, isDocumentEdit) {
				t.AttachedTo = append(t.AttachedTo, e.objects[catalog.Subject].String())
			}
		}
	}
}

func sortTargets(bySubject map[displayObject]*Target) []Target {
	compareChanges := func(a, b Change) int {
		if order := cmp.Or(cmp.Compare(a.Label, b.Label), cmp.Compare(a.Name, b.Name)); order != 0 {
			return order
		}
		return slices.Compare(a.Lines(), b.Lines())
	}
	targets := []Target{}
	for _, t := range bySubject {
		slices.Sort(t.AttachedTo)
		t.AttachedTo = slices.Compact(t.AttachedTo)
		slices.SortFunc(t.Changes, compareChanges)
		targets = append(targets, *t)
	}
	slices.SortFunc(targets, func(a, b Target) int {
		if order := cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.URN, b.URN)); order != 0 {
			return order
		}
		return slices.CompareFunc(a.Changes, b.Changes, compareChanges)
	})
	return targets
}
