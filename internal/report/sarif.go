package report

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/policies"
	"github.com/truce-iac/truce/internal/version"
)

const (
	repositoryURL = "https://github.com/truce-iac/truce"
	// maxRelatedLocations is the number that code scanning displays.
	maxRelatedLocations = 100
)

// A sarifObject is a JSON object of SARIF 2.1.0.
type sarifObject = map[string]any

// severities are the level names of both SARIF and GitHub's annotations.
var severities = map[diagnostic.Level]string{diagnostic.Mandatory: "error", diagnostic.Advisory: "warning"}

// writeSARIF makes results only of findings. Code scanning opens an alert for every result, suppressed or not, so
// an exempted finding is a notification and a plan's changes are a property.
func writeSARIF(w *bufio.Writer, r *Report, options Options) error {
	var rules, results, notifications []sarifObject
	ruleIndexes := map[string]int{}
	for _, f := range r.listFindings() {
		if _, exists := ruleIndexes[f.Policy]; !exists {
			ruleIndexes[f.Policy], rules = len(rules), append(rules, newSARIFRule(f))
		}
		result := newSARIFResult(f, options)
		result["ruleIndex"] = ruleIndexes[f.Policy]
		if r.hasBaseline {
			result["baselineState"] = map[bool]string{false: "new", true: "unchanged"}[f.InBaseline]
		}
		results = append(results, result)
	}
	for _, p := range r.Errors {
		notifications = append(notifications, sarifObject{"level": "error", "message": newSARIFMessage(append([]string{p.String()}, p.Details...)...)})
	}
	for _, s := range r.listSections() {
		for _, item := range s.items {
			notifications = append(notifications, sarifObject{"level": "note", "message": newSARIFMessage(s.title + ": " + item.String())})
		}
	}
	run := sarifObject{
		"tool": sarifObject{"driver": sarifObject{
			"name": "Truce", "semanticVersion": version.String(), "informationUri": repositoryURL, "rules": rules,
		}},
		"results":     results,
		"invocations": []sarifObject{{"executionSuccessful": len(r.Errors) == 0, "toolExecutionNotifications": notifications}},
	}
	if r.Changes != nil {
		run["properties"] = sarifObject{"changes": r.Changes}
	}
	return encodeJSON(w, sarifObject{
		"$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
		"version": "2.1.0", "runs": []sarifObject{run},
	})
}

func newSARIFRule(f *Finding) sarifObject {
	policy := policies.Lookup(f.Policy)
	rule := sarifObject{"id": f.Policy}
	if policy != nil {
		rule["helpUri"] = repositoryURL + "/blob/main/docs/policies/" + policy.Name + ".md"
	} else {
		policy = &policies.Policy{
			Summary: "The policy " + f.Policy + " of another policy pack.", Remedy: "See that pack's documentation.", DefaultLevel: f.Level,
		}
	}
	rule["shortDescription"], rule["help"] = newSARIFMessage(policy.Summary), newSARIFMessage(policy.Remedy)
	rule["fullDescription"] = newSARIFMessage(policy.Summary + " " + policy.Remedy)
	rule["defaultConfiguration"] = sarifObject{"level": severities[policy.DefaultLevel]}
	return rule
}

func newSARIFResult(f *Finding, options Options) sarifObject {
	var related []sarifObject
	for i, affected := range f.Resources[1:min(len(f.Resources), 1+maxRelatedLocations)] {
		related = append(related, newSARIFLocation(affected, options))
		related[i]["id"] = i + 1
	}
	identity := slices.Concat([]string{f.Policy, f.Relationship}, slices.Sorted(slices.Values(f.URNs)))
	return sarifObject{
		"ruleId": f.Policy, "level": severities[f.Level], "message": newSARIFMessage(strings.Split(f.formatBody(), "\n")...),
		"locations": []sarifObject{newSARIFLocation(f.Resources[0], options)}, "relatedLocations": related,
		"partialFingerprints": sarifObject{"resources/v1": fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", identity)))},
	}
}

func newSARIFLocation(r Resource, options Options) sarifObject {
	position := r.getPosition(options.ProgramDirectories)
	uri := url.URL{Path: filepath.ToSlash(position.File)}
	if filepath.IsAbs(position.File) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	return sarifObject{
		"message":          newSARIFMessage(r.formatName()),
		"logicalLocations": []sarifObject{{"fullyQualifiedName": r.URN, "kind": "resource"}},
		"physicalLocation": sarifObject{
			"artifactLocation": sarifObject{"uri": uri.String()}, "region": sarifObject{"startLine": position.Line},
		},
	}
}

var (
	placeholderEscaper = strings.NewReplacer("{", "{{", "}", "}}")
	linkEscaper        = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`)
)

// newSARIFMessage escapes what SARIF would interpret as a placeholder or a link.
func newSARIFMessage(lines ...string) sarifObject {
	text := placeholderEscaper.Replace(joinEscapedLines(lines))
	if strings.Contains(text, "](") {
		text = linkEscaper.Replace(text)
	}
	return sarifObject{"text": text}
}
