package iampolicy

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// sortLifecycleRules reports whether top is an ECR lifecycle policy: its rules all have a distinct integer
// rulePriority. If so, it sorts in place the lists whose order ECR ignores: the rules, and their tag filters.
func sortLifecycleRules(top map[string]any) bool {
	rules, _ := top["rules"].([]any)
	priorities := map[int]bool{}
	for _, rule := range rules {
		priorities[getRulePriority(rule)] = true
	}
	if len(rules) == 0 || len(priorities) < len(rules) || priorities[0] {
		return false
	}
	slices.SortFunc(rules, func(a, b any) int { return cmp.Compare(getRulePriority(a), getRulePriority(b)) })
	for _, rule := range rules {
		selection, _ := rule.(map[string]any)["selection"].(map[string]any)
		for _, name := range []string{"tagPrefixList", "tagPatternList"} {
			filters, _ := selection[name].([]any)
			slices.SortFunc(filters, func(a, b any) int { return strings.Compare(encodeCompact(a), encodeCompact(b)) })
		}
	}
	return true
}

// getRulePriority returns 0 if rule has no integer rulePriority. Valid priorities start at 1.
func getRulePriority(rule any) int {
	members, _ := rule.(map[string]any)
	text, _ := members["rulePriority"].(number)
	priority, err := strconv.Atoi(string(text))
	if err != nil {
		return 0
	}
	return priority
}

// listLifecycleElements returns the leaves of a lifecycle policy, with paths such as [rules #1 selection countNumber].
func listLifecycleElements(top map[string]any) (elements []element) {
	for _, name := range sortNames(top) {
		if name != "rules" {
			elements = append(elements, newVerbatimElement([]string{name}, top[name]))
		}
	}
	for _, rule := range top["rules"].([]any) {
		members, priority := rule.(map[string]any), "#"+strconv.Itoa(getRulePriority(rule))
		for _, name := range sortNames(members) {
			fields, _ := members[name].(map[string]any)
			if len(fields) == 0 {
				elements = append(elements, newVerbatimElement([]string{"rules", priority, name}, members[name]))
			}
			for _, field := range sortNames(fields) {
				elements = append(elements, newVerbatimElement([]string{"rules", priority, name, field}, fields[field]))
			}
		}
	}
	return elements
}
