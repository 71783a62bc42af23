package cloudconformance

import (
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/testing/harness"
)

// A provider is a Terraform provider and the relationships that are tested with it.
type provider struct {
	packageName, version, terraformName string
	tokens                              map[string]string
	buildConfig                         func(apiURL string) map[string]any
	relationships                       []relationship
}

// A relationship builds the inputs of an additive writer and of an authoritative writer.
type relationship struct {
	additiveType, authoritativeType string
	// isPolicy is set if the authoritative writer is an IAM policy, whose entries are JSON text.
	isPolicy                 bool
	buildAdditiveInputs      func(target, user string) object
	buildAuthoritativeInputs func(target string, users []string) object
}

var providers = []provider{{
	packageName: "gcp", version: "10.1.0", terraformName: "google",
	tokens: map[string]string{
		"google_project_iam_member":                                "gcp:projects/iAMMember:IAMMember",
		"google_project_iam_binding":                               "gcp:projects/iAMBinding:IAMBinding",
		"google_project_iam_policy":                                "gcp:projects/iAMPolicy:IAMPolicy",
		"google_storage_bucket_iam_policy":                         "gcp:storage/bucketIAMPolicy:BucketIAMPolicy",
		"google_access_context_manager_service_perimeter":          perimeterType,
		"google_access_context_manager_service_perimeter_resource": perimeterResourceType,
		"google_pubsub_topic":                                      "gcp:pubsub/topic:Topic",
		"google_pubsub_topic_iam_member":                           "gcp:pubsub/topicIAMMember:TopicIAMMember",
		"google_pubsub_topic_iam_binding":                          "gcp:pubsub/topicIAMBinding:TopicIAMBinding",
		"google_storage_bucket_iam_member":                         "gcp:storage/bucketIAMMember:BucketIAMMember",
		"google_storage_bucket_iam_binding":                        "gcp:storage/bucketIAMBinding:BucketIAMBinding",
	},
	buildConfig: func(apiURL string) map[string]any {
		return map[string]any{
			"gcp:accessToken": "dummy", "gcp:project": "example-project",
			// Outside the default universe, the provider does not look up the token's user at a fixed host.
			"gcp:universeDomain":                     "example.invalid",
			"gcp:resourceManagerCustomEndpoint":      apiURL + "/v1/",
			"gcp:accessContextManagerCustomEndpoint": apiURL + "/v1/",
			"gcp:pubsubCustomEndpoint":               apiURL + "/v1/",
			"gcp:storageCustomEndpoint":              apiURL + "/storage/v1/",
		}
	},
	relationships: []relationship{
		newIAMRelationship("gcp:projects/iAMMember:IAMMember", "gcp:projects/iAMBinding:IAMBinding", "project"),
		newIAMRelationship("gcp:storage/bucketIAMMember:BucketIAMMember", "gcp:storage/bucketIAMBinding:BucketIAMBinding", "bucket"),
		newIAMRelationship("gcp:projects/iAMMember:IAMMember", "gcp:projects/iAMPolicy:IAMPolicy", "project"),
		newIAMRelationship("gcp:storage/bucketIAMMember:BucketIAMMember", "gcp:storage/bucketIAMPolicy:BucketIAMPolicy", "bucket"),
	},
}, {
	packageName: "github", version: "6.15.0", terraformName: "github",
	tokens: map[string]string{
		"github_team":            "github:index/team:Team",
		"github_team_members":    "github:index/teamMembers:TeamMembers",
		"github_team_membership": "github:index/teamMembership:TeamMembership",
	},
	buildConfig: func(apiURL string) map[string]any {
		return map[string]any{"github:token": "dummy", "github:owner": "example-org", "github:baseUrl": apiURL + "/", "github:writeDelayMs": "1"}
	},
	relationships: []relationship{{
		additiveType: "github:index/teamMembership:TeamMembership", authoritativeType: "github:index/teamMembers:TeamMembers",
		buildAdditiveInputs: func(target, user string) object { return object{"teamId": target, "username": user} },
		buildAuthoritativeInputs: func(target string, users []string) object {
			var members []any
			for _, user := range users {
				members = append(members, object{"username": user})
			}
			return object{"teamId": target, "members": members}
		},
	}},
}}

