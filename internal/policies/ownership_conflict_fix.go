package policies

import (
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/value"
)

// A fixBuilder builds the edits that end a conflict and keep every declared entry.
type fixBuilder struct {
	diagnostic.Fix
	// crossStack says that the writer which remains may be in another stack, where no guard of this one sees it.
	crossStack bool
	// hasRetainCaution says that Cautions has the alternative to a RetainOnDelete edit that the guard does not make.
	hasRetainCaution bool
}

// refreshCaution is needed because the writer that remains sees no change in its own inputs.
var refreshCaution = diagnostic.Format("Pass --refresh, which restores what the conflict removed.")

func buildConflictFixes(c *ownership.Conflict, others []*ownership.Claim) []diagnostic.Fix {
	claims := append([]*ownership.Claim{c.Owner}, others...)
	fixes := buildDefaultFixes(c, others)
	if i := slices.IndexFunc(claims, func(c *ownership.Claim) bool { return c.Writer.Advice != "" }); i >= 0 {
		edit := diagnostic.NewManualEdit("%s", strings.TrimSuffix(claims[i].Writer.Advice, "."))
		edit.Target = Locate(claims[i])
		fixes = []diagnostic.Fix{{Edits: []diagnostic.Edit{edit}}}
	}
	// A refresh copies an entry into a list in plain text, also where its writer's name for it is encrypted.
	if slices.ContainsFunc(claims, func(c *ownership.Claim) bool { return c.Partial && c.Stack.Stored }) {
		redactEntries(fixes)
	}
	cautions, _ := groupBy(claims, func(c *ownership.Claim) string { return c.Writer.Caution })
	for _, caution := range cautions {
		if caution != "" {
			fixes[0].Cautions = append(fixes[0].Cautions, diagnostic.Format("%s", caution))
		}
	}
	return fixes
}

func redactEntries(fixes []diagnostic.Fix) {
	for _, fix := range fixes {
		for _, edit := range fix.Edits {
			for i, entry := range edit.Entries {
				edit.Entries[i] = diagnostic.Entry{Label: value.RedactedText, DeclaredBy: entry.DeclaredBy}
			}
		}
	}
}

func buildDefaultFixes(c *ownership.Conflict, others []*ownership.Claim) []diagnostic.Fix {
	owner, other := c.Owner, others[0]
	b := &fixBuilder{crossStack: spansStacks(others, owner)}
	claims := append([]*ownership.Claim{owner}, others...)
	_, byAbsent := groupBy(claims, func(c *ownership.Claim) bool { return c.Writer.Absent })
	switch {
	case owner.Writer.Relationship.Identity:
		return buildIdentityFixes(owner, others)
	case len(byAbsent[true]) > 0:
		b.Condition = diagnostic.Format("if the entry should exist")
		for _, absent := range byAbsent[true] {
			b.add(diagnostic.RemoveResource, absent)
		}
		b.Cautions = append(b.Cautions, refreshCaution)
		return []diagnostic.Fix{b.Fix, {Condition: diagnostic.Format("if not"), Edits: []diagnostic.Edit{
			diagnostic.NewManualEdit("stop declaring it in %s", formatResources(byAbsent[false], owner)),
		}}}
	case !slices.ContainsFunc(claims, func(c *ownership.Claim) bool { return c.IsAuthoritative() || c.Writer.Rename == "" }):
		// Each is renamed, since replacing only one would delete the entry that the others keep.
		for _, duplicate := range claims {
			b.add(diagnostic.Rename, duplicate).Target.Property = duplicate.Writer.Rename
		}
		return []diagnostic.Fix{b.Fix}
	case !owner.IsAuthoritative():
		b.removeDuplicates(c)
		return []diagnostic.Fix{b.Fix}
	case ownSameSide(owner, other) || owner.Writer.Mode == catalog.Singleton:
		b.merge(owner, others)
	case owner.Writer.Exclusive:
		b.addEntries(owner, listMissingEntries(c))
		return []diagnostic.Fix{b.Fix}
	case owner.Writer.IgnoreTags:
		b.moveEntries(owner, others)
		b.Cautions = append(b.Cautions, refreshCaution)
		ignore := diagnostic.NewManualEdit("list the key in ignoreTags of the provider of %s", formatResource(owner, owner))
		return []diagnostic.Fix{{Edits: []diagnostic.Edit{ignore}}, b.Fix}
	case owner.IsWrapped: // unsetting a wrapped list would need an ignoreChanges path that only the program knows
		b.moveEntries(owner, others)
	case isInline(owner) && isInline(other):
		return buildOneSideFixes(c, others)
	default:
		b.splitLists(claims)
	}
	b.Cautions = append(b.Cautions, refreshCaution)
	return []diagnostic.Fix{b.Fix}
}

