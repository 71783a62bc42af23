package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/policies"
	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/policytest"
	"github.com/truce-iac/truce/internal/testing/simcloud"
	"github.com/truce-iac/truce/transforms"
)

// runPassingPlan returns what a passing plan prints before its last line.
func runPassingPlan(t *testing.T, preview string) string {
	t.Helper()
	actual := runTruce(preview, "plan")
	require.Equal(t, exitClean, actual.code, actual)
	return strings.TrimSpace(actual.stdout[:strings.LastIndex(strings.TrimSpace(actual.stdout), "\n")+1])
}

func TestPlanShowsOneEditAmongReorderedStatements(t *testing.T) {
	buildDocument := func(edited bool) props {
		var list []any
		for i := range 20 {
			actions := []any{"s3:GetObject", "s3:ListBucket"}
			if edited && i == 7 {
				actions = append(actions, "s3:DeleteObject")
			}
			list = append(list, props{"Effect": "Allow", "Action": actions, "Resource": fmt.Sprintf("arn:aws:s3:::b%d/*", i)})
		}
		doc := props{"Version": "2012-10-17", "Statement": list}
		if edited {
			return policytest.Shuffle(rand.New(rand.NewPCG(5, 5)), doc).(props)
		}
		return doc
	}
	other := buildPolicy("sqs:SendMessage")
	orderList := func(reversed bool, list ...any) []any {
		if reversed {
			slices.Reverse(list)
		}
		return list
	}
	for name, body := range map[string]func(d declareFunc, edited bool){
		"aws-native list": func(d declareFunc, edited bool) {
			d(nativeRole, "worker", props{"policies": orderList(edited,
				props{"policyName": "data", "policyDocument": buildDocument(edited)}, props{"policyName": "jobs", "policyDocument": other})})
		},
		"pulumi-aws list": func(d declareFunc, edited bool) {
			d(awsRole, "worker", props{"inlinePolicies": orderList(edited,
				props{"name": "data", "policy": encodeJSON(buildDocument(edited))}, props{"name": "jobs", "policy": encodeJSON(other)})})
		},
		"separate resource": func(d declareFunc, edited bool) {
			d(awsInline, "data", props{"role": d(awsRole, "worker", nil), "name": "data", "policy": encodeJSON(buildDocument(edited))})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newLiveStack(t, harness.Options{})
			s.runUp(func(d declareFunc) { body(d, false) })
			assert.Equal(t, `Role "worker"
  ~ inline policies: "data"
      ~ statement: Allow s3:GetObject and 1 more on arn:aws:s3:::b7/*
          + Action s3:DeleteObject (grants more)`, runPassingPlan(t, s.runPreview(func(d declareFunc) { body(d, true) })))
		})
	}
}

func TestPlanShowsNetEffect(t *testing.T) {
	declareAttachments := func(d declareFunc, document props, arn string) {
		worker := d(awsRole, "worker", nil)
		d(awsAttach, "own", props{"role": worker, "policyArn": d(awsPolicy, "reader", props{"policy": encodeJSON(document)})})
		d(awsAttach, "managed", props{"role": worker, "policyArn": arn})
	}
	s := newLiveStack(t, harness.Options{})
	first := func(d declareFunc) { declareAttachments(d, buildPolicy("s3:GetObject", "s3:ListBucket"), readOnly) }
	s.runUp(first)
	for expected, body := range map[string]func(declareFunc){
		"": func(d declareFunc) { declareAttachments(d, buildPolicy("S3:listbucket", "s3:GetObject"), readOnly) },

		`Role "worker"
  + managed policy attachments: "` + admin + `"
  - managed policy attachments: "` + readOnly + `"`: func(d declareFunc) { declareAttachments(d, buildPolicy("s3:GetObject", "s3:ListBucket"), admin) },

		`Policy "reader", attached to Role "worker"
  ~ policy
      - statement (grants less)
          - Effect Allow
          - Action s3:ListBucket
          - Resource *`: func(d declareFunc) { declareAttachments(d, buildPolicy("s3:GetObject"), readOnly) },

		`Role "worker"
  + inline policies: "later" (not known until apply)`: func(d declareFunc) {
			first(d)
			document := d("aws:sqs/queue:Queue", "jobs", nil).ApplyT(func(string) string { return encodeJSON(buildPolicy("sqs:*")) })
			d(awsInline, "later", props{"role": s.Cloud.Objects()[1].Name, "name": "later", "policy": document})
		},
	} {
		assert.Equal(t, expected, runPassingPlan(t, s.runPreview(body)))
	}
}

