package iampolicy

import (
	"cmp"
	"maps"
	"slices"
)

// pair is one statement before and after an edit.
type pair struct{ before, after statement }

// matcher pairs old statements with new ones. Unpaired ones remain in before (removed) and after (added).
type matcher struct {
	before, after []statement
	edited        []pair
}

func matchStatements(before, after []statement) matcher {
	m := matcher{before: before, after: after}
	m.pairByKey(func(s statement) string { return s.key })
	m.edited = nil
	// Content goes before Sid, since generated Sids shift when a statement is inserted.
	m.pairByKey(func(s statement) string {
		content := maps.Clone(s.normalized)
		delete(content, "Sid")
		return encodeCompact(content)
	})
	m.pairByKey(func(s statement) string { return s.sid })
	m.pairCandidates(m.findSimilarPairs())
	if len(m.before) == 1 && len(m.after) == 1 && m.before[0].sid == m.after[0].sid {
		m.pairCandidates([]candidate{{}})
	}
	return m
}

// candidate is a possible pair, as indexes.
type candidate struct {
	before, after int
	similarity    float64
}

// pairByKey pairs the statements that have the same non-empty key.
func (m *matcher) pairByKey(key func(statement) string) {
	unpaired := map[string][]int{}
	for i, s := range m.before {
		if k := key(s); k != "" {
			unpaired[k] = append(unpaired[k], i)
		}
	}
	var found []candidate
	for j, s := range m.after {
		if k := key(s); len(unpaired[k]) > 0 {
			found = append(found, candidate{before: unpaired[k][0], after: j})
			unpaired[k] = unpaired[k][1:]
		}
	}
	m.pairCandidates(found)
}

// pairCandidates pairs the candidates in order, skipping those with a statement that is already paired.
func (m *matcher) pairCandidates(candidates []candidate) {
	pairedBefore, pairedAfter := make([]bool, len(m.before)), make([]bool, len(m.after))
	for _, c := range candidates {
		if !pairedBefore[c.before] && !pairedAfter[c.after] {
			pairedBefore[c.before], pairedAfter[c.after] = true, true
			m.edited = append(m.edited, pair{m.before[c.before], m.after[c.after]})
		}
	}
	m.before, m.after = removePaired(m.before, pairedBefore), removePaired(m.after, pairedAfter)
}

func removePaired(statements []statement, paired []bool) (rest []statement) {
	for i, s := range statements {
		if !paired[i] {
			rest = append(rest, s)
		}
	}
	return rest
}

// maxStatementsPerValue is the number of statements that may share a value that counts towards similarity.
// The bound keeps matching linear.
const maxStatementsPerValue = 16

// findSimilarPairs returns the pairs that share values, by descending similarity.
func (m *matcher) findSimilarPairs() []candidate {
	type feature struct {
		element int
		value   string
	}
	elementIDs := map[elementID]int{}
	listFeatures := func(s statement) (all []feature) {
		for _, e := range s.elements {
			if e.path[0] == "Sid" || e.path[0] == "Effect" {
				continue
			}
			id, ok := elementIDs[e.getID()]
			if !ok {
				id = len(elementIDs)
				elementIDs[e.getID()] = id
			}
			for _, v := range e.values {
				all = append(all, feature{id, v.key})
			}
		}
		return all
	}
	statementsByValue := map[feature][]int{}
	sizes := make([]int, len(m.before))
	for i, s := range m.before {
		for _, f := range listFeatures(s) {
			statementsByValue[f] = append(statementsByValue[f], i)
			sizes[i]++
		}
	}
	var found []candidate
	for j, s := range m.after {
		own := listFeatures(s)
		shared := map[int]int{}
		for _, f := range own {
			if len(statementsByValue[f]) <= maxStatementsPerValue {
				for _, i := range statementsByValue[f] {
					shared[i]++
				}
			}
		}
		for i, n := range shared {
			similarity := float64(2*n) / float64(sizes[i]+len(own))
			// The two have different Sids, so a common Resource is not enough.
			if named := m.before[i].sid != "" && s.sid != ""; named && similarity <= 0.5 {
				continue
			}
			if m.before[i].getEffect() != s.getEffect() {
				similarity /= 2
			}
			found = append(found, candidate{i, j, similarity})
		}
	}
	slices.SortFunc(found, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.similarity, a.similarity), a.before-b.before, a.after-b.after)
	})
	return found
}