// buildIdentityFixes leaves one resource that manages the remote object.
func buildIdentityFixes(owner *ownership.Claim, others []*ownership.Claim) []diagnostic.Fix {
	var keepOne, rename fixBuilder
	keepOne.merge(owner, others)
	keepOne.Edits[0].Value = "inputs"
	rename.Condition = diagnostic.Format("if they should be separate objects")
	for _, c := range others {
		rename.add(diagnostic.Rename, c)
		rename.add(diagnostic.RetainOnDelete, c)
	}
	return []diagnostic.Fix{keepOne.Fix, rename.Fix}
}

func spansStacks(claims []*ownership.Claim, cause *ownership.Claim) bool {
	return slices.ContainsFunc(claims, func(c *ownership.Claim) bool { return c.Stack != cause.Stack })
}

func (b *fixBuilder) add(operation diagnostic.Operation, target *ownership.Claim, entries ...diagnostic.Entry) *diagnostic.Edit {
	b.Edits = append(b.Edits, diagnostic.Edit{Operation: operation, Target: Locate(target), Entries: entries})
	return &b.Edits[len(b.Edits)-1]
}

func (b *fixBuilder) addEntries(list *ownership.Claim, entries []diagnostic.Entry) {
	if len(entries) > 0 {
		b.add(diagnostic.AddEntries, list, entries...)
	}
}

// removeWriter takes a writer out of the program and leaves its entries in the cloud.
func (b *fixBuilder) removeWriter(c *ownership.Claim) {
	madeByGuard := !b.crossStack && c.Writer.MayEdit() && !c.IsWrapped && !c.Writer.Relationship.Identity
	if isInline(c) {
		b.add(diagnostic.UnsetProperty, c)
		if c.Writer.Unset != catalog.Safe {
			b.ignoreChanges(c, madeByGuard)
		}
		return
	}
	b.add(diagnostic.RemoveResource, c)
	if !c.Writer.DeleteRemovesEntries() {
		return
	}
	b.add(diagnostic.RetainOnDelete, c).MadeByGuard = madeByGuard
	if !madeByGuard && !b.hasRetainCaution {
		b.hasRetainCaution, b.Cautions = true, append(b.Cautions, diagnostic.Format(
			"A resource that is not deployed needs no retainOnDelete. If Truce rejects that deployment, exempt the resource for it."))
	}
}

func (b *fixBuilder) ignoreChanges(c *ownership.Claim, madeByGuard bool) {
	if c.IsWrapped {
		b.Edits = append(b.Edits, diagnostic.NewManualEdit("add the path of %s within the inputs of %s to its ignoreChanges",
			c.Writer.Property, formatResource(c, c)))
		return
	}
	for _, path := range c.Writer.ListIgnorePaths() {
		edit := b.add(diagnostic.IgnoreChanges, c)
		edit.Target.Property, edit.MadeByGuard = path, madeByGuard
	}
}

// removeDuplicates keeps the owner's entries, and removes only those entries from the other additive writers.
func (b *fixBuilder) removeDuplicates(c *ownership.Conflict) {
	others, duplicates := groupBy(c.ConflictingEntries, func(e ownership.EntryReference) *ownership.Claim { return e.Claim })
	for _, other := range others {
		if len(other.Writer.Value) > 0 { // such writers conflict only if their values differ
			b.add(diagnostic.MergeValues, c.Owner, newEntry(other, nil)).Value = "values"
		}
		if len(duplicates[other]) >= len(other.Entries) && !isInline(other) {
			b.removeWriter(other)
			continue
		}
		var entries []diagnostic.Entry
		for _, e := range duplicates[other] {
			entries = append(entries, newEntry(other, e.InverseObject))
		}
		b.add(diagnostic.RemoveEntries, other, entries...)
	}
	if slices.ContainsFunc(b.Edits, func(e diagnostic.Edit) bool { return e.Operation == diagnostic.RemoveEntries }) {
		b.Cautions = append(b.Cautions, diagnostic.Format(
			"That update removes the entry from the cloud, so run %s right after it.", diagnostic.Command("pulumi up --refresh")))
	}
}

