package report

import (
	"bufio"
	"fmt"
	"regexp"
	"strings"

	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/plaintext"
	"github.com/truce-iac/truce/internal/plan"
)

// maxCommentSize leaves room for the last line within GitHub's limit of 65,536 characters for a comment.
const maxCommentSize = 65_000

// A commentWriter writes each whole block that fits within maxCommentSize, and counts the others.
type commentWriter struct {
	w                  *bufio.Writer
	size, omittedCount int
}

func (c *commentWriter) writeBlock(format string, arguments ...any) {
	block := fmt.Sprintf(format, arguments...)
	if c.size+len(block) > maxCommentSize {
		c.omittedCount++
		return
	}
	c.size += len(block)
	fmt.Fprint(c.w, block)
}

func (c *commentWriter) writeSection(s section) {
	c.writeBlock("\n### %s\n\n", s.title)
	for _, item := range s.items {
		c.writeBlock("- %s\n", renderInline(item))
	}
}

func writeMarkdown(w *bufio.Writer, r *Report, _ Options) error {
	c, findings := &commentWriter{w: w}, r.listNewFindings()
	title := diagnostic.Format("Truce %s", r.Command)
	if r.Stack != "" {
		title = diagnostic.Format("%s of %s", title, diagnostic.Literal(r.Stack))
	}
	c.writeBlock("## %s\n\n%s\n", renderInline(title), r.formatSummary())
	if len(r.Errors) > 0 {
		c.writeSection(section{"Errors", formatItems(r.Errors)})
	}
	for _, p := range r.Errors {
		if len(p.Details) > 0 { // with its prefix, no line can close the block
			c.writeBlock("\n%s", renderCodeBlock("text", "| "+strings.ReplaceAll(joinEscapedLines(p.Details), "\n", "\n| ")+"\n"))
		}
	}
	if diagram := renderMermaid(findings); diagram != "" {
		c.writeBlock("\n%s", renderCodeBlock("mermaid", diagram))
	}
	for _, f := range findings {
		var body strings.Builder
		for _, detail := range f.detailTexts {
			fmt.Fprintf(&body, "- %s\n", renderInline(detail))
		}
		if f.Fix != "" {
			fmt.Fprintf(&body, "\n**Fix:** %s\n", renderInline(f.fixText))
		}
		heading := diagnostic.Format("%s (%s) in %s", f.Policy, f.formatStatus(), f.Resources[0].Stack)
		c.writeBlock("\n### %s\n\n%s\n\n%s", renderInline(heading), renderInline(f.messageText), &body)
	}
	for _, target := range r.Changes {
		c.writeBlock("\n### %s\n\n%s", renderInline(formatHeading(target)), renderCodeBlock("diff", renderDiff(target)))
	}
	for _, s := range r.listSections() {
		c.writeSection(s)
	}
	if c.omittedCount > 0 {
		fmt.Fprintf(w, "\n**This comment is truncated.** The text and JSON formats have the %s that it omits.\n",
			formatCount(c.omittedCount, "part"))
	}
	return nil
}

// renderDiff moves each line's sign to the first column, where it is highlighted.
func renderDiff(target plan.Target) string {
	var text strings.Builder
	for _, change := range target.Changes {
		for _, line := range change.Lines() {
			rest := strings.TrimLeft(line, " ")
			fmt.Fprintf(&text, "%s%s%s\n", rest[:1], line[:len(line)-len(rest)], rest[1:])
		}
	}
	return text.String()
}

// renderCodeBlock needs no longer fence, since no caller starts a line with a backtick.
func renderCodeBlock(language, lines string) string { return "```" + language + "\n" + lines + "```\n" }

// renderInline returns Markdown that displays text literally. In its code spans GitHub also leaves mentions, issue
// numbers and emoji alone.
func renderInline(text diagnostic.Text) string {
	var rendered, prose strings.Builder // adjacent prose is escaped together, since a sequence can span its parts
	for _, span := range text {
		if span.Kind == diagnostic.ProseSpan {
			prose.WriteString(span.Text)
			continue
		}
		fmt.Fprintf(&rendered, "%s<code>%s</code>", escapeMarkdown(prose.String()), escapeMarkdown(span.Text))
		prose.Reset()
	}
	rendered.WriteString(escapeMarkdown(prose.String()))
	return blockStart.ReplaceAllString(strings.TrimLeft(rendered.String(), " "), `$1\$2`)
}

// blockStart matches what would begin a list or underline a heading.
var blockStart = regexp.MustCompile(`^(\d*)([-+=.)])`)

func escapeMarkdown(text string) string { return markdownEscaper.Replace(plaintext.Line(text)) }

var markdownEscaper = strings.NewReplacer(
	"&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "<span>@</span>", "#", `<span>\#</span>`, "://", `\://`, "www.", `www\.`,
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`,
)
