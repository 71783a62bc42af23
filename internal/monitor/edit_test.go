package monitor

import (
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/guard"
	"github.com/truce-iac/truce/internal/value"
)

func TestMigrateState(t *testing.T) {
	expand := strings.NewReplacer("SECRET", `"`+sig.Key+`":"`+sig.Secret+`","plaintext"`).Replace
	live := structpb.NewListValue(&structpb.ListValue{Values: []*structpb.Value{structpb.NewStringValue("b")}})
	for name, c := range map[string]struct {
		live             *structpb.Value
		before, expected string
	}{
		"an input is replaced only if it exists": {
			live, `[{"inputs":{"size":12345678901234567890},"outputs":{}},{"urn":"child"}]`,
			`[{"inputs":{"size":12345678901234567890},"outputs":{"roles":["b"]}},{"urn":"child"}]`,
		},
		"secrets stay secret": {
			live, `[{"inputs":{"roles":[{SECRET:"\"a\""}]},"outputs":{"roles":["a"],"__inputs":{SECRET:"{\"roles\":[\"a\"]}"}}}]`,
			`[{"inputs":{"roles":{SECRET:"[\"b\"]"}},"outputs":{"roles":["b"],"__inputs":{SECRET:"{\"roles\":[\"b\"]}"}}}]`,
		},
		"an absent list is removed": {nil, `[{"inputs":{"roles":["a"]},"outputs":{"roles":["a"]}}]`, `[{"inputs":{},"outputs":{}}]`},
	} {
		t.Run(name, func(t *testing.T) {
			edit := &guard.Edit{RefreshedValues: map[string]*structpb.Value{"roles": c.live}, StoredInputsName: "__inputs"}
			actual, err := migrateState([]byte(expand(c.before)), edit)
			require.NoError(t, err)
			assert.JSONEq(t, expand(c.expected), string(actual))
			assert.Equal(t, strings.Contains(c.before, "12345678901234567890"), strings.Contains(string(actual), "12345678901234567890"))
		})
	}
}

func TestRecallChangesNoState(t *testing.T) {
	var recalled any
	edit := &guard.Edit{Recall: func(inputs *structpb.Struct, ignoreChanges, hideDiffs []string) {
		recalled = []any{value.DecodeProto(inputs.GetFields()["roles"]), ignoreChanges, hideDiffs}
	}}
	actual, err := migrateState([]byte(`[{"inputs":{"roles":["a"]},"ignoreChanges":["tags"],"hideDiff":["path"]}]`), edit)
	require.NoError(t, err)
	assert.Nil(t, actual)
	assert.Equal(t, []any{[]any{"a"}, []string{"tags"}, []string{"path"}}, recalled)
}

func TestDecodeHeaderSkipsTheInputs(t *testing.T) {
	expected := &rpc.RegisterResourceRequest{Type: "a:b:C", Name: "name", Parent: "parent", Custom: true, AliasURNs: []string{"old"}}
	request := proto.CloneOf(expected)
	request.Object = newStruct(map[string]*structpb.Value{"input": structpb.NewBoolValue(true)})
	data, err := proto.Marshal(request)
	require.NoError(t, err)
	actual, err := decodeHeader(data)
	require.NoError(t, err)
	assert.True(t, proto.Equal(expected, actual), actual)
	_, err = decodeHeader(data[:len(data)-1])
	require.Error(t, err)
}
