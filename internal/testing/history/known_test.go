package history_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/testing/history"
)

func TestKnownHistoriesUnwrappedEndAsWithTheRealProvider(t *testing.T) {
	for _, c := range history.Known() {
		t.Run(c.Name+"/"+c.NativeVersion, func(t *testing.T) {
			t.Parallel()
			result, err := history.Runner{OpenStack: history.OpenCLIStack}.Run(t.Context(), c.History)
			require.NoError(t, err)
			assert.Equal(t, c.Unwrapped, result.Outcome, "%s\n%s", c.History, result)
		})
	}
}
