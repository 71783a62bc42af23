package guard

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/catalog"
)

// isPropertyWriter reports whether a writer is a property of a resource that exists for another reason, such as a
// role's list of policies. Every other writer is a separate resource, such as an attachment.
func isPropertyWriter(w *catalog.Writer) bool {
	return w.IsInline() && w.Mode != catalog.Additive || w.Unset == catalog.Removes || w.Unset == catalog.CloudControl
}

// isRecordedWriter reports whether a refresh can merge other writers' entries into a writer's property.
func isRecordedWriter(w *catalog.Writer) bool {
	return isPropertyWriter(w) || w.Property != "" && w.Mode != catalog.Additive && w.Mode != catalog.Singleton
}

func hasNamedEntries(w *catalog.Writer) bool {
	return w.Mode != catalog.Singleton && !w.Names[catalog.Member].IsZero()
}

func isEditable(w *catalog.Writer) bool { return w.MayEdit() && !w.IsAdvisory() }

func declaresAbsence(w *catalog.Writer) bool { return w.Absent }

// mirrorsOnRefresh reports whether a refresh may copy other writers' entries into an input that the program never set.
func mirrorsOnRefresh(w *catalog.Writer, version string) bool {
	removes, isKnown := w.RemovesWhenUnset(version)
	return w.Unset == catalog.CloudControl && (removes || !isKnown)
}

// patchesFromOutputs reports whether an update may write a property's stored input back because the output differs,
// although the property is ignored.
func patchesFromOutputs(w *catalog.Writer, version string) bool {
	removes, _ := w.RemovesWhenUnset(version)
	return w.Unset == catalog.CloudControl && !removes
}

func splitProperty(w *catalog.Writer) []string { return strings.Split(w.Property, ".") }

// listIdentifyingProperties returns the outputs that identify the object on which a writer acts.
func listIdentifyingProperties(c *catalog.Catalog, w *catalog.Writer) []string {
	side := w.OwningSide()
	if !w.Names[side].Self {
		return w.Names[side].Inputs()
	}
	return slices.Concat(c.LookupType(w.Type).FindProducer(w.Relationship.Kinds[side]).Names, []string{"id"})
}

func listProviderSettings(c *catalog.Catalog, token string) []string {
	return c.LookupProvider(token).ListSettings()
}

// findStoredInputs returns the copy of the inputs that some providers keep among the outputs, or nil.
func findStoredInputs(c *catalog.Catalog, token string, outputs *structpb.Struct) *structpb.Struct {
	v, _ := lookupPath(outputs, []string{c.LookupProvider(token).GetStoredInputs()})
	return v.GetStructValue()
}

func hasDocuments(c *catalog.Catalog, token string) bool { return len(c.FindDocuments(token)) > 0 }
