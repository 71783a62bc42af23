package resource

import (
	"net/url"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// A Position is the source position of a declaration. The zero Position is unknown.
type Position struct {
	// File is relative to the project directory, with forward slashes.
	File string
	Line int
}

// ParseStoredPosition parses a position in a checkpoint, such as project:///main.go#21,5.
func ParseStoredPosition(uri string) Position {
	rest, ok := strings.CutPrefix(uri, "project:///")
	escapedFile, fragment, _ := strings.Cut(rest, "#")
	file, err := url.PathUnescape(escapedFile)
	if !ok || err != nil || file == "" {
		return Position{}
	}
	lineText, _, _ := strings.Cut(fragment, ",")
	line, _ := strconv.Atoi(lineText) // 0 means that the line is unknown
	return Position{File: file, Line: line}
}

// ParseRequestPosition converts the file URI and line of a registration request. If the file has no path relative to
// projectDirectory, which may be empty, the position has only its base name.
func ParseRequestPosition(uri string, line int, projectDirectory string) Position {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Scheme != "file" || parsed.Path == "" {
		return Position{}
	}
	file := parsed.Path
	if filepath.VolumeName(file[1:]) != "" {
		file = file[1:] // file:///C:/...
	}
	relative, err := filepath.Rel(projectDirectory, filepath.FromSlash(file))
	if err != nil {
		return Position{File: path.Base(file), Line: line}
	}
	return Position{File: filepath.ToSlash(relative), Line: line}
}

// JoinDirectory returns the position with directory prepended to its file.
func (p Position) JoinDirectory(directory string) Position {
	if p.File != "" && directory != "" {
		p.File = path.Join(directory, p.File)
	}
	return p
}

// String returns file:line, or an empty string for the zero Position.
func (p Position) String() string {
	if p.File == "" {
		return ""
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}
