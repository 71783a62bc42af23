package main

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"github.com/truce-iac/truce/tools/internal/npmsdk"
)

//go:embed templates
var templateFiles embed.FS

// outputPaths maps each template to the file that it generates, relative to the repository's root.
var outputPaths = map[string]string{
	"rows.tmpl":  "internal/catalog/data/gcp/iam_generated.json",
	"cases.tmpl": "internal/testing/fixture/cases/gcp_iam_generated.yaml",
}

// A familyGroup holds the families that write one policy. The embedded one, which is also in Families, names it.
type familyGroup struct {
	*family
	Families []*family
}

// generateFiles returns the content of each generated file, by path.
func generateFiles(sdk *npmsdk.SDK) (map[string][]byte, error) {
	families, err := findFamilies(sdk)
	if err != nil {
		return nil, err
	}
	var groups []familyGroup
	for _, f := range families {
		if familyOverrides[f.Name].sameAs == "" {
			groups = append(groups, familyGroup{f, slices.DeleteFunc(slices.Clone(families), func(other *family) bool {
				return cmp.Or(familyOverrides[other.Name].sameAs, other.Name) != f.Name
			})})
		}
	}
	templates, err := template.New("").Funcs(template.FuncMap{"json": encodeJSON}).ParseFS(templateFiles, "templates/*")
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for name, path := range outputPaths {
		var content bytes.Buffer
		if err := templates.ExecuteTemplate(&content, name, groups); err != nil {
			return nil, err
		}
		files[path] = content.Bytes()
	}
	return files, nil
}

func encodeJSON(value any) (string, error) {
	text, err := json.Marshal(value, jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true))
	return string(text), err
}

// ListProducers returns the producers of all the group's families.
func (g familyGroup) ListProducers() []*producer {
	var producers []*producer
	for _, f := range g.Families {
		if f.Producer != nil {
			producers = append(producers, f.Producer)
		}
	}
	return producers
}

// IsGenerated reports whether the cloud chooses the target's name.
func (f *family) IsGenerated() bool { return f.Producer != nil && f.Producer.isGenerated }

// IsObserved reports whether the family's conflicts were shown with the real provider.
func (f *family) IsObserved() bool { return familyOverrides[f.Name].isObserved }

// FormatInputs returns YAML mapping entries that name a sample target. With spelling "short" each input holds its own
// part, with "full" the last input holds the full name, and with "other" the inputs name a second target.
func (f *family) FormatInputs(spelling string) string {
	t := f.Target
	samples := map[string]string{"project": "example-project", "location": "us-central1", "region": "us-central1", "zone": "us-central1-a"}
	var parts []string
	for _, name := range listPlaceholders(t.format) {
		if !isScopePlaceholder(name) || t.format == "{project}" {
			samples[name] = fmt.Sprintf("name%d", len(parts)+1)
			parts = append(parts, samples[name])
		}
	}
	if len(parts) == 0 && spelling == "other" {
		return "project: other-project"
	} else if len(parts) == 0 {
		return "project: example-project"
	}
	fullName := placeholderPattern.ReplaceAllStringFunc(t.format, func(placeholder string) string { return samples[strings.Trim(placeholder, "{}")] })
	if len(t.inputs) < len(parts) {
		parts = []string{"us-central1/" + strings.Join(parts, "/")}
	}
	switch last := &parts[len(parts)-1]; {
	case spelling == "other":
		*last += "-other"
	case spelling == "full" && (len(parts) == 1 || familyOverrides[f.Name].format == ""):
		*last = fullName
	}
	entries := make([]string, len(parts))
	for i, part := range parts {
		entries[i] = t.inputs[i] + ": " + part
	}
	return strings.Join(entries, ", ")
}
