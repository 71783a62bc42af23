package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/truce-iac/truce/internal/report"
	"github.com/truce-iac/truce/internal/testing/harness"
)

var conflictingURNs = []string{platform.buildURN(awsRole, "worker"), team.buildURN(awsAttach, "admin")}

func TestAuditMatchesNamesWithinOneScope(t *testing.T) {
	attach := func(p stackBuilder, fields ...props) string {
		return p.buildState(p.buildAttachment("admin", "worker", fields...))
	}
	unknown := stackBuilder{project: "team"}
	assumed := stackBuilder{"team", props{"assumeRoles": `[{"roleArn":"arn:aws:iam::` + production + `:role/deploy"}]`}}
	queuePolicy := func(p stackBuilder, region string) string {
		return p.buildState(p.buildResource("aws:sqs/queuePolicy:QueuePolicy", "policy", props{"queueUrl": "jobs", "region": region, "policy": "{}"}))
	}
	type outcome struct{ code, findingCount, uncheckedCount int }
	conflict, clean := outcome{exitFound, 1, 0}, outcome{}
	for name, c := range map[string]struct {
		first, second, flag string
		expected            outcome
	}{
		"one account":  {roleState, teamState, "", conflict},
		"two accounts": {roleState, attach(newStackBuilder("team", sandbox)), "", clean},
		"assumed role": {roleState, attach(assumed), "", conflict},
		"account from an ARN": {roleState, unknown.buildState(unknown.buildAttachment("admin", "worker"),
			unknown.buildResource(awsPolicy, "own", nil, props{"outputs": props{"arn": "arn:aws:iam::" + production + ":policy/own"}})), "", conflict},
		"unknown account":                 {roleState, attach(unknown), "", outcome{exitFound, 0, 1}},
		"default account is the same":     {roleState, attach(unknown), "--default-account=" + production, conflict},
		"default account is another":      {roleState, attach(unknown), "--default-account=aws=" + sandbox, clean},
		"known account overrides default": {roleState, attach(newStackBuilder("team", sandbox)), "--default-account=" + production, clean},
		"read-only resource":              {roleState, attach(team, props{"external": true}), "", clean},
		"resource pending deletion":       {roleState, attach(team, props{"delete": true}), "", clean},
		"one region":                      {queuePolicy(platform, "eu-west-1"), queuePolicy(team, "eu-west-1"), "", conflict},
		"two regions":                     {queuePolicy(platform, "eu-west-1"), queuePolicy(team, "eu-west-2"), "", clean},
		"account-wide attachment": {
			platform.buildState(platform.buildResource(awsAttachAll, "all", props{"policyArn": admin, "roles": []any{"other"}})), teamState, "", conflict,
		},
		"encrypted name": {
			roleState, team.buildState(team.buildAttachment("admin", props{signatureKey: secretSignature, "ciphertext": secretSentinel})), "", outcome{exitClean, 0, 1},
		},
		"decrypted name": {roleState, team.buildState(team.buildAttachment("admin", props{signatureKey: secretSignature, "plaintext": `"worker"`})), "", conflict},
	} {
		t.Run(name, func(t *testing.T) {
			states := writeFiles(t, "a.json", c.first, "b.json", c.second)
			// Standard input cannot be read twice, so its claims are not filtered.
			for _, arguments := range [][]string{{"audit", states}, {"audit", "-", filepath.Join(states, "a.json")}} {
				r := runJSONReport(t, c.expected.code, c.second, append(arguments, strings.Fields(c.flag)...)...)
				assert.Equal(t, c.expected, outcome{c.expected.code, len(r.Findings), len(r.Unchecked)})
			}
		})
	}
}

func TestAuditNamesUncoveredProviders(t *testing.T) {
	state := team.buildState(team.buildAttachment("admin", "worker"), team.buildResource("okta:index/group:Group", "staff", props{}, props{"custom": true}))
	assert.Equal(t, []string{"okta"}, runJSONReport(t, exitClean, state, "audit").UncoveredProviders)
	assert.Contains(t, runTruce(state, "audit").stdout, "no relationships for okta\n")
}

func TestAuditReadsPulumiCloud(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, exists := map[string]string{
			"/api/user/stacks": `{"stacks": [{"orgName": "acme", "projectName": "platform", "stackName": "prod"},
				{"orgName": "acme", "projectName": "team", "stackName": "prod"}, {"orgName": "acme", "projectName": "vault", "stackName": "prod"}]}`,
			"/api/stacks/acme/platform/prod/export": roleState, "/api/stacks/acme/team/prod/export": teamState,
		}[r.URL.Path]
		if !exists {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprint(w, body)
	}))
	defer server.Close()
	for name, setting := range map[string]string{"PULUMI_HOME": t.TempDir(), "PULUMI_BACKEND_URL": server.URL, "PULUMI_ACCESS_TOKEN": secretSentinel} {
		t.Setenv(name, setting)
	}
	r := runJSONReport(t, exitError, "", "audit", server.URL+"/acme")
	assert.Equal(t, "acme/team/prod", r.Findings[0].Resources[1].Stack)
	assert.Equal(t, []report.Problem{{File: server.URL + "/acme/vault/prod", Message: "HTTP 403 Forbidden"}}, r.Errors)
}

