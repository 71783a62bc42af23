package report

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/plaintext"
)

// A style is the parameter of an ANSI escape sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

var (
	levelStyles = map[diagnostic.Level]style{diagnostic.Mandatory: red, diagnostic.Advisory: yellow}
	signStyles  = map[byte]style{'+': green, '-': red, '~': yellow}
)

// writeText omits the errors, which a command prints on standard error.
func writeText(w *bufio.Writer, r *Report, options Options) error {
	p := textPrinter{w, options}
	for _, target := range r.Changes {
		p.printParagraph("", segment{bold, formatHeading(target).String()})
		for _, change := range target.Changes {
			for _, line := range change.Lines() {
				text := strings.TrimLeft(line, " ")
				p.printParagraph("  "+line[:len(line)-len(text)], segment{signStyles[text[0]], text})
			}
		}
		fmt.Fprintln(w)
	}
	for _, f := range r.listNewFindings() {
		p.printParagraph("", segment{levelStyles[f.Level], f.Policy + ":"}, segment{bold, f.Message})
		p.printParagraph("  ", segment{dim, f.formatStatus() + ", in stack " + f.Resources[0].Stack})
		for _, detail := range f.Details {
			p.printParagraph("  ", segment{plain, detail})
		}
		if f.Fix != "" {
			p.printParagraph("  ", segment{green, "Fix:"}, segment{plain, f.Fix})
		}
		fmt.Fprintln(w)
	}
	for _, s := range r.listSections() {
		p.printParagraph("", segment{bold, s.title + ":"})
		for _, item := range s.items {
			p.printParagraph("  ", segment{plain, item.String()})
		}
		fmt.Fprintln(w)
	}
	p.printParagraph("", segment{plain, r.formatSummary()})
	return nil
}

type segment struct {
	style style
	text  string
}

type textPrinter struct {
	w *bufio.Writer
	Options
}

// printParagraph prints the segments, separated by spaces, and wraps them with a hanging indent. It breaks only at
// spaces, so that an ARN or a URN can be copied whole.
func (p textPrinter) printParagraph(indent string, segments ...segment) {
	const hangingIndent = "    "
	separator, column := indent, 0
	for _, s := range segments {
		start, end := "", ""
		if p.Color && s.style != plain {
			start, end = "\x1b["+string(s.style)+"m", "\x1b[0m"
		}
		for word := range strings.SplitSeq(plaintext.Line(s.text), " ") {
			width := uniseg.StringWidth(word)
			if p.Width > 0 && column > len(indent+hangingIndent) && column+len(separator)+width > p.Width {
				fmt.Fprintln(p.w)
				separator, column = indent+hangingIndent, 0
			}
			fmt.Fprint(p.w, separator, start, word)
			column += len(separator) + width
			separator, start = " ", ""
		}
		fmt.Fprint(p.w, end)
	}
	fmt.Fprintln(p.w)
}
