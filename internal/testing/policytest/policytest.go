// Package policytest generates policy documents, and variations of them, for tests.
package policytest

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// Object is a JSON object.
type Object = map[string]any

// The values that policies are made of. They are few, so that sampled requests often match.
var (
	Actions   = []any{"s3:GetObject", "s3:PutObject", "s3:Get*", "kms:Decrypt", "sqs:*"}
	Resources = []any{"arn:aws:s3:::logs/*", "arn:aws:s3:::logs/a", "arn:aws:s3:::Data/a", "arn:aws:s3:::${aws:username}"}
	Accounts  = []any{"111122223333", "444455556666", "777788889999"}
	Teams     = []any{"red", "blue", "Green"}
)

// GeneratePolicy returns a policy of n statements, with lists wherever the grammar allows one.
func GeneratePolicy(r *rand.Rand, n int) Object {
	pickValues := func(from []any) []any { return shuffleList(r, from)[:1+r.IntN(2)] }
	maybePrefix := func(prefix string) string { return []string{prefix, "", "", ""}[r.IntN(4)] }
	statements := make([]any, n)
	for i := range statements {
		s := Object{
			"Effect":                         []string{"Deny", "Allow", "Allow"}[r.IntN(3)],
			maybePrefix("Not") + "Action":    pickValues(Actions),
			maybePrefix("Not") + "Resource":  pickValues(Resources),
			maybePrefix("Not") + "Principal": Object{"AWS": pickValues(Accounts)},
		}
		if r.IntN(2) == 0 {
			s["Sid"] = fmt.Sprint("S", i)
		}
		if r.IntN(2) == 0 {
			s["Condition"] = Object{
				"String" + maybePrefix("Not") + "Equals": Object{"aws:PrincipalTag/team": pickValues(Teams)},
				"Bool":                                   Object{"aws:SecureTransport": []any{fmt.Sprint(r.IntN(2) == 0)}},
			}
		}
		statements[i] = s
	}
	return Object{"Version": "2012-10-17", "Statement": statements}
}

// Variation is one way for two documents to differ.
type Variation struct {
	Name         string
	IsEquivalent bool // Whether only the spelling differs.
	edit         func(a, b side)
}

// side is a document and its first statement.
type side struct{ doc, statement Object }

// GeneratePair returns two generated documents that differ by v, and in order and whitespace.
func (v Variation) GeneratePair(r *rand.Rand) (a, b string) {
	text := encodeJSON(GeneratePolicy(r, 1+r.IntN(4)))
	var sides [2]side
	for i := range sides {
		if err := json.Unmarshal([]byte(text), &sides[i].doc); err != nil {
			panic(err)
		}
		sides[i].statement = sides[i].doc["Statement"].([]any)[0].(Object)
	}
	v.edit(sides[0], sides[1])
	return encodeJSON(sides[0].doc), strings.ReplaceAll(encodeJSON(Shuffle(r, sides[1].doc)), `,"`, ",\n \"")
}

// encodeJSON returns v as text.
func encodeJSON(v any) string {
	text, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return string(text)
}

// Shuffle returns a copy of v with every list in another order.
func Shuffle(r *rand.Rand, v any) any {
	switch v := v.(type) {
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = Shuffle(r, item)
		}
		return shuffleList(r, list)
	case Object:
		object := Object{}
		for _, name := range slices.Sorted(maps.Keys(v)) {
			object[name] = Shuffle(r, v[name])
		}
		return object
	}
	return v
}

func shuffleList(r *rand.Rand, list []any) []any {
	list = slices.Clone(list)
	r.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list
}

// setElement gives an element of the first statement a value on each side, as JSON; "" leaves the element out.
// Where the statement has the element's Not form, that gets the value.
func setElement(name, a, b string) func(a, b side) {
	return func(sideA, sideB side) {
		target := sideA.findElementName(name)
		setMember(sideA.statement, target, a)
		setMember(sideB.statement, target, b)
	}
}

func setHeader(name, a, b string) func(a, b side) {
	return func(sideA, sideB side) {
		setMember(sideA.doc, name, a)
		setMember(sideB.doc, name, b)
	}
}

func setMember(object Object, name, text string) {
	object[name] = jsontext.Value(text)
	if text == "" {
		delete(object, name)
	}
}

func (s side) findElementName(name string) string {
	if s.statement["Not"+name] != nil {
		return "Not" + name
	}
	return name
}

func negateElement(name string) func(a, b side) {
	return func(_, b side) {
		from, to := b.findElementName(name), name
		if from == name {
			to = "Not" + name
		}
		b.statement[to] = b.statement[from]
		delete(b.statement, from)
	}
}

func setCondition(operator, key, a, b string) func(a, b side) {
	block := `{"` + operator + `":{"` + key + `":%s}}`
	return setElement("Condition", fmt.Sprintf(block, a), fmt.Sprintf(block, b))
}

func setAWSPrincipal(a, b string) func(a, b side) {
	return setElement("Principal", `{"AWS":`+a+`}`, `{"AWS":`+b+`}`)
}

