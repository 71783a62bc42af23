package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDiffCommand(t *testing.T) {
	path := writeTempFile(t, `{"Statement":{"Sid":"Read","Effect":"Allow","Action":"s3:GetObject"}}`)
	assert.Equal(t, commandResult{},
		runTruce("\ufeff"+`{"Statement":[{"Action":["S3:getobject"],"Sid":"Read","Effect":"Allow"}]}`, "diff", "-", path))
	assert.Equal(t,
		commandResult{exitFound, "~ statement \"Read\": Allow s3:GetObject\n    + Action s3:PutObject (grants more)\n", ""},
		runTruce(`{"Statement":{"Sid":"Read","Effect":"Allow","Action":["s3:GetObject","s3:PutObject"]}}`, "diff", path, "-"))
}

func TestDiffNamesEachBadInput(t *testing.T) {
	actual := runTruce("{\n secret", "diff", "-", "missing\x1b.json")
	assert.Equal(t, exitError, actual.code)
	assert.Regexp(t, `^truce: standard input: line 2, column 2: not valid JSON\ntruce: open missing\\x1b.json: .*\n$`, actual.stderr)
}
