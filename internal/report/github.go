package report

import (
	"bufio"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/truce-iac/truce/internal/plaintext"
)

// These are the escapes of a workflow command's message and of its properties.
var (
	messageEscaper  = strings.NewReplacer("%", "%25", "\n", "%0A")
	propertyEscaper = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

// writeAnnotations writes the workflow commands of GitHub Actions. The input's text appears only inside them, where
// the runner cannot interpret it as another command.
func writeAnnotations(w *bufio.Writer, r *Report, options Options) error {
	escapeProperty := func(text string) string { return propertyEscaper.Replace(plaintext.Line(text)) }
	for _, p := range r.Errors {
		fmt.Fprintf(w, "::error title=Truce::%s\n", messageEscaper.Replace(p.formatLines()))
	}
	for _, f := range r.listNewFindings() {
		position := f.Resources[0].getPosition(options.ProgramDirectories)
		fmt.Fprintf(w, "::%s file=%s,line=%d,title=%s::%s\n", severities[f.Level], escapeProperty(filepath.ToSlash(position.File)),
			position.Line, escapeProperty(f.Policy+" in "+f.Resources[0].Stack), messageEscaper.Replace(f.formatBody()))
	}
	for _, s := range r.listSections() { // one per section, since a step displays only ten notices
		fmt.Fprintf(w, "::notice title=%s::%s\n", s.title, messageEscaper.Replace(s.formatLines()))
	}
	_, err := fmt.Fprintln(w, r.formatSummary())
	return err
}
