package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"encoding/json/jsontext"
	"encoding/json/v2"

	"github.com/truce-iac/truce/internal/catalog"
)

// The files that the command writes, from the repository's root.
const (
	resultsFile = "tools/conformance/results.json"
	pageFile    = "docs/relationships.md"
)

// results hold the outcome of the latest run of each check.
type results struct {
	Tools []string `json:"tools"`
	// Moto is indexed by relationship id.
	Moto map[string]outcomeCounts `json:"moto"`
	// Types has, for each writer, the packages that declare its type and every input that it reads.
	Types map[string]string `json:"types"`
}

// outcomeCounts counts the cases of one relationship by outcome.
type outcomeCounts struct {
	Conflicts int `json:"conflicts,omitzero"`
	// Rejections are conflicting programs that the API did not accept.
	Rejections int `json:"rejections,omitzero"`
	NearMisses int `json:"nearMisses,omitzero"`
	Fixes      int `json:"fixes,omitzero"`
	Failed     int `json:"failed,omitzero"`
	// Writers has the behaviors observed in conflicts, by writer.
	Writers map[string][]behavior `json:"writers,omitempty"`
}

type behavior string

const (
	conflicts        behavior = "conflicts"
	removesWhenUnset behavior = "removes when unset"
	safeToRemove     behavior = "safe to remove"
)

func (t *outcomeCounts) recordBehavior(w *catalog.Writer, f behavior) {
	if t.Writers == nil {
		t.Writers = map[string][]behavior{}
	}
	if name := formatWriter(w); !slices.Contains(t.Writers[name], f) {
		t.Writers[name] = append(t.Writers[name], f)
		slices.Sort(t.Writers[name])
	}
}

func readResults(root string) (*results, error) {
	r := &results{Moto: map[string]outcomeCounts{}}
	data, err := os.ReadFile(filepath.Join(root, resultsFile))
	if err != nil {
		return nil, err
	}
	return r, json.Unmarshal(data, r)
}

func (r *results) write(root string) error {
	data, err := json.Marshal(r, json.Deterministic(true), jsontext.WithIndent(" "))
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(root, resultsFile), append(data, '\n'), 0o644); err != nil {
		return err
	}
	text, err := renderPage(root, r)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(root, pageFile), text, 0o644)
}

func formatWriter(w *catalog.Writer) string { return strings.TrimSpace(w.Type + " " + w.Property) }
