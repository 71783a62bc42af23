package iampolicy

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLifecycleRulesAreComparedByPriority(t *testing.T) {
	const (
		first  = `{"rulePriority":2,"selection":{"tagPrefixList":["a","b"],"countNumber":5}}`
		second = `{"rulePriority":10,"action":{"type":"expire"}}`
	)
	before := mustParse(t, `{"rules":[`+first+`,`+second+`]}`)
	for name, c := range map[string]struct{ rules, expected string }{
		"reordered rules": {second + "," + first, ""},
		"reordered tags":  {`{"rulePriority":2,"selection":{"tagPrefixList":["b","a"],"countNumber":5}},` + second, ""},
		"edited rule": {second + `,{"rulePriority":2,"selection":{"tagPrefixList":["a","b"],"countNumber":1}}`, `
~ document
    - rules #2 selection countNumber 5
    + rules #2 selection countNumber 1`},
		"removed rule": {first, `
~ document
    - rules #10 action type expire
    - rules #10 rulePriority 10`},
	} {
		t.Run(name, func(t *testing.T) {
			after := mustParse(t, `{"rules":[`+c.rules+`]}`)
			assert.Equal(t, c.expected, renderChanges(Diff(before, after)))
			assert.Equal(t, c.expected == "", before.Equal(after))
		})
	}
	assert.False(t, mustParse(t, `{"rules":[`+first+`,`+first+`]}`).IsPolicy(), "duplicate priorities have no order")
}
