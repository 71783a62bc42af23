package inventory

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/version"
)

// staleAge is the age from which an inventory is reported even if it contributes to no diagnostic.
const staleAge = 48 * time.Hour

// An Inventory is an open file. It is not safe for concurrent use.
type Inventory struct {
	header header
	// location is the path, or the URL without its credentials and query, for messages.
	location string
	file     *os.File
	// blockOffsets and pageOffsets end with the offset after the last section.
	blockOffsets, pageOffsets []int64
	stackIndexByBlock         []int32

	decompressor decompressor
	pageCache    map[int][]byte
	blockCache   map[int][][]byte
	postingCache map[postingQuery][]posting
}

type postingQuery struct {
	keyHash uint64
	scope   indexScope
}

// LocationVariable names the inventory to use if none is configured. A published pack's launcher sets it.
const LocationVariable = "TRUCE_INVENTORY"

// ResolveLocation returns the configured location, or else that of LocationVariable, or "".
func ResolveLocation(configured string) string {
	return cmp.Or(configured, os.Getenv(LocationVariable))
}

// Open opens the inventory at a path or an HTTPS URL and reads its header.
func Open(ctx context.Context, location string) (*Inventory, error) {
	if IsURL(location) {
		return openURL(ctx, httpClient, location)
	}
	return openFile(location, location)
}

func openFile(path, location string) (*Inventory, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	inventory := &Inventory{
		location: location, file: file,
		pageCache: map[int][]byte{}, blockCache: map[int][][]byte{}, postingCache: map[postingQuery][]posting{},
	}
	if err := inventory.readHeader(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", location, err), file.Close())
	}
	return inventory, nil
}

// VerifyFile checks every section of the inventory at path. Open checks only the header and the file's size.
func VerifyFile(path string) error {
	inventory, err := openFile(path, path)
	if err != nil {
		return err
	}
	defer inventory.Close()
	for blockIndex := range inventory.header.BlockSizes {
		if _, err := inventory.readBlock(blockIndex); err != nil {
			return err
		}
		clear(inventory.blockCache)
	}
	for pageIndex := range inventory.header.PageSizes {
		if _, err := inventory.readPage(pageIndex); err != nil {
			return err
		}
		clear(inventory.pageCache)
	}
	return nil
}

// Close closes the file.
func (inv *Inventory) Close() error { return inv.file.Close() }

// FormatStaleWarning returns a sentence that states the inventory's age, or "" if it is less than two days.
func (inv *Inventory) FormatStaleWarning(now time.Time) string {
	if now.Sub(inv.header.CreatedAt) < staleAge {
		return ""
	}
	return fmt.Sprintf("the inventory %s is %s old, so later changes to other stacks were not checked", inv.location, inv.formatAge(now))
}

func (inv *Inventory) formatAge(now time.Time) string {
	switch age := now.Sub(inv.header.CreatedAt); {
	case age >= 48*time.Hour:
		return fmt.Sprintf("%d days", age/(24*time.Hour))
	case age >= 2*time.Hour:
		return fmt.Sprintf("%d hours", age/time.Hour)
	case age >= 2*time.Minute:
		return fmt.Sprintf("%d minutes", age/time.Minute)
	}
	return "less than 2 minutes"
}

