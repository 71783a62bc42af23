package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDemoShowsLossGuardAndRejection(t *testing.T) {
	if testing.Short() {
		t.Skip("starts the Pulumi CLI")
	}
	var output strings.Builder
	require.NoError(t, runDemo(t.Context(), &output))
	t.Log(output.String())
	scenarios := regexp.MustCompile(`\n\d\. `).Split(output.String(), -1)
	require.Len(t, scenarios, 4)
	assert.Regexp(t, `up +worker has reader.*\n.*refresh +worker has reader.*\n.*up +worker has NO POLICY\n`, scenarios[1])
	assert.Regexp(t, `(.*truce run -- pulumi.*worker has reader.*\n){3}.*preview +0 changes`, scenarios[2])
	assert.Regexp(t, `(?s)ownership-conflict.*Rejected, with 0 resources created`, scenarios[3])
	assert.Less(t, strings.Count(output.String(), "\n"), 45, "the output fits on one screen")
}