// merge leaves one of several writers that own the same side.
func (b *fixBuilder) merge(owner *ownership.Claim, others []*ownership.Claim) {
	claims := append([]*ownership.Claim{owner}, others...)
	// A list resource that is not exclusive would go on removing the entries of every other writer.
	if findAdditiveType(owner) != "" && owner.Writer.Mode != catalog.Singleton &&
		!slices.ContainsFunc(claims, func(c *ownership.Claim) bool { return isInline(c) || c.Writer.Exclusive }) {
		b.splitLists(claims)
		return
	}
	if isInline(owner) && !isInline(others[0]) && others[0].IsAuthoritative() {
		claims[0], claims[1] = claims[1], claims[0] // unsetting a property is simpler than removing a resource
	}
	// Removing a subject from a list could delete it, so such a list is the writer that remains.
	if i := slices.IndexFunc(claims, listsSubjects); i >= 0 {
		claims[0], claims[i] = claims[i], claims[0]
	}
	var merged []diagnostic.Entry
	for _, c := range claims[1:] {
		merged = append(merged, newEntry(c, nil))
	}
	b.add(diagnostic.MergeValues, claims[0], merged...).Value = owner.Writer.Relationship.DisplayName
	for _, c := range claims[1:] {
		if listsSubjects(c) {
			b.add(diagnostic.RemoveEntries, c, newEntry(c, c.OwningObject)) // its other subjects are not in conflict
		} else {
			b.removeWriter(c)
		}
	}
}

// listsSubjects reports whether a claim is the setting of one of several subjects that its property lists.
func listsSubjects(c *ownership.Claim) bool {
	return c.Writer.Mode == catalog.Singleton && c.Writer.Names[catalog.Subject].ReadsEntry()
}

// splitLists replaces the authoritative claims, other than exclusive resources, with additive resources.
func (b *fixBuilder) splitLists(claims []*ownership.Claim) {
	isList := func(c *ownership.Claim) bool { return c.IsAuthoritative() && !c.Writer.Exclusive }
	if findAdditiveType(claims[0]) == "" {
		b.moveEntries(claims[0], claims[1:])
		return
	}
	declared := map[entryKey]bool{}
	for _, c := range claims {
		for _, e := range c.Entries {
			if key, known := getEntryKey(c, e); known && !c.IsAuthoritative() {
				declared[key] = true
			}
		}
	}
	for _, c := range claims {
		if isList(c) {
			b.removeWriter(c)
			b.declareResources(c, declared)
		}
	}
}

// An entryKey identifies an entry by its subject and its member.
type entryKey [2]ownership.Key

func getEntryKey(c *ownership.Claim, e ownership.Entry) (key entryKey, known bool) {
	subject, member := c.GetObject(catalog.Subject, e), c.GetObject(catalog.Member, e)
	if subject == nil || member == nil {
		return key, false
	}
	return entryKey{subject.Key, member.Key}, true
}

// declareResources declares the entries of a list that are not in declared as additive resources, and adds them to it.
func (b *fixBuilder) declareResources(list *ownership.Claim, declared map[entryKey]bool) {
	var entries []diagnostic.Entry
	pending := map[ownership.Key]bool{}
	for _, e := range list.Entries {
		key, known := getEntryKey(list, e)
		if known && declared[key] {
			continue
		}
		entries, declared[key] = append(entries, newEntry(list, e.InverseObject)), known
		if e.InverseObject != nil {
			pending[e.InverseObject.Key] = true
		}
	}
	var imported []diagnostic.Entry // one entry can take several resources
	for _, move := range list.Moves {
		if move.InverseObject == nil || pending[move.InverseObject.Key] {
			entry := newEntry(list, move.InverseObject)
			entry.ImportID = move.Import
			imported = append(imported, entry)
		}
	}
	if len(imported) > 0 && strings.Contains(imported[0].ImportID, ownership.UnknownID) {
		b.Cautions = append(b.Cautions, diagnostic.Format("%s is the id of %s; before it is deployed, nothing needs importing.",
			diagnostic.Literal(ownership.UnknownID), list.OwningObject))
	}
	importedLabels, _ := groupBy(imported, func(e diagnostic.Entry) string { return e.Label })
	slices.Sort(importedLabels)
	entries = slices.Concat(imported, slices.DeleteFunc(entries, func(e diagnostic.Entry) bool {
		_, found := slices.BinarySearch(importedLabels, e.Label)
		return found
	}))
	if len(entries) > 0 {
		b.add(diagnostic.DeclareResources, list, entries...).Value = findAdditiveType(list)
	}
	if list.WritesOtherRelationships && !isInline(list) {
		b.Cautions = append(b.Cautions, diagnostic.Format(
			"Declare the entries of the other lists of %s as separate resources too.", formatResource(list, list)))
	}
}