func (inv *Inventory) readHeader() error {
	info, err := inv.file.Stat()
	if err != nil {
		return err
	}
	prefix := make([]byte, 64)
	length, err := inv.file.ReadAt(prefix, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	firstLine, rest, _ := bytes.Cut(prefix[:length], []byte("\n"))
	versionText, hasSignature := strings.CutPrefix(string(firstLine), signature)
	fileVersion, err := strconv.Atoi(versionText)
	switch {
	case !hasSignature:
		return ErrNotInventory
	case strings.HasSuffix(versionText, "\r"):
		return fmt.Errorf("%w: its line endings were converted, but it is a binary file", ErrCorrupt)
	case err == nil && fileVersion != formatVersion:
		return fmt.Errorf("%w: the file has version %d, and Truce %s reads version %d; upgrade Truce",
			ErrUnsupportedVersion, fileVersion, version.String(), formatVersion)
	case err != nil || len(rest) < 4:
		return fmt.Errorf("%w: invalid first line", ErrCorrupt)
	}
	start := int64(len(firstLine) + 1 + 4)
	end := start + int64(binary.BigEndian.Uint32(rest))
	if end > info.Size() {
		return fmt.Errorf("%w: the file has %d bytes, and its header ends at byte %d", ErrCorrupt, info.Size(), end)
	}
	content, err := inv.readSection(start, end, inv.decompressor.decompress)
	if err == nil {
		err = json.Unmarshal(content, &inv.header)
	}
	if err != nil {
		return fmt.Errorf("%w: header: %w", ErrCorrupt, err)
	}
	return inv.locateSections(end, info.Size())
}

// locateSections computes the offsets of the blocks and pages, and checks that they fill the file.
func (inv *Inventory) locateSections(offset, fileSize int64) error {
	computeOffsets := func(sizes []uint32) []int64 {
		offsets := append(make([]int64, 0, len(sizes)+1), offset)
		for _, size := range sizes {
			offset += int64(size)
			offsets = append(offsets, offset)
		}
		return offsets
	}
	inv.blockOffsets = computeOffsets(inv.header.BlockSizes)
	inv.pageOffsets = computeOffsets(inv.header.PageSizes)
	if offset != fileSize {
		return fmt.Errorf("%w: the file has %d bytes, expected %d", ErrCorrupt, fileSize, offset)
	}
	var blockCount int64
	for _, stack := range inv.header.Stacks {
		blockCount += int64(stack.BlockCount)
	}
	if blockCount != int64(len(inv.header.BlockSizes)) || len(inv.header.PageSizes) == 0 {
		return fmt.Errorf("%w: the header's section counts are inconsistent", ErrCorrupt)
	}
	for stackIndex, stack := range inv.header.Stacks {
		for range stack.BlockCount {
			inv.stackIndexByBlock = append(inv.stackIndexByBlock, int32(stackIndex))
		}
	}
	return nil
}

func (inv *Inventory) readSection(start, end int64, decode func([]byte) ([]byte, error)) ([]byte, error) {
	section := make([]byte, end-start)
	if _, err := inv.file.ReadAt(section, start); err != nil {
		return nil, err
	}
	return decode(section)
}

func (inv *Inventory) newCorruptError(section string, index int, cause error) error {
	return fmt.Errorf("%s: %w: %s %d: %w", inv.location, ErrCorrupt, section, index, cause)
}

func (inv *Inventory) readPage(pageIndex int) ([]byte, error) {
	if page, isCached := inv.pageCache[pageIndex]; isCached {
		return page, nil
	}
	page, err := inv.readSection(inv.pageOffsets[pageIndex], inv.pageOffsets[pageIndex+1], verifyChecksum)
	if err != nil {
		return nil, inv.newCorruptError("index page", pageIndex, err)
	}
	inv.pageCache[pageIndex] = page
	return page, nil
}

// readBlock returns the lines of a block.
func (inv *Inventory) readBlock(blockIndex int) ([][]byte, error) {
	if lines, isCached := inv.blockCache[blockIndex]; isCached {
		return lines, nil
	}
	content, err := inv.readSection(inv.blockOffsets[blockIndex], inv.blockOffsets[blockIndex+1], inv.decompressor.decompress)
	if err != nil {
		return nil, inv.newCorruptError("block", blockIndex, err)
	}
	inv.blockCache[blockIndex] = bytes.Split(content, []byte("\n"))
	return inv.blockCache[blockIndex], nil
}

// findPostings returns the postings of a key that may be in the query's scope. Their indexes are within range.
func (inv *Inventory) findPostings(query postingQuery) ([]posting, error) {
	if postings, isCached := inv.postingCache[query]; isCached {
		return postings, nil
	}
	pageIndex := getPageIndex(query.keyHash, len(inv.header.PageSizes))
	page, err := inv.readPage(pageIndex)
	if err != nil {
		return nil, err
	}
	var postings []posting
	isValid := true
	if err := visitPostings(page, query.keyHash, func(p posting) {
		if int(p.scopeIndex) >= len(inv.header.Scopes) || int(p.claimIndex/claimsPerBlock) >= len(inv.stackIndexByBlock) {
			isValid = false
		} else if query.scope.mayOverlap(&inv.header.Scopes[p.scopeIndex]) {
			postings = append(postings, p)
		}
	}); err != nil || !isValid {
		return nil, inv.newCorruptError("index page", pageIndex, errInvalidPage)
	}
	if len(postings) <= maxPossibleMatches { // the pack asks twice, and a long list costs more to keep than to decode
		inv.postingCache[query] = postings
	}
	return postings, nil
}

func (inv *Inventory) readClaim(claimIndex uint32) (record ownership.ClaimRecord, err error) {
	blockIndex, lineIndex := int(claimIndex/claimsPerBlock), int(claimIndex%claimsPerBlock)
	lines, err := inv.readBlock(blockIndex)
	switch {
	case err != nil:
		return record, err
	case lineIndex >= len(lines):
		err = fmt.Errorf("no line %d", lineIndex+1)
	default:
		err = json.Unmarshal(lines[lineIndex], &record)
	}
	if err != nil {
		return record, inv.newCorruptError("block", blockIndex, err)
	}
	return record, nil
}
