package main

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"encoding/json/v2"

	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/report"
)

const (
	production      = "111122223333"
	sandbox         = "444455556666"
	signatureKey    = "4dabf18193072939515e22adb298388d"
	secretSignature = "1b47061264138c4ac30d75fd1eb44270"
)

// A stackBuilder makes the resources of one stack, as a state holds them.
type stackBuilder struct {
	project string
	// settings are those of its provider.
	settings props
}

func newStackBuilder(project, account string) stackBuilder {
	return stackBuilder{project, props{"allowedAccountIds": `["` + account + `"]`}}
}

func (p stackBuilder) buildURN(token, name string) string {
	return "urn:pulumi:prod::" + p.project + "::" + token + "::" + name
}

func (p stackBuilder) buildProviderURN() string { return p.buildURN("pulumi:providers:aws", "default") }

func (p stackBuilder) buildResource(token, name string, inputs props, more ...props) props {
	r := props{"urn": p.buildURN(token, name), "type": token, "id": name, "inputs": inputs, "provider": p.buildProviderURN() + "::" + p.project}
	for _, fields := range more {
		maps.Copy(r, fields)
	}
	return r
}

// buildRole returns a resource that lists all the policies of the role "worker".
func (p stackBuilder) buildRole(name string, more ...props) props {
	return p.buildResource(awsRole, name, props{"name": "worker", "managedPolicyArns": []any{readOnly}}, append([]props{{"id": "worker"}}, more...)...)
}

func (p stackBuilder) buildAttachment(name string, role any, more ...props) props {
	return p.buildResource(awsAttach, name, props{"role": role, "policyArn": admin}, more...)
}

func (p stackBuilder) buildDeployment(resources ...any) props {
	settings := props{"version": "7.48.0", "region": "us-east-1"}
	maps.Copy(settings, p.settings)
	provider := props{"urn": p.buildProviderURN(), "type": "pulumi:providers:aws", "id": p.project, "inputs": settings}
	return props{"manifest": props{"time": "2030-01-01T00:00:00Z"}, "resources": append([]any{provider}, resources...)}
}

func (p stackBuilder) buildState(resources ...any) string {
	return encodeJSON(props{"version": 3, "deployment": p.buildDeployment(resources...)})
}

// buildPreview returns a plan of steps, each an operation and then its old and its new state.
func buildPreview(steps ...[3]any) string {
	var list []any
	summary := map[string]int{}
	for _, s := range steps {
		step := props{"op": s[0]}
		for i, key := range []string{"oldState", "newState"} {
			if r, ok := s[i+1].(props); ok {
				step[key], step["urn"] = r, r["urn"]
			}
		}
		list = append(list, step)
		summary[s[0].(string)]++
	}
	return encodeJSON(props{"steps": list, "changeSummary": summary})
}

var (
	platform, team = newStackBuilder("platform", production), newStackBuilder("team", production)
	// roleState and teamState conflict.
	roleState = platform.buildState(platform.buildRole("worker"))
	teamState = team.buildState(team.buildAttachment("admin", "worker"))
)

// writeFiles writes files, given as a name and then its text.
func writeFiles(t testing.TB, files ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(files[i+1]), 0o600))
	}
	return dir
}

// runJSONReport runs a command that must exit with a code, and returns its JSON report.
func runJSONReport(t *testing.T, code int, stdin string, args ...string) (r report.Report) {
	t.Helper()
	actual := runTruce(stdin, slices.Insert(slices.Clone(args), 1, "--format", "json")...)
	require.Equal(t, code, actual.code, cmp.Or(actual.stderr, actual.stdout))
	require.NoError(t, json.Unmarshal([]byte(actual.stdout), &r))
	return r
}

func getLastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndex(text, "\n")+1:]
}
