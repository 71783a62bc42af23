package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/testing/fixture"
)

const root = "../.."

func TestPageIsCurrent(t *testing.T) {
	r, err := readResults(root)
	require.NoError(t, err)
	expected, err := renderPage(root, r)
	require.NoError(t, err)
	actual, err := os.ReadFile(filepath.Join(root, pageFile))
	require.NoError(t, err)
	assert.Equal(t, string(expected), string(actual), "run: go run ./tools/conformance -check none")
}

func TestStoredResultsCoverTheCatalog(t *testing.T) {
	r, err := readResults(root)
	require.NoError(t, err)
	cases := map[string]int{}
	for _, c := range fixture.LoadCases() {
		if isDeployable(c) {
			cases[c.Relationship]++
		}
	}
	aws, err := readCloud(root, "aws")
	require.NoError(t, err)
	for _, row := range aws.HandWritten.Relationships {
		counts := r.Moto[row.ID]
		assert.Zero(t, counts.Failed, row.ID)
		assert.Equal(t, cases[row.ID], counts.Conflicts+counts.Rejections+counts.NearMisses+counts.Fixes,
			"run: go run ./tools/conformance -rows %s", row.ID)
		assert.Equal(t, counts.isReproduced(), row.Evidence == "observed", "evidence of %s", row.ID)
		for _, w := range row.Writers {
			assert.NotEmpty(t, r.Types[formatWriter(w)], "%s: run: go run ./tools/conformance -check types", formatWriter(w))
		}
	}
}

func TestVerifyCaseRequiresDriftExactlyForConflicts(t *testing.T) {
	for _, c := range fixture.LoadCases() {
		if c.Relationship != "ec2-route" || !isDeployable(c) {
			continue
		}
		observed := simulateDeployment(c)
		stableError := observed.verifyCase(c, &outcomeCounts{})
		observed.plan = map[string]string{c.ID + "_table": "update"}
		driftError := observed.verifyCase(c, &outcomeCounts{})
		assert.Equal(t, len(c.Expected) > 0, stableError != nil, "%s: %v", c, stableError)
		assert.Equal(t, len(c.Expected) > 0, driftError == nil, "%s: %v", c, driftError)
	}
}

func TestVerifyCaseRejectsPartialDeploymentAndUnsafeRemoval(t *testing.T) {
	i := slices.IndexFunc(fixture.LoadCases(), func(c *fixture.Case) bool { return c.Relationship == "ec2-route" })
	c := fixture.LoadCases()[i]
	observed := simulateDeployment(c)
	observed.plan = map[string]string{c.ID + "_table": "update"}
	var counts outcomeCounts
	require.NoError(t, observed.verifyCase(c, &counts))
	assert.Equal(t, []behavior{conflicts, safeToRemove}, counts.Writers["aws:ec2/routeTable:RouteTable routes"])

	observed.removalPlan = observed.plan
	require.ErrorContains(t, observed.verifyCase(c, &outcomeCounts{}), "unsetting routes would update table")
	delete(observed.state, c.ID+"_one")
	require.ErrorContains(t, observed.verifyCase(c, &outcomeCounts{}), "one was not created")
}

func simulateDeployment(c *fixture.Case) observations {
	observed := observations{state: map[string]object{}}
	for _, r := range c.Resources {
		observed.state[c.ID+"_"+r.Name] = object{}
		for property, value := range c.BuildOutputs(r, c.ResolveOutput) {
			observed.state[c.ID+"_"+r.Name][toSnakeCase(property)] = value
		}
	}
	return observed
}
