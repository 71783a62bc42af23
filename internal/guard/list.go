package guard

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/guard/record"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
)

// A list is one property of a registration whose entries are recorded.
type list struct {
	writer *catalog.Writer
	state  ownership.State
	// needsIgnore says that the unset property could remove another writer's entries.
	needsIgnore bool
	// isStale says that the provider would write the stored input back, as of the response.
	isStale bool
	// change is nil unless the registration differs from the record.
	change *listChange
}

type listChange struct {
	recorded record.List
	isKnown  bool
	// declared are the elements of the request, and shown and stored those of the prior outputs and stored inputs.
	declared, shown, stored []element
	// revoked are the elements to remove, and absent those of them that the cloud no longer has.
	revoked, absent map[record.Digest]bool
	// wasStale is list.isStale as of the prior state. isCarried says that the replacement gets the old entries.
	wasStale, isCarried bool
	// isSent says that the guard does not ignore the property in this update.
	isSent bool
	// isRecalled says that recorded comes from the inputs in the resource's state.
	isRecalled bool
	// isAmbiguous says that nothing tells whether the program used to set the property.
	isAmbiguous bool
}

func (l *list) isSet() bool { return l.state == ownership.Set || l.state == ownership.Implied }

// findLists sets r.lists from the request.
func (g *Guard) findLists(r *Registration) {
	if r.catalogType == nil {
		return
	}
	for _, w := range r.catalogType.Writers {
		if !isRecordedWriter(w) || !isEditable(w) {
			continue
		}
		l := &list{writer: w, state: ownership.Unset}
		if claim := findClaim(r.claims, w); claim != nil {
			l.state = claim.State
			l.needsIgnore = claim.State == ownership.Unset && w.NeedsGuard(claim.Version)
		} else if ownership.Ignores(r.IgnoreChanges, w.Property) {
			l.state = ownership.Ignored
		} else if len(w.Conditions) > 0 || !isPropertyWriter(w) {
			continue
		}
		r.lists = append(r.lists, l)
	}
}

// applyLists adds ignoreChanges to every unset list that the guard does not send itself.
func (g *Guard) applyLists(r *Registration) {
	for _, l := range r.lists {
		w := l.writer
		g.addMarker(r, l)
		switch {
		case !isPropertyWriter(w):
		case l.change != nil && l.change.isSent:
			r.IgnorePaths = append(r.IgnorePaths, resource.RevocationMarkerPrefix+w.Property)
		case l.isSet():
			g.report(r.URN, w.Property, LeftAlone, "The program sets it.")
		case l.state == ownership.Ignored:
			g.report(r.URN, w.Property, LeftAlone, "The program ignores it already.")
		case !l.needsIgnore:
			g.report(r.URN, w.Property, LeftAlone, "The provider leaves the %s alone while it is unset.", w.Relationship.DisplayName)
		case g.Checks.AllowsUnguarded(g.locate(&r.Resource, w.Property)):
			g.report(r.URN, w.Property, LeftAlone, "The resource is exempt.")
		default:
			if !slices.Contains(r.IgnorePaths, w.Property) {
				r.IgnorePaths = append(append(r.IgnorePaths, w.Property), listCompanionPaths(l)...)
			}
			g.report(r.URN, w.Property, Ignored, "While it is unset, the provider could remove the %s of other writers.",
				w.Relationship.DisplayName)
		}
	}
}

// listCompanionPaths ignores the other writers' keys in the properties that mirror a map. Ignoring all of such a
// property would also freeze what the provider adds to it, such as default tags.
func listCompanionPaths(l *list) (paths []string) {
	if len(l.writer.IgnoreWith) == 0 {
		return nil
	}
	for _, companion := range l.writer.IgnoreWith {
		for i := 0; l.change != nil && i < len(l.change.shown); i++ {
			paths = append(paths, companion+`["`+strings.ReplaceAll(l.change.shown[i].mapKey, `"`, `\"`)+`"]`)
		}
	}
	return append(paths, resource.RevocationMarkerPrefix+l.writer.Property)
}

// isStale reports whether an update would write a list's stored input over the entries that other writers have
// changed since.
func (g *Guard) isStale(r *Registration, l *list, outputs *structpb.Struct) bool {
	if l.isSet() || !patchesFromOutputs(l.writer, r.Provider.Version) {
		return false
	}
	storedInputs, source := findStoredInputs(g.Catalog, r.Type, outputs), listSource{&r.Resource, l.writer}
	stored, _ := lookupPath(storedInputs, splitProperty(l.writer))
	return stored != nil && !haveEqualValues(g.splitList(source, storedInputs), g.splitList(source, outputs))
}
