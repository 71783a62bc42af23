// Package project reads and edits a project's Pulumi.yaml.
package project

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxSize is far above a YAML program that is written in its Pulumi.yaml.
const maxSize = 16 << 20

// ErrNotFound is the error for a directory that is in no project.
var ErrNotFound = errors.New("no Pulumi.yaml in this directory or above it")

// A Project is a parsed Pulumi.yaml.
type Project struct {
	Path string
	// Runtime is the name of the project's language.
	Runtime string
	// HostPath is the directory that plugins.languages gives for Runtime, if it does.
	HostPath string
	text     []byte
	root     *yaml.Node
}

// Find reads the project of a directory, from the files that the Pulumi CLI would.
func Find(directory string) (*Project, error) {
	directory, err := filepath.Abs(directory)
	for ; err == nil; directory = filepath.Dir(directory) {
		for _, name := range []string{"Pulumi.yaml", "Pulumi.yml", "Pulumi.json"} {
			if p, err := read(filepath.Join(directory, name)); !errors.Is(err, fs.ErrNotExist) {
				return p, err
			}
		}
		if directory == filepath.Dir(directory) {
			return nil, ErrNotFound
		}
	}
	return nil, err
}

func read(path string) (*Project, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if info.Size() > maxSize {
		return nil, fmt.Errorf("%s: the file is larger than %d MiB", path, maxSize>>20)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	p, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	p.Path = path
	return p, nil
}

var languageName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)

func parse(text []byte) (*Project, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	if len(document.Content) == 0 {
		return nil, errors.New("the file is empty")
	}
	p := &Project{text: text, root: document.Content[0]}
	_, runtime := findMember(p.root, "runtime")
	if _, name := findMember(runtime, "name"); name != nil {
		runtime = name
	}
	if runtime == nil || !languageName.MatchString(runtime.Value) {
		return nil, errors.New("runtime: expected the name of a language, such as nodejs")
	}
	p.Runtime = runtime.Value
	_, plugins := findMember(p.root, "plugins")
	if _, languages := findMember(plugins, "languages"); languages != nil {
		for _, language := range languages.Content {
			_, name := findMember(language, "name")
			if _, path := findMember(language, "path"); name != nil && path != nil && name.Value == p.Runtime {
				p.HostPath = path.Value
			}
		}
	}
	return p, nil
}

// findMember returns a member of a mapping, or nil for any other node.
func findMember(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for i := 0; mapping != nil && mapping.Kind == yaml.MappingNode && i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return mapping.Content[i], mapping.Content[i+1]
		}
	}
	return nil, nil
}

// An Insertion is an edit that only adds lines, so it keeps the file's comments and formatting.
type Insertion struct {
	// LineNumber is that of the first new line, from 1.
	LineNumber int
	Lines      []string
	// Text is the whole edited file.
	Text []byte
}

// InsertHost returns the edit that makes hostPath the directory of the project's language host.
func (p *Project) InsertHost(hostPath string) (*Insertion, error) {
	all := []string{"plugins:", "  languages:", "    - name: " + p.Runtime, "      path: " + hostPath}
	fileLines := slices.Collect(bytes.Lines(p.text))
	insertion := &Insertion{LineNumber: len(fileLines) + 1, Lines: indentLines(all, p.root.Column-1)}
	// Below a key that exists, the new lines come first, at the indentation of its first child.
	for depth, parent := 0, p.root; depth < 2; depth++ {
		key, child := findMember(parent, strings.Trim(all[depth], " :"))
		if key == nil {
			break
		}
		indentation := key.Column + 1
		if len(child.Content) > 0 {
			indentation = child.Column - 1
		}
		parent, insertion.LineNumber, insertion.Lines = child, key.Line+1, indentLines(all[depth+1:], indentation-2*(depth+1))
	}
	newline := "\n"
	if bytes.Contains(p.text, []byte("\r\n")) {
		newline = "\r\n"
	}
	index := min(insertion.LineNumber-1, len(fileLines))
	before := bytes.Join(fileLines[:index], nil)
	if !bytes.HasSuffix(before, []byte("\n")) {
		before = append(before, newline...)
	}
	insertion.Text = slices.Concat(before, []byte(strings.Join(insertion.Lines, newline)+newline), bytes.Join(fileLines[index:], nil))
	if edited, err := parse(insertion.Text); err != nil || edited.HostPath != hostPath || p.root.Style == yaml.FlowStyle {
		return nil, fmt.Errorf("%s: only block-style YAML in UTF-8 can be edited. Add {name: %s, path: %s} to plugins.languages yourself, and run this again",
			p.Path, p.Runtime, hostPath)
	}
	return insertion, nil
}

// indentLines adds count spaces to each line, or removes them if count is negative.
func indentLines(lines []string, count int) []string {
	indented := make([]string, len(lines))
	for i, line := range lines {
		indented[i] = strings.Repeat(" ", max(count, 0)) + line[max(-count, 0):]
	}
	return indented
}
