package main

import (
	"maps"
	"slices"
	"testing"

	"github.com/pulumi/pulumi-aws/sdk/v7/go/aws/iam"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/examples/internal/exampletest"
	"github.com/truce-iac/truce/transforms"
)

func TestUnsetListIsNotEdited(t *testing.T) {
	actions, err := exampletest.CollectDecisions(program(nil))
	require.NoError(t, err)
	assert.Subset(t, actions, map[string]transforms.Action{"worker.managedPolicyArns": transforms.LeftAlone})
}

func TestInlineListWithAttachmentIsStopped(t *testing.T) {
	actions, err := exampletest.CollectDecisions(program(pulumi.StringArray{iam.ManagedPolicyReadOnlyAccess}))
	var stop *transforms.StopError
	require.ErrorAs(t, err, &stop)
	assert.Contains(t, slices.Collect(maps.Values(actions)), transforms.Stopped)
}

func TestAttachmentSurvivesRefresh(t *testing.T) { exampletest.AssertStable(t, program(nil)) }
