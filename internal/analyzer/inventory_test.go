package analyzer

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/config"
	"github.com/truce-iac/truce/internal/inventory"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/policies"
	"github.com/truce-iac/truce/internal/resource"
)

// writeRoleInventory writes an inventory in which a stack's role "worker" lists no policy.
func writeRoleInventory(t *testing.T, stackName string, age time.Duration) string {
	t.Helper()
	resolver, writer := ownership.NewResolver(catalog.Builtin(), stackName), inventory.NewWriter(time.Now().Add(-age))
	resources := []*resource.Resource{{
		URN: "urn:pulumi:dev::platform::" + bridgedRoleType + "::worker", Type: bridgedRoleType,
		Inputs:  properties{"name": "worker", "managedPolicyArns": []any{}},
		Outputs: properties{"arn": "arn:aws:iam::111111111111:role/worker"},
	}}
	stack, err := writer.EncodeStack(resolver, resources, resolver.ExtractAllClaims(resources))
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "truce.inventory")
	require.NoError(t, writer.WriteFile(path, []*inventory.EncodedStack{stack}))
	return path
}

func TestConflictWithInventoryIsReportedOnce(t *testing.T) {
	t.Setenv(inventory.LocationVariable, writeRoleInventory(t, "platform/dev", 5*time.Hour))
	attachment := newState(t, attachmentType, "a", properties{"role": "worker", "policyArn": readOnlyARN})
	for _, isDeploying := range []bool{true, false} {
		violations, notes := runOperation(t, isDeploying, attachment)
		require.Len(t, violations, 1)
		assert.Equal(t, attachment.GetUrn(), violations[0].GetUrn())
		assert.Contains(t, violations[0].GetMessage(), "stack platform/dev is 5 hours old")
		assert.Empty(t, notes)
	}
}

func TestOwnStaleInventoryOnlyStatesItsAge(t *testing.T) {
	t.Setenv(inventory.LocationVariable, writeRoleInventory(t, "acme/demo/dev", 9*24*time.Hour))
	violations, notes := runOperation(t, true, newState(t, attachmentType, "a", properties{"role": "worker", "policyArn": readOnlyARN}))
	assert.Empty(t, violations)
	assert.Contains(t, notes, "is 9 days old")
}

func TestMissingInventoryFailsOnlyMandatoryPolicy(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing")
	attachment := newState(t, attachmentType, "a", properties{"role": "worker", "policyArn": readOnlyARN})
	for level, expected := range map[string]codes.Code{"mandatory": codes.FailedPrecondition, "advisory": codes.OK} {
		cfg, err := config.Parse(fmt.Appendf(nil, `{"ownership-conflict": {"enforcementLevel": %q, "inventory": %q}}`, level, path), policies.ListNames())
		require.NoError(t, err)
		var notes strings.Builder
		s := newServer(Options{Config: cfg}, &notes)
		_, err = s.ConfigureStack(t.Context(), &pulumirpc.AnalyzerStackConfigureRequest{Project: "demo", Stack: "dev"})
		require.NoError(t, err)
		_, err = s.Analyze(t.Context(), &pulumirpc.AnalyzeRequest{Urn: attachment.GetUrn(), Type: attachmentType, Properties: attachment.GetProperties()})
		assert.Equal(t, expected, status.Code(err), level)
		_, err = s.AnalyzeStack(t.Context(), &pulumirpc.AnalyzeStackRequest{Resources: []*pulumirpc.AnalyzerResource{attachment}})
		assert.Equal(t, expected, status.Code(err), level)
		assert.Contains(t, fmt.Sprint(err, &notes), path, level)
	}
}
