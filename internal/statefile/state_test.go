package statefile

import (
	"bytes"
	"encoding/json/v2"
	"maps"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

type object = map[string]any

const (
	urnPrefix      = "urn:pulumi:prod::app::"
	roleType       = "aws:iam/role:Role"
	providerURN    = urnPrefix + "pulumi:providers:aws::default_7_48_0"
	secretSentinel = "hunter2"
)

var testOptions = Options{Properties: func(token string) []string {
	return map[string][]string{roleType: {"name", "arn"}, "aws-native:iam:Role": {"roleName"}}[token]
}}

func encodeJSON(v any) string {
	text, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return string(text)
}

func newSecret(text string) object {
	return object{sig.Key: sig.Secret, "plaintext": strconv.Quote(text)}
}

func newRecord(token, name string, fields object) object {
	rec := object{"urn": urnPrefix + token + "::" + name, "type": token, "id": name, "provider": providerURN + "::1"}
	maps.Copy(rec, fields)
	return rec
}

func newProviderRecord(id string) object {
	return object{"urn": providerURN, "type": "pulumi:providers:aws", "id": id, "inputs": object{"region": "eu-west-1"}}
}

func encodeState(records ...any) string {
	return encodeJSON(object{"version": 3, "deployment": object{"manifest": object{"time": "2030-01-01T00:00:00Z"}, "resources": records}})
}

func mustReadState(t *testing.T, text string, options Options) *State {
	state, err := ReadState(strings.NewReader(text), options)
	require.NoError(t, err)
	return state
}

func TestReadStateKeepsSelectedProperties(t *testing.T) {
	options := testOptions
	options.ProgramDirectories = map[string]string{"app": "infra"}
	state := mustReadState(t, encodeState(
		newProviderRecord("1"),
		newRecord(roleType, "api", object{
			"inputs": object{"name": "api", "path": "/"}, "parent": urnPrefix + "my:Service::web", "ignoreChanges": []string{"tags"},
			"sourcePosition": "project:///main.go#21,5", "propertyDependencies": object{"name": []string{"a"}, "arn": []string{}},
		}),
		newRecord(roleType, "api", object{"delete": true}),
		newRecord("okta:index:Group", "staff", object{"external": true}),
	), options)
	assert.Equal(t, "app/prod", state.Name)
	assert.Equal(t, 4, state.ResourceCount)
	assert.Equal(t, []string{"aws", "okta"}, state.Packages)
	assert.Equal(t, []*resource.Resource{{
		URN: urnPrefix + roleType + "::api", Type: roleType, ID: "api", Parent: urnPrefix + "my:Service::web", Source: "infra/main.go:21",
		Inputs: object{"name": "api"}, IgnoreChanges: []string{"tags"}, Dependencies: map[string][]string{"name": {"a"}},
		Provider: &resource.Provider{URN: providerURN, Version: "7.48.0", Settings: object{"region": "eu-west-1"}},
	}}, state.Resources)
}

func TestReadStateKeepsAccountEvidence(t *testing.T) {
	const arn = "arn:aws:states:eu-west-1:111122223333:stateMachine:a"
	records := []any{object{
		"urn": urnPrefix + resource.StackReferenceType + "::base", "type": resource.StackReferenceType, "external": true,
		"outputs": object{"outputs": object{"roleArn": arn}},
	}}
	for i := range 10 {
		records = append(records, newRecord("aws:sfn/stateMachine:StateMachine", strconv.Itoa(i), object{"outputs": object{"arn": arn, "definition": "{}"}}))
	}
	resources := mustReadState(t, encodeState(records...), testOptions).Resources
	require.Len(t, resources, 1+maxEvidencePerType)
	assert.Equal(t, object{"outputs": object{"roleArn": arn}}, resources[0].Outputs)
	assert.Equal(t, object{"arn": arn}, resources[1].Outputs)
}

func TestReadStateMarksCopiesOfSecrets(t *testing.T) {
	plain := newRecord(roleType, "api", object{"inputs": object{"name": "app-" + secretSentinel}})
	parameter := newRecord("aws:ssm/parameter:Parameter", "key", object{"inputs": object{"value": newSecret(secretSentinel)}})
	otherFile := testOptions
	otherFile.Secrets = mustReadState(t, encodeState(parameter), testOptions).Secrets
	for name, c := range map[string]struct {
		state    *State
		isSecret bool
	}{
		"no secret":             {mustReadState(t, encodeState(plain), testOptions), false},
		"in a later resource":   {mustReadState(t, encodeState(plain, parameter), testOptions), true},
		"in another file":       {mustReadState(t, encodeState(plain), otherFile), true},
		"provider loses a mark": {mustReadState(t, encodeState(newRecord("aws-native:iam:Role", "api", object{"provider": "", "inputs": object{"roleName": "a"}, "outputs": object{"__inputs": "[secret]"}})), testOptions), true},
		"in the output only": {mustReadState(t, encodeState(newRecord(roleType, "api", object{
			"inputs": object{"name": "a"}, "outputs": object{"name": object{sig.Key: sig.Secret, "ciphertext": "x"}},
		})), testOptions), true},
	} {
		assert.Equal(t, c.isSecret, value.ContainsSecret(c.state.Resources[0].Inputs), name)
	}
}

func TestReadStateEncodings(t *testing.T) {
	text := encodeState(newRecord(roleType, "api", nil))
	var gzipped bytes.Buffer
	writer := gzip.NewWriter(&gzipped)
	_, err := writer.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	for name, encoded := range map[string]string{
		"gzip": gzipped.String(), "zstd": string(zstd.EncodeTo(nil, []byte(text))), "UTF-16": utf16, "BOM": "\ufeff" + text + "\r\n",
		"checkpoint": `{"version":3,"checkpoint":{"stack":"prod","latest":` + text[len(`{"deployment":`):strings.LastIndex(text, `,"version"`)] + `}}`,
	} {
		state := mustReadState(t, encoded, testOptions)
		assert.Equal(t, "app/prod", state.Name, name)
		assert.Len(t, state.Resources, 1, name)
	}
}

func TestReadStateErrorsOmitValues(t *testing.T) {
	encodeRole := func(fields object) string { return encodeState(newRecord(roleType, "api", fields)) }
	for text, expected := range map[string]string{
		"":                                     "the file is empty; the command that wrote it may have failed",
		encodeRole(nil)[:150]:                  "unexpected end of the JSON; the file may be truncated",
		encodeRole(nil) + "\n{}":               "line 2: unexpected text after the end of the JSON; expected one stack per file",
		"{\n\"version\":3,\n" + secretSentinel: "line 3: not valid JSON",
		`{"changeSummary":{}}`:                 "a preview, not a state; `truce plan` reads it",
		`{"version":5,"deployment":null}`:      "state version 5 is newer than this Truce, which reads versions 1 to 4",

		encodeRole(object{"urn": secretSentinel}):     `line 1: a resource has no valid "urn" or no "type"`,
		encodeRole(object{"inputs": secretSentinel}):  "line 1: /deployment/resources/0/inputs: expected a JSON object, found a string",
		encodeRole(object{"id": []any{}}):             "line 1: /deployment/resources/0/id: expected a string, found a JSON array",
		encodeRole(object{"delete": secretSentinel}):  "line 1: /deployment/resources/0/delete: expected a Boolean, found a string",
		encodeRole(object{"ignoreChanges": []int{1}}): "line 1: /deployment/resources/0/ignoreChanges/0: expected a string, found a number",
	} {
		_, err := ReadState(strings.NewReader(text), testOptions)
		require.EqualError(t, err, expected)
	}
	for _, text := range []string{`[1]`, `{"name":"package"}`} {
		_, err := ReadState(strings.NewReader(text), testOptions)
		assert.ErrorIs(t, err, ErrUnrelated)
	}
}

func TestIsSameStack(t *testing.T) {
	role := newRecord(roleType, "api", nil)
	readLineage := func(records ...any) Lineage { return mustReadState(t, encodeState(records...), testOptions).Lineage }
	original := readLineage(newProviderRecord("1"), role)
	assert.True(t, original.IsSameStack(readLineage(newProviderRecord("1"))), "`pulumi state delete` keeps the manifest time")
	assert.False(t, original.IsSameStack(readLineage(newProviderRecord("2"), role)))
	assert.True(t, readLineage(role).IsSameStack(readLineage(role)), "a copy without providers")
}
