// Package inventory writes and reads the file that holds the claims of every stack, so that the preview of one stack
// can be compared with all the others. A reader decodes the header, and then only the index pages and claim blocks
// that its lookups select. docs/audit.md specifies the format.
package inventory

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"time"
)

const (
	signature     = "truce-inventory "
	formatVersion = 1
	// claimsPerBlock trades the compression ratio against the bytes that one lookup decompresses.
	claimsPerBlock = 32
	// postingsPerPage is the mean number of postings in an index page.
	postingsPerPage = 512
	// maxSectionSize limits the decompressed size of the header and of one block.
	maxSectionSize = 256 << 20
	maxFileSize    = 2 << 30
)

// The errors for a file that cannot be used.
var (
	ErrNotInventory       = errors.New("not an inventory; expected the output of `truce inventory`")
	ErrUnsupportedVersion = errors.New("unsupported inventory format")
	ErrCorrupt            = errors.New("corrupt inventory; write it again with `truce inventory`")
)

type header struct {
	CreatedAt    time.Time     `json:"createdAt"`
	TruceVersion string        `json:"truceVersion"`
	Salt         salt          `json:"salt"`
	Stacks       []stackHeader `json:"stacks"`
	Scopes       []indexScope  `json:"scopes"`
	BlockSizes   []uint32      `json:"blockSizes"`
	PageSizes    []uint32      `json:"pageSizes"`
}

type stackHeader struct {
	Name       string `json:"name"`
	BlockCount uint32 `json:"blockCount"`
	// Accounts maps the digest of each provider's credential key to its account.
	Accounts map[string]string `json:"accounts,omitempty"`
}

// A salt makes the digests of one file useless for any other.
type salt string

// hash returns the SHA-256 hash of the salt and the parts, each followed by a zero byte.
func (s salt) hash(parts ...string) [sha256.Size]byte {
	input := append(append(make([]byte, 0, 256), s...), 0)
	for _, part := range parts {
		input = append(append(input, part...), 0)
	}
	return sha256.Sum256(input)
}

// digest returns the text that replaces a secret name or a credential key.
func (s salt) digest(text string) string {
	sum := s.hash(text)
	return hex.EncodeToString(sum[:16])
}

// A compressor reuses one gzip.Writer, whose state is much larger than a block.
type compressor struct{ writer *gzip.Writer }

func (c *compressor) compress(content []byte) []byte {
	var output bytes.Buffer
	if c.writer == nil {
		c.writer = gzip.NewWriter(nil)
	}
	c.writer.Reset(&output)
	_, _ = c.writer.Write(content) // a bytes.Buffer cannot fail
	_ = c.writer.Close()
	return bytes.Clone(output.Bytes())
}

type decompressor struct{ reader gzip.Reader }

// decompress also verifies the section's checksum.
func (d *decompressor) decompress(section []byte) ([]byte, error) {
	if err := d.reader.Reset(bytes.NewReader(section)); err != nil {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(&d.reader, maxSectionSize+1))
	if len(content) > maxSectionSize {
		return nil, fmt.Errorf("section exceeds %d MiB", maxSectionSize>>20)
	}
	return content, err
}

func appendChecksum(page []byte) []byte {
	return binary.BigEndian.AppendUint32(page, crc32.ChecksumIEEE(page))
}

func verifyChecksum(section []byte) (page []byte, err error) {
	end := len(section) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(section[end:]) != crc32.ChecksumIEEE(section[:end]) {
		return nil, errors.New("invalid checksum")
	}
	return section[:end], nil
}