func TestAuditOpensEveryVersionAndEncoding(t *testing.T) {
	deployment := team.buildDeployment(team.buildAttachment("admin", "worker"))
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(teamState)
	require.NoError(t, err)
	for name, state := range map[string]string{
		"version 1":       encodeJSON(props{"version": 1, "deployment": deployment}),
		"version 2":       encodeJSON(props{"version": 2, "deployment": deployment}),
		"version 4":       encodeJSON(props{"version": 4, "features": []any{"hooks"}, "deployment": deployment}),
		"checkpoint":      encodeJSON(props{"version": 3, "checkpoint": props{"stack": "acme/team/prod", "latest": deployment}}),
		"bare checkpoint": encodeJSON(props{"stack": "prod", "latest": deployment}),
		"byte order mark": "\ufeff" + teamState,
		"UTF-16":          utf16,
		"escaped keys":    strings.ReplaceAll(teamState, `"role"`, `"\u0072ole"`),
	} {
		r := runJSONReport(t, exitFound, "", "audit", writeFiles(t, "a.json", roleState, "b.json", state))
		assert.Equal(t, conflictingURNs, r.Findings[0].URNs, name)
		assert.Empty(t, r.Unchecked, name)
	}
	r := runJSONReport(t, exitClean, encodeJSON(props{"version": 4, "features": []any{"novelty"}, "deployment": deployment}), "audit")
	assert.Contains(t, r.Unchecked[0].Reason, `"novelty"`)
}

func TestAuditReadsOnlyTheCurrentCheckpointsOfABackend(t *testing.T) {
	for name, setting := range map[string]string{
		"plain": "RETAIN_CHECKPOINTS", "gzip": "GZIP", "zstd": "ZSTD", "without projects": "LEGACY_LAYOUT",
	} {
		t.Run(name, func(t *testing.T) {
			s := newLiveStack(t, harness.Options{Env: map[string]string{
				"PULUMI_DIY_BACKEND_" + setting: "true", "PULUMI_DIY_BACKEND_IGNORE_DEPRECATION_ERROR": "true",
			}})
			roles := func(names ...string) func(declareFunc) {
				return func(d declareFunc) {
					for _, name := range names {
						role := d(awsRole, name, props{"managedPolicyArns": []any{readOnly}, "forceDetachPolicies": true})
						d(awsAttach, name, props{"role": role, "policyArn": admin}, pulumi.RetainOnDelete(true))
					}
				}
			}
			s.runUp(roles("a", "b"))
			s.runUp(roles("a"))
			for _, path := range []string{s.Backend, filepath.Join(s.Backend, ".pulumi"), filepath.Join(s.Backend, ".pulumi", "stacks"), "file://" + s.Backend} {
				r := runJSONReport(t, exitFound, "", "audit", path)
				assert.Len(t, r.Findings, 1)
				assert.Empty(t, r.Skipped)
			}
			r := runJSONReport(t, exitFound, s.exportState(), "audit", "-", s.Backend)
			assert.Equal(t, []int{1, 1, 1}, []int{r.StackCount, len(r.Findings), len(r.Skipped)}, "an export of a stack is that stack")
		})
	}
}

