package inventory

import (
	"flag"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/ownership"
)

var benchmarkStackCount = flag.Int("stacks", 1000, "the number of stacks in the benchmark's inventory")

// BenchmarkPreview compares the pack's work on a stack of 1,000 resources without and with an inventory: one pass per
// resource and one for the whole stack.
func BenchmarkPreview(b *testing.B) {
	const resourceCount = 1000
	for _, scenario := range []struct {
		name        string
		sharesNames bool
	}{{"one-account", false}, {"same-names-in-every-account", true}} {
		b.Run(scenario.name, func(b *testing.B) {
			path := writeStacks(b, generateStacks(*benchmarkStackCount, resourceCount, scenario.sharesNames))
			local := slices.Collect(generateStacks(1, resourceCount, scenario.sharesNames))[0]
			info, err := os.Stat(path)
			require.NoError(b, err)
			runtime.GC()
			runPasses := func(inventory *Inventory) {
				for _, batchSize := range []int{1, resourceCount} {
					var index ownership.Index
					var view *View
					if inventory != nil {
						view = inventory.NewView(catalog.Builtin(), local.name, createdAt)
					}
					claims := ownership.NewResolver(catalog.Builtin(), local.name).ExtractAllClaims(local.resources)
					for start := 0; start < len(claims); start += batchSize {
						batch := claims[start:min(start+batchSize, len(claims))]
						if view != nil {
							external, err := view.FindClaims(batch)
							if err != nil || len(external) > 0 {
								b.Fatalf("found %d claims, expected none; error: %v", len(external), err)
							}
						}
						for _, claim := range batch {
							index.Add(claim)
						}
					}
				}
			}
			b.Run("without-inventory", func(b *testing.B) {
				for b.Loop() {
					runPasses(nil)
				}
			})
			b.Run("with-inventory", func(b *testing.B) {
				for b.Loop() {
					inventory, err := Open(b.Context(), path)
					require.NoError(b, err)
					runPasses(inventory)
					require.NoError(b, inventory.Close())
				}
				b.ReportMetric(float64(info.Size())/1e6, "file-MB")
			})
		})
	}
}
