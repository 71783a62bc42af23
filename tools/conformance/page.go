package main

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json/v2"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/testing/fixture"
)

const dataDirectory = "internal/catalog/data"

// pages holds the page's template, and for each directory of the catalog an optional introduction, NAME.md.
//
//go:embed pages
var pages embed.FS

// A cloud is the content of one directory of the catalog, as written: defaults are not applied.
type cloud struct {
	Name string
	// Generated comes from the files whose name contains "generated".
	HandWritten, Generated catalog.Definitions
}

func readCloud(root, name string) (*cloud, error) {
	paths, err := filepath.Glob(filepath.Join(root, dataDirectory, name, "*.json"))
	if err != nil {
		return nil, err
	}
	c := &cloud{Name: name}
	for _, path := range paths {
		var file catalog.Definitions
		data, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(data, &file)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		all := &c.HandWritten
		if strings.Contains(filepath.Base(path), "generated") {
			all = &c.Generated
		}
		all.Kinds, all.Relationships = append(all.Kinds, file.Kinds...), append(all.Relationships, file.Relationships...)
		all.Documents = append(all.Documents, file.Documents...)
	}
	slices.SortFunc(c.HandWritten.Relationships, func(a, b *catalog.Relationship) int { return cmp.Compare(a.ID, b.ID) })
	return c, nil
}

// A rowGroup counts the generated relationships that have one purpose and one kind of evidence.
type rowGroup struct {
	Purpose, Evidence, Example string
	RowCount, TypeCount        int
}

// GroupGeneratedRows summarizes the generated relationships, of which there are too many to list.
func (c *cloud) GroupGeneratedRows() []rowGroup {
	rowsByGroup := map[rowGroup][]*catalog.Relationship{}
	for _, row := range c.Generated.Relationships {
		group := rowGroup{Purpose: "Several writers", Evidence: string(row.Evidence)}
		if row.Identity {
			group.Purpose = "One remote object or setting"
		} else if row.PlanOnly {
			group.Purpose = "A grant that plans show"
		}
		rowsByGroup[group] = append(rowsByGroup[group], row)
	}
	var groups []rowGroup
	for group, rows := range rowsByGroup {
		group.RowCount, group.TypeCount, group.Example = len(rows), countTypes(rows), rows[len(rows)/2].ID
		groups = append(groups, group)
	}
	slices.SortFunc(groups, func(a, b rowGroup) int { return cmp.Or(b.RowCount-a.RowCount, cmp.Compare(a.Example, b.Example)) })
	return groups
}

// CountTypes returns the number of resource types that write any relationship.
func (c *cloud) CountTypes() int {
	return countTypes(slices.Concat(c.HandWritten.Relationships, c.Generated.Relationships))
}

func countTypes(rows []*catalog.Relationship) int {
	tokens := map[string]bool{}
	for _, row := range rows {
		for _, w := range row.Writers {
			tokens[w.Type] = true
		}
	}
	return len(tokens)
}

// renderPage returns the reference page for the catalog files under root.
func renderPage(root string, r *results) ([]byte, error) {
	directories, err := os.ReadDir(filepath.Join(root, dataDirectory))
	if err != nil {
		return nil, err
	}
	data := struct {
		*results
		Clouds          []*cloud
		Packages        any
		ReproducedCount int
		Total           outcomeCounts
	}{results: r, Packages: packages}
	for _, directory := range directories {
		c, err := readCloud(root, directory.Name())
		if err != nil {
			return nil, err
		}
		data.Clouds = append(data.Clouds, c)
	}
	for _, counts := range r.Moto {
		if counts.isReproduced() {
			data.ReproducedCount++
		}
		data.Total.Conflicts += counts.Conflicts
		data.Total.Rejections += counts.Rejections
		data.Total.NearMisses += counts.NearMisses
		data.Total.Fixes += counts.Fixes
	}
	t := template.New("page.md.tmpl")
	t.Funcs(template.FuncMap{
		"describeOwnership": describeOwnership, "describeUnset": describeUnset, "join": strings.Join,
		"describeEvidence": r.describeEvidence, "describeWriterEvidence": r.describeWriterEvidence,
		"renderIntroduction": func(c *cloud) (string, error) {
			var text strings.Builder
			if introduction := t.Lookup(c.Name + ".md"); introduction != nil {
				err := introduction.Execute(&text, data)
				return text.String(), err
			}
			return "", nil
		},
	})
	if _, err := t.ParseFS(pages, "pages/*"); err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = t.Execute(&text, data)
	return text.Bytes(), err
}

