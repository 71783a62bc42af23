package iampolicy

import (
	"encoding/json/jsontext"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/plaintext"
)

func FuzzDocuments(f *testing.F) {
	seeds := []string{
		`{"Version":"2012-10-17","Id":"x","Statement":[{"Sid":"A","Effect":"Allow","Action":["s3:Get*","S3:get*"],"Resource":"*"}]}`,
		`{"Statement":{"Effect":"Deny","NotPrincipal":{"AWS":["111122223333","arn:aws-cn:iam::111122223333:root"]},"NotAction":[]}}`,
		`{"Statement":[{"Sid":"","Principal":"*","Condition":{"StringNotEquals":{"k":[1.0,true,"\u001b",1e3]},"Null":{}}},{}]}`,
		`{"Statement":[{"Principal":{"AWS":"arn:aws:iam::111122223333:root"},"Other":[null,{"é":"\ud83d\ude00"}]}]}`,
		`{"rules":[{"rulePriority":2,"selection":{"tagPrefixList":["b","a"]}},{"rulePriority":1,"action":{}}],"other":1}`,
		`{"Statement":[]}`, `{"Version":"2008-10-17"}`, `[1,"a",{"a":1,"a":2}]`,
	}
	for i, seed := range seeds {
		f.Add([]byte(seed), []byte(seeds[(i+1)%len(seeds)]))
		f.Add([]byte(seed), []byte(seed))
	}
	f.Fuzz(func(t *testing.T, textA, textB []byte) {
		a, b := checkRoundTrip(t, textA), checkRoundTrip(t, textB)
		if a == nil || b == nil {
			return
		}
		changes := Diff(a, b)
		require.Equal(t, a.Equal(b), b.Equal(a))
		require.Equal(t, a.Equal(b), len(changes) == 0)
		require.True(t, a.encodeNormalized() != b.encodeNormalized() || a.Equal(b))
		for _, change := range changes {
			require.True(t, change.Kind != StatementEdited || len(change.Edits) > 0)
			for _, line := range change.Lines() {
				require.Equal(t, plaintext.Line(line), line)
			}
		}
	})
}

// checkRoundTrip returns the document in text, or nil if it is refused.
func checkRoundTrip(t *testing.T, text []byte) *Document {
	doc, err := Parse(text)
	if err != nil {
		require.Regexp(t, `^(empty|larger|line \d+, column \d+: )[ -~]*$`, err.Error())
		return nil
	}
	require.True(t, jsontext.Value(text).IsValid())
	formatted, err := doc.Format()
	if err != nil {
		require.ErrorContains(t, err, "limit")
		return doc
	}
	reparsed, err := Parse(formatted)
	require.NoError(t, err)
	require.Equal(t, doc.encodeNormalized(), reparsed.encodeNormalized())
	twice, err := reparsed.Format()
	require.NoError(t, err)
	require.Equal(t, string(formatted), string(twice))
	return doc
}
