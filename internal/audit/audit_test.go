package audit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/statefile"
	"github.com/truce-iac/truce/internal/value"
)

const (
	role       = `"aws:iam/role:Role", "inputs": {"name": "worker", "managedPolicyArns": ["arn:aws:iam::aws:policy/a"]}`
	attachment = `"aws:iam/rolePolicyAttachment:RolePolicyAttachment", "inputs": {"role": "worker", "policyArn": "arn:aws:iam::aws:policy/b"}`
	unrelated  = `"aws:iam/rolePolicyAttachment:RolePolicyAttachment", "inputs": {"role": "other", "policyArn": "arn:aws:iam::aws:policy/b"}`
)

// newState returns an export of project/prod. Snapshots of one stack share providerID.
func newState(project, providerID string, year int, resources ...string) string {
	provider := "urn:pulumi:prod::" + project + "::pulumi:providers:aws::default"
	var text strings.Builder
	fmt.Fprintf(&text, `{"version": 3, "deployment": {"manifest": {"time": "%d-01-01T00:00:00Z"}, "resources": [{"urn": %q, "id": %q,
		"type": "pulumi:providers:aws", "inputs": {"allowedAccountIds": "[\"111122223333\"]"}}`, year, provider, providerID)
	for i, resource := range resources {
		fmt.Fprintf(&text, `, {"urn": "urn:pulumi:prod::%s::%s::r%d", "provider": "%s::%s", "type": %s}`,
			project, strings.Split(resource, `"`)[1], i, provider, providerID, resource)
	}
	return text.String() + "]}}"
}

// newSources returns sources called "0", "1" and so on, and the number of times that each was opened.
func newSources(contents ...string) ([]statefile.Source, []int) {
	sources, openCounts := make([]statefile.Source, len(contents)), make([]int, len(contents))
	for i, content := range contents {
		sources[i] = statefile.Source{Location: fmt.Sprint(i), Reopenable: true, Open: func(context.Context) (io.ReadCloser, error) {
			openCounts[i]++
			return io.NopCloser(strings.NewReader(content)), nil
		}}
	}
	return sources, openCounts
}

func runAudit(t *testing.T, sources []statefile.Source) Result {
	return Run(t.Context(), sources, Options{Catalog: catalog.Builtin()}, diagnostic.Settings{})
}

func TestRunReopensOnlyStacksThatOthersMakeRelevant(t *testing.T) {
	sources, openCounts := newSources(newState("a", "a", 2030, role), newState("b", "b", 2030, attachment), newState("c", "c", 2030, unrelated))
	sources[1].Reopenable = false
	result := runAudit(t, sources)
	require.Len(t, result.Diagnostics, 1)
	assert.Equal(t, "b/prod", result.Diagnostics[0].Locations[1].Stack)
	assert.Equal(t, []int{2, 1, 1}, openCounts)
}

func TestSecretOfOneStackIsRedactedInAnother(t *testing.T) {
	const secret = `"aws:s3/bucket:Bucket", "inputs": {"note": {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270",
		"plaintext": "\"arn:aws:iam::aws:policy/b\""}}`
	for otherResource, isVisible := range map[string]bool{unrelated: true, secret: false} {
		sources, _ := newSources(newState("a", "a", 2030, role, attachment), newState("b", "b", 2030, otherResource))
		sources[0].Reopenable = false
		assert.Equal(t, isVisible, strings.Contains(runAudit(t, sources).Diagnostics[0].String(), "policy/b"))
		stacks, _ := MapStacks(t.Context(), sources, Options{Catalog: catalog.Builtin()}, func(s Stack, _ []*ownership.Claim) (bool, error) {
			return value.ContainsSecret(s.Resources[len(s.Resources)-1].Inputs), nil
		})
		assert.Equal(t, !isVisible, stacks[0].Value)
	}
}

