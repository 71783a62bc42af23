package npmsdk

import (
	"regexp"
	"strings"
)

var placeholderPattern = regexp.MustCompile(`\{([^{}]+)\}`)

// HasInput reports whether the type declares the input at a catalog path, such as "rules[].port" or "tags{}".
func (s *SDK) HasInput(token, path string) bool {
	r := s.Resources[token]
	if r == nil {
		return false
	}
	properties := r.Inputs
	for step := range strings.SplitSeq(path, ".") {
		p, exists := properties[strings.TrimRight(step, "[]{}")]
		if !exists || strings.HasSuffix(step, "[]") && !p.IsList() || strings.HasSuffix(step, "{}") && !p.IsMap() {
			return false
		}
		properties = s.GetFields(p)
	}
	return true
}

// ListInputPaths returns the paths of the inputs that a writer reads, given its entries path and its templates.
func ListInputPaths(entries string, templates ...string) []string {
	var paths []string
	if entries != "" {
		paths = append(paths, entries)
	}
	for _, match := range placeholderPattern.FindAllStringSubmatch(strings.Join(templates, " "), -1) {
		for alternative := range strings.SplitSeq(match[1], "|") {
			switch {
			case alternative == "." || strings.HasPrefix(alternative, "'") || strings.HasPrefix(alternative, "@"):
			case strings.HasPrefix(alternative, "."):
				paths = append(paths, entries+alternative)
			default:
				paths = append(paths, alternative)
			}
		}
	}
	return paths
}
