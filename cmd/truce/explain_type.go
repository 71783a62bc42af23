package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/plaintext"
	"github.com/truce-iac/truce/internal/policies"
	"github.com/truce-iac/truce/internal/resource"
)

// explainType describes what the catalog and the policies cover for a type. name is a token, or a spelling from a
// program such as aws.iam.Role.
func explainType(c *catalog.Catalog, name string) string {
	spellings := listTokenSpellings(name)
	var lines []string
	for _, token := range spellings {
		if lines = describeType(c, token); lines != nil {
			lines = append([]string{token}, lines...)
			break
		}
	}
	switch packageName := resource.PackageName(spellings[1]); {
	case lines != nil:
	case !c.CoversPackage(packageName):
		lines = []string{fmt.Sprintf("%s is not covered: the catalog has no relationships for the provider %s.", name, packageName)}
	default:
		lines = []string{name + " is not covered: the catalog has no relationship or policy document for this type."}
		for _, token := range listWriterTypes(c) {
			if resource.PackageName(token) == packageName && strings.EqualFold(resource.TypeName(token), resource.TypeName(spellings[1])) {
				lines = append(lines, "Did you mean "+token+"?")
			}
		}
	}
	for i, line := range lines {
		lines[i] = plaintext.Line(line)
	}
	return strings.Join(lines, "\n") + "\n"
}

// listTokenSpellings returns name, name with colons for dots, and the token that a bridged provider has for that.
func listTokenSpellings(name string) []string {
	spellings := []string{name, strings.ReplaceAll(name, ".", ":")}
	parts := strings.Split(spellings[1], ":")
	if len(parts) == 2 {
		parts = slices.Insert(parts, 1, "index")
	}
	if len(parts) == 3 && parts[2] != "" {
		parts[1] += "/" + strings.ToLower(parts[2][:1]) + parts[2][1:]
		spellings = append(spellings, strings.Join(parts, ":"))
	}
	return spellings
}

// describeType returns nil for a type that nothing covers.
func describeType(c *catalog.Catalog, token string) (lines []string) {
	if t := c.LookupType(token); t != nil {
		for _, w := range t.Writers {
			lines = append(append(lines, ""), describeWriter(w)...)
		}
		for _, producer := range t.Producers {
			if !slices.ContainsFunc(t.Writers, func(w *catalog.Writer) bool { return w.Relationship.Subject == producer.Kind.Name }) {
				lines = append(lines, "", "Creates an object of the kind "+producer.Kind.Name+", to which other resources refer.")
			}
		}
		if t.IsWrapper {
			lines = append(lines, "", "Is checked as the type that it wraps.")
		}
	}
	if documents := c.FindDocuments(token); len(documents) > 0 {
		lines = append(lines, "", "Policy documents that `truce plan` compares:")
		for _, document := range documents {
			lines = append(lines, "  "+document.Path)
		}
	}
	for _, p := range policies.All {
		if p.Inputs[token] != nil {
			lines = append(lines, "", "Is read by the policy "+p.Name+".")
		}
	}
	return lines
}

var modeDescriptions = map[catalog.Mode]string{
	catalog.AllMembers:  "Authoritative: removes every entry that it does not list.",
	catalog.AllSubjects: "Authoritative: removes its member from every subject that it does not list.",
	catalog.Additive:    "Additive: manages only the entries that it declares.",
	catalog.Singleton:   "Singleton setting: the last write wins.",
}

var unsetDescriptions = map[catalog.Unset]string{
	catalog.Removes:      "Unset, it removes what a refresh finds, unless it is ignored",
	catalog.Empty:        "Unset, it acts as an empty list",
	catalog.CloudControl: "Unset, it can remove what a refresh finds, depending on the provider's version",
}

func describeWriter(w *catalog.Writer) []string {
	r := w.Relationship
	heading, mode := "The resource", modeDescriptions[w.Mode]
	if w.Property != "" {
		heading = w.Property
	}
	heading += " writes the " + r.DisplayName
	switch {
	case r.Identity:
		heading, mode = "The resource creates the "+r.DisplayName, "Two resources with the same identity manage one remote object."
	case r.PlanOnly:
		mode = "`truce plan` shows its changes. It is not checked for conflicts."
	}
	lines := []string{heading + " (" + r.ID + ")", "  " + mode}
	if unset := unsetDescriptions[w.Unset]; unset != "" && w.SafeFrom != "" {
		lines = append(lines, "  "+unset+", before provider version "+w.SafeFrom+".")
	} else if unset != "" {
		lines = append(lines, "  "+unset+".")
	}
	if w.IsAdvisory() && !r.PlanOnly {
		lines = append(lines, "  A conflict is at most advisory.")
	}
	var others []string
	for _, other := range r.Writers {
		if name := strings.TrimSpace(other.Type + " " + other.Property); other.Type != w.Type || other.Property != w.Property {
			others = append(others, "    "+name)
		}
	}
	if len(others) > 0 {
		lines = append(append(lines, "  Other writers:"), slices.Compact(others)...)
	}
	return lines
}

// listWriterTypes returns the sorted tokens of the types that write a relationship.
func listWriterTypes(c *catalog.Catalog) []string {
	var tokens []string
	for _, r := range c.ListRelationships() {
		for _, w := range r.Writers {
			tokens = append(tokens, w.Type)
		}
	}
	slices.Sort(tokens)
	return slices.Compact(tokens)
}