func TestPlanFailsRenamesThatDeleteRemoteObject(t *testing.T) {
	document := encodeJSON(buildPolicy("s3:GetObject"))
	for name, body := range map[string]func(d declareFunc, name string, options ...pulumi.ResourceOption){
		"bucket policy": func(d declareFunc, name string, options ...pulumi.ResourceOption) {
			d(bucketPolicy, name, props{"bucket": d(awsBucket, "logs", nil), "policy": document}, options...)
		},
		"attachment": func(d declareFunc, name string, options ...pulumi.ResourceOption) {
			d(awsAttach, name, props{"role": d(awsRole, "worker", nil), "policyArn": d(awsPolicy, "reader", nil)}, options...)
		},
		"inline policy": func(d declareFunc, name string, options ...pulumi.ResourceOption) {
			d(awsInline, name, props{"role": d(awsRole, "worker", nil), "name": "data", "policy": document}, options...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newLiveStack(t, harness.Options{})
			s.runUp(func(d declareFunc) { body(d, "old") })
			renamed := func(d declareFunc) { body(d, "new") }
			for _, flags := range [][]string{planFlags, {"--json"}, append([]string{"--refresh"}, planFlags...)} {
				actual := runTruce(s.runPreview(renamed, flags...), "plan")
				assert.Equal(t, exitFound, actual.code, flags)
				assert.Contains(t, actual.stdout, `pulumi.Aliases([]pulumi.Alias{{Name: pulumi.String("old")}})`, flags)
			}
			assert.Empty(t, runPassingPlan(t, s.runPreview(func(d declareFunc) { body(d, "new", pulumi.Aliases([]pulumi.Alias{{Name: pulumi.String("old")}})) })))

			require.Len(t, s.Cloud.Edges(), 1)
			s.runUp(renamed)
			assert.Empty(t, s.Cloud.Edges(), "the update confirms the finding")
		})
	}
}

func TestPlanFailsMigrationThatOrphansGrant(t *testing.T) {
	s := newLiveStack(t, harness.Options{})
	s.runUp(func(d declareFunc) { d(awsRole, "worker", props{"managedPolicyArns": []any{readOnly, admin}}) })
	migrated := func(d declareFunc) {
		d(awsAttach, "read", props{"role": d(awsRole, "worker", nil), "policyArn": readOnly})
	}
	findings := runJSONReport(t, exitFound, s.runPreview(migrated), "plan").Findings
	require.Len(t, findings, 1)
	assert.Equal(t, policies.OrphanedGrant.Name, findings[0].Policy)
	assert.Contains(t, findings[0].Message, admin)
	s.runUp(migrated)
	assert.Len(t, s.Cloud.Edges(), 2, "the update confirms the finding")
}

