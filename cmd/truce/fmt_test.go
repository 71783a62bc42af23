package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	unformattedPolicy = `{"Statement":{"Action":["s3:GetObject"]}}`
	formattedPolicy   = "{\n  \"Statement\": [\n    {\n      \"Action\": \"s3:GetObject\"\n    }\n  ]\n}\n"
)

func assertFileContains(t *testing.T, path, expected string) {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, expected, string(text))
}

func TestFmtPrints(t *testing.T) {
	assert.Equal(t, commandResult{stdout: formattedPolicy}, runTruce(unformattedPolicy, "fmt"))
	assert.Equal(t, commandResult{stdout: formattedPolicy + formattedPolicy}, runTruce(`{"PolicyDocument":`+unformattedPolicy+"}", "fmt", writeTempFile(t, unformattedPolicy), "-"))
}

func TestFmtCheck(t *testing.T) {
	unformatted, windows := writeTempFile(t, unformattedPolicy), writeTempFile(t, "\ufeff"+strings.ReplaceAll(formattedPolicy, "\n", "\r\n"))
	assert.Equal(t, commandResult{}, runTruce(formattedPolicy, "fmt", "--check", "-", windows))
	assert.Equal(t, commandResult{exitFound, unformatted + "\n", ""}, runTruce("", "fmt", "--check", unformatted, windows))
	assertFileContains(t, unformatted, unformattedPolicy)

	actual := runTruce("{", "fmt", "--check", "-", unformatted)
	assert.Equal(t, exitError, actual.code)
	assert.Equal(t, unformatted+"\n", actual.stdout, "a bad file hides no other")
}

func TestFmtLeavesOtherFilesUnchanged(t *testing.T) {
	for text, expected := range map[string]string{
		`{"exports":{"types":"a","default":"b"}}`:             "not a policy document",
		`{"RoleName":"a","Policy":` + unformattedPolicy + `}`: "rewriting would discard",
		"%7B%22Statement%22%3A%5B%5D%7D":                      "rewriting would discard",
		"\xff\xfe\"\x00\x3d\xd8\"\x00":                        "not valid UTF-16",
	} {
		path := writeTempFile(t, text)
		for _, flag := range []string{"--write", "--check"} {
			actual := runTruce("", "fmt", flag, path)
			assert.Equal(t, exitError, actual.code, text)
			assert.Contains(t, actual.stderr, expected)
			assertFileContains(t, path, text)
		}
	}
}

func TestFmtWrite(t *testing.T) {
	const repeated = `{"Id":"a","Id":"b"}`
	bad, target, link := writeTempFile(t, repeated), writeTempFile(t, unformattedPolicy), filepath.Join(t.TempDir(), "link.json")
	require.NoError(t, os.Chmod(target, 0o640))
	require.NoError(t, os.Symlink(target, link))
	before, err := os.Stat(target)
	require.NoError(t, err)

	assert.Equal(t, commandResult{exitError, "", "truce: " + bad + ": line 1, column 11: duplicate key \"Id\"\n"},
		runTruce("", "fmt", "--write", bad, link))
	assertFileContains(t, bad, repeated)
	assertFileContains(t, target, formattedPolicy)
	after, err := os.Stat(target)
	require.NoError(t, err)
	assert.Equal(t, before.Mode(), after.Mode())
	_, err = os.Readlink(link)
	require.NoError(t, err)

	assert.Equal(t, commandResult{}, runTruce("", "fmt", "-w", target))
	again, err := os.Stat(target)
	require.NoError(t, err)
	assert.True(t, os.SameFile(after, again), "a formatted file is left alone")
}
