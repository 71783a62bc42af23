package iampolicy

import (
	"net/url"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const wrappedPolicy = `{"Statement": [{"Effect":"Allow","Action":"sts:AssumeRole","Resource":"arn:aws:iam::*:role/a+b"}]}`

func TestExtractUnwrapsAWSResponses(t *testing.T) {
	quoted, encoded := strconv.Quote(wrappedPolicy), url.PathEscape(wrappedPolicy)
	for name, text := range map[string]string{
		"iam get-policy-version":          `{"PolicyVersion":{"Document":` + wrappedPolicy + `,"VersionId":"v1"}}`,
		"iam get-user-policy":             `{"UserName":"ci","PolicyDocument":` + wrappedPolicy + `}`,
		"iam get-role":                    `{"Role":{"Tags":[],"AssumeRolePolicyDocument":` + wrappedPolicy + `}}`,
		"kms get-key-policy":              `{"Policy":` + quoted + `,"PolicyName":"default"}`,
		"sqs get-queue-attributes":        `{"Attributes":{"Policy":` + quoted + `,"RedrivePolicy":"{\"maxReceiveCount\":3}"}}`,
		"logs describe-resource-policies": `{"resourcePolicies":[{"policyDocument":` + quoted + `}]}`,
		"--query Policy":                  quoted + "\n",
		"IAM API value":                   encoded + "\r\n",
		"IAM API response":                `{"PolicyDocument":"` + encoded + `"}`,
	} {
		t.Run(name, func(t *testing.T) {
			extracted, err := Extract([]byte(text))
			require.NoError(t, err)
			assert.True(t, extracted.IsWrapped)
			assert.Empty(t, Diff(mustParse(t, wrappedPolicy), extracted.Document))
		})
	}
}

func TestExtractReturnsOtherJSONWhole(t *testing.T) {
	for _, text := range []string{
		wrappedPolicy, `{"name":"%7B"}`, `{"Resources":{"Role":{"Properties":{"PolicyDocument":` + wrappedPolicy + `}}}}`,
	} {
		extracted, err := Extract([]byte(text))
		require.NoError(t, err)
		assert.False(t, extracted.IsWrapped, text)
		assert.True(t, extracted.Equal(mustParse(t, text)), text)
	}
}

func TestExtractErrors(t *testing.T) {
	for text, expected := range map[string]string{
		"[" + wrappedPolicy + "," + wrappedPolicy + "]": "contains 2 policy documents; select one, such as with the AWS CLI's --query",
		"%7B%secret": "invalid URL encoding: expected two hexadecimal digits after %",
		"%7Bsecret":  "after URL decoding: line 1, column 2: not valid JSON",
	} {
		_, err := Extract([]byte(text))
		assert.EqualError(t, err, expected)
	}
}
