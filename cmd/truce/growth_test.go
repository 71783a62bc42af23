package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A stackGenerator returns the resources of a stack whose size in one dimension is n.
type stackGenerator func(n int) []any

func generateResources(n int, resource func(name string) props) (resources []any) {
	for i := range n {
		resources = append(resources, resource(fmt.Sprint("r", i)))
	}
	return resources
}

func generateDuplicates(n int) []any {
	return generateResources(n, func(name string) props { return team.buildAttachment(name, "worker") })
}

// generateSharedPolicy returns a policy that is attached to n roles, by its own list and by theirs.
func generateSharedPolicy(n int) []any {
	const arn = "arn:aws:iam::" + production + ":policy/reader"
	var names []any
	roles := generateResources(n, func(name string) props {
		names = append(names, name)
		return team.buildResource(nativeRole, name, props{"roleName": name, "managedPolicyArns": []any{arn}})
	})
	return append(roles, team.buildResource(nativePolicy, "reader", props{"roles": names}, props{"id": arn}))
}

func generateSharedRole(n int) []any {
	return append(generateResources(n, func(name string) props {
		return team.buildResource(awsInline, name, props{"role": "worker", "name": name, "policy": encodeJSON(buildPolicy("s3:" + name))})
	}), team.buildResource(awsRole, "worker", props{"name": "worker", "inlinePolicies": []any{props{"name": "own", "policy": "{}"}}}))
}

var stackGenerators = map[string]stackGenerator{"duplicates": generateDuplicates, "one policy": generateSharedPolicy, "one role": generateSharedRole}

// buildRenamePreview returns the preview of giving every resource a new logical name.
func buildRenamePreview(resources []any) string {
	var creates, deletes [][3]any
	for _, r := range resources {
		old := r.(props)
		renamed := props{"urn": old["urn"].(string) + "b", "type": old["type"], "inputs": old["inputs"], "provider": old["provider"]}
		creates, deletes = append(creates, [3]any{"create", nil, renamed}), append(deletes, [3]any{"delete", old, nil})
	}
	return buildPreview(append(creates, deletes...)...)
}

func TestThousandsWithOneCauseAreOneFinding(t *testing.T) {
	for name, resources := range stackGenerators {
		state := team.buildState(resources(5000)...)
		r := runJSONReport(t, exitFound, state, "audit")
		require.Len(t, r.Findings, 1, name)
		assert.GreaterOrEqual(t, len(r.Findings[0].URNs), 5000, name)
		assert.Less(t, len(runTruce(state, "audit").stdout), 3000, name)
	}
}

func BenchmarkGrowth(b *testing.B) {
	for name, resources := range stackGenerators {
		for _, n := range []int{500, 5000} {
			for command, input := range map[string]string{"audit": team.buildState(resources(n)...), "plan": buildRenamePreview(resources(n))} {
				b.Run(fmt.Sprintf("%s/%s/%d", command, name, n), func(b *testing.B) {
					for b.Loop() {
						require.Equal(b, exitFound, runTruce(input, command).code)
					}
				})
			}
		}
	}
}
