package diagnostic

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExemptionPatterns(t *testing.T) {
	worker := newLocation("worker[0]", "")
	for _, c := range []struct {
		stackPattern, urnPattern, stack string
		expected                        bool
	}{
		{"prod", "", "acme/shop/prod", true},
		{"shop/prod", "", "acme/shop/prod", true},
		{"acme/shop/prod", "", "acme/shop/prod", true},
		{"acme/shop/prod", "", "shop/prod", true},
		{"shop/*", "", "shop/prod", true},
		{"other/shop/prod", "", "acme/shop/prod", false},
		{"prod", "", "shop/preprod", false},
		{"shop", "", "shop/prod", false},
		{"s*d", "", "shop/prod", false},
		{"", worker.URN, "shop/prod", true},
		{"", "*::worker[0]", "shop/prod", true},
		{"", "urn:*:Role::w*", "shop/prod", true},
		{"", "*::worker", "shop/prod", false},
		{"", "*[0]*[0]", "shop/prod", false},
		{"", "*::worker???", "shop/prod", false},
		{"dev", "*", "shop/prod", false},
	} {
		var exemptions Exemptions
		require.NoError(t, exemptions.Add(Exemption{Policy: "p", Stack: c.stackPattern, URN: c.urnPattern, Reason: "r"}))
		worker.Stack = c.stack
		assert.Equal(t, c.expected, exemptions.Find("p", worker) != nil, "%v", c)
		assert.Nil(t, exemptions.Find("other", worker))
	}
}

func TestExemptionMatchesEitherResourceOfPair(t *testing.T) {
	var exemptions Exemptions
	a, b, c := newLocation("a", ""), newLocation("b", ""), newLocation("c", "")
	exemptions.AddExactURN("p", a.URN, "r")
	assert.NotNil(t, exemptions.Find("p", a, b))
	assert.NotNil(t, exemptions.Find("p", b, a))
	assert.Nil(t, exemptions.Find("p", b, c))
}

func TestUnusedAndExpiredExemptions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2030, 6, 15, 23, 59, 59, 0, time.UTC)))
		expired := Exemption{Policy: "p", Stack: "prod", Reason: "expired", Expires: "2030-06-14"}
		unused := Exemption{Policy: "p", Stack: "prod", URN: "*::other", Reason: "unused"}
		lastDay := Exemption{Policy: "p", Stack: "prod", Reason: "last day", Expires: "2030-06-15"}
		var exemptions Exemptions
		for _, e := range []Exemption{expired, unused, lastDay} {
			require.NoError(t, exemptions.Add(e))
		}
		time.Sleep(time.Second)
		assert.Equal(t, &lastDay, exemptions.Find("p", newLocation("a", "")))
		assert.Equal(t, []Exemption{unused}, exemptions.ListUnused())
		assert.Equal(t, `p for urn "*::other" in stack "prod"`, unused.String())

		require.NoError(t, exemptions.Add(lastDay))
		assert.Equal(t, []Exemption{expired, lastDay}, exemptions.ListExpired())
	})
}
