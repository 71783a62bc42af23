package main

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// generatedPrefix starts the name of every file that this command writes.
const generatedPrefix = "generated-"

// The row types are the part of the catalog's file format that this command uses. The catalog's index requires the
// first field of each to come first.
type (
	relationshipRow struct {
		ID          string      `json:"id"`
		DisplayName string      `json:"what"`
		Identity    bool        `json:"identity,omitzero"`
		PlanOnly    bool        `json:"planOnly,omitzero"`
		Grants      bool        `json:"grants,omitzero"`
		Scope       string      `json:"scope"`
		FoldCase    bool        `json:"foldCase,omitzero"`
		Evidence    string      `json:"evidence"`
		Source      string      `json:"source"`
		Writers     []writerRow `json:"writers"`
	}
	writerRow struct {
		Type     string `json:"type"`
		Property string `json:"property,omitempty"`
		Mode     string `json:"mode,omitempty"`
		Subject  string `json:"subject,omitempty"`
		Entries  string `json:"entries,omitempty"`
		Member   string `json:"member,omitempty"`
		OnDelete string `json:"onDelete,omitempty"`
	}
	documentRow struct {
		Type    string `json:"type"`
		Path    string `json:"path"`
		Name    string `json:"name,omitempty"`
		Dialect string `json:"dialect,omitempty"`
	}
)

// readHandWrittenRows returns the relationships in the files of directory that this command did not write.
func readHandWrittenRows(directory string) ([]relationshipRow, error) {
	entries, err := os.ReadDir(directory)
	if err != nil {
		return nil, err
	}
	var rows []relationshipRow
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), generatedPrefix) {
			continue
		}
		var file struct {
			Relationships []relationshipRow `json:"relationships"`
		}
		data, err := os.ReadFile(filepath.Join(directory, entry.Name()))
		if err == nil {
			err = json.Unmarshal(data, &file)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", entry.Name(), err)
		}
		rows = append(rows, file.Relationships...)
	}
	return rows, nil
}

// writeRows writes a catalog file with one section and one row per line.
func writeRows[Row any](directory, name, section string, rows []Row) error {
	lines := make([]string, len(rows))
	for i, row := range rows {
		line, err := json.Marshal(row, jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true))
		if err != nil {
			return err
		}
		lines[i] = "    " + string(line)
	}
	content := fmt.Sprintf("{\n  %q: [\n%s\n  ]\n}\n", section, strings.Join(lines, ",\n"))
	return os.WriteFile(filepath.Join(directory, generatedPrefix+name+".json"), []byte(content), 0o644)
}
