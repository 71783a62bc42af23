package catalog

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
)

// A compiledPattern is a regular expression, and the literal text that every match starts with.
type compiledPattern struct {
	*regexp.Regexp
	prefix string
}

var compiledPatterns sync.Map

// getPattern compiles a checked pattern on first use: a run uses few, and compiling all would slow every start.
func getPattern(pattern string) *compiledPattern {
	compiled, ok := compiledPatterns.Load(pattern)
	if !ok {
		compiled, _ = compiledPatterns.LoadOrStore(pattern, &compiledPattern{regexp.MustCompile(pattern), findAnchoredPrefix(pattern)})
	}
	return compiled.(*compiledPattern)
}

// findAnchoredPrefix returns the case-sensitive literal after a leading ^, or an empty string.
func findAnchoredPrefix(pattern string) string {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil || tree.Op != syntax.OpConcat || tree.Sub[0].Op != syntax.OpBeginText ||
		tree.Sub[1].Op != syntax.OpLiteral || tree.Sub[1].Flags&syntax.FoldCase != 0 {
		return ""
	}
	return string(tree.Sub[1].Rune)
}

// checkPattern checks that a pattern compiles and, unless requiredGroup is empty, that it has that group.
func checkPattern(pattern, requiredGroup string) error {
	compiled, err := regexp.Compile(pattern)
	if err == nil && requiredGroup != "" && compiled.SubexpIndex(requiredGroup) < 0 {
		return fmt.Errorf("it has no group (?P<%s>...)", requiredGroup)
	}
	return err
}

// matchesPattern is false for an empty pattern.
func matchesPattern(pattern, text string) bool {
	return pattern != "" && getPattern(pattern).MatchString(text)
}

// matchName returns the groups "id", joined by "/", "account" and "region" of a match.
func matchName(pattern, text string) (name Name, matched bool) {
	compiled := getPattern(pattern)
	if !strings.HasPrefix(text, compiled.prefix) { // most names are short ones, and starting the matcher is slow
		return Name{}, false
	}
	match := compiled.FindStringSubmatch(text)
	for i, part := range match {
		switch group := compiled.SubexpNames()[i]; {
		case part == "":
		case group == "id" && name.ID != "":
			name.ID += "/" + part
		case group == "id":
			name.ID = part
		case group == "account":
			name.Account = part
		case group == "region":
			name.Region = part
		}
	}
	return name, match != nil
}