// findAdditiveType returns the type of additive resource that can declare the entries of a list, preferably one of
// the list's own provider. It is empty if the relationship has none.
func findAdditiveType(list *ownership.Claim) string {
	if list.Writer.MoveTo != nil {
		return list.Writer.MoveTo.Type
	}
	provider, _, _ := strings.Cut(list.Writer.Type, ":")
	var token string
	for _, w := range slices.Backward(list.Writer.Relationship.Writers) {
		if w.Mode == catalog.Additive && !w.IsInline() && !w.Absent &&
			(strings.HasPrefix(w.Type, provider+":") || !strings.HasPrefix(token, provider+":")) {
			token = w.Type
		}
	}
	return token
}

// moveEntries adds to a list what the sources declare on its object, and removes the sources. Their entries on other
// objects go to those objects' inline lists or, failing that, to additive resources.
func (b *fixBuilder) moveEntries(list *ownership.Claim, sources []*ownership.Claim) {
	side := list.Writer.OwningSide()
	var missing []diagnostic.Entry
	var remainders []*ownership.Claim
	for _, source := range sources {
		remainder := *source
		remainder.Entries = nil
		for _, e := range source.Entries {
			object, inverse := source.GetObject(side, e), source.GetObject(side.Opposite(), e)
			if object == nil || list.OwningObject == nil || object.Key != list.OwningObject.Key {
				remainder.Entries = append(remainder.Entries, e)
			} else if !list.ListsObject(inverse) {
				missing = append(missing, newEntry(source, inverse))
			}
		}
		if len(remainder.Entries) > 0 {
			remainders = append(remainders, &remainder)
		}
	}
	b.addEntries(list, missing)
	for _, source := range sources {
		b.removeWriter(source)
	}
	b.moveToInverseSide(remainders)
}

// moveToInverseSide declares each entry of the lists in the inline list of its other end, if all have one in the same
// stack, and otherwise as additive resources.
func (b *fixBuilder) moveToInverseSide(lists []*ownership.Claim) {
	declared, movable := map[entryKey]bool{}, !b.crossStack && areMovable(lists)
	for _, list := range lists {
		if !movable || !isInline(list) || slices.ContainsFunc(list.Entries, func(e ownership.Entry) bool { return e.InverseObject == nil }) {
			b.declareResources(list, declared)
			continue
		}
		for _, e := range list.Entries {
			edit := b.add(diagnostic.AddEntries, list, newEntry(list, list.OwningObject))
			edit.Target = diagnostic.Location{
				URN: e.InverseObject.URN, Stack: list.Stack.Name, Property: e.InverseObject.FindInverseList(list.Writer).Property,
			}
		}
	}
}

// areMovable reports whether the entries of all the inline lists could go to lists on their inverse side.
func areMovable(claims []*ownership.Claim) bool {
	return !slices.ContainsFunc(claims, func(c *ownership.Claim) bool { return isInline(c) && !c.IsMovable() })
}

// buildOneSideFixes moves every entry to the inline list of one side: the owner's, unless that side cannot hold them.
func buildOneSideFixes(c *ownership.Conflict, others []*ownership.Claim) []diagnostic.Fix {
	owner, crossStack := c.Owner, spansStacks(others, c.Owner)
	kept, removed := owner, others
	// A role cannot list the policies of other stacks, and a policy that the cloud manages lists no roles.
	if len(others) == 1 && (crossStack && owner.Writer.OwningSide() == catalog.Subject || !crossStack && !areMovable(others) && owner.IsMovable()) {
		kept, removed = others[0], []*ownership.Claim{owner}
	}
	b := &fixBuilder{crossStack: crossStack}
	b.moveEntries(kept, removed)
	if crossStack {
		b.Cautions = append(b.Cautions, refreshCaution)
	} else if slices.ContainsFunc(removed, func(c *ownership.Claim) bool { return c.WritesOtherRelationships }) {
		// Each new reference leads to a resource that unsets its list, so only its other lists can close a cycle.
		b.Cautions = append(b.Cautions, diagnostic.Format(
			"If that makes a dependency cycle, remove the lists of both sides and declare separate attachments."))
	}
	if !owner.Stack.Stored || kept != owner && len(listMissingEntries(c)) > 0 {
		return []diagnostic.Fix{b.Fix}
	}
	// A refresh copies the entries of each side to the other, so state does not show which list the program sets.
	alternative := &fixBuilder{crossStack: crossStack}
	alternative.Condition = diagnostic.Format("if the program does not set %s of %s", formatProperty(kept), formatResource(kept, owner))
	alternative.ignoreChanges(kept, false)
	return []diagnostic.Fix{b.Fix, alternative.Fix}
}
