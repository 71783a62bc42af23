package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/testing/history"
	"github.com/truce-iac/truce/internal/testing/simcloud"
)

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("runs many deployments")
	}
}

func assertNoViolation(t *testing.T, args ...string) {
	t.Helper()
	skipIfShort(t)
	var output strings.Builder
	require.NoError(t, runCommand(t.Context(), append([]string{"-show", "0"}, args...), &output), output.String())
	assert.Contains(t, output.String(), " 0 still stopped at the end")
}

func TestGuardKeepsInvariantsInGeneratedHistories(t *testing.T) { assertNoViolation(t, "-n", "100") }

func TestGuardKeepsInvariantsInStoredHistories(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.json")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	assertNoViolation(t, paths...)
}

func TestUnguardedKnownHistoriesMatchRealProvider(t *testing.T) {
	for _, c := range history.Known() {
		result, err := history.Runner{OpenStack: openSimulatedStack}.Run(t.Context(), c.History)
		require.NoError(t, err)
		assert.Equal(t, c.Unwrapped, result.Outcome, "%s\n%s", c.History, result)
	}
}

func TestGuardMeetsRequirementsOfKnownHistories(t *testing.T) {
	skipIfShort(t)
	runner := history.Runner{OpenStack: openSimulatedStack, Wrap: wrapProgram}
	for _, c := range history.Known() {
		result, err := runner.Run(t.Context(), c.History)
		require.NoError(t, err)
		assert.True(t, c.Required.MetBy(result), "expected %s:\n%s\n%s", c.Required, c.History, result)
	}
}

func TestShrunkViolationReplaysFromFile(t *testing.T) {
	skipIfShort(t)
	directory := t.TempDir()
	var output strings.Builder
	require.ErrorIs(t, runCommand(t.Context(), []string{"-unwrapped", "-n", "10", "-show", "1", "-out", directory}, &output), errViolation)
	paths, err := filepath.Glob(filepath.Join(directory, "*.json"))
	require.NoError(t, err)
	require.Len(t, paths, 1)
	shrunk, err := history.ReadFile(paths[0])
	require.NoError(t, err)
	assert.Contains(t, output.String(), shrunk.String())
	require.ErrorIs(t, runCommand(t.Context(), []string{"-unwrapped", "-show", "0", paths[0]}, &output), errViolation)
}

// These edits need no guard on the newer aws-native, so a violation is a fault of the oracle or the generator.
func TestUnguardedAdditiveEditsViolateNothing(t *testing.T) {
	skipIfShort(t)
	generator := history.Generator{Edits: []history.Edit{history.AddEntry, history.AddObject, history.Revise, history.Reorder, history.Alias}}
	var histories []history.History
	for seed := range uint64(40) {
		h := generator.Generate(seed)
		h.NativeVersion = simcloud.NativeNew
		histories = append(histories, h)
	}
	var output strings.Builder
	b := batch{runner: history.Runner{OpenStack: openSimulatedStack}, concurrency: 4, output: &output, shrinkCount: 1}
	require.NoError(t, b.runAndReport(t.Context(), histories), output.String())
}

func TestYAMLHostUnderTruceRunMatchesSimulation(t *testing.T) {
	assertNoViolation(t, "-on", "yaml", "-drift-at-end", "-n", "6")
}

func TestBridgedProviderOnMotoMatchesSimulation(t *testing.T) {
	skipIfShort(t)
	if _, _, err := findMotoExecutables(); err != nil {
		require.NotEqual(t, "true", os.Getenv("CI"), err)
		t.Skip(err)
	}
	assertNoViolation(t, "-on", "moto", "-drift-at-end", "-n", "10")
}
