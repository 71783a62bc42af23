package inventory

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/value"
)

func readSampleInventory(t *testing.T) []byte {
	t.Helper()
	content, err := os.ReadFile(writeStacks(t, generateStacks(2, 2, false)))
	require.NoError(t, err)
	return content
}

func verifyContent(t *testing.T, path string, content []byte) error {
	t.Helper()
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return VerifyFile(path)
}

func TestOpenRejectsInvalidFiles(t *testing.T) {
	valid, path := readSampleInventory(t), filepath.Join(t.TempDir(), "truce.inventory")
	for name, test := range map[string]struct {
		content  []byte
		expected error
	}{
		"empty":          {nil, ErrNotInventory},
		"a state":        {[]byte(`{"version": 3}`), ErrNotInventory},
		"newer":          {[]byte("truce-inventory 2\n"), ErrUnsupportedVersion},
		"CRLF":           {bytes.ReplaceAll(valid, []byte("\n"), []byte("\r\n")), ErrCorrupt},
		"trailing bytes": {append(slices.Clone(valid), '\n'), ErrCorrupt},
	} {
		err := verifyContent(t, path, test.content)
		require.ErrorIs(t, err, test.expected, name)
		require.ErrorContains(t, err, path)
	}
	for length := len(signature); length < len(valid); length++ {
		require.ErrorIs(t, verifyContent(t, path, valid[:length]), ErrCorrupt, "truncated to %d bytes", length)
	}
	_, err := Open(t.Context(), path+".missing")
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

// A gzip header has bytes that no checksum covers and no reader uses.
func TestCorruptByteCausesErrorOrChangesNothing(t *testing.T) {
	valid, path := readSampleInventory(t), filepath.Join(t.TempDir(), "truce.inventory")
	local := newTestStack("c/d", newAccountSettings(productionAccount), newAttachment("audit", "role-1-0", auditARN))
	for offset := range valid {
		content := slices.Clone(valid)
		content[offset] ^= 0x10
		require.NoError(t, os.WriteFile(path, content, 0o600))
		inventory, err := Open(t.Context(), path)
		if err != nil {
			continue
		}
		view, claims := extractClaims(inventory, local)
		if external, err := view.FindClaims(claims); err == nil {
			require.Equal(t, []string{"acme/project-1/main:role-1-0 c/d:audit"}, listConflicts(external, claims), "offset %d", offset)
		} else {
			require.ErrorIs(t, err, ErrCorrupt)
		}
		require.NoError(t, inventory.Close())
	}
}

// testdata/version1.inventory was written by the first release of this format. Do not regenerate it.
func TestVersion1FileOpens(t *testing.T) {
	view, local := extractClaims(openInventory(t, "testdata/version1.inventory"),
		newTestStack("c/d", map[string]any{"profile": "production"},
			newAttachment("audit", "worker", auditARN), newAttachment("duplicate", "secret-role", auditARN)))
	external, err := view.FindClaims(local)
	require.NoError(t, err)
	assert.Equal(t, []string{"a/b:secret c/d:duplicate", "a/b:worker c/d:audit"}, listConflicts(external, local))
}

func TestFileHasNoSecretOrCredential(t *testing.T) {
	const sentinel = "sentinel"
	secret := value.Secret{Value: sentinel}
	newStack := func(name string, settings map[string]any) testStack {
		return newTestStack(name, settings,
			newAttachment("a", secret, value.Secret{Value: "arn:aws:iam::111111111111:policy/path/" + sentinel}),
			newExclusiveList(secret),
			newResource("aws:iam/role:Role", "b", map[string]any{"name": value.Secret{Value: sentinel + "-role"}, "managedPolicyArns": []any{auditARN}}))
	}
	inventory := openInventory(t, writeInventory(t,
		newStack("unknown/account", map[string]any{"accessKey": sentinel, "secretKey": secret, "profile": sentinel}),
		newStack("known/account", map[string]any{"accessKey": sentinel, "allowedAccountIds": []any{productionAccount}})))
	content, err := inventory.readSection(int64(len(signature))+6, inventory.pageOffsets[0], inventory.decompressor.decompress)
	require.NoError(t, err) // gzip reads the header and all the blocks as one stream
	assert.Equal(t, 6, bytes.Count(content, []byte(`"relationship":"iam-role-managed-policy"`)))
	assert.NotContains(t, string(content), sentinel)
}

func TestStaleInventoryStatesItsAge(t *testing.T) {
	inventory := openInventory(t, writeInventory(t))
	assert.Empty(t, inventory.FormatStaleWarning(createdAt.Add(47*time.Hour)))
	assert.Contains(t, inventory.FormatStaleWarning(createdAt.AddDate(0, 0, 9)), "is 9 days old")
}

func TestFailedWriteKeepsPreviousFile(t *testing.T) {
	path, errWrite := writeInventory(t), errors.New("write failed")
	require.ErrorIs(t, writeAtomically(path, func(w io.Writer) error {
		_, _ = w.Write(make([]byte, 1<<20))
		return errWrite
	}), errWrite)
	require.NoError(t, VerifyFile(path))
	files, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	assert.Len(t, files, 1)
}
