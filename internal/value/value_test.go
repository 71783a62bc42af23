package value

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDecodeCheckpoint(t *testing.T) {
	const secret = `"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270"`
	const reference = `"4dabf18193072939515e22adb298388d": "5cf8f73096256a8f31e491e813e4eb8e", "urn": "u"`
	for input, expected := range map[string]any{
		`{"a": [1, true, null]}`:                       map[string]any{"a": []any{1.0, true, nil}},
		`"04da6b54-80e4-46f7-96ec-b56ff0331ba9"`:       Unknown{},
		`"[secret]"`:                                   encrypted,
		`{` + secret + `, "ciphertext": "v1:x"}`:       encrypted,
		`{` + secret + `, "plaintext": "[\"a\"]"}`:     Secret{Value: []any{"a"}},
		`{` + reference + `}`:                          "u",
		`{` + reference + `, "id": "i"}`:               "i",
		`{` + reference + `, "id": ""}`:                Unknown{From: []string{"u"}},
		`{"4dabf18193072939515e22adb298388d": ["x"] }`: Unknown{From: []string{}},
	} {
		actual, err := DecodeCheckpoint([]byte(input))
		require.NoError(t, err, input)
		assert.Equal(t, expected, actual, input)
	}
}

func TestTraversal(t *testing.T) {
	tree := map[string]any{"a": []any{"x", Secret{Value: []any{"y"}}}, "b": Unknown{}}
	assert.True(t, ContainsSecret(tree))
	assert.True(t, ContainsSecret(Secret{Value: []any{}}))
	assert.False(t, ContainsSecret(RevealAll(tree)))
	assert.True(t, ContainsUnknown(tree))
	assert.False(t, ContainsUnknown(tree["a"]))
	assert.True(t, IsEncrypted(encrypted))
	assert.False(t, IsEncrypted(Unknown{}))
	secrecy := map[any]bool{}
	for leaf, secret := range WalkLeaves(tree["a"]) {
		secrecy[leaf] = secret
	}
	assert.Equal(t, map[any]bool{"x": false, "y": true}, secrecy)
	assert.Equal(t, []any{false, Secret{Value: []any{true}}}, MapLeaves(tree["a"], func(_ any, secret bool) any { return secret }))
}

func TestSelect(t *testing.T) {
	tree := map[string]any{
		"list":     []any{map[string]any{"n": "a"}, nil, Secret{Value: map[string]any{"n": "b"}}, Unknown{}},
		"map":      map[string]any{"z": 1.0, "y": 2.0},
		"document": Secret{Value: `{"items": ["c"]}`},
	}
	for selector, expected := range map[string][]any{
		"list[].n":         {"a", Secret{Value: "b"}, Unknown{}},
		"map{}":            {"y", "z"},
		"map.z":            {1.0},
		"map[]":            nil,
		"absent.x":         nil,
		"document.items[]": {Secret{Value: "c"}},
	} {
		path, err := ParseSelector(selector)
		require.NoError(t, err)
		var actual []any
		for selected, secret := range path.Select(tree) {
			if secret {
				selected = Secret{Value: selected}
			}
			actual = append(actual, selected)
		}
		assert.Equal(t, expected, actual, selector)
	}
}

func TestParsePropertyPathMatchesSDK(t *testing.T) {
	tokens := []string{"a", "bc", ".", "[", "]", `"`, `\`, "*", "0", "-1", `["`, `"]`, "[*]", "[2]", " "}
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		var builder strings.Builder
		for range random.IntN(7) {
			builder.WriteString(tokens[random.IntN(len(tokens))])
		}
		text := builder.String()
		expected, expectedErr := resource.ParsePropertyPath(text)
		path, err := ParsePropertyPath(text)
		require.Equal(t, expectedErr == nil, err == nil, text)
		var actual resource.PropertyPath
		for _, step := range path {
			actual = append(actual, [...]any{Key: step.Key, Index: step.Index, Wildcard: "*"}[step.Kind])
		}
		require.Equal(t, expected, actual, text)
	}
}
