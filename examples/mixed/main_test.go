package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/examples/internal/exampletest"
	"github.com/truce-iac/truce/transforms"
)

func TestUnsetListIsIgnored(t *testing.T) {
	actions, err := exampletest.CollectDecisions(program)
	require.NoError(t, err)
	assert.Equal(t, transforms.Ignored, actions["worker.managedPolicyArns"])
}

func TestAttachmentSurvivesRefresh(t *testing.T) { exampletest.AssertStable(t, program) }
