package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/report"
)

// A mutation could turn a seed's secret into a plain value. So the seeds hold a token, which becomes a secret only
// after they are mutated, wherever it has ended up.
const secretToken = `"@secret"`

// controlCharacters are all but the line feed, and one that reverses the direction of text.
var controlCharacters = regexp.MustCompile(`[\x00-\x09\x0b-\x1f\x7f-\x9f\x{202e}]`)

func expandSecrets(text string) string {
	return strings.ReplaceAll(text, secretToken, encodeJSON(props{signatureKey: secretSignature, "plaintext": encodeJSON("\u2603" + secretSentinel)}))
}

// fuzzCommand checks that on any input a command does not panic, prints no secret, and writes the requested format.
func fuzzCommand(f *testing.F, command string, seeds ...string) {
	for i, seed := range seeds {
		for format := range report.Formats {
			f.Add(seed, uint8(i+format))
		}
	}
	f.Fuzz(func(t *testing.T, input string, choice uint8) {
		format := report.Formats[int(choice)%len(report.Formats)].Name
		actual := runTruce(expandSecrets(input), command, "--format", format)
		require.NotContains(t, actual.stderr, "goroutine ")
		require.Equal(t, actual.code == exitError, actual.stderr != "")
		require.NotRegexp(t, controlCharacters, actual.stdout+actual.stderr)
		if !strings.Contains(input, secretSentinel) {
			require.NotContains(t, actual.stdout+actual.stderr, secretSentinel)
		}
		if format == "json" || format == "sarif" {
			require.True(t, json.Valid([]byte(actual.stdout)))
		}
	})
}

func buildFuzzResources() []any {
	const secret = "@secret"
	return append(generateSharedPolicy(2),
		team.buildRole("worker", props{"sourcePosition": "project:///main.go#1,2", "outputs": props{"arn": secret}}),
		team.buildAttachment("a", "worker", props{"propertyDependencies": props{"role": []any{team.buildURN(awsRole, "worker")}}}),
		team.buildAttachment("b", secret), team.buildAttachment("c", secret, props{"retainOnDelete": true}),
		team.buildResource(awsInline, "d", props{"role": "r0", "name": secret, "policy": secret}),
		team.buildResource(nativeRole, "e", props{"policies": []any{props{"policyName": "f", "policyDocument": buildPolicy(secret)}}},
			props{"ignoreChanges": []any{"managedPolicyArns"}, "outputs": props{"__inputs": secret, "managedPolicyArns": []any{secret}}}),
		team.buildResource("aws:lakeformation/permissions:Permissions", "g", props{
			"principal": "IAM_ALLOWED_PRINCIPALS", "permissions": []any{"ALL"}, "table": props{"databaseName": secret, "name": "t"},
		}))
}

func FuzzState(f *testing.F) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(teamState))
	require.NoError(f, err)
	require.NoError(f, w.Close())
	fuzzCommand(f, "audit", team.buildState(buildFuzzResources()...), team.buildState(generateDuplicates(2)...), packed.String(),
		encodeJSON(props{"version": 4, "features": []any{"x"}, "checkpoint": props{"stack": "a/b/c", "latest": props{
			"manifest": props{}, "pending_operations": []any{props{"resource": team.buildRole("r")}},
		}}}))
}

func FuzzPreview(f *testing.F) {
	resources := buildFuzzResources()
	seeds := []string{buildRenamePreview(resources), buildRenamePreview(generateDuplicates(1))}
	for _, r := range resources {
		emptied := props{"urn": r.(props)["urn"], "type": r.(props)["type"], "inputs": props{"name": "worker"}}
		same := [3]any{"same", resources[4], resources[4]}
		seeds = append(seeds, buildPreview([3]any{"update", r, emptied}, same), buildPreview(
			[3]any{"create-replacement", r, r}, [3]any{"replace", r, r}, same, [3]any{"delete-replaced", r, nil}))
	}
	fuzzCommand(f, "plan", seeds...)
}
