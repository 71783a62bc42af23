package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/version"
)

type commandResult struct {
	code           int
	stdout, stderr string
}

func runTruce(stdin string, args ...string) commandResult {
	var stdout, stderr strings.Builder
	code := run(args, strings.NewReader(stdin), &stdout, &stderr)
	return commandResult{code, stdout.String(), stderr.String()}
}

func writeTempFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "policy.json")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestHelpVersionAndCompletion(t *testing.T) {
	expected := commandResult{stdout: "truce " + version.String() + "\n"}
	assert.Equal(t, expected, runTruce("", "version"))
	assert.Equal(t, expected, runTruce("", "--version"))
	assert.Contains(t, runTruce("").stdout, "Available Commands")
	assert.Contains(t, runTruce("", "completion", "bash").stdout, "__start_truce")
	assert.Contains(t, runTruce("", "__complete", "audit", "--format", "").stdout, "text\njson\nsarif\nmarkdown\njunit\ngithub\n")
	assert.Contains(t, runTruce("", "__complete", "check", "--fail-on", "").stdout, "mandatory\nadvisory\nnever\n")
}

func TestUsageErrors(t *testing.T) {
	for args, expected := range map[string]string{
		"dif":                          `did you mean "diff"?`,
		"--\x1b[2J":                    `unknown flag: --\x1b[2J`,
		"check prod":                   "after --",
		"audit --fail-on all":          "expected one of mandatory, advisory, never",
		"audit --output a.json":        "expected FORMAT=FILE",
		"audit --default-account 1234": "12 digits",
		"diff a":                       "two files",
		"diff - -":                     "only one of OLD and NEW",
		"fmt --write":                  "--write needs files",
		"fmt --check --write a":        "check write",
	} {
		actual := runTruce("", strings.Fields(args)...)
		assert.Equal(t, exitError, actual.code, args)
		assert.Empty(t, actual.stdout, args)
		assert.Contains(t, actual.stderr, expected)
		assert.Contains(t, actual.stderr, "--help' for usage")
	}
}

type panickingReader struct{}

func (panickingReader) Read([]byte) (int, error) { panic("broken") }

func TestPanicIsReportedAsError(t *testing.T) {
	var out strings.Builder
	assert.Equal(t, exitError, run([]string{"fmt"}, panickingReader{}, &out, &out))
	assert.Contains(t, out.String(), "internal error")
}
