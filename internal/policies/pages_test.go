package policies

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pages "github.com/truce-iac/truce/docs/policies"
	"github.com/truce-iac/truce/internal/diagnostic"
)

// Each page's example is also a program here, and the page must show the diagnostic that it gives.
func TestEveryPolicyHasCurrentPage(t *testing.T) {
	readOnly := []any{"arn:aws:iam::aws:policy/ReadOnlyAccess"}
	examples := map[*Policy]program{
		OwnershipConflict:      {newNativeRole("worker", readOnly), newNativePolicy("reader", toWorker)},
		AttachmentsOnBothSides: {newNativeRole("auditor", readOnly), newNativeRole("worker", nil), newNativePolicy("reader", toWorker)},
		UnguardedSide:          {withVersion("1.63.0", newNativeRole("worker", nil)), newNativePolicy("reader", toWorker)},
		UndeclaredGrant: {
			withIgnoredList(newNativeRole("worker", nil), readerARN[0], "arn:aws:iam::aws:policy/AdministratorAccess"),
			newNativePolicy("reader", toWorker),
		},
		UnrevocableGrant: {newGrant("legacy", allowedPrincipals.text, "table", newTable("sales", "orders")), newColumnGrant("analyst", "ann", "a", "b")},
	}
	for _, p := range All {
		page, err := pages.Page(p.Name)
		require.NoError(t, err)
		words := strings.Join(strings.Fields(page), " ")
		for _, part := range []string{"# " + p.Name, p.Summary, "Default level: " + p.DefaultLevel.String(), "## Example", "## Why", "## How to fix"} {
			assert.Contains(t, words, part)
		}
		if p.NeedsEffects {
			continue // its example is a preview
		}
		diagnostics := runPolicies(diagnostic.Settings{}, examples[p]).Diagnostics
		require.Len(t, diagnostics, 1, p.Name)
		assert.Equal(t, p.Name, diagnostics[0].Policy)
		_, pasted, _ := strings.Cut(page, "```text\n")
		pasted, _, _ = strings.Cut(pasted, "```")
		assert.Equal(t, strings.Fields(diagnostics[0].String()), strings.Fields(pasted), "the page should show:\n%s", diagnostics[0])
	}
}
