package iampolicy

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func mustParse(t testing.TB, text string) *Document {
	doc, err := Parse([]byte(text))
	require.NoError(t, err)
	return doc
}

func mustConvertValue(t *testing.T, v any) *Document {
	doc, err := FromValue(v)
	require.NoError(t, err)
	return doc
}

func mustFormat(t testing.TB, doc *Document) string {
	text, err := doc.Format()
	require.NoError(t, err)
	return string(text)
}

func nestLists(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestErrorsGivePositionWithoutValue(t *testing.T) {
	for text, expected := range map[string]string{
		" \n":                              "empty; expected a JSON document",
		"{\"Effect\":1,\r\n \"Effect\":2}": `line 2, column 2: duplicate key "Effect"`,
		`{"secret":1,"\u0073ecret":2}`:     "line 1, column 13: duplicate key",
		`{"é":secret}`:                     "line 1, column 6: not valid JSON",
		`{"a":"secret`:                     "line 1, column 13: unexpected end of the document",
		"[\"secret\xff\"]":                 "line 1, column 9: not valid UTF-8",
		`["\ud800secret"]`:                 "line 1, column 3: not valid JSON: an invalid escape or an unpaired surrogate",
		`[1,]`:                             "line 1, column 3: not valid JSON: an unexpected comma",
		"{\n// secret\n}":                  "line 2, column 1: not valid JSON: comments are not allowed",
		`{“a”:1}`:                          "line 1, column 2: not valid JSON: strings need straight double quotes",
		"```json\n{}":                      "line 1, column 1: not valid JSON: remove the Markdown fence",
		"{}\n{}":                           "line 2, column 1: unexpected text after the end of the document",
		nestLists(MaxDepth + 1):            "line 1, column 33: nested deeper than the limit of 32 levels",
		strings.Repeat("1", MaxSize+1):     "larger than the limit of 8 MiB",
	} {
		_, err := Parse([]byte(text))
		assert.EqualError(t, err, expected)
	}
}

func TestFromValue(t *testing.T) {
	text := `{"Statement":{"Condition":{"Op":{"k":[111122223333,1.5,1,true]}},"Other":[null,2]}}`
	v := object{"Statement": object{
		"Condition": object{"Op": object{"k": []any{111122223333.0, 1.5, 1.0, true}}},
		"Other":     []any{nil, 2.0},
	}}
	assert.Equal(t, mustParse(t, text).encodeNormalized(), mustConvertValue(t, v).encodeNormalized())
	assert.Equal(t, mustParse(t, text).encodeNormalized(), mustConvertValue(t, text).encodeNormalized())

	loop := object{}
	loop["self"] = loop
	for expected, v := range map[string]any{
		"nested deeper":    loop,
		"cannot represent": []any{math.NaN()},
		"UTF-8":            object{"\xff": nil},
		"a JSON value":     []any{struct{}{}},
		"larger than":      []any{strings.Repeat("a", MaxSize)},
	} {
		_, err := FromValue(v)
		assert.ErrorContains(t, err, expected)
	}
}

const unformattedPolicy = `{"Statement":[{"Zone":[2,1],"Condition":{"Bool":{"k":[true]}},"Sid":"B","Resource":["役<\u001b"]},
	{"Action":["s3:putobject","s3:GETOBJECT","S3:GetObject","s3:GetObject"],"Sid":"","Effect":"Allow",
	 "Principal":{"AWS":["444455556666","111122223333","arn:aws:iam::111122223333:root"]}}]}`

func TestFormat(t *testing.T) {
	//nolint:testifylint // The exact bytes matter.
	assert.Equal(t, `{
  "Statement": [
    {
      "Effect": "Allow",
      "Principal": {
        "AWS": [
          "arn:aws:iam::111122223333:root",
          "444455556666"
        ]
      },
      "Action": [
        "s3:GetObject",
        "s3:putobject"
      ]
    },
    {
      "Sid": "B",
      "Resource": "\u5f79<\u001b",
      "Condition": {
        "Bool": {
          "k": "true"
        }
      },
      "Zone": [
        2,
        1
      ]
    }
  ]
}
`, mustFormat(t, mustParse(t, unformattedPolicy)))
}

func TestFormatRejectsOutputPastTheLimits(t *testing.T) {
	wide := strings.Repeat("[", MaxDepth) + strings.Repeat("0,", MaxSize/MaxDepth/2) + "0" + strings.Repeat("]", MaxDepth)
	for _, text := range []string{wide, `{"Statement":{"a":` + nestLists(MaxDepth-2) + `}}`} {
		_, err := mustParse(t, text).Format()
		assert.ErrorContains(t, err, "limit")
	}
}

func TestPlainJSON(t *testing.T) {
	assert.True(t, mustParse(t, `{"a":[1,"\u0041"], "b":null}`).Equal(mustParse(t, `{"b":null,"a":[1,"A"]}`)))
	for a, b := range map[string]string{
		`{"rules":[1,2]}`:          `{"rules":[2,1]}`,
		`{"Action":"a"}`:           `{"Action":["a"]}`,
		`{"Statement":["a",1]}`:    `{"Statement":[1,"a"]}`,
		`{"Version":"2008-10-17"}`: `{"Statement":[]}`,
		`{}`:                       `[]`,
		`1`:                        `"1"`,
	} {
		assert.False(t, mustParse(t, a).IsPolicy(), a)
		assert.False(t, mustParse(t, a).Equal(mustParse(t, b)), a)
		assert.NotEmpty(t, Diff(mustParse(t, a), mustParse(t, b)), a)
	}
}
