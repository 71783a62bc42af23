package report

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/plan"
)

var specialNames = []string{
	`say "hi" \`, "a|b", "one\n# two\r\n```\n::error::x", "\x1b[2J\x1b]0;title\a\u009b\u202e\xff", `x"] --> y["z`,
	"end; click n0 call f() %% {{a}}", "direction LR", "<script>&amp;</code>]]>", "a,line=9::%0A",
	"[link](https://example.com) ![i](x) @team #1 $a$ *b* `c`", "{0}",
}

// newFullReport returns a report that has name in every field that takes text from the input.
func newFullReport(name string) *Report {
	locations := []diagnostic.Location{
		{URN: "urn:pulumi:a::b::Role::" + name, Stack: name, Property: name, Source: name + ":7"}, {URN: name, Stack: name + "2"},
	}
	text := diagnostic.Format("%s %s %s", name, diagnostic.Literal(name), diagnostic.Literal(name))
	d := newConflict(diagnostic.Mandatory)
	d.Locations, d.Message, d.Details = locations, text, []diagnostic.Text{text}
	d.Fixes = []diagnostic.Fix{{Edits: []diagnostic.Edit{{Instruction: text}}}}
	exempted, foreign := d, d
	exempted.Exemption, foreign.Policy, foreign.Level = &diagnostic.Exemption{Reason: name}, "pack/"+name, diagnostic.Advisory
	r := newReport(d, markInconclusive(d), exempted, foreign)
	r.Stack, r.UncoveredProviders, r.Unchecked = name, []string{name}, append(r.Unchecked, Note{Stack: name, URN: name, Reason: name})
	r.Errors, r.Skipped = []Problem{{name, name, []string{name}}}, []Problem{{name, name, nil}}
	r.Changes = []plan.Target{{Name: name, AttachedTo: []string{name}, Changes: []plan.Change{{Kind: plan.Added, Name: name}}}}
	r.AddStaleExemptions(Unused, []diagnostic.Exemption{{URN: name, Reason: name}})
	return r
}

var (
	// controlCharacters are all but the line feed, and one that reverses the direction of text.
	controlCharacters = regexp.MustCompile(`[\x00-\x09\x0b-\x1f\x7f-\x9f\x{202e}]`)
	codeBlock         = regexp.MustCompile("(?s)\n```(\\w+)\n(.*?)\n```\n")
	codeBlockLines    = map[string]string{
		"mermaid": `^(flowchart LR|  end|  n\d+ -->\|("([\pL\d /-]|#\d+;)*")\| n\d+|(  subgraph s\d+|    n\d+)\["([\pL\d /-]|#\d+;)*"\])$`,
		"diff":    `^[-+~]`,
		"text":    `^\| `,
	}
	// ownMarkup is what the writer emits itself, and anyMarkup what must not remain without that.
	ownMarkup = regexp.MustCompile(`(?m)<span>(@|\\#)</span>|\\.|^#{2,3} |\*\*Fix:\*\*|</?code>`)
	anyMarkup = regexp.MustCompile("[<>\\[\\]|`*_#@$~]")
)

func TestInputTextStaysText(t *testing.T) {
	for _, name := range specialNames {
		r := newFullReport(name)
		for _, format := range Formats {
			actual, reference := renderReport(t, format.Name, r, Options{}), renderReport(t, format.Name, newFullReport("a"), Options{})
			assert.NotRegexp(t, controlCharacters, actual, format.Name)
			assert.Equal(t, strings.Count(reference, "\n"), strings.Count(actual, "\n"), actual)
		}
		markdown := renderReport(t, "markdown", r, Options{})
		blocks := codeBlock.FindAllStringSubmatch(markdown, -1)
		require.Len(t, blocks, len(codeBlockLines))
		for _, block := range blocks {
			for line := range strings.SplitSeq(block[2], "\n") {
				assert.Regexp(t, codeBlockLines[block[1]], line)
				assert.False(t, block[1] == "mermaid" && strings.Contains(line, "direction L"), line)
			}
		}
		assert.NotRegexp(t, anyMarkup, ownMarkup.ReplaceAllString(codeBlock.ReplaceAllString(markdown, "\n"), ""))
		assert.Regexp(t, `^(::(error|warning|notice) (file=[^,:]+,line=7,)?title=[^,:]+::.*\n)+Incomplete.*\n$`, renderReport(t, "github", r, Options{}))
		assert.NoError(t, xml.Unmarshal([]byte(renderReport(t, "junit", r, Options{})), &struct{}{}))
	}
}

func TestTextWrapsAtSpaces(t *testing.T) {
	d := newConflict(diagnostic.Mandatory, "Role::a")
	d.Message = diagnostic.Format("角色角色 detaches arn:aws:iam::aws:policy/AdministratorAccess after a refresh.")
	assert.Equal(t, `ownership-conflict: 角色角色
    detaches
    arn:aws:iam::aws:policy/AdministratorAccess
    after a refresh.
  mandatory, in stack app/prod

1 finding (1 mandatory, 0 advisory)
    in 0 resources of 0 stacks.
`, renderReport(t, "text", newReport(d), Options{Width: 36}))
	assert.Contains(t, renderReport(t, "text", newReport(d), Options{Color: true}),
		"\x1b[31mownership-conflict:\x1b[0m \x1b[1m"+d.Message.String()+"\x1b[0m\n")
}

