package iampolicy

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/testing/policytest"
)

type object = policytest.Object

type request struct {
	action, resource, account string
	context                   map[string]string
}

func sampleRequest(r *rand.Rand) request {
	pick := func(from ...any) string { return from[r.IntN(len(from))].(string) }
	return request{
		pick("s3:GetObject", "s3:PutObject", "s3:GetBucketAcl", "kms:Decrypt", "sqs:SendMessage"),
		"arn:aws:s3:::" + pick("logs/a", "logs/b", "Data/a", "data/a", "ann"),
		pick(policytest.Accounts...),
		map[string]string{
			"aws:PrincipalTag/team": pick("red", "blue", "Green", "green", "10", "9007199254740993"),
			"aws:SecureTransport":   pick("true", "false"),
		},
	}
}

// evaluator decides requests as IAM does. It shares no code with the package.
type evaluator object

func newEvaluator(t *testing.T, text string) (e evaluator) {
	keepNumberText := json.UnmarshalFromFunc(func(dec *jsontext.Decoder, v *any) error {
		if dec.PeekKind() != '0' {
			return errors.ErrUnsupported
		}
		raw, err := dec.ReadValue()
		*v = string(raw)
		return err
	})
	require.NoError(t, json.Unmarshal([]byte(text), &e, json.WithUnmarshalers(keepNumberText)))
	return e
}

func matchAny(v any, test func(any) bool) bool {
	if list, ok := v.([]any); ok {
		return slices.ContainsFunc(list, test)
	}
	return test(v)
}

func matchGlob(pattern, s string) bool {
	matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "|"), strings.ReplaceAll(s, "/", "|"))
	return matched
}

// evaluateRequest returns 1 for allowed, 0 for not mentioned and -1 for denied.
func (e evaluator) evaluateRequest(q request) int {
	has := func(effect string) bool {
		return matchAny(e["Statement"], func(s any) bool { return s.(object)["Effect"] == effect && e.matchesStatement(s.(object), q) })
	}
	switch {
	case has("Deny"):
		return -1
	case has("Allow"):
		return 1
	}
	return 0
}

func (e evaluator) matchesStatement(s object, q request) bool {
	covers := func(name string, test func(any) bool) bool {
		if except, ok := s["Not"+name]; ok {
			return !matchAny(except, test)
		}
		return s[name] != nil && matchAny(s[name], test)
	}
	conditions, _ := s["Condition"].(object)
	for operator, keys := range conditions {
		for key, values := range keys.(object) {
			if matchAny(values, func(v any) bool { return fmt.Sprint(v) == q.context[key] }) == (operator == "StringNotEquals") {
				return false
			}
		}
	}
	return covers("Action", func(v any) bool {
		return matchGlob(strings.ToUpper(fmt.Sprint(v)), strings.ToUpper(q.action))
	}) && covers("Resource", func(v any) bool {
		pattern := fmt.Sprint(v)
		if e["Version"] == "2012-10-17" {
			pattern = strings.ReplaceAll(pattern, "${aws:username}", "ann")
		}
		return matchGlob(pattern, q.resource)
	}) && covers("Principal", func(v any) bool {
		return v == "*" || matchAny(v.(object)["AWS"], func(p any) bool {
			return p == "*" || p == q.account || matchGlob("arn:*:iam::"+q.account+":root", fmt.Sprint(p))
		})
	})
}

func TestVariations(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	decisions := map[int]int{}
	for _, v := range policytest.Variations {
		t.Run(v.Name, func(t *testing.T) {
			for range 20 {
				textA, textB := v.GeneratePair(r)
				a, b := checkRoundTrip(t, []byte(textA)), checkRoundTrip(t, []byte(textB))
				require.Equal(t, v.IsEquivalent, a.Equal(b), "%s\n%s", textA, textB)
				require.Equal(t, v.IsEquivalent, b.Equal(a))
				require.Equal(t, v.IsEquivalent, len(Diff(a, b)) == 0)
				require.Equal(t, v.IsEquivalent && v.Name != "root ARN in China", a.encodeNormalized() == b.encodeNormalized())

				equivalents := []evaluator{newEvaluator(t, mustFormat(t, a))}
				if a.Equal(b) {
					equivalents = append(equivalents, newEvaluator(t, textB))
				}
				original := newEvaluator(t, textA)
				for range 30 {
					q := sampleRequest(r)
					expected := original.evaluateRequest(q)
					decisions[expected]++
					for _, e := range equivalents {
						require.Equal(t, expected, e.evaluateRequest(q), "%v\n%s\n%s", q, textA, textB)
					}
				}
			}
		})
	}
	assert.Len(t, decisions, 3, "the requests must meet every decision")
}

func TestAccessAgreesWithTheEvaluator(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	changeCounts := map[Access]int{}
	for _, v := range policytest.Variations {
		if !strings.HasPrefix(v.Name, "another") && v.Name != "new condition" {
			continue
		}
		for range 40 {
			textA, textB := v.GeneratePair(r)
			if r.IntN(2) == 0 {
				textA, textB = textB, textA
			}
			changes := Diff(mustParse(t, textA), mustParse(t, textB))
			require.Len(t, changes, 1)
			require.Len(t, changes[0].Edits, 1)
			a, b := newEvaluator(t, textA), newEvaluator(t, textB)
			for range 50 {
				q := sampleRequest(r)
				before, after := a.evaluateRequest(q), b.evaluateRequest(q)
				if before == after {
					continue
				}
				expected := GrantsLess
				switch {
				case after < 0:
					expected = DeniesMore
				case before < 0:
					expected = DeniesLess
				case after > 0:
					expected = GrantsMore
				}
				changeCounts[expected]++
				require.Equal(t, expected, changes[0].Edits[0].Access, "%s\n%s", textA, textB)
			}
		}
	}
	assert.Len(t, changeCounts, 4)
}

func TestOneEditAmongTwentyShuffled(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for round := range 200 {
		policy := policytest.GeneratePolicy(r, 20)
		statements := policy["Statement"].([]any)
		for i, s := range statements {
			s := s.(object)
			delete(s, "Sid")
			delete(s, "NotResource")
			s["Resource"] = []any{"*", fmt.Sprint("arn:aws:s3:::b", i)}
			if round%2 == 0 {
				s["Sid"] = fmt.Sprint("S", i)
			}
		}
		before := mustConvertValue(t, policy)
		name := []string{"Resource", "Effect", "Condition"}[round%3]
		statements[r.IntN(20)].(object)[name] = "other"
		changes := Diff(before, mustConvertValue(t, policytest.Shuffle(r, policy)))
		require.Len(t, changes, 1)
		require.Equal(t, StatementEdited, changes[0].Kind)
		for _, edit := range changes[0].Edits {
			require.Equal(t, name, edit.Path[0])
		}
	}
}
