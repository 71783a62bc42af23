package main

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/truce-iac/truce/tools/internal/npmsdk"
)

// maxDocumentDepth is the number of nested objects below which no provider has a policy document.
const maxDocumentDepth = 2

var (
	documentNamePattern = regexp.MustCompile(`(?i)polic(y|ies)(Document|Text|Json|Body)?$|^statement$`)
	// genericNamePattern matches the inputs that hold the document on a type that is itself named Policy.
	genericNamePattern  = regexp.MustCompile(`^(content|document)$`)
	documentTypePattern = regexp.MustCompile(`\bany\b|Input<string( \| undefined)?>|PolicyDocument\b`)
)

// buildDocumentRows returns every input of either provider that holds a JSON policy document.
func (g *generator) buildDocumentRows() []documentRow {
	compileSuffixes := func(patterns []string) *regexp.Regexp {
		return regexp.MustCompile("(" + strings.Join(patterns, "|") + ")$")
	}
	nonDocuments, dialects := compileSuffixes(g.NonDocuments), map[string]*regexp.Regexp{}
	for dialect, patterns := range g.Dialects {
		dialects[dialect] = compileSuffixes(patterns)
	}
	var rows []documentRow
	for _, token := range g.listTokens() {
		sdk, r := g.findResource(token)
		for _, row := range findDocuments(sdk, token, r.Inputs, "") {
			description := formatShortName(token) + " " + row.Path
			if nonDocuments.MatchString(description) {
				continue
			}
			for dialect, pattern := range dialects {
				if pattern.MatchString(description) {
					row.Dialect = dialect
				}
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// findDocuments returns the properties, nested ones included, that are named like a policy and hold text or any JSON.
func findDocuments(sdk *npmsdk.SDK, token string, properties npmsdk.Properties, prefix string) []documentRow {
	var rows []documentRow
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		p, path := properties[name], prefix+name
		if p.IsList() {
			path += "[]"
		}
		isNamedPolicy := documentNamePattern.MatchString(name) || genericNamePattern.MatchString(name) && strings.HasSuffix(token, "Policy")
		if isNamedPolicy && documentTypePattern.MatchString(p.Type) && !strings.Contains(p.Type, "enums.") {
			row := documentRow{Type: token, Path: path}
			for _, field := range []string{"name", "policyName", "region"} {
				if _, exists := properties[field]; exists && strings.HasSuffix(prefix, "[].") {
					row.Name = field
				}
			}
			rows = append(rows, row)
		} else if strings.Count(prefix, ".") < maxDocumentDepth {
			rows = append(rows, findDocuments(sdk, token, sdk.GetFields(p), path+".")...)
		}
	}
	return rows
}
