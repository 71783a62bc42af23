package transforms_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/history"
	"github.com/truce-iac/truce/internal/testing/simcloud"
	"github.com/truce-iac/truce/transforms"
)

// Each fixture has a state that the release with record version 1 wrote, exported with --show-secrets and without source
// positions, and the simulated cloud's contents. Before its last refresh, another stack attached ReadOnlyAccess to the
// role. In the "pending" fixtures, the last update dropped the role's managedPolicyArns and failed.
func TestVersion1RecordUpgradesWithoutLoss(t *testing.T) {
	t.Parallel()
	const (
		adminARN   = "arn:aws:iam::aws:policy/AdministratorAccess"
		foreignARN = "arn:aws:iam::aws:policy/ReadOnlyAccess"
		readerARN  = "arn:aws:iam::123456789012:policy/reader"
	)
	var (
		role          = history.Resource{Type: history.NativeRole, Name: "worker", PhysicalName: "worker"}
		policy        = history.Resource{Type: history.NativePolicy, Name: "reader", PhysicalName: "reader"}
		bridgedRole   = history.Resource{Type: history.Token(simcloud.Bridged, "Role"), Name: "worker", PhysicalName: "worker"}
		bridgedPolicy = history.Resource{Type: history.Token(simcloud.Bridged, "Policy"), Name: "reader", PhysicalName: "reader"}
		unattached    = history.Program{policy, role}
		policySide    = history.Program{role, policy.With("roles", history.Refs("worker")...)}
	)
	for _, c := range []struct {
		name, fixture, nativeVersion string
		program                      history.Program
		expectedRevoked              []string
	}{
		{"unchanged", "policy-side-1.63", simcloud.NativeOld, policySide, nil},
		{"policy drops its list", "policy-side-1.63", simcloud.NativeOld, unattached, []string{readerARN}},
		{"role drops its list", "role-side-1.74", simcloud.NativeNew, unattached, []string{adminARN, readerARN}},
		{"ownership transfer", "role-side-1.74", simcloud.NativeNew, policySide, []string{adminARN}},
		{"pending on 1.63", "pending-native-1.63", simcloud.NativeOld, unattached, []string{adminARN, readerARN}},
		{"pending on 1.74", "pending-native-1.74", simcloud.NativeNew, unattached, []string{adminARN, readerARN}},
		{"pending on pulumi-aws", "pending-bridged", simcloud.NativeNew, history.Program{bridgedPolicy, bridgedRole}, []string{adminARN, readerARN}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			ctx, stack := t.Context(), harness.ForTest(t, harness.Options{})
			content, err := os.ReadFile(filepath.Join("testdata", "version1", c.fixture+".json"))
			require.NoError(t, err)
			var fixture map[string]jsontext.Value
			require.NoError(t, json.Unmarshal(content, &fixture))
			require.NoError(t, json.Unmarshal(fixture["cloud"], stack.Cloud))
			require.NoError(t, stack.Import(ctx, fixture["state"]))
			require.Contains(t, stack.Cloud.Members(simcloud.Object{Kind: simcloud.Role, Name: "worker"}, simcloud.Attached), foreignARN)

			program := transforms.Wrap(c.program.Func(c.nativeVersion))
			_, err = stack.Up(ctx, program)
			require.NoError(t, err)
			edges := stack.Cloud.Edges()
			_, err = stack.Up(ctx, program, "--refresh", "--skip-preview")
			require.NoError(t, err)
			assert.Equal(t, edges, stack.Cloud.Edges(), "the first update does everything")

			var revoked []string
			for _, event := range stack.Cloud.Events() {
				if event.Op == simcloud.Unlink {
					revoked = append(revoked, event.Edge.Member)
				}
			}
			assert.ElementsMatch(t, c.expectedRevoked, revoked)
			assert.False(t, slices.ContainsFunc(edges, func(e simcloud.Edge) bool { return slices.Contains(revoked, e.Member) }))
		})
	}
}
