package transforms_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestImportsOmitProvidersAndEngine(t *testing.T) {
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	assert.Contains(t, string(packages), "github.com/pulumi/pulumi/sdk/v3/go/pulumi")
	assert.NotRegexp(t, `pulumi/pkg/v3|pulumi-aws|internal/testing|gocloud`, string(packages))
}
