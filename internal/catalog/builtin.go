package catalog

import (
	"embed"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"unsafe"
)

// The built-in definitions are in data/DIRECTORY/*.json, where DIRECTORY is the package name up to its first hyphen.
// A run uses few of them, so they are indexed as text and decoded one row at a time. That relies on the layout of the
// files, which TestIndexFindsEveryRow checks: see rowStart and tokenStart.
//
//go:embed data/*/*.json
var dataFiles embed.FS

const (
	rowStart   = "\n    {\""
	tokenStart = `"type": "`
)

// These estimates, in bytes of data, size an index so that it is rarely reallocated.
const (
	typicalRowSize         = 250
	typicalMentionDistance = 150
)

// The first key of a row gives its section.
const (
	providerRow     = "package"
	kindRow         = "name"
	relationshipRow = "id"
	documentRow     = "type"
)

// A row is one built-in provider, kind, relationship or document.
type row struct {
	// section and name are the first key and its value.
	section, name string
	// text starts with the row's JSON.
	text string
	// compiled is nil until the row is used.
	compiled any
}

// A directory is the text index of one cloud's rows.
type directory struct {
	rows     []row
	mentions []mention
}

// A mention is the occurrence of a type token in a row.
type mention struct {
	token    string
	rowIndex int
}

func getDirectoryName(packageName string) string {
	name, _, _ := strings.Cut(packageName, "-")
	return name
}

func listDirectoryNames() []string {
	entries, _ := dataFiles.ReadDir("data") // the embed directive guarantees the directory
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// indexDirectory returns an empty index if there is no such directory.
func indexDirectory(name string) *directory {
	entries, _ := dataFiles.ReadDir("data/" + name)
	size := 0
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			size += int(info.Size())
		}
	}
	d := &directory{rows: make([]row, 0, size/typicalRowSize), mentions: make([]mention, 0, size/typicalMentionDistance)}
	for _, entry := range entries {
		data, _ := fs.ReadFile(dataFiles, path.Join("data", name, entry.Name())) // a subdirectory has no rows
		d.indexFile(unsafe.String(unsafe.SliceData(data), len(data)))            //nolint:gosec // data is a private copy.
	}
	return d
}

func (d *directory) indexFile(text string) {
	for start := strings.Index(text, rowStart); start >= 0; {
		text = text[start+len(rowStart)-len(`{"`):]
		r := row{text: text}
		if start = strings.Index(text, rowStart); start >= 0 {
			r.text = text[:start]
		}
		r.section, r.name, _ = strings.Cut(r.text[len(`{"`):], `": "`)
		r.name, _, _ = strings.Cut(r.name, `"`)
		for _, rest, found := strings.Cut(r.text, tokenStart); found; _, rest, found = strings.Cut(rest, tokenStart) {
			token, _, _ := strings.Cut(rest, `"`)
			d.mentions = append(d.mentions, mention{token, len(d.rows)})
		}
		d.rows = append(d.rows, r)
	}
}

func (d *directory) findRow(section, name string) *row {
	for i := range d.rows {
		if r := &d.rows[i]; r.name == name && r.section == section {
			return r
		}
	}
	return nil
}

// findRowsByToken returns the rows that mention a type token, in file order.
func (d *directory) findRowsByToken(token string) []*row {
	var rows []*row
	for _, m := range d.mentions {
		if r := &d.rows[m.rowIndex]; m.token == token && (rows == nil || rows[len(rows)-1] != r) {
			rows = append(rows, r)
		}
	}
	return rows
}

// loadRow decodes and compiles a row on first use. It returns nil for a nil row. It panics if the row is invalid,
// which the tests rule out.
func loadRow[T any](r *row, compile func(*T) error) *T {
	if r == nil {
		return nil
	}
	if r.compiled == nil {
		definition := new(T)
		err := json.UnmarshalDecode(jsontext.NewDecoder(strings.NewReader(r.text)), definition, json.RejectUnknownMembers(true))
		if err == nil {
			err = compile(definition)
		}
		if err != nil {
			panic(fmt.Errorf("built-in catalog row with %s %q: %w", r.section, r.name, err))
		}
		r.compiled = definition
	}
	return r.compiled.(*T)
}