func TestPlanReadsPreviewsOfGuardedPrograms(t *testing.T) {
	newProgram := func(roleType string, listed []any, attachments ...string) func(declareFunc) {
		return func(d declareFunc) {
			inputs := props{}
			if listed != nil {
				inputs["managedPolicyArns"] = listed
			}
			worker := d(roleType, "worker", inputs)
			for _, name := range attachments {
				d(awsAttach, name, props{"role": worker, "policyArn": readOnly})
			}
		}
	}
	for _, roleType := range []string{awsRole, nativeRole} {
		t.Run(roleType, func(t *testing.T) {
			s := newLiveStack(t, harness.Options{})
			deploy := func(body func(declareFunc)) {
				_, err := s.Up(t.Context(), transforms.Wrap(s.buildProgram(body)), "--skip-preview")
				require.NoError(t, err)
			}
			deploy(newProgram(roleType, []any{readOnly, admin}))
			for _, edit := range []struct {
				name, expected string
				body           func(declareFunc)
			}{
				{"list to attachment", `Role "worker"` + "\n  - managed policy attachments: " + strconv.Quote(admin), newProgram(roleType, nil, "read")},
				{"rename", "", newProgram(roleType, nil, "renamed")},
				{"attachment to list", "", newProgram(roleType, []any{readOnly})},
				{"state-only delete", "", newProgram(roleType, []any{readOnly})},
			} {
				result, err := s.Preview(t.Context(), transforms.Wrap(s.buildProgram(edit.body)), planFlags...)
				require.NoError(t, err, edit.name)
				assert.Equal(t, edit.expected, runPassingPlan(t, result.Stdout), edit.name)
				deploy(edit.body)
				assert.Len(t, s.Cloud.Edges(), 1, edit.name)
			}
		})
	}
}

func TestPlanNamesProvidersThatAreNotCovered(t *testing.T) {
	group := team.buildResource("okta:index/group:Group", "staff", props{"name": "staff"})
	assert.Equal(t, []string{"okta"}, runJSONReport(t, exitClean, buildPreview([3]any{"create", nil, group}), "plan").UncoveredProviders)
	assert.Empty(t, runJSONReport(t, exitClean, buildPreview([3]any{"same", group, group}), "plan").UncoveredProviders)
}

func TestPlanPassesRenameOfAutoNamedPolicy(t *testing.T) {
	s := newLiveStack(t, harness.Options{})
	body := func(name string) func(declareFunc) {
		return func(d declareFunc) {
			d(awsInline, name, props{"role": d(awsRole, "worker", nil), "policy": encodeJSON(buildPolicy("s3:GetObject"))})
		}
	}
	s.runUp(body("old"))
	changes := runPassingPlan(t, s.runPreview(body("new")))
	assert.Contains(t, changes, `+ inline policies: "new-`)
	assert.Contains(t, changes, `- inline policies: "old-`)
	s.runUp(body("new"))
	assert.Len(t, s.Cloud.Edges(), 1)
}

func TestPlanRequiresShowSames(t *testing.T) {
	s := newLiveStack(t, harness.Options{})
	declareDuplicates := func(names ...string) func(declareFunc) {
		return func(d declareFunc) {
			worker := d(awsRole, "worker", nil)
			for _, name := range names {
				d(awsAttach, name, props{"role": worker, "policyArn": readOnly})
			}
		}
	}
	s.runUp(declareDuplicates("a", "b"))
	assert.Equal(t, exitFound, runTruce(s.runPreview(declareDuplicates("a")), "plan").code)
	actual := runTruce(s.runPreview(declareDuplicates("a"), "--json"), "plan")
	assert.Equal(t, exitError, actual.code)
	assert.Contains(t, actual.stderr, "preview again with --show-sames")
	// A plan that removes nothing does not need it, and says that others will.
	assert.Contains(t, runPassingPlan(t, s.runPreview(declareDuplicates("a", "b"), "--json")), "for lack of --show-sames")
}

func TestPlanDependsOnReplacementOrder(t *testing.T) {
	s := newLiveStack(t, harness.Options{})
	body := func(action string, options ...pulumi.ResourceOption) func(declareFunc) {
		return func(d declareFunc) {
			d(bucketPolicy, "policy", props{"bucket": d(awsBucket, "logs", nil), "policy": encodeJSON(buildPolicy(action))},
				append(options, pulumi.ReplaceOnChanges([]string{"policy"}))...)
		}
	}
	s.runUp(body("s3:GetObject"))
	actual := runTruce(s.runPreview(body("s3:PutObject")), "plan")
	assert.Equal(t, exitFound, actual.code)
	assert.Contains(t, actual.stdout, "pulumi.DeleteBeforeReplace(true)")

	actual = runTruce(s.runPreview(body("s3:PutObject"), "--json", "--show-sames"), "plan")
	assert.Equal(t, exitError, actual.code)
	assert.Contains(t, actual.stderr, "preview again with --show-replacement-steps")

	assert.Contains(t, runPassingPlan(t, s.runPreview(body("s3:PutObject", pulumi.DeleteBeforeReplace(true)))), "+ Action s3:PutObject")
	s.runUp(body("s3:PutObject"))
	assert.Empty(t, s.Cloud.Edges(), "the update confirms the finding")
}

