package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/testing/fixture"
)

// buildStoredResources returns a case as a state holds it, with a provider for each resource.
func buildStoredResources(c *fixture.Case) (resources []any) {
	for i, r := range c.BuildState() {
		name, providerType := c.Resources[i].Name, "pulumi:providers:"+c.Resources[i].Package()
		resources = append(resources, team.buildResource(providerType, name, c.Resources[i].GetProviderSettings()), props{
			"urn": r.URN, "type": r.Type, "id": r.ID, "inputs": r.Inputs, "outputs": r.Outputs, "external": r.Passive,
			"ignoreChanges": r.IgnoreChanges, "propertyDependencies": r.Dependencies, "provider": team.buildURN(providerType, name) + "::" + name,
		})
	}
	return resources
}

// The state reader and the claim filter drop most of their input, and must keep what every relationship needs.
func TestAuditReportsEveryFixtureCase(t *testing.T) {
	states := t.TempDir()
	path := filepath.Join(states, "state.json")
	for _, c := range fixture.LoadCases() {
		require.NoError(t, os.WriteFile(path, []byte(team.buildState(buildStoredResources(c)...)), 0o600))
		var diagnostics []diagnostic.Diagnostic
		for _, f := range runJSONReport(t, exitClean, "", "audit", "--fail-on", "never", path).Findings {
			d := diagnostic.Diagnostic{Policy: f.Policy}
			for _, urn := range f.URNs {
				d.Locations = append(d.Locations, diagnostic.Location{URN: urn})
			}
			diagnostics = append(diagnostics, d)
		}
		assert.ElementsMatch(t, c.Expected, fixture.SummarizeDiagnostics(diagnostics), c)
	}
}
