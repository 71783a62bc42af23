package iampolicy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func renderChanges(changes []Change) string {
	var text strings.Builder
	for _, change := range changes {
		text.WriteString("\n" + strings.Join(change.Lines(), "\n"))
	}
	return text.String()
}

func buildPolicy(statements string) string { return `{"Statement":[` + statements + `]}` }

func TestDiff(t *testing.T) {
	for _, c := range []struct{ name, before, after, expected string }{
		{"two edits without Sids",
			`{"Effect":"Allow","Action":["s3:A","s3:B"],"Resource":"*"},{"Effect":"Deny","Action":["kms:A","kms:B"],"Resource":"*"}`,
			`{"Effect":"Deny","Action":"kms:A","Resource":"*"},{"Effect":"Allow","Action":["S3:a","s3:B","s3:C"],"Resource":"*"}`, `
~ statement: Allow s3:A and 1 more on *
    + Action s3:C (grants more)
~ statement: Deny kms:A and 1 more on *
    - Action kms:B (denies less)`},
		{"generated Sids shift",
			`{"Sid":"S0","Effect":"Allow","Action":"a:A"}`,
			`{"Sid":"S0","Effect":"Deny","Action":"b:B"},{"Sid":"S1","Effect":"Allow","Action":"a:A"}`, `
~ statement "S1": Allow a:A
    - Sid S0
    + Sid S1
+ statement "S0" (denies more)
    + Effect Deny
    + Action b:B`},
		{"other Sids with only a resource in common",
			`{"Sid":"A","Effect":"Allow","Action":"a:A","Resource":"*"}`, `{"Sid":"B","Effect":"Allow","Action":"b:B","Resource":"*"}`, `
- statement "A" (grants less)
    - Effect Allow
    - Action a:A
    - Resource *
+ statement "B" (grants more)
    + Effect Allow
    + Action b:B
    + Resource *`},
		{"Action becomes NotAction", `{"Effect":"Allow","Action":"iam:*"}`, `{"Effect":"Allow","NotAction":"iam:*"}`, `
~ statement: Allow iam:*
    - Action iam:* (grants less)
    + NotAction iam:* (grants more)`},
		{"Effect flips", `{"Effect":"Deny","Action":"a:A"}`, `{"Effect":"Allow","Action":["a:A","a:B"]}`, `
~ statement: Deny a:A
    - Effect Deny (denies less)
    + Effect Allow (grants more)
    + Action a:B`},
		{"made public",
			`{"Effect":"Allow","Principal":{"AWS":"111122223333"},"Condition":{"Bool":{"tls":true},"NumericLessThan":{"n":5}}}`,
			`{"Effect":"Allow","Principal":"*","Condition":{"NumericLessThan":{"n":9}}}`, `
~ statement: Allow for "111122223333" with conditions
    + Principal * (grants more)
    - Principal AWS "111122223333" (grants less)
    - Condition Bool tls "true" (grants more)
    - Condition NumericLessThan n "5"
    + Condition NumericLessThan n "9"`},
		{"text stays text", `{"Sid":"\u001b[2J\n"}`, `{"Sid":"\u001b[2J\n","Resource":["a, b","<{%reset%}>","\u0430"],"\u202e":null}`, `
~ statement "\x1b[2J\n"
    + Resource \x3c{%reset%}>, "\u0430", "a, b"
    + "\u202e" null`},
	} {
		t.Run(c.name, func(t *testing.T) {
			assert.Equal(t, c.expected, renderChanges(Diff(mustParse(t, buildPolicy(c.before)), mustParse(t, buildPolicy(c.after)))))
		})
	}
}

func TestDiffOutsideStatements(t *testing.T) {
	doc := mustParse(t, `{"Version":"2012-10-17","Statement":{"Effect":"Allow"}}`)
	assert.Equal(t, "\n~ document\n    - Version 2008-10-17\n    + Version 2012-10-17",
		renderChanges(Diff(mustParse(t, buildPolicy(`{"Effect":"Allow"}`)), doc)))
	assert.Equal(t, "\n+ statement (grants more)\n    + Effect Allow", renderChanges(Diff(nil, doc)))
	assert.Equal(t, "\n- statement (grants less)\n    - Effect Allow", renderChanges(Diff(doc, nil)))
	assert.Equal(t, "\n~ document\n    + rules [1]", renderChanges(Diff(nil, mustParse(t, `{"rules":[1]}`))))
	assert.Empty(t, Diff(nil, nil))
}

// BenchmarkGrowth sets each size beside ten times that size. In a diff every statement is edited and none has a Sid.
func BenchmarkGrowth(b *testing.B) {
	repeat := func(n int, template, suffix string) string {
		items := make([]string, n)
		for i := range items {
			items[i] = fmt.Sprintf(template, i, suffix)
		}
		return strings.Join(items, ",")
	}
	for _, shape := range []struct {
		name string
		text func(n int, suffix string) string
	}{
		{"statements", func(n int, suffix string) string {
			return buildPolicy(repeat(n, `{"Effect":"Allow","Resource":"arn:aws:s3:::b%d","Action":["s3:GetObject","s3:%s"]}`, suffix))
		}},
		{"actions", func(n int, suffix string) string {
			return buildPolicy(`{"Effect":"Allow","Action":[` + repeat(n, `"s3:Get%d%s"`, suffix) + `]}`)
		}},
	} {
		for _, n := range []int{200, 2000} {
			before, after := shape.text(n, "Old"), shape.text(n, "New")
			b.Run(fmt.Sprintf("fmt/%s=%d", shape.name, n), func(b *testing.B) {
				for b.Loop() {
					mustFormat(b, mustParse(b, before))
				}
			})
			b.Run(fmt.Sprintf("diff/%s=%d", shape.name, n), func(b *testing.B) {
				for b.Loop() {
					renderChanges(Diff(mustParse(b, before), mustParse(b, after)))
				}
			})
		}
	}
}
