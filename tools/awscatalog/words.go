package main

import (
	"regexp"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/tools/internal/npmsdk"
)

var (
	wordBoundaryPattern = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	wordPattern         = regexp.MustCompile(`[a-z0-9]+`)
	compositePattern    = regexp.MustCompile(`inputs\.|\bany\b|boolean`)
)

// splitWords returns the lower-case words of prose or of an identifier in any case style.
func splitWords(text string) []string {
	return wordPattern.FindAllString(strings.ToLower(wordBoundaryPattern.ReplaceAllString(text, "$1 $2")), -1)
}

// foldName removes the differences between the spellings of one name: VPCId, vpc_id and "VPC ID" are "vpcid".
func foldName(text string) string { return strings.Join(splitWords(text), "") }

func isScalar(p npmsdk.Property) bool {
	return !p.IsList() && !p.IsMap() && !compositePattern.MatchString(p.Type)
}

// findExactInput returns the scalar input that is spelled like name, or "".
func findExactInput(r *npmsdk.Resource, name string) string {
	for input, p := range r.Inputs {
		if strings.EqualFold(input, foldName(name)) && isScalar(p) {
			return input
		}
	}
	return ""
}

// findInput returns the scalar input of r to which a phrase of the docs, or a name in another schema, refers. It
// returns "" if there is none, or if the phrase is the name of an output that the cloud assigns.
func findInput(r *npmsdk.Resource, phrase string) string {
	words := splitWords(phrase)
	if len(words) == 0 {
		return ""
	}
	lastWord, typeName := words[len(words)-1], foldName(resource.TypeName(r.Token))
	for start := range words { // "AWS account ID" can be awsAccountId or accountId
		suffix := strings.Join(words[start:], "")
		// Only the resource's own name, as in "widget name" on a Widget, can be reduced to one word.
		if start > 0 && start == len(words)-1 && (lastWord != "name" || !strings.HasSuffix(typeName, words[start-1])) {
			break
		}
		// The bridged SDK lists some computed ARNs and ids as optional inputs.
		if input := findExactInput(r, suffix); input != "" && (!r.Inputs[input].Optional || input != "arn" && input != "id") {
			return input
		}
		for output := range r.Outputs {
			if strings.EqualFold(output, suffix) {
				return ""
			}
		}
	}
	// "bucket name" is bucket, and "REST API ID" is restApi.
	if len(words) > 1 && slices.Contains([]string{"name", "id"}, lastWord) {
		if input := findExactInput(r, strings.Join(words[:len(words)-1], "")); input != "" && !r.Inputs[input].Optional {
			return input
		}
	}
	// "cluster identifier" is dbClusterIdentifier, and "name" is workgroupName on a Workgroup.
	var candidates []string
	for input, p := range r.Inputs {
		prefix, found := strings.CutSuffix(strings.ToLower(input), strings.Join(words, ""))
		if found && isScalar(p) && (len(words) > 1 && !p.Optional || lastWord == "name" && strings.HasSuffix(typeName, prefix)) {
			candidates = append(candidates, input)
		}
	}
	if len(candidates) == 1 {
		return candidates[0]
	}
	return ""
}

// findInputs returns the distinct inputs to which the phrases refer, and false unless each refers to one.
func findInputs(r *npmsdk.Resource, phrases []string) ([]string, bool) {
	var inputs []string
	for _, phrase := range phrases {
		input := findInput(r, phrase)
		if input == "" || slices.Contains(inputs, input) {
			return nil, false
		}
		inputs = append(inputs, input)
	}
	return inputs, true
}
