package guard

import (
	"cmp"
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/guard/record"
	"github.com/truce-iac/truce/internal/ownership"
)

// checkOrphans returns what stays on record for a list, and revokes the entries that the look-ahead kept although the
// complete program does not declare them. It may release the lock.
func (g *Guard) checkOrphans(r *Registration, l *list, final *snapshot) (record.List, error) {
	change, w, source := l.change, l.writer, listSource{&r.Resource, l.writer}
	shown := g.splitList(source, r.outputs)
	next := record.List{IsSet: l.isSet(), Entries: collectDigests(change.declared), IsSecret: hasSecret(change.declared)}
	if slices.ContainsFunc(change.declared, func(e element) bool { return e.name == "" }) && hasNamedEntries(w) {
		next = next.Union(record.List{Entries: collectDigests(shown)}) // the provider has generated the names
	}
	var orphans, unrevoked []element
	for _, e := range shown {
		if l.isSet() && !isPropertyWriter(w) && !next.Entries[e.digest] && g.isRevokedElsewhere(r, source, e, final) {
			next.Entries[e.digest] = true // the state goes on showing it, and it must not pass for another stack's
		}
		if !change.recorded.Entries[e.digest] && !change.isAmbiguous || next.Entries[e.digest] || change.absent[e.digest] {
			continue
		}
		for _, entry := range final.readEntries(source, e) {
			found := final.findMatches(entry, r.URN)
			switch {
			case slices.ContainsFunc(slices.Concat(found.certain, found.unnamed), g.isApplied):
			case len(found.certain)+len(found.unnamed) > 0, g.IsPreview && len(found.possible) > 0:
				next.Entries[e.digest] = !change.isAmbiguous
			case len(found.possible) > 0 && !change.isAmbiguous && !l.isSet():
				return change.recorded, g.stopUnknownScope(g.locate(&r.Resource, w.Property), found.possible[0])
			case l.isSet() || change.revoked[e.digest]:
				unrevoked = append(unrevoked, e)
			default:
				orphans = append(orphans, e)
			}
		}
	}
	// The engine did not apply the request, as under --target. A setting is also shown once it has its default.
	if l.isSet() && w.Mode == catalog.Singleton || !hasNamedEntries(w) && !haveEqualValues(shown, change.shown) {
		unrevoked = nil
	}
	if len(unrevoked) > 0 {
		next = next.Union(record.List{Entries: collectDigests(unrevoked), IsPending: true, IsSecret: change.recorded.IsSecret})
		if hasNamedEntries(w) && !g.IsPreview && !l.isSet() {
			g.warn(g.describeOrphans(r, l, unrevoked, final, "still has %s, which nothing declares, because this update did not change it",
				newCommandEdit("pulumi up")))
		}
	}
	if len(orphans) == 0 {
		return next, nil
	}
	removal := diagnostic.NewManualEdit("declare what should stay, remove the rest in the cloud, and run %s", diagnostic.Command("pulumi refresh"))
	switch {
	case l.state == ownership.Ignored:
		g.warn(g.describeOrphans(r, l, orphans, final, "ignores it, and so keeps %s, which nothing declares now", removal))
	case change.isAmbiguous:
		g.warn(g.describeOrphans(r, l, orphans, final, "keeps %s, which nothing declares. No record tells whether it used to be listed", removal))
	default:
		// A preview skips the callbacks of unknown values, which the dry run does not.
		orphans = slices.DeleteFunc(orphans, func(e element) bool {
			if !g.IsPreview {
				return false
			}
			isDeclared, _ := g.getLookAhead().isElementDeclared(source, e, r.getProgramURN())
			return isDeclared
		})
		if len(orphans) == 0 {
			return next, nil
		}
		isRevoked, err := g.revokeLate(r, l, orphans)
		if isRevoked || g.IsPreview {
			return next, err
		}
		next = next.Union(record.List{Entries: collectDigests(orphans), IsPending: true, IsSecret: change.recorded.IsSecret})
		return next, cmp.Or(err, g.stop(g.describeOrphans(r, l, orphans, final,
			"still has %s, which nothing declares now. That was certain only at the end of the program, so nothing has been deleted",
			diagnostic.NewManualEdit("run %s again, which revokes it", diagnostic.Command("pulumi up")))))
	}
	return next, nil
}

// isRevokedElsewhere reports whether another resource of the program has held an element that nothing declares now.
func (g *Guard) isRevokedElsewhere(r *Registration, source listSource, e element, final *snapshot) bool {
	isHeld, _ := g.getHeldEntries().isElementDeclared(source, e, r.URN)
	_, mayBeDeclared := final.isElementDeclared(source, e, r.URN)
	return e.name != "" && isHeld && !mayBeDeclared
}

func (g *Guard) describeOrphans(
	r *Registration, l *list, orphans []element, final *snapshot, predicate string, edit diagnostic.Edit,
) diagnostic.Diagnostic {
	var names []diagnostic.Text
	for _, e := range orphans {
		for _, entry := range final.readEntries(listSource{&r.Resource, l.writer}, e) {
			// Without a record, a refresh may have removed the secret mark from the state.
			isRedacted := e.isSecret || l.change.recorded.IsSecret ||
				!l.change.isKnown && g.Catalog.LookupProvider(r.Type).MayLoseSecretMarks(r.Provider.Version)
			if object := entry.InverseObject; object != nil && (object.URN != "" || !isRedacted) {
				names = append(names, diagnostic.Format("%s", object))
			} else {
				names = append(names, diagnostic.Format("some of its %s", l.writer.Relationship.DisplayName))
			}
		}
	}
	location := g.locate(&r.Resource, l.writer.Property)
	return newDiagnostic(diagnostic.Format("%s does not set %s, and "+predicate+".",
		formatLocation(location), diagnostic.Literal(l.writer.Property), diagnostic.FormatList(names)), []diagnostic.Location{location}, edit)
}