func TestInvalidFileIsNamedAndHidesNoFinding(t *testing.T) {
	for text, expected := range map[string]string{
		"":                                      "the file is empty",
		teamState[:200]:                         "may be truncated",
		teamState + "\n" + teamState:            "text after the end",
		"{\n\"version\": 3,\n" + secretSentinel: "line 3: not valid JSON",
		"\x1f\x8b" + secretSentinel + secretSentinel:  "gzip",
		`{"name": "a package"}`:                       "not a Pulumi state",
		buildPreview():                                "`truce plan` reads it",
		`{"version":5,"deployment":{"resources":[]}}`: "state version 5 is newer",
		`{"version":3,"deployment":{"resources":[{"urn":"` + secretSentinel + `"}]}}`:    `no valid "urn"`,
		team.buildState(team.buildAttachment("a", "b", props{"inputs": secretSentinel})): "inputs: expected a JSON object, found a string",
		`{"version":3,"deployment":{"metadata":` + strings.Repeat("[", 10_001) + `}}`:    "limit of 10,000 levels",
	} {
		dir := writeFiles(t, "a.json", roleState, "b.json", teamState, "bad", text)
		actual := runTruce("", "audit", dir, filepath.Join(dir, "bad"))
		assert.Equal(t, exitError, actual.code, expected)
		assert.Contains(t, actual.stderr, filepath.Join(dir, "bad")+": ")
		assert.Contains(t, actual.stderr, expected)
		assert.NotContains(t, actual.stderr, secretSentinel)
		assert.Contains(t, getLastLine(actual.stdout), "Incomplete, with 1 error: 1 finding")
	}
	assert.Contains(t, runTruce("", "audit", "missing.json").stderr, "missing.json: ")
	assert.Contains(t, runTruce("", "audit", t.TempDir()).stderr, "found no Pulumi state")
	assert.Len(t, runJSONReport(t, exitError, "", "audit", writeFiles(t, "a.json", roleState, "b.json", teamState[:200])).Errors, 1)
	assert.Len(t, runJSONReport(t, exitClean, "", "audit", writeFiles(t, "a.json", roleState, "package.json", `{"version":"1"}`)).Skipped, 1)
}

func TestOversizedFileIsRejectedUnread(t *testing.T) {
	path := writeTempFile(t, "")
	require.NoError(t, os.Truncate(path, 1<<30+1))
	for _, args := range [][]string{{"audit", path}, {"plan", path}, {"audit", "--baseline", path, path}} {
		actual := runTruce("", args...)
		assert.Equal(t, exitError, actual.code)
		assert.Contains(t, actual.stderr, "larger than the limit")
	}
}

func TestOversizedValueIsRejected(t *testing.T) {
	for expected, inputs := range map[string]props{
		"limit of 8 MiB": {"role": strings.Repeat("a", 8<<20)}, "limit of 64 MiB": {"unread": strings.Repeat("a", 65<<20)},
	} {
		r := team.buildResource(awsAttach, "a", inputs)
		assert.Contains(t, runTruce(team.buildState(r), "audit").stderr, expected)
		assert.Contains(t, runTruce(buildPreview([3]any{"create", nil, r}), "plan").stderr, expected)
	}
}

func TestReportIgnoresOrderOfPaths(t *testing.T) {
	other := newStackBuilder("other", production)
	dir := writeFiles(t, "a.json", roleState, "b.json", teamState, "c.json", other.buildState(other.buildAttachment("x", "worker")))
	a, b, c := filepath.Join(dir, "a.json"), filepath.Join(dir, "b.json"), filepath.Join(dir, "c.json")
	assert.Equal(t, runInEveryFormat(t, "", "audit", dir), runInEveryFormat(t, "", "audit", c, b, a, c))
}

func TestExemptionsAreShownWhetherAppliedUnusedOrExpired(t *testing.T) {
	dir := writeFiles(t, "a.json", roleState, "b.json", teamState)
	config := func(exemptions ...any) string {
		return writeTempFile(t, encodeJSON(props{"ownership-conflict": props{"exemptions": exemptions}}))
	}
	expired := props{"stack": "team/*", "reason": "was moving", "expires": "2020-01-31"}
	all := config(props{"urn": "*::admin", "reason": "moving"}, props{"stack": "gone/prod", "reason": "left over"}, expired)
	r := runJSONReport(t, exitClean, "", "audit", "--config", all, dir)
	require.Len(t, r.Exempted, 1)
	assert.Equal(t, "moving", r.Exempted[0].Reason)
	assert.Equal(t, []report.StaleExemption{
		{Status: "expired", Policy: "ownership-conflict", Stack: "team/*", Reason: "was moving", Expires: "2020-01-31"},
		{Status: "unused", Policy: "ownership-conflict", Stack: "gone/prod", Reason: "left over"},
	}, r.StaleExemptions)
	for _, format := range []string{"text", "sarif", "markdown"} {
		actual := runTruce("", "audit", "--config", all, "--format", format, dir).stdout
		for _, part := range []string{"Reason: moving", "is unused (left over)", "expired after 2020-01-31"} {
			assert.Contains(t, actual, part)
		}
	}
	assert.Len(t, runJSONReport(t, exitFound, "", "audit", "--config", config(expired), dir).Findings, 1)
	assert.Len(t, runJSONReport(t, exitClean, "", "audit", "--config", writeTempFile(t, `{"all": "advisory"}`), dir).Findings, 1)

	actual := runTruce("", "audit", "--config", writeTempFile(t, `{"ownership-fight": "advisory"}`), dir)
	assert.Equal(t, exitError, actual.code)
	assert.Contains(t, actual.stderr, `"ownership-fight"`)
}

