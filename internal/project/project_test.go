package project_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/project"
)

func findProject(t *testing.T, text string) (*project.Project, error) {
	directory := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(directory, "Pulumi.yaml"), []byte(text), 0o600))
	return project.Find(filepath.Join(directory, "src", "lib"))
}

func TestInsertHostOnlyAddsLines(t *testing.T) {
	const block = "plugins:\n  languages:\n    - name: nodejs\n      path: .truce\n"
	for name, c := range map[string]struct{ before, expected string }{
		"comments and blank lines": {"# top\nruntime: nodejs # why\n\nname: a\n", "# top\nruntime: nodejs # why\n\nname: a\n" + block},
		"no final newline":         {"runtime:\n  name: nodejs", "runtime:\n  name: nodejs\n" + block},
		"CRLF and a BOM":           {"\ufeffruntime: nodejs\r\n", "\ufeffruntime: nodejs\r\n" + strings.ReplaceAll(block, "\n", "\r\n")},
		"an empty plugins key":     {"plugins:\nruntime: nodejs\n", block + "runtime: nodejs\n"},
		"other plugins": {
			"runtime: nodejs\nplugins:\n    providers: []\n",
			"runtime: nodejs\nplugins:\n    languages:\n      - name: nodejs\n        path: .truce\n    providers: []\n",
		},
		"another language": {
			"runtime: nodejs\nplugins:\n  languages:\n  - {name: go, path: bin}\n",
			"runtime: nodejs\nplugins:\n  languages:\n  - name: nodejs\n    path: .truce\n  - {name: go, path: bin}\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p, err := findProject(t, c.before)
			require.NoError(t, err)
			insertion, err := p.InsertHost(".truce")
			require.NoError(t, err)
			assert.Equal(t, c.expected, string(insertion.Text))
		})
	}
}

func TestUnsupportedFilesAreRejected(t *testing.T) {
	for text, expected := range map[string]string{
		"":                      "empty",
		"name: a\n":             "runtime: expected",
		"runtime: ../sh\n":      "runtime: expected",
		`{"runtime": "nodejs"}`: "block-style",
		"runtime: go\nplugins: {providers: []}\n": "block-style",
		"runtime: go\n...\n":                      "block-style",
	} {
		p, err := findProject(t, text)
		if err == nil {
			_, err = p.InsertHost(".truce")
		}
		require.ErrorContains(t, err, expected, text)
	}
}
