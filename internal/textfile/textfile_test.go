package textfile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReadFollowsTheByteOrderMark(t *testing.T) {
	for _, encoded := range []string{"{é", "\xef\xbb\xbf{é", "\xff\xfe{\x00\xe9\x00", "\xfe\xff\x00{\x00\xe9"} {
		text, err := Read(strings.NewReader(encoded), 1<<20)
		require.NoError(t, err)
		assert.Equal(t, "{é", string(text))
	}
}

func TestReadRejectsOnlyInvalidUTF16(t *testing.T) {
	for encoded, isValid := range map[string]bool{
		"\xff\xfe\x3d\xd8a\x00": false, "\xfe\xff\xde\x00": false, "\xff\xfea\x00b": false,
		"\xff\xfe\x3d\xd8\x00\xde": true, "\xff\xfe\xfd\xff": true, "\xfe\xff\xff\xfd": true, "\ufeff\ufffd": true,
	} {
		_, err := Read(strings.NewReader(encoded), 1<<20)
		assert.Equal(t, isValid, err == nil, "%q: %v", encoded, err)
	}
}

func TestReadRejectsInputPastTheLimit(t *testing.T) {
	_, err := Read(strings.NewReader(strings.Repeat(" ", 1<<20+1)), 1<<20)
	assert.ErrorContains(t, err, "limit of 1 MiB")
}