func TestBaselineFailsOnlyOnNewFindings(t *testing.T) {
	writeStates := func(line int, attachments ...string) string {
		var resources []any
		for _, name := range attachments {
			resources = append(resources, team.buildResource(awsAttach, name, props{"role": "worker", "policyArn": admin + name}))
		}
		role := platform.buildRole("worker", props{"sourcePosition": fmt.Sprint("project:///main.go#", line)})
		return writeFiles(t, "a.json", platform.buildState(role), "b.json", team.buildState(resources...))
	}
	baseline := writeTempFile(t, runTruce("", "audit", "--format", "json", writeStates(1, "a", "b")).stdout)
	for dir, expected := range map[string]int{writeStates(9, "b", "a"): exitClean, writeStates(1, "a"): exitClean, writeStates(1, "a", "c"): exitFound} {
		r := runJSONReport(t, expected, "", "audit", "--baseline", baseline, dir)
		require.Len(t, r.Findings, 1)
		assert.Equal(t, expected == exitClean, r.Findings[0].InBaseline)
	}
	assert.Equal(t, "0 new findings in 4 resources of 2 stacks; 1 in the baseline.\n",
		runTruce("", "audit", "--baseline", baseline, writeStates(1, "a")).stdout)
	for _, text := range []string{"", "{}", roleState, `{"findings":[{}]}`} {
		actual := runTruce(roleState, "audit", "--baseline", writeTempFile(t, text))
		assert.Equal(t, exitError, actual.code)
		assert.Contains(t, actual.stderr, "not a baseline")
	}
}

func TestProgramsFlagPrefixesSourcePositions(t *testing.T) {
	t.Chdir(writeFiles(t, "b.json", teamState, "infra/roles/Pulumi.yaml", "name: platform\n",
		"a.json", platform.buildState(platform.buildRole("worker", props{"sourcePosition": "project:///iam/my%20roles.go#21,5"}))))
	assert.Equal(t, "iam/my roles.go:21", runJSONReport(t, exitFound, "", "audit", ".").Findings[0].Resources[0].Source)
	sarif := runTruce("", "audit", "--programs", ".", "--format", "sarif", ".").stdout
	assert.Regexp(t, `"uri": "infra/roles/iam/my%20roles.go"\s*},\s*"region": {\s*"startLine": 21\s`, sarif)
	assert.Contains(t, sarif, `"uri": "b.json"`)
}

func TestBaselineOfFirstReleaseStillMatches(t *testing.T) {
	// Truce 0.1.0 wrote baseline.json from these states.
	r := runJSONReport(t, exitClean, "", "audit", "--fail-on", "advisory", "--baseline", "testdata/v0.1.0/baseline.json", "testdata/v0.1.0/states")
	assert.GreaterOrEqual(t, len(r.Findings), 7)
	runJSONReport(t, exitFound, "", "audit", "testdata/v0.1.0/states")
}

func TestConfigurationIsFoundInParentDirectory(t *testing.T) {
	root := writeFiles(t, "truce.json", `{"all": "advisory"}`, "a/b/a.json", roleState, "a/b/b.json", teamState)
	t.Chdir(filepath.Join(root, "a", "b"))
	for flags, expectedCode := range map[string]int{
		"": exitClean, "--fail-on advisory": exitFound, "--config " + writeTempFile(t, "{}"): exitFound,
		"--fail-on never --config " + writeTempFile(t, "{}"): exitClean, "--fail-on never missing.json": exitError,
	} {
		assert.Len(t, runJSONReport(t, expectedCode, "", strings.Fields("audit . "+flags)...).Findings, 1, flags)
	}
}

func TestOutputWritesFurtherFormats(t *testing.T) {
	states, path := writeFiles(t, "a.json", roleState, "b.json", teamState), filepath.Join(t.TempDir(), "a=b")
	actual := runTruce("", "audit", states, "--color", "always", "--output", "text="+path+"1", "--output", "junit="+path+"2")
	assert.Contains(t, actual.stdout, "\x1b[31mownership-conflict:\x1b[0m")
	assert.Equal(t, runTruce("", "audit", states).stdout, readTextFile(t, path+"1"))
	assert.Equal(t, runTruce("", "audit", states, "--format", "junit").stdout, readTextFile(t, path+"2"))
	assert.Equal(t, exitError, runTruce("", "audit", states, "--output", "json="+states).code)
}

func TestProgressLineIsRateLimitedAndErased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var output strings.Builder
		progress := progressLine{w: &output, lastUpdate: time.Now()}
		progress.erase()
		for readCount := 1; readCount <= 3; readCount++ {
			time.Sleep(progressInterval / 2)
			progress.update(readCount, 9)
		}
		progress.erase()
		assert.Equal(t, "\rRead 2 of 9 states\x1b[K\r\x1b[K", output.String())
	})
}
