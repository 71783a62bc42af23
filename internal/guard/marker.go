package guard

import (
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/guard/record"
	"github.com/truce-iac/truce/internal/ownership"
)

// markerPrefix starts a hideDiffs path that hides nothing. It tells the entries that the program declared from those
// that a refresh added to the inputs, in a stack to which the resource has moved without its record. Update plans do not
// compare that option, so it may differ between a preview and its update.
const markerPrefix = "truce-declared:"

// addMarker marks the grants that the program sets in a list, or those of a dropped list that other resources have yet
// to take over, which a failed update leaves pending.
func (g *Guard) addMarker(r *Registration, l *list) {
	w, change := l.writer, l.change
	if g.engine == nil || !w.Relationship.Grants || !isPropertyWriter(w) && !w.Exclusive {
		return
	}
	var elements []element
	switch {
	case l.isSet() && change != nil:
		elements = change.declared
	case l.isSet():
		elements = g.splitList(listSource{&r.Resource, w}, r.request.GetObject())
	case l.state == ownership.Unset && change != nil:
		elements = selectElements(change.shown, func(e element) bool {
			return e.name != "" && change.recorded.Entries[e.digest] && !change.revoked[e.digest]
		})
	}
	if l.isSet() || len(elements) > 0 {
		r.Markers = append(r.Markers, formatMarker(w, elements))
	}
}

// formatMarker returns the marker of a list. It has no digests if an element has no name.
func formatMarker(w *catalog.Writer, elements []element) string {
	parts := []string{formatMarkerKey(w)}
	if !slices.ContainsFunc(elements, func(e element) bool { return e.name == "" }) {
		for _, e := range elements {
			parts = append(parts, string(e.digest))
		}
	}
	return strings.Join(parts, ":")
}

func formatMarkerKey(w *catalog.Writer) string {
	return markerPrefix + strings.ReplaceAll(w.Property, ".", "/")
}

// findMarker returns the digests in the marker of a list.
func findMarker(w *catalog.Writer, hideDiffs []string) (digests map[record.Digest]bool, exists bool) {
	for _, path := range hideDiffs {
		// The state has the path in the form ["KEY"].
		if rest, hasKey := strings.CutPrefix(strings.Trim(path, `["]`)+":", formatMarkerKey(w)+":"); hasKey {
			digests = map[record.Digest]bool{}
			for digest := range strings.FieldsFuncSeq(rest, func(r rune) bool { return r == ':' }) {
				digests[record.Digest(digest)] = true
			}
			return digests, true
		}
	}
	return nil, false
}