// newIAMRelationship accepts a binding type or a policy type as authoritativeType.
func newIAMRelationship(memberType, authoritativeType, targetInput string) relationship {
	formatMember := func(user string) string { return "user:" + user + "@example.com" }
	isPolicy := strings.HasSuffix(authoritativeType, "Policy")
	return relationship{
		additiveType: memberType, authoritativeType: authoritativeType, isPolicy: isPolicy,
		buildAdditiveInputs: func(target, user string) object {
			return object{targetInput: target, "role": "roles/viewer", "member": formatMember(user)}
		},
		buildAuthoritativeInputs: func(target string, users []string) object {
			var members []any
			for _, user := range users {
				members = append(members, formatMember(user))
			}
			if isPolicy {
				policy, _ := json.Marshal(object{"bindings": []any{object{"role": "roles/viewer", "members": members}}}, json.Deterministic(true))
				return object{targetInput: target, "policyData": string(policy)}
			}
			return object{targetInput: target, "role": "roles/viewer", "members": members}
		},
	}
}

func (p provider) omitPolicies() provider {
	p.relationships = slices.DeleteFunc(slices.Clone(p.relationships), func(r relationship) bool { return r.isPolicy })
	return p
}

// A deployment is a stack whose provider is connected to a stand-in API of its own.
type deployment struct {
	*harness.Stack
	packageName string
	api         *standInAPI
}

func startDeployment(t *testing.T, p provider) deployment {
	t.Helper()
	prefix := os.Getenv("TRUCE_CONDA_PREFIX")
	if prefix == "" || testing.Short() {
		t.Skip("starts the Terraform providers in TRUCE_CONDA_PREFIX")
	}
	executables, err := filepath.Glob(filepath.Join(prefix, "plugins", "*", "*", p.terraformName, "*", "*", "terraform-provider-*"))
	require.NoError(t, err)
	require.Len(t, executables, 1, "terraform-provider-%s in %s", p.terraformName, prefix)
	api := startAPI(t)
	bridge, err := harness.StartBridge(t.Context(), harness.BridgeOptions{
		Package: p.packageName, Version: p.version, Executable: executables[0], Tokens: p.tokens,
		Env: []string{"HTTPS_PROXY=" + api.url, "GCE_METADATA_HOST=" + api.url[len("http://"):]},
	})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, bridge.Close()) })
	return deployment{packageName: p.packageName, api: api, Stack: harness.ForTest(t, harness.Options{
		Config: p.buildConfig(api.url),
		Env:    map[string]string{"PULUMI_DEBUG_PROVIDERS": fmt.Sprintf("%s:%d", p.packageName, bridge.Port)},
	})}
}

// A writer is one resource of a program. An additive one has a single user.
type writer struct {
	name            string
	isAuthoritative bool
	users           []string
	// isOmittedForPolicy leaves the writer out of the relationships that have isPolicy.
	isOmittedForPolicy bool
}

func newMember(name, user string) writer { return writer{name: name, users: []string{user}} }

func newList(name string, users ...string) writer {
	return writer{name: name, isAuthoritative: true, users: users}
}

// formatTarget returns a name that is valid for a project, a bucket and, with GitHub, as the id of a team.
func (p provider) formatTarget(relationshipIndex, scenarioIndex int) string {
	if p.packageName == "github" {
		return fmt.Sprint(100 + scenarioIndex)
	}
	return fmt.Sprintf("example-%d-%d", relationshipIndex, scenarioIndex)
}

// buildProgram declares each scenario's writers on a target of its own, once for each relationship. Each writer depends
// on the one before it, so that the order of the writes is fixed.
func (p provider) buildProgram(scenarios ...[]writer) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		for relationshipIndex, r := range p.relationships {
			for scenarioIndex, writers := range scenarios {
				target := p.formatTarget(relationshipIndex, scenarioIndex)
				var previous []pulumi.Resource
				for _, w := range writers {
					if w.isOmittedForPolicy && r.isPolicy {
						continue
					}
					token, inputs := r.additiveType, r.buildAdditiveInputs(target, w.users[0])
					if w.isAuthoritative {
						token, inputs = r.authoritativeType, r.buildAuthoritativeInputs(target, w.users)
					}
					var registered pulumi.CustomResourceState
					if err := ctx.RegisterResource(token, target+"-"+w.name, pulumi.ToMap(inputs), &registered, pulumi.DependsOn(previous)); err != nil {
						return err
					}
					previous = []pulumi.Resource{&registered}
				}
			}
		}
		return nil
	}
}
