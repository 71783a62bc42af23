package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/truce-iac/truce/tools/internal/npmsdk"
)

// A target describes how a family's inputs name the object whose policy they write.
type target struct {
	// Scope, Subject and Patterns are the catalog's values. Subject joins the inputs, of which the last can hold a
	// longer spelling of the whole name, so the patterns apply to the joined text.
	Scope, Subject string
	Patterns       []string
	// format is the full name, with placeholders.
	format string
	// inputs identify the target within its scope, outermost first.
	inputs []string
	// partCount is the number of placeholders in format, without those of the scope.
	partCount int
}

var placeholderPattern = regexp.MustCompile(`\{(\w+)\}`)

const (
	accountGroup = `(?P<account>[^/]+)`
	regionGroup  = `(?P<region>[^/]+)`
	idGroup      = `(?P<id>[^/]+)`
)

func listPlaceholders(format string) []string {
	var names []string
	for _, match := range placeholderPattern.FindAllStringSubmatch(format, -1) {
		names = append(names, match[1])
	}
	return names
}

func joinPlaceholders(names []string) string { return "{" + strings.Join(names, "}/{") + "}" }

func isScopePlaceholder(name string) bool {
	return slices.Contains([]string{"project", "location", "region", "zone"}, name)
}

// parseTarget matches the placeholders of format with the inputs of the family's member type.
func parseTarget(format string, memberInputs npmsdk.Properties) (target, error) {
	placeholders := listPlaceholders(format)
	parts := slices.DeleteFunc(slices.Clone(placeholders), isScopePlaceholder)
	t := target{Scope: "global", format: format, partCount: len(parts)}
	if format == "{project}" { // The project is the target, not its scope.
		t.Subject, t.inputs, t.partCount = format, placeholders, 1
		return t, nil
	}
	unmatched := slices.DeleteFunc(slices.Sorted(maps.Keys(memberInputs)), func(name string) bool {
		return isScopePlaceholder(name) || slices.Contains(parts, name) || name == "role" || name == "member" || name == "condition"
	})
	t.inputs = slices.DeleteFunc(slices.Clone(parts), func(name string) bool { _, found := memberInputs[name]; return !found })
	// The documentation can use another name for the last part, and one input can hold all the parts.
	isSingleInput := len(t.inputs) == 0 && len(unmatched) == 1
	if t.inputs = append(t.inputs, unmatched...); len(unmatched) > 1 || len(t.inputs) != len(parts) && !isSingleInput {
		return t, fmt.Errorf("format %q does not match the inputs %q", format, t.inputs)
	}

	if len(parts) > 1 && strings.HasPrefix(format, "{"+parts[0]+"}") {
		// The first input is the parent's full name, scope included.
		prefix, _, _ := strings.CutLast(format, "/")
		_, collection, _ := strings.CutLast(prefix, "/")
		t.Subject = strings.ReplaceAll(prefix, "{location}", "{location|@region}") + "/{" + t.inputs[len(t.inputs)-1] + "}"
		t.Patterns = []string{fmt.Sprintf(`^.+?/%s/(?P<id>.+/%[1]s/[^/]+)$`, collection)}
		return t, nil
	}

	for _, name := range placeholders {
		if name == "project" {
			t.Scope = "account"
		} else if isScopePlaceholder(name) {
			t.Scope = name
		}
	}
	if len(parts) == 0 {
		_, lastSegment, _ := strings.CutLast(format, "/")
		t.Subject = "{'" + lastSegment + "'}"
		return t, nil
	}
	t.Subject, t.Patterns = joinPlaceholders(t.inputs), t.buildPatterns()
	return t, nil
}

// buildPatterns returns a pattern for each spelling that the provider accepts: the full name or a URL that ends in it,
// PROJECT/LOCATION/PARTS and LOCATION/PARTS.
func (t target) buildPatterns() []string {
	if t.format == joinPlaceholders(listPlaceholders(t.format)) {
		return nil
	}
	patterns := []string{"(?:^|/)" + placeholderPattern.ReplaceAllStringFunc(t.format, func(placeholder string) string {
		if placeholder == "{project}" {
			return accountGroup
		} else if isScopePlaceholder(strings.Trim(placeholder, "{}")) {
			return regionGroup
		}
		return idGroup
	}) + "$"}
	otherInputs, ids := "^"+strings.Repeat("[^/]+/", len(t.inputs)-1), strings.Repeat("/"+idGroup, t.partCount)+"$"
	switch t.Scope {
	case "global":
		return patterns
	case "account":
		return append(patterns, otherInputs+accountGroup+ids)
	}
	return append(patterns, otherInputs+accountGroup+"/"+regionGroup+ids, otherInputs+regionGroup+ids)
}
