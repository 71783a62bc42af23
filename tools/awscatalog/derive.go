package main

import (
	"regexp"
	"slices"
	"strings"

	"github.com/truce-iac/truce/tools/internal/npmsdk"
)

// A source is the published fact from which an identity was derived.
type source string

const (
	identitySchema    source = "the provider's resource identity schema"
	importID          source = "the provider's documented import id"
	primaryIdentifier source = "the CloudFormation primary identifier"
	arnFormat         source = "the ARN format"
	correction        source = "a correction to the published identity"
	counterpart       source = "the identity of its counterpart"
)

// An identity lists the inputs that determine which remote object a resource manages within its account and region.
// Without parts, the account or region has one such object.
type identity struct {
	token string
	// parts are the contents of the subject template's placeholders, such as "name" or "cluster|'default'".
	parts  []string
	source source
}

var (
	identityAttributePattern = regexp.MustCompile("(?m)^[*-] `(\\w+)`")
	importSentencePattern    = regexp.MustCompile("(?m)^Using `pulumi import`.* using (.*?)(?:\\. |[.:]?$)")
	importNoisePattern       = regexp.MustCompile(`(?i)\([^)]*\)|,? (all )?(separated|delimited|joined|comma.|colon.|slash.)\b.*|\b(the|their|its|your|an?|value of|arguments?|attributes?)\b|'s`)
	importSeparatorPattern   = regexp.MustCompile(`[,/:|;]|\band\b|together with`)
	scopePhrasePattern       = regexp.MustCompile(`^(aws|current)?(get)?(region(name)?|account(id|number))$`)
	arnVariablePattern       = regexp.MustCompile(`\$\{(\w+)\}`)
)

// deriveBridgedIdentity reads the import section of a pulumi-aws type's docs. It returns nil unless every part of
// the identity is an input.
func deriveBridgedIdentity(r *npmsdk.Resource) *identity {
	_, section, _ := strings.Cut(r.Doc, "## Import")
	if strings.Contains(section, "### Identity Schema") {
		var attributes []string
		for _, match := range identityAttributePattern.FindAllStringSubmatch(section, -1) {
			if match[1] != "accountId" && match[1] != "region" {
				attributes = append(attributes, match[1])
			}
		}
		if inputs, ok := findInputs(r, attributes); ok {
			return &identity{r.Token, inputs, identitySchema}
		}
	}
	sentences := importSentencePattern.FindAllStringSubmatch(section, -1)
	if len(sentences) != 1 || strings.Contains(sentences[0][1], " or ") { // alternative formats
		return nil
	}
	phrases := importSeparatorPattern.Split(importNoisePattern.ReplaceAllString(sentences[0][1], ""), -1)
	phrases = slices.DeleteFunc(phrases, func(phrase string) bool { return foldName(phrase) == "" })
	inputs, ok := findInputs(r, slices.DeleteFunc(slices.Clone(phrases), func(phrase string) bool {
		return scopePhrasePattern.MatchString(foldName(phrase))
	}))
	if !ok || len(phrases) == 0 {
		return nil
	}
	return &identity{r.Token, inputs, importID}
}

// deriveNativeIdentity reads the CloudFormation schema of an aws-native type. It returns nil unless every part of the
// identity is an input.
func deriveNativeIdentity(r *npmsdk.Resource, schema *cloudFormationSchema) *identity {
	if len(schema.PrimaryIdentifier) == 0 {
		return nil
	}
	var inputs, assigned []string
	for _, name := range schema.PrimaryIdentifier {
		if input := findExactInput(r, name); input != "" {
			inputs = append(inputs, input)
		} else if !scopePhrasePattern.MatchString(foldName(name)) {
			assigned = append(assigned, name)
		}
	}
	if len(assigned) == 0 {
		return &identity{r.Token, inputs, primaryIdentifier}
	}
	// An ARN that consists of names which the user chooses is determined by them.
	if len(schema.PrimaryIdentifier) > 1 || !strings.HasSuffix(assigned[0], "Arn") {
		return nil
	}
	for _, match := range arnVariablePattern.FindAllStringSubmatch(schema.ARNTemplate, -1) {
		if variable := match[1]; !slices.Contains([]string{"Partition", "Region", "Account"}, variable) {
			input := findInput(r, variable)
			if input == "" || !strings.HasSuffix(variable, "Name") || !isCreateOnly(schema, input) || slices.Contains(inputs, input) {
				return nil
			}
			inputs = append(inputs, input)
		}
	}
	if len(inputs) == 0 {
		return nil
	}
	return &identity{r.Token, inputs, arnFormat}
}

func isCreateOnly(schema *cloudFormationSchema, input string) bool {
	for name, p := range schema.Properties {
		if strings.EqualFold(name, input) {
			return p.CausesReplacement == "yes"
		}
	}
	return false
}
