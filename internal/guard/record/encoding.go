package record

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// The first field of each word of the encoding.
const (
	sequenceTag  = "s"
	providerTag  = "p"
	resourceTag  = "r"
	listTag      = "l"
	recreatedTag = "x"
)

func formatFlag(isSet bool, letter string) string {
	if isSet {
		return letter
	}
	return ""
}

// Encode returns the stored form: words separated by spaces, whose fields are separated by commas.
func (r *Record) Encode() string {
	var text strings.Builder
	text.WriteString(sequenceTag + "," + strconv.Itoa(r.Sequence))
	writeWord := func(fields ...string) { text.WriteString(" " + strings.Join(fields, ",")) }
	providerIndexes := map[Provider]string{}
	for _, key := range slices.Sorted(maps.Keys(r.Resources)) {
		resource := r.Resources[key]
		if providerIndexes[resource.Provider] == "" {
			providerIndexes[resource.Provider] = strconv.Itoa(len(providerIndexes))
			writeWord(providerTag, string(resource.Provider.Key), url.QueryEscape(resource.Provider.Version))
		}
		writeWord(resourceTag, string(key), string(resource.Fingerprint), providerIndexes[resource.Provider],
			string(resource.Name), string(resource.Instance), formatFlag(resource.IsRead, "r")+formatFlag(resource.IsRetained, "k")+
				formatFlag(resource.IsDependent, "d")+formatFlag(resource.IsUnseen, "u"))
	}
	for _, key := range slices.Sorted(maps.Keys(r.Lists)) {
		list := r.Lists[key]
		writeWord(listTag, string(key), formatFlag(list.IsSet, "s")+formatFlag(list.IsSecret, "x")+formatFlag(list.IsPending, "p"))
		for _, entry := range slices.Sorted(maps.Keys(list.Entries)) {
			text.WriteString("," + string(entry))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Recreated)) {
		writeWord(recreatedTag, string(name))
	}
	return text.String()
}

// Parse reads the result of Encode. Its errors omit the text, which is secret.
func Parse(text string) (*Record, error) {
	r, wordNumber := New(), 0
	var providers []Provider
	for word := range strings.SplitSeq(text, " ") {
		wordNumber++
		fields, isValid := strings.Split(word, ","), true
		switch tag, count := fields[0], len(fields); {
		case tag == sequenceTag && count == 2 && wordNumber == 1:
			sequence, err := strconv.Atoi(fields[1])
			r.Sequence, isValid = sequence, err == nil
		case wordNumber == 1:
			isValid = false
		case tag == providerTag && count == 3:
			version, err := url.QueryUnescape(fields[2])
			providers, isValid = append(providers, Provider{Digest(fields[1]), version}), err == nil
		case tag == resourceTag && count == 7:
			index, err := strconv.Atoi(fields[3])
			if isValid = err == nil && index >= 0 && index < len(providers); isValid {
				r.Resources[Digest(fields[1])] = Resource{
					Digest(fields[2]), providers[index], Digest(fields[4]), Digest(fields[5]),
					strings.Contains(fields[6], "r"), strings.Contains(fields[6], "k"),
					strings.Contains(fields[6], "d"), strings.Contains(fields[6], "u"),
				}
			}
		case tag == listTag && count >= 3:
			r.Lists[Digest(fields[1])] = List{
				strings.Contains(fields[2], "s"), strings.Contains(fields[2], "x"), strings.Contains(fields[2], "p"),
				collectDigests(fields[3:]),
			}
		case tag == recreatedTag && count == 2:
			r.Recreated[Digest(fields[1])] = true
		default:
			isValid = false
		}
		if !isValid {
			return nil, fmt.Errorf("word %d does not have the format of version %d", wordNumber, Version)
		}
	}
	return r, nil
}

func collectDigests(fields []string) map[Digest]bool {
	digests := make(map[Digest]bool, len(fields))
	for _, field := range fields {
		digests[Digest(field)] = true
	}
	return digests
}
