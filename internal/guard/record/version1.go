package record

import (
	"errors"
	"fmt"
	"strings"
)

// Version1 is a record of version 1, which keys lists by URN and marks entries by name or by their producer's URN.
// Upgrading it needs the prior state, so the guard does that list by list.
type Version1 struct{ lists map[Digest]List }

// An Entry is an entry that the prior state shows in a list.
type Entry struct {
	// Name is the normalized name of the object at the inverse side, and ProducerURN the resource that produces it.
	Name, ProducerURN string
}

// ParseVersion1 reads the output "lists" of a record of version 1.
func ParseVersion1(text string) (*Version1, error) {
	words := strings.Split(text, " ")
	if !strings.HasPrefix(words[0], "#") {
		return nil, errors.New(`word 1 is invalid; expected it to start with "#"`)
	}
	r := &Version1{lists: map[Digest]List{}}
	for i, word := range words[1:] {
		fields := strings.Split(word, ".")
		if len(fields) < 2 || fields[1] != "set" && fields[1] != "dropped" {
			return nil, fmt.Errorf(`word %d has an invalid state; expected "set" or "dropped"`, i+2)
		}
		r.lists[Digest(fields[0])] = List{IsSet: fields[1] == "set", Entries: collectDigests(fields[2:])}
	}
	return r, nil
}

// UpgradeList returns the current form of a resource's list, given the entries that the prior state shows in it.
func (r *Version1) UpgradeList(urn, property string, shown []Entry) (_ List, exists bool) {
	const anyEntry, secretPrefix = "*", "!"
	old, exists := r.lists[Hash(urn+"#"+property)]
	list := List{IsSet: old.IsSet, Entries: map[Digest]bool{}}
	for _, entry := range shown {
		name := Hash(entry.Name)
		isPlain := old.Entries[name] || entry.ProducerURN != "" && old.Entries[Hash(entry.ProducerURN)]
		if isPlain || old.Entries[secretPrefix+name] || old.Entries[anyEntry] {
			list.Entries[name], list.IsSecret = true, list.IsSecret || !isPlain
		}
	}
	return list, exists
}