func TestRunSelectsLatestSnapshots(t *testing.T) {
	for name, c := range map[string]struct {
		first, second                         string
		expectedStacks, expectedSkippedSource string
	}{
		"later update":               {newState("a", "x", 2030, role), newState("a", "x", 2031, role, unrelated), "a/prod", "0"},
		"identical copy":             {newState("a", "x", 2030, role), newState("a", "x", 2030, role), "a/prod", "1"},
		"backup before state delete": {newState("a", "x", 2030, attachment, unrelated), newState("a", "x", 2030, attachment), "a/prod", "0"},
		"two backends":               {newState("a", "x", 2030, role), newState("a", "y", 2031, unrelated), "a/prod in 0,a/prod in 1", ""},
	} {
		sources, _ := newSources(c.first, c.second)
		result := runAudit(t, sources)
		var stacks, skipped []string
		for _, stack := range result.Stacks {
			stacks = append(stacks, stack.Resolver.Name)
		}
		for _, source := range result.Skipped {
			skipped = append(skipped, source.Location)
		}
		assert.Equal(t, c.expectedStacks, strings.Join(stacks, ","), name)
		assert.Equal(t, c.expectedSkippedSource, strings.Join(skipped, ","), name)
		assert.Empty(t, result.Diagnostics, name)
	}
}

func TestExemptionMatchesStackThatSharesItsName(t *testing.T) {
	var exemptions diagnostic.Exemptions
	require.NoError(t, exemptions.Add(diagnostic.Exemption{Policy: "ownership-conflict", Stack: "a/prod", Reason: "moving"}))
	sources, _ := newSources(newState("a", "x", 2030, role), newState("a", "y", 2030, attachment))
	result := Run(t.Context(), sources, Options{Catalog: catalog.Builtin()}, diagnostic.Settings{FindExemption: exemptions.Find})
	assert.Empty(t, result.Diagnostics)
	require.Len(t, result.Exempted, 1)
	assert.Equal(t, "a/prod in 0", result.Exempted[0].Locations[0].Stack)
}

func TestFailedSourceHidesNoOther(t *testing.T) {
	sources, _ := newSources(newState("a", "a", 2030, role, attachment), "{}", "{}", "", "", "")
	errDenied := errors.New("denied")
	sources[0].StackName, sources[2].Required, sources[3].Err = "acme/a/prod", true, errDenied
	sources[4].Open = func(context.Context) (io.ReadCloser, error) { return nil, errDenied }
	sources[5].Open = func(context.Context) (io.ReadCloser, error) { panic("fault") }
	result := runAudit(t, sources)
	assert.Equal(t, "acme/a/prod", result.Diagnostics[0].Locations[0].Stack)
	assert.Len(t, result.Skipped, 1)
	require.Len(t, result.Failed, 4)
	assert.Equal(t, []SourceError{{"3", errDenied}, {"4", errDenied}}, result.Failed[1:3])
}

func TestMapStacksReadsRemoteSourcesInParallel(t *testing.T) {
	options := Options{Catalog: catalog.Builtin()}
	synctest.Test(t, func(t *testing.T) {
		var sources []statefile.Source
		for i := range remoteConcurrency {
			sources = append(sources, statefile.Source{Location: fmt.Sprint(i), Remote: true, Open: func(context.Context) (io.ReadCloser, error) {
				time.Sleep(time.Second)
				return io.NopCloser(strings.NewReader(newState(fmt.Sprint("p", i), "x", 2030, unrelated))), nil
			}})
		}
		var lastReadCount atomic.Int64
		options.ReportProgress = func(readCount, _ int) { lastReadCount.Store(int64(readCount)) }
		start := time.Now()
		stacks, omissions := MapStacks(t.Context(), sources, options, func(_ Stack, claims []*ownership.Claim) (int, error) { return len(claims), nil })
		assert.Equal(t, time.Second, time.Since(start)) // of the fake clock
		assert.Zero(t, omissions)
		require.Len(t, stacks, remoteConcurrency)
		assert.Positive(t, stacks[0].Value, "the callback gets claims that no diagnostic needs")
		assert.EqualValues(t, remoteConcurrency, lastReadCount.Load())
	})
}