func (t outcomeCounts) isReproduced() bool {
	return t.Conflicts+t.Rejections > 0 && t.NearMisses > 0 && t.Failed == 0
}

func (r *results) describeEvidence(row *catalog.Relationship) string {
	text := fmt.Sprintf("Evidence: **%s** (%s).", row.Evidence, row.Source)
	if row.Level == "advisory" || row.Level == "" && row.Evidence == "inferred" {
		text += " Advisory."
	}
	switch counts := r.Moto[row.ID]; {
	case counts.Failed > 0:
		return fmt.Sprintf("%s **On moto, %d of its cases failed.**", text, counts.Failed)
	case counts.isReproduced() && counts.Conflicts == 0:
		return text + " On moto, the second writer is rejected and the near miss is stable."
	case counts.isReproduced():
		return fmt.Sprintf("%s On moto: conflicts %d, stable near misses %d, fixes applied %d.", text, counts.Conflicts, counts.NearMisses, counts.Fixes)
	}
	for _, c := range fixture.LoadCases() {
		if c.Relationship == row.ID && c.SkipDeployment != "" {
			return fmt.Sprintf("%s Not deployed: %s.", text, c.SkipDeployment)
		}
	}
	return text
}

// describeWriterEvidence returns what is known about w beyond the evidence of its relationship.
func (r *results) describeWriterEvidence(row *catalog.Relationship, w *catalog.Writer) string {
	parts := []string{string(w.Evidence), string(w.Level), r.Types[formatWriter(w)]}
	if w.Behavior != "" {
		parts = append(parts, "behavior: "+string(w.Behavior))
	}
	for _, observed := range r.Moto[row.ID].Writers[formatWriter(w)] {
		parts = append(parts, string(observed))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

func describeOwnership(w *catalog.Writer) string {
	text := map[catalog.Mode]string{
		catalog.AllMembers:  "the whole list",
		catalog.AllSubjects: "the whole list, from the inverse side",
		catalog.Additive:    "only its entries",
		catalog.Singleton:   "the whole setting",
	}[cmp.Or(w.Mode, catalog.Singleton)]
	if w.Key != "" {
		text += " of one `" + strings.ReplaceAll(w.Key, "|", `\|`) + "`"
	}
	for i, condition := range slices.Sorted(maps.Keys(w.When)) {
		var values []string
		for _, value := range w.When[condition] {
			values = append(values, cmp.Or(value, "unset"))
		}
		input := strings.ReplaceAll(strings.Trim(condition, "{}"), "|", `\|`)
		text += fmt.Sprintf("%s `%s` is %s", []string{", if", " and"}[min(i, 1)], input, strings.Join(values, " / "))
	}
	if w.Exclusive {
		text += "; coexists with the resources that it lists"
	}
	if w.OnDelete == "keeps" || w.OnDelete == "" && w.Exclusive {
		text += "; deleting it removes nothing"
	}
	return text
}

func describeUnset(w *catalog.Writer) string {
	if w.Property == "" || w.Mode == catalog.Additive {
		return ""
	}
	text := map[catalog.Unset]string{
		catalog.Safe:         "safe",
		catalog.Removes:      "removes",
		catalog.Empty:        "acts as empty",
		catalog.CloudControl: "removes before 1.64.0",
	}[cmp.Or(w.Unset, catalog.Safe)]
	if w.SafeFrom != "" {
		text += " before " + w.SafeFrom
	}
	if w.GuardOnly {
		text = "guarded only"
	}
	if w.EmptyIsUnset {
		text += "; `[]` is unset"
	}
	return text
}
