package examples_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/testing/harness"
)

func TestTypeScriptLoopShiftKeepsAttachmentOnlyWhenGuarded(t *testing.T) {
	// The Node.js language host comes with a Pulumi installation, and is no Go module that the harness could build.
	if _, err := exec.LookPath("pulumi-language-nodejs"); err != nil {
		t.Skip(err)
	}
	ctx, stack := t.Context(), harness.ForTest(t, harness.Options{Project: "typescript-example", Runtime: "nodejs"})
	for _, name := range []string{"Pulumi.yaml", "package.json", "index.ts"} {
		content, err := os.ReadFile("typescript/" + name)
		require.NoError(t, err)
		require.NoError(t, stack.WriteFile(name, content))
	}
	output, err := exec.CommandContext(ctx, "npm", "install", "--ignore-scripts", "--prefix", stack.Dir).CombinedOutput()
	require.NoError(t, err, string(output))
	truce, err := harness.Build(ctx, "./cmd/truce", t.TempDir())
	require.NoError(t, err)

	const remainingARN = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"
	shiftLoop := func(commandPrefix ...string) (attached []string) {
		stack.CommandPrefix = commandPrefix
		_, err := stack.Up(ctx, nil, "--skip-preview", "--config", "policyArns=null")
		require.NoError(t, err)
		require.Len(t, stack.Cloud.Edges(), 2)
		_, err = stack.Up(ctx, nil, "--config", `policyArns=["`+remainingARN+`"]`)
		require.NoError(t, err)
		for _, edge := range stack.Cloud.Edges() {
			attached = append(attached, edge.Member)
		}
		_, err = stack.Destroy(ctx, nil)
		require.NoError(t, err)
		return attached
	}
	assert.Empty(t, shiftLoop())
	assert.Equal(t, []string{remainingARN}, shiftLoop(truce, "run", "--"))
}