func TestPlanRejectsFailedPreview(t *testing.T) {
	s := newLiveStack(t, harness.Options{})
	result, err := s.Preview(t.Context(), s.buildProgram(func(d declareFunc) { d(awsAttach, "incomplete", nil) }), planFlags...)
	require.Error(t, err)
	actual := runTruce(result.Stdout, "plan")
	assert.Equal(t, exitError, actual.code)
	assert.Contains(t, actual.stderr, "the preview failed")
}

func TestPlanAndAuditPrintNoSecret(t *testing.T) {
	for _, version := range []string{simcloud.NativeOld, simcloud.NativeNew} {
		t.Run(version, func(t *testing.T) {
			s := newLiveStack(t, harness.Options{})
			s.nativeVersion = version
			body := func(action string) func(declareFunc) {
				return func(d declareFunc) {
					secret := pulumi.ToSecret(buildPolicy(action + secretSentinel))
					worker := d(nativeRole, "worker", props{
						"roleName": "worker", "policies": []any{props{"policyName": "listed", "policyDocument": secret}},
					})
					d(nativeInline, "separate", props{"roleName": worker, "policyName": pulumi.ToSecret(secretSentinel), "policyDocument": secret})
					d(awsInline, "text", props{"role": worker, "name": pulumi.ToSecret(secretSentinel + "b"), "policy": pulumi.ToSecret(encodeJSON(buildPolicy(action + secretSentinel)))})
				}
			}
			emptied := func(d declareFunc) { d(nativeRole, "worker", props{"roleName": "worker"}) }
			s.runUp(body("s3:Get"))
			for _, phase := range []string{"deployed", "refreshed"} {
				for _, flags := range [][]string{nil, {"--show-secrets"}} {
					assert.NotContains(t, runInEveryFormat(t, s.exportState(flags...), "audit"), secretSentinel, phase, flags)
					for _, next := range []func(declareFunc){body("s3:Put"), emptied} {
						preview := s.runPreview(next, slices.Concat(planFlags, flags)...)
						assert.NotContains(t, runInEveryFormat(t, preview, "plan"), secretSentinel, "%s %s", phase, flags)
					}
				}
				s.runRefresh()
			}
		})
	}
}

func TestPlanFailsListThatRemovesEntryOutsideItsState(t *testing.T) {
	for name, list := range map[string]func(d declareFunc) pulumi.StringOutput{
		"aws-native": func(d declareFunc) pulumi.StringOutput {
			return d(nativeRole, "worker", props{"managedPolicyArns": []any{readOnly}})
		},
		"exclusive": func(d declareFunc) pulumi.StringOutput {
			worker := d(nativeRole, "worker", nil)
			d("aws:iam/rolePolicyAttachmentsExclusive:RolePolicyAttachmentsExclusive", "all",
				props{"roleName": worker, "policyArns": []any{readOnly}})
			return worker
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newLiveStack(t, harness.Options{})
			s.runUp(func(d declareFunc) { d(nativePolicy, "reader", props{"roles": []any{d(nativeRole, "worker", nil)}}) })
			listing := func(d declareFunc) { d(nativePolicy, "reader", props{"roles": []any{list(d)}}) }
			findings := runJSONReport(t, exitFound, s.runPreview(listing), "plan").Findings
			require.Len(t, findings, 1)
			assert.Contains(t, findings[0].Message, `removes ManagedPolicy "reader" from the managed policy attachments of Role "worker"`)
			s.runUp(listing)
			require.Len(t, s.Cloud.Edges(), 1)
			assert.Equal(t, readOnly, s.Cloud.Edges()[0].Member, "the update confirms the finding")
		})
	}
}
