package inventory

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/version"
)

// A Writer encodes stacks and writes them to one file. EncodeStack is safe for concurrent use.
type Writer struct {
	salt        salt
	createdAt   time.Time
	compressors sync.Pool
}

// NewWriter returns a writer. createdAt is the time at which reading the stacks starts.
func NewWriter(createdAt time.Time) *Writer {
	return &Writer{salt: salt(rand.Text()), createdAt: createdAt, compressors: sync.Pool{New: func() any { return &compressor{} }}}
}

// An EncodedStack holds one stack's compressed claims and their postings, and no reference to the claims.
type EncodedStack struct {
	// Name is "organization/project/stack" or "project/stack".
	Name string
	// ClaimCount is the number of encoded claims.
	ClaimCount int

	accounts map[string]string
	blocks   [][]byte
	// The postings' indexes are relative to scopes and blocks.
	scopes   []indexScope
	postings []posting
}

// scopeTable assigns consecutive indexes to scopes.
type scopeTable struct {
	scopes  []indexScope
	indexes map[indexScope]uint32
}

func (t *scopeTable) addScope(scope indexScope) uint32 {
	index, exists := t.indexes[scope]
	if !exists {
		if t.indexes == nil {
			t.indexes = map[indexScope]uint32{}
		}
		index = uint32(len(t.scopes))
		t.scopes, t.indexes[scope] = append(t.scopes, scope), index
	}
	return index
}

// EncodeStack encodes one stack. claims is the result of resolver.ExtractAllClaims(resources).
func (w *Writer) EncodeStack(resolver *ownership.Resolver, resources []*resource.Resource, claims []*ownership.Claim) (*EncodedStack, error) {
	stack := &EncodedStack{Name: resolver.Name, accounts: map[string]string{}}
	for credentialKey, account := range resolver.ListAccounts() {
		stack.accounts[w.salt.digest(credentialKey)] = account
	}
	var scopes scopeTable
	var lines [][]byte
	for _, claim := range claims {
		record := claim.ToRecord()
		keys := listKeys(claim, record)
		if len(keys) == 0 {
			continue // no lookup could select it
		}
		for _, key := range keys {
			scopeIndex := scopes.addScope(newIndexScope(key.object.ScopeRecord))
			stack.postings = append(stack.postings, posting{key.hash(w.salt), scopeIndex, uint32(len(lines))})
		}
		for _, object := range listObjects(record) {
			object.ScopeRecord = ownership.ScopeRecord(newIndexScope(object.ScopeRecord))
		}
		redactSecrets(&record, w.salt)
		line, err := json.Marshal(record)
		if err != nil {
			return nil, fmt.Errorf("encode a claim of %s: %w", claim.URN, err)
		}
		lines = append(lines, line)
	}
	for _, object := range resolver.ListManagedObjects(resources) {
		if record := object.ToRecord(); hasName(record) {
			scopeIndex := scopes.addScope(newIndexScope(record.ScopeRecord))
			stack.postings = append(stack.postings, posting{keyHash: hashProducerKey(w.salt, object.GetIdentity()), scopeIndex: scopeIndex})
		}
	}
	if stack.ClaimCount, stack.scopes = len(lines), scopes.scopes; len(lines) == 0 {
		lines = [][]byte{nil} // the postings of producers need a block
	}
	blockCompressor := w.compressors.Get().(*compressor)
	defer w.compressors.Put(blockCompressor)
	for block := range slices.Chunk(lines, claimsPerBlock) {
		stack.blocks = append(stack.blocks, blockCompressor.compress(bytes.Join(block, []byte("\n"))))
	}
	return stack, nil
}

// WriteFile replaces the file at path atomically.
func (w *Writer) WriteFile(path string, stacks []*EncodedStack) error {
	fileHeader := header{CreatedAt: w.createdAt.UTC().Truncate(time.Second), TruceVersion: version.String(), Salt: w.salt}
	var scopes scopeTable
	var sections [][]byte
	var postingCount int
	for _, stack := range stacks {
		postingCount += len(stack.postings)
	}
	postings := make([]posting, 0, postingCount)
	for _, stack := range stacks {
		scopeIndexes := make([]uint32, len(stack.scopes))
		for i, scope := range stack.scopes {
			scopeIndexes[i] = scopes.addScope(scope)
		}
		for _, p := range stack.postings {
			postings = append(postings, posting{p.keyHash, scopeIndexes[p.scopeIndex], uint32(len(sections)*claimsPerBlock) + p.claimIndex})
		}
		sections = append(sections, stack.blocks...)
		fileHeader.Stacks = append(fileHeader.Stacks, stackHeader{stack.Name, uint32(len(stack.blocks)), stack.accounts})
	}
	pages := encodePages(postings)
	fileHeader.Scopes, fileHeader.BlockSizes, fileHeader.PageSizes = scopes.scopes, listSizes(sections), listSizes(pages)
	headerJSON, err := json.Marshal(fileHeader, json.Deterministic(true))
	if err != nil {
		return err
	}
	headerSection := new(compressor).compress(headerJSON)
	prefix := binary.BigEndian.AppendUint32(fmt.Appendf(nil, "%s%d\n", signature, formatVersion), uint32(len(headerSection)))
	return writeAtomically(path, func(output io.Writer) error {
		for _, section := range slices.Concat([][]byte{prefix, headerSection}, sections, pages) {
			if _, err := output.Write(section); err != nil {
				return err
			}
		}
		return nil
	})
}

func listSizes(sections [][]byte) []uint32 {
	sizes := make([]uint32, len(sections))
	for i, section := range sections {
		sizes[i] = uint32(len(section))
	}
	return sizes
}

// writeAtomically writes a temporary file beside path and renames it, so that a reader sees the old file or the new
// one. It follows a symbolic link, and keeps the permissions of an existing file.
func writeAtomically(path string, writeContent func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	existing, _ := os.Stat(path)
	if existing != nil && !existing.Mode().IsRegular() {
		return fmt.Errorf("write %s: expected a regular file", path)
	}
	file, err := os.OpenFile(path+"."+rand.Text()+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("write %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	if existing != nil {
		err = file.Chmod(existing.Mode().Perm())
	}
	output := bufio.NewWriterSize(file, 1<<16)
	if err := errors.Join(err, writeContent(output), output.Flush(), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// CheckOutputPath rejects a URL, and an existing file with other content than an inventory, such as a state that a
// shell pattern put after --output.
func CheckOutputPath(path string) error {
	if IsURL(path) {
		return errors.New("the output is a URL; expected a local path, from which to upload the file")
	}
	if info, _ := os.Stat(path); info == nil || info.Size() == 0 {
		return nil
	}
	existing, err := openFile(path, path)
	if existing != nil {
		return existing.Close()
	}
	if errors.Is(err, ErrNotInventory) { // a corrupt or newer inventory may be replaced
		return fmt.Errorf("%s exists and is not an inventory; remove it or name another file", path)
	}
	return nil
}
