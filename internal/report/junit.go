package report

import (
	"bufio"
	"encoding/xml"
	"fmt"

	"github.com/truce-iac/truce/internal/plaintext"
)

type junitSuite struct {
	Name         string      `xml:"name,attr"`
	TestCount    int         `xml:"tests,attr"`
	FailureCount int         `xml:"failures,attr"`
	ErrorCount   int         `xml:"errors,attr"`
	SkippedCount int         `xml:"skipped,attr"`
	Cases        []junitCase `xml:"testcase"`
}

type junitCase struct {
	ClassName string        `xml:"classname,attr"`
	Name      string        `xml:"name,attr"`
	File      string        `xml:"file,attr,omitempty"`
	Line      int           `xml:"line,attr,omitempty"`
	Failure   *junitOutcome `xml:"failure"`
	Error     *junitOutcome `xml:"error"`
	Skipped   *junitOutcome `xml:"skipped"`
	Output    string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Body    string `xml:",chardata"`
}

// writeJUnit writes a test case per finding, error and section. A finding that does not fail the run is skipped. The
// first case holds the summary, since CI systems reject a report without cases.
func writeJUnit(w *bufio.Writer, r *Report, options Options) error {
	suite := junitSuite{Name: "truce " + r.Command, Cases: []junitCase{{ClassName: "truce", Name: r.Command, Output: r.formatSummary()}}}
	nameCounts := map[[2]string]int{}
	addCase := func(c junitCase) { // CI systems merge cases that have the same class and name
		c.ClassName, c.Name, c.File = plaintext.Line(c.ClassName), plaintext.Line(c.Name), plaintext.Line(c.File)
		key := [2]string{c.ClassName, c.Name}
		if nameCounts[key]++; nameCounts[key] > 1 {
			c.Name += fmt.Sprintf(" (%d)", nameCounts[key])
		}
		suite.Cases = append(suite.Cases, c)
	}
	for _, p := range r.Errors {
		addCase(junitCase{ClassName: "input", Name: p.File, Error: &junitOutcome{plaintext.Line(p.Message), p.formatLines()}})
		suite.ErrorCount++
	}
	for _, f := range r.listFindings() {
		position := f.Resources[0].getPosition(options.ProgramDirectories)
		c := junitCase{ClassName: f.Policy, Name: f.Resources[0].formatName(), File: position.File, Line: position.Line}
		if outcome := (&junitOutcome{plaintext.Line(f.Message), f.formatBody()}); f.failsAt(options.FailOn) {
			c.Failure = outcome
			suite.FailureCount++
		} else {
			c.Skipped = outcome
			suite.SkippedCount++
		}
		addCase(c)
	}
	for _, s := range r.listSections() {
		addCase(junitCase{ClassName: "truce", Name: s.title, Skipped: &junitOutcome{formatCount(len(s.items), "item"), s.formatLines()}})
		suite.SkippedCount++
	}
	suite.TestCount = len(suite.Cases)
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite}, "", "  ")
	fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	return err
}
