package ownership

import (
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/value"
)

// Ignores reports whether the elements of ignoreChanges cover a property, given as a dotted path, whatever its value.
func Ignores(ignoreChanges []string, property string) bool {
	whole, _ := matchIgnoreChanges(ignoreChanges, value.NewPath(strings.Split(property, ".")...), nil)
	return whole
}

// matchIgnoreChanges reports whether ignoreChanges covers a property whose new value is input, or else which of its
// map keys it covers.
//
// The engine resets a trailing wildcard only inside the new value. So tags.* has no effect while tags is unset, and
// list[*] keeps the length of the program's list, which still removes other writers' entries.
func matchIgnoreChanges(ignoreChanges []string, property value.Path, input any) (whole bool, keys []string) {
	for _, text := range ignoreChanges {
		path, _ := value.ParsePropertyPath(text) // the engine skips an invalid path too
		shared := min(len(path), len(property))
		if shared == 0 || len(path) > len(property)+1 || !slices.EqualFunc(path[:shared], property[:shared], matchStep) {
			continue
		}
		_, isMap := input.(map[string]any)
		switch last := path[len(path)-1]; {
		case len(path) <= len(property), last.Kind == value.Wildcard && isMap:
			return true, nil
		case last.Kind == value.Key:
			keys = append(keys, last.Key)
		}
	}
	return false, keys
}

func matchStep(pattern, step value.Step) bool {
	return pattern == step || pattern.Kind == value.Wildcard
}

// A tagFilter matches the map keys that a resource neither reads nor removes.
type tagFilter struct{ keys, prefixes []string }

func readIgnoredTags(paths *catalog.TagSettings, settings map[string]any) tagFilter {
	if paths == nil {
		return tagFilter{}
	}
	// An unknown key or prefix is selected as an empty string, and can be any key.
	filter := tagFilter{selectStrings(paths.KeysPath, settings), selectStrings(paths.PrefixesPath, settings)}
	if slices.Contains(filter.keys, "") {
		filter.prefixes = []string{""}
	}
	return filter
}

func (f tagFilter) isEmpty() bool { return len(f.keys)+len(f.prefixes) == 0 }

func (f tagFilter) matches(key string) bool {
	return slices.Contains(f.keys, key) || slices.ContainsFunc(f.prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}
