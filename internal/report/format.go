package report

import (
	"bufio"
	"cmp"
	"io"

	"github.com/truce-iac/truce/internal/diagnostic"
)

// Options adjust how a report is written.
type Options struct {
	// Color and Width apply to text. A Width of 0 turns wrapping off.
	Color bool
	Width int
	// FailOn is the threshold of Report.FailsAt, from which JUnit reports a finding as a failure.
	FailOn diagnostic.Level
	// ProgramDirectories holds the directory of each project, for a finding that has no other file.
	ProgramDirectories map[string]string
}

// A Format is one way to write a report.
type Format struct {
	Name  string
	write func(*bufio.Writer, *Report, Options) error
}

// Formats lists all formats, the default first.
var Formats = []Format{
	{"text", writeText}, {"json", writeJSON}, {"sarif", writeSARIF}, {"markdown", writeMarkdown},
	{"junit", writeJUnit}, {"github", writeAnnotations},
}

// Write writes the report to w.
func (f Format) Write(w io.Writer, r *Report, options Options) error {
	buffered := bufio.NewWriter(w)
	return cmp.Or(f.write(buffered, r, options), buffered.Flush())
}
