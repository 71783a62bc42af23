package inventory

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
)

// A posting says that a claim has an index key in a scope.
type posting struct {
	keyHash    uint64
	scopeIndex uint32
	// claimIndex is blockIndex*claimsPerBlock + lineIndex.
	claimIndex uint32
}

// getPageIndex uses the high half of keyHash, and keeps the order of the hashes. A page stores the low half.
func getPageIndex(keyHash uint64, pageCount int) int {
	return int(keyHash >> 32 * uint64(pageCount) >> 32)
}

// encodePages sorts the postings and returns the index pages. A page is a list of groups, one for each key: the low
// half of its hash, the size of its postings, and each posting's scope index and claim index delta.
func encodePages(postings []posting) [][]byte {
	slices.SortFunc(postings, func(a, b posting) int {
		if a.keyHash != b.keyHash {
			return cmp.Compare(a.keyHash, b.keyHash)
		}
		return cmp.Or(cmp.Compare(a.claimIndex, b.claimIndex), cmp.Compare(a.scopeIndex, b.scopeIndex))
	})
	postings = slices.Compact(postings)
	pages := make([][]byte, len(postings)/postingsPerPage+1)
	var group []byte
	var previousClaimIndex uint32
	for i, p := range postings {
		group = binary.AppendUvarint(group, uint64(p.scopeIndex))
		group = binary.AppendUvarint(group, uint64(p.claimIndex-previousClaimIndex))
		previousClaimIndex = p.claimIndex
		if i+1 == len(postings) || postings[i+1].keyHash != p.keyHash {
			page := &pages[getPageIndex(p.keyHash, len(pages))]
			*page = binary.BigEndian.AppendUint32(*page, uint32(p.keyHash))
			*page = append(binary.AppendUvarint(*page, uint64(len(group))), group...)
			group, previousClaimIndex = group[:0], 0
		}
	}
	for i, page := range pages {
		pages[i] = appendChecksum(page)
	}
	return pages
}

var errInvalidPage = errors.New("invalid posting list")

// visitPostings visits the postings that a page has for keyHash. A hash collision only adds unrelated claims.
func visitPostings(page []byte, keyHash uint64, visit func(posting)) error {
	for len(page) > 0 {
		const hashSize = 4
		groupSize, sizeLength := binary.Uvarint(page[min(hashSize, len(page)):])
		start := hashSize + sizeLength
		if sizeLength <= 0 || groupSize > uint64(len(page)-start) {
			return errInvalidPage
		}
		group, isMatch := page[start:start+int(groupSize)], binary.BigEndian.Uint32(page) == uint32(keyHash)
		page = page[start+len(group):]
		for claimIndex := uint32(0); isMatch && len(group) > 0; {
			scopeIndex, scopeLength := binary.Uvarint(group)
			delta, deltaLength := binary.Uvarint(group[max(scopeLength, 0):])
			if scopeLength <= 0 || deltaLength <= 0 {
				return errInvalidPage
			}
			group, claimIndex = group[scopeLength+deltaLength:], claimIndex+uint32(delta)
			visit(posting{keyHash, uint32(scopeIndex), claimIndex})
		}
	}
	return nil
}
