package report

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"

	"github.com/truce-iac/truce/internal/policies"
	"github.com/truce-iac/truce/internal/resource"
)

// MaxBaselineSize leaves room for tens of thousands of findings.
const MaxBaselineSize = 256 << 20

// A Baseline holds the findings of an earlier report by their policy and resources, so that it stays valid when
// lines move or messages are reworded.
type Baseline struct {
	byResource map[resourceKey][]*baselineEntry
}

type resourceKey struct{ policy, relationship, urn string }

// A baselineEntry is one earlier finding.
type baselineEntry struct {
	Policy       string   `json:"policy"`
	Relationship string   `json:"relationship"`
	URNs         []string `json:"urns"`
	Inconclusive bool     `json:"inconclusive"`

	// urnCounts counts its resources by URN, since two stacks can have the same URNs. Stack names are not compared:
	// they differ between an export and a checkpoint.
	urnCounts map[string]int
	// matchedStacks lists, by URN, the stacks of the current resources that have matched it.
	matchedStacks map[string][]string
}

var errNotBaseline = errors.New("not a baseline; make one with `truce audit --format json`")

// ParseBaseline reads the JSON form of a report.
func ParseBaseline(text []byte) (*Baseline, error) {
	var file struct {
		Findings  *[]*baselineEntry `json:"findings"`
		Unchecked []struct {
			Finding *baselineEntry `json:"finding"`
		} `json:"unchecked"`
	}
	err := json.Unmarshal(text, &file)
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, fmt.Errorf("not valid JSON at byte %d, so %w", e.ByteOffset, errNotBaseline)
	}
	if err != nil || file.Findings == nil {
		return nil, errNotBaseline
	}
	entries := *file.Findings
	for _, note := range file.Unchecked {
		if note.Finding != nil {
			entries = append(entries, note.Finding)
		}
	}
	b := &Baseline{byResource: map[resourceKey][]*baselineEntry{}}
	for i, entry := range entries {
		if entry == nil || entry.Policy == "" || len(entry.URNs) == 0 {
			return nil, fmt.Errorf("finding %d has no policy or no urns, so this is %w", i+1, errNotBaseline)
		}
		entry.urnCounts, entry.matchedStacks = map[string]int{}, map[string][]string{}
		for _, urn := range entry.URNs {
			if entry.urnCounts[urn]++; entry.urnCounts[urn] == 1 {
				key := resourceKey{entry.Policy, entry.Relationship, urn}
				b.byResource[key] = append(b.byResource[key], entry)
			}
		}
	}
	return b, nil
}

// ApplyBaseline sets InBaseline on each finding whose resources were all in one earlier finding of the same policy and
// relationship. So a conflict stays known when a resource leaves it, and is new when one joins. It modifies b.
func (r *Report) ApplyBaseline(b *Baseline) {
	r.hasBaseline = true
	// Large findings go first: a small one can match a large entry, but not the reverse.
	findings := r.listFindings()
	slices.SortStableFunc(findings, func(a, b *Finding) int { return len(b.URNs) - len(a.URNs) })
	for _, f := range findings {
		var candidates []*baselineEntry
		for i, urn := range f.URNs {
			if entries := b.byResource[resourceKey{f.Policy, f.Relationship, urn}]; i == 0 || len(entries) < len(candidates) {
				candidates = entries
			}
		}
		f.InBaseline = slices.ContainsFunc(candidates, func(entry *baselineEntry) bool { return entry.consumeMatch(f) })
	}
}

// consumeMatch reports whether the entry covers f, and if so records the stacks of f's resources.
func (e *baselineEntry) consumeMatch(f *Finding) bool {
	if e.Inconclusive && !f.Inconclusive || f.Policy == policies.OwnershipConflict.Name && !e.coversCause(f) {
		return false
	}
	addedStacks := map[string][]string{}
	for _, r := range f.Resources {
		if !slices.Contains(e.matchedStacks[r.URN], r.Stack) {
			addedStacks[r.URN] = append(addedStacks[r.URN], r.Stack)
		}
		if len(e.matchedStacks[r.URN])+len(addedStacks[r.URN]) > e.urnCounts[r.URN] {
			return false
		}
	}
	for urn, stacks := range addedStacks {
		e.matchedStacks[urn] = append(e.matchedStacks[urn], stacks...)
	}
	return true
}

// coversCause rejects a conflict between resources that the entry lists only as affected: two attachments that one
// list removed can later conflict with each other. Writers of one type are interchangeable as the cause, and a second
// list in the entry was already in conflict with its other types of writer.
func (e *baselineEntry) coversCause(f *Finding) bool {
	getType := func(urn string) string {
		parsed, _ := resource.ParseURN(urn)
		return parsed.Type
	}
	causeType := getType(f.URNs[0])
	return causeType == getType(e.URNs[0]) || slices.Contains(f.URNs, e.URNs[0]) ||
		f.Resources[0].Property != "" && slices.ContainsFunc(f.URNs, func(urn string) bool { return getType(urn) != causeType })
}
