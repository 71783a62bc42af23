package backend

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/statefile"
)

// readSources returns the content of each source by location, or "error: " and its error.
func readSources(t *testing.T, locations ...string) map[string]string {
	t.Helper()
	contents := map[string]string{}
	for _, source := range ListSources(t.Context(), locations, strings.NewReader("stdin")) {
		require.NotContains(t, contents, source.Location)
		content, err := readSource(t, source)
		if err != nil {
			content = "error: " + err.Error()
		}
		contents[filepath.ToSlash(source.Location)] = content
	}
	return contents
}

func readSource(t *testing.T, source statefile.Source) (string, error) {
	if source.Err != nil {
		return "", source.Err
	}
	body, err := source.Open(t.Context())
	if err != nil {
		return "", err
	}
	defer body.Close()
	content, err := io.ReadAll(body)
	return string(content), err
}

// writeFiles creates empty files, each modified an hour after the previous one.
func writeFiles(t *testing.T, paths ...string) {
	for i, path := range paths {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, nil, 0o600))
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Unix(int64(i+1)*3600, 0)))
	}
}

func TestListSourcesInDirectories(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFiles(t, "exports/a.json", "exports/b.JSON.gz", "exports/notes.txt", "exports/.git/c.json", "exports/node_modules/d.json",
		"state/.pulumi/stacks/app/dev.json.gz", "state/.pulumi/stacks/app/dev.json", "state/.pulumi/stacks/app/dev.json.bak",
		"state/.pulumi/stacks/app/prod.json", "state/.pulumi/stacks/app/prod.json.zst", "state/.pulumi/stacks/legacy.json",
		"state/.pulumi/history/app/dev/1.json", "state/.pulumi/credentials.json", "state/package.json",
		"copy/meta.yaml", "copy/stacks/app/dev.json", "copy/backups/app/dev/1.json")
	require.NoError(t, os.Symlink("..", "exports/node_modules/cycle"))
	require.NoError(t, os.Symlink(".", "exports/cycle"))
	const checkpoints = "state/.pulumi/stacks/app/dev.json! state/.pulumi/stacks/app/prod.json.zst! state/.pulumi/stacks/legacy.json!"
	for locations, expected := range map[string]string{ // "!" marks a required source
		"exports":                      "exports/a.json exports/b.JSON.gz",
		"exports exports/a.json -":     "-! exports/a.json! exports/b.JSON.gz",
		"exports/notes.txt":            "exports/notes.txt!",
		"state":                        checkpoints + " state/package.json",
		"state/.pulumi":                checkpoints,
		"state/.pulumi/stacks":         checkpoints,
		"file://state?no_tmp_dir=true": checkpoints,
		"copy":                         "copy/stacks/app/dev.json!",
	} {
		var actual []string
		for _, source := range ListSources(t.Context(), strings.Fields(locations), nil) {
			require.NoError(t, source.Err)
			actual = append(actual, filepath.ToSlash(source.Location)+map[bool]string{true: "!"}[source.Required])
		}
		assert.Equal(t, expected, strings.Join(actual, " "), locations)
	}
}

func TestFileURLExpandsHomeDirectory(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	writeFiles(t, home+"/.pulumi/stacks/app/dev.json")
	assert.Equal(t, map[string]string{home + "/.pulumi/stacks/app/dev.json": ""}, readSources(t, "file://~"))
}

func TestInvalidLocationIsNamedWithoutCredentials(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, c := range []struct{ location, name, message string }{
		{"missing.json", "missing.json", "no such file"},
		{"file://missing", "missing/.pulumi/stacks", "no such file"},
		{"postgres://user:hunter2@localhost/state?password=hunter2", "postgres://localhost/state", `unsupported URL scheme "postgres"`},
		{"s3://user:hunter2%zz@bucket", "s3://bucket", "invalid URL"},
	} {
		actual := readSources(t, c.location)
		require.Len(t, actual, 1)
		assert.Contains(t, actual[c.name], c.message, actual)
		assert.NotContains(t, actual[c.name], "hunter2")
	}
}

func TestHeavyLibrariesStayOutOfExecutables(t *testing.T) {
	if testing.Short() {
		t.Skip("runs go list")
	}
	for path, forbidden := range map[string]string{
		"../../policypack": "gocloud.dev", "../../transforms": "gocloud.dev",
		"../../cmd/truce": "bubbletea", // its init queries the terminal, and waits for the answer
	} {
		dependencies, err := exec.CommandContext(t.Context(), "go", "list", "-deps", path).Output()
		require.NoError(t, err)
		assert.NotContains(t, string(dependencies), forbidden, path)
	}
}