const (
	account   = `"111122223333"`
	root      = `"arn:aws:iam::111122223333:root"`
	chinaRoot = `"arn:aws-cn:iam::111122223333:root"`
	team      = "aws:PrincipalTag/team"
)

// Variations lists the respellings, then the differences that must never be taken for one.
var Variations = []Variation{
	{"order and whitespace", true, func(_, _ side) {}},
	{"list of one", true, setElement("Resource", `"arn:aws:s3:::logs/*"`, `["arn:aws:s3:::logs/*"]`)},
	{"list of one statement", true, func(a, b side) { a.doc["Statement"], b.doc["Statement"] = a.statement, []any{b.statement} }},
	{"repeated value", true, setElement("Action", `["s3:Get*","sqs:*"]`, `["sqs:*","s3:Get*","sqs:*"]`)},
	{"repeated statement", true, func(_, b side) { b.doc["Statement"] = append(b.doc["Statement"].([]any), b.statement) }},
	{"empty Sid", true, setElement("Sid", `""`, "")},
	{"case of an action", true, setElement("Action", `"s3:GetObject"`, `"S3:getOBJECT"`)},
	{"quoted Boolean", true, setCondition("Bool", "aws:SecureTransport", `true`, `"true"`)},
	{"quoted number", true, setCondition("StringEquals", team, `[10,1.5]`, `["1.5","10"]`)},
	{"quoted number that a float changes", true, setCondition("StringEquals", team, `9007199254740993`, `"9007199254740993"`)},
	{"root ARN", true, setAWSPrincipal(account, root)},
	{"root ARN in China", true, setAWSPrincipal(account, chinaRoot)},
	{"default Version", true, setHeader("Version", `"2008-10-17"`, "")},

	{"Version", false, setHeader("Version", `"2008-10-17"`, `"2012-10-17"`)},
	{"missing Version", false, setHeader("Version", "", `"2012-10-17"`)},
	{"Id", false, setHeader("Id", `"a"`, `"b"`)},
	{"Sid", false, setElement("Sid", `"a"`, `"A"`)},
	{"Effect", false, setElement("Effect", `"Allow"`, `"Deny"`)},
	{"NotAction", false, negateElement("Action")},
	{"NotResource", false, negateElement("Resource")},
	{"NotPrincipal", false, negateElement("Principal")},
	{"another action", false, setElement("Action", `"s3:GetObject"`, `["s3:GetObject","kms:Decrypt"]`)},
	{"another resource", false, setElement("Resource", `"arn:aws:s3:::logs/a"`, `["arn:aws:s3:::logs/a","arn:aws:s3:::Data/a"]`)},
	{"another account", false, setAWSPrincipal(account, `[`+account+`,"444455556666"]`)},
	{"another condition value", false, setCondition("StringEquals", team, `"red"`, `["red","blue"]`)},
	{"another negated value", false, setCondition("StringNotEquals", team, `"red"`, `["red","blue"]`)},
	{"new condition", false, setElement("Condition", "", `{"Bool":{"aws:SecureTransport":"true"}}`)},
	{"Kelvin sign", false, setElement("Action", `"kms:Decrypt"`, `"\u212ams:Decrypt"`)},
	{"case of a resource", false, setElement("Resource", `"arn:aws:s3:::Data/a"`, `"arn:aws:s3:::data/a"`)},
	{"case of a condition value", false, setCondition("StringEquals", team, `"Green"`, `"green"`)},
	{"case of a condition key", false, setElement("Condition", `{"StringEquals":{"k":"a"}}`, `{"StringEquals":{"K":"a"}}`)},
	{"case of Effect", false, setElement("Effect", `"Allow"`, `"allow"`)},
	{"case of an element", false, func(_, b side) {
		b.statement["effect"] = b.statement["Effect"]
		delete(b.statement, "Effect")
	}},
	{"set operator", false, setElement("Condition", `{"ForAllValues:StringLike":{"k":"a"}}`, `{"ForAnyValue:StringLike":{"k":"a"}}`)},
	{"last digit", false, setCondition("StringEquals", team, `9007199254740992`, `9007199254740993`)},
	{"trailing zero", false, setCondition("StringEquals", team, `1.0`, `"1"`)},
	{"exponent", false, setCondition("StringEquals", team, `1e3`, `"1e3"`)},
	{"root ARN in a condition", false, setCondition("StringEquals", team, account, root)},
	{"root ARN of a service", false, setElement("Principal", `{"Service":`+account+`}`, `{"Service":`+root+`}`)},
	{"partition", false, setAWSPrincipal(root, chinaRoot)},
	{"everyone against nobody", false, setElement("Principal", `"*"`, "")},
	{"everyone against every account", false, setElement("Principal", `"*"`, `{"AWS":"*"}`)},
	{"empty list", false, setElement("Resource", `[]`, "")},
	{"null", false, setElement("Condition", `null`, "")},
	{"malformed list", false, setElement("Resource", `[{"Ref":"a"}]`, `[{"Ref":"b"}]`)},
	{"unknown key", false, setElement("Conditions", `{"Bool":{"k":"true"}}`, "")},
}
