// Package equivalence compares Truce's equality of policy documents with that of Terraform's AWS provider.
package equivalence

import (
	"math/rand/v2"
	"testing"

	awspolicy "github.com/hashicorp/awspolicyequivalence"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/iampolicy"
	"github.com/truce-iac/truce/internal/testing/policytest"
)

const pairsPerVariation = 200

const (
	onlyTruce   = "only Truce calls them equal"
	onlyLibrary = "only the library calls them equal"
)

// documentedDisagreements holds the kinds of disagreement that docs/policy-documents.md gives a reason for.
var documentedDisagreements = map[string]string{
	"repeated value":                     onlyTruce,
	"repeated statement":                 onlyTruce,
	"case of an action":                  onlyTruce,
	"default Version":                    onlyTruce,
	"quoted number that a float changes": onlyTruce,

	"last digit":              onlyLibrary,
	"trailing zero":           onlyLibrary,
	"everyone against nobody": onlyLibrary,
	"root ARN of a service":   onlyLibrary,
	"case of Effect":          onlyLibrary,
	"case of an element":      onlyLibrary,
	"empty list":              onlyLibrary,
	"null":                    onlyLibrary,
	"malformed list":          onlyLibrary,
	"unknown key":             onlyLibrary,
}

func TestEveryDisagreementIsExplained(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	seen := map[string]string{}
	disagreements := 0
	for _, v := range policytest.Variations {
		for range pairsPerVariation {
			textA, textB := v.GeneratePair(r)
			a, err := iampolicy.FromValue(textA)
			require.NoError(t, err)
			b, err := iampolicy.FromValue(textB)
			require.NoError(t, err)
			equalByLibrary, err := awspolicy.PoliciesAreEquivalent(textA, textB)
			require.NoError(t, err)
			if a.Equal(b) == equalByLibrary {
				continue
			}
			disagreements++
			seen[v.Name] = onlyTruce
			if equalByLibrary {
				seen[v.Name] = onlyLibrary
			}
			require.Equal(t, documentedDisagreements[v.Name], seen[v.Name], "unexplained: %s\n%s\n%s", v.Name, textA, textB)
		}
	}
	assert.Equal(t, documentedDisagreements, seen, "an explanation is no longer needed")
	t.Logf("%d variations, %d pairs, %d disagreements of %d kinds",
		len(policytest.Variations), len(policytest.Variations)*pairsPerVariation, disagreements, len(seen))
}