func TestMarkdownRendersSpansAsCode(t *testing.T) {
	text := diagnostic.Format(`1. "prose" %s %s`, diagnostic.Literal("a_b"), diagnostic.Command("pulumi up"))
	assert.Equal(t, `1\. "prose" <code>a\_b</code> <code>pulumi up</code>`, renderInline(text))
}

func TestMarkdownFitsGitHubComment(t *testing.T) {
	var diagnostics []diagnostic.Diagnostic
	for i := range 2000 {
		diagnostics = append(diagnostics, newConflict(diagnostic.Mandatory, fmt.Sprint("Role::", i), "Link::a"))
	}
	actual := renderReport(t, "markdown", newReport(diagnostics...), Options{})
	assert.Less(t, len(actual), 65_536)
	assert.Equal(t, maxDiagramEdges, strings.Count(actual, "-->"))
	assert.Contains(t, actual, "This comment is truncated")
}

func TestAnnotations(t *testing.T) {
	d := newConflict(diagnostic.Advisory, "Role::a")
	d.Locations[0].Source, d.Details = "a,b/main.go:21", []diagnostic.Text{diagnostic.Format("100%")}
	line, _, _ := strings.Cut(renderReport(t, "github", newReport(d), Options{}), "\n")
	assert.Equal(t, "::warning file=a%2Cb/main.go,line=21,title=ownership-conflict in app/prod::text%0A100%25", line)
}

func TestJUnitFollowsFailureThreshold(t *testing.T) {
	r := newReport(newConflict(diagnostic.Mandatory, "Role::a"), newConflict(diagnostic.Advisory, "Role::a"))
	r.Errors = []Problem{{File: "a.json"}}
	for threshold, expectedFailureCount := range map[diagnostic.Level]int{diagnostic.Mandatory: 1, diagnostic.Advisory: 2, 0: 0} {
		text := renderReport(t, "junit", r, Options{FailOn: threshold})
		assert.Contains(t, text, fmt.Sprintf(`tests="4" failures="%d" errors="1" skipped="%d"`, expectedFailureCount, 2-expectedFailureCount))
		assert.Equal(t, expectedFailureCount, strings.Count(text, "<failure "))
		assert.Contains(t, text, `of stack app/prod (2)"`)
	}
}

func TestEveryFindingHasPosition(t *testing.T) {
	for expected, r := range map[string]Resource{
		"main.go:21":        {Source: "main.go:21", File: "a.json"},
		"main.go:1":         {Source: "main.go:0"},
		"a.json:1":          {Source: "../../go/pkg/mod/run.go:9", File: "a.json"},
		"app/Pulumi.yaml:1": {URN: "urn:pulumi:prod::app::Role::a", File: "s3://state/a.json"},
		"Pulumi.yaml:1":     {},
	} {
		assert.Equal(t, expected, r.getPosition(map[string]string{"app": "app"}).String())
	}
}

func TestSARIFFollowsItsSchema(t *testing.T) {
	schema := loadSARIFSchema(t)
	withBaseline := newReport(newConflict(diagnostic.Mandatory, slices.Repeat([]string{"Link::a"}, 200)...))
	withBaseline.ApplyBaseline(&Baseline{})
	reports := []*Report{newReport(), withBaseline}
	for _, name := range specialNames {
		reports = append(reports, newFullReport(name))
	}
	for _, r := range reports {
		log, err := jsonschema.UnmarshalJSON(strings.NewReader(renderReport(t, "sarif", r, Options{})))
		require.NoError(t, err)
		assert.NoError(t, schema.Validate(log))
	}
	assert.Error(t, schema.Validate(map[string]any{"version": "2.1.0"}))
}

// loadSARIFSchema compiles the copy of OASIS's schema in go-sarif's source. That library's own Validate checks its
// structs after decoding, and so not the bytes that were written.
func loadSARIFSchema(t *testing.T) *jsonschema.Schema {
	directory, err := exec.CommandContext(t.Context(), "go", "list", "-find", "-f", "{{.Dir}}", reflect.TypeFor[sarif.Report]().PkgPath()).Output()
	require.NoError(t, err)
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(directory)), "schema.go"))
	require.NoError(t, err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(source[bytes.IndexByte(source, '`')+1 : bytes.LastIndexByte(source, '`')]))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	require.NoError(t, compiler.AddResource("sarif.json", document))
	return compiler.MustCompile("sarif.json")
}

func TestSARIFHasWhatCodeScanningRequires(t *testing.T) {
	log, err := sarif.FromString(renderReport(t, "sarif", newReport(newConflict(diagnostic.Mandatory, "Role::a")), Options{}))
	require.NoError(t, err)
	rule, location := log.Runs[0].Tool.Driver.Rules[0], log.Runs[0].Results[0].Locations[0].PhysicalLocation
	assert.NotEmpty(t, *rule.FullDescription.Text)
	assert.FileExists(t, strings.Replace(*rule.HelpURI, repositoryURL+"/blob/main", "../..", 1))
	assert.Equal(t, "Pulumi.yaml", *location.ArtifactLocation.URI)
	assert.Equal(t, 1, *location.Region.StartLine)
}
