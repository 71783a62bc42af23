package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/testing/simcloud"
	"github.com/truce-iac/truce/transforms"
)

func TestCorrectProgramsAreQuietInEveryPhase(t *testing.T) {
	for name, p := range map[string]pulumi.RunFunc{
		"policy's side":      newOneSideProgram(simcloud.NativeNew, nil),
		"policy's side 1.63": newOneSideProgram(simcloud.NativeOld, nil, ignorePolicies),
		"role's side 1.63": newProgram(simcloud.NativeOld, func(declare declareFunc) {
			reader := declare(nativePolicyType, "reader", nil, pulumi.IgnoreChanges([]string{"roles"}))
			declare(nativeRoleType, "worker", pulumi.Map{"managedPolicyArns": newArray(reader.PolicyARN, pulumi.String(readOnlyARN))})
		}),
		"pulumi-aws": newProgram("", func(declare declareFunc) {
			worker, a, b := declare(bridgedRoleType, "worker", nil), declare(bridgedPolicyType, "a", nil), declare(bridgedPolicyType, "b", nil)
			declare(inlinePolicyType, "inline", pulumi.Map{"role": worker.ID()})
			declare(exclusiveType, "exclusive", pulumi.Map{"roleName": worker.Name, "policyArns": newArray(a.ARN, b.ARN)}, pulumi.DependsOn([]pulumi.Resource{
				declare(attachmentType, "a", pulumi.Map{"role": worker.Name, "policyArn": a.ARN}),
				declare(attachmentType, "b", pulumi.Map{"role": worker.Name, "policyArn": b.ARN}),
			}))
		}),
		"mixed": newProgram(simcloud.NativeOld, func(declare declareFunc) {
			worker, reader := declare(nativeRoleType, "worker", nil, ignorePolicies), declare(bridgedPolicyType, "reader", nil)
			declare(attachmentType, "a", pulumi.Map{"role": worker.RoleName, "policyArn": reader.ARN})
		}),
	} {
		t.Run(name, func(t *testing.T) {
			s := newPackStack(t)
			s.assertNoDiagnostics(p, preview)
			s.assertNoDiagnostics(p, up)
			s.assertNoDiagnostics(p, append(up, "--refresh"))
			s.assertNoDiagnostics(nil, analyze)
			s.assertNoDiagnostics(p, append(preview, "--target", "**Stack::demo-dev"))
		})
	}
}

func TestConflictsAreFoundOnFirstPreview(t *testing.T) {
	for name, c := range map[string]struct {
		program  pulumi.RunFunc
		expected string
	}{
		"both sides": {newBothSidesProgram(), conflict},
		"unguarded":  {newOneSideProgram(simcloud.NativeOld, nil), "mandatory unguarded-side"},
		"unguarded, by an unknown ARN": {newProgram(simcloud.NativeOld, func(declare declareFunc) {
			declare(nativeRoleType, "worker", pulumi.Map{"managedPolicyArns": newArray(declare(nativePolicyType, "reader", nil).PolicyARN)})
		}), "mandatory unguarded-side"},
		"both sides, no conflict": {newProgram(simcloud.NativeNew, func(declare declareFunc) {
			declare(nativeRoleType, "worker", pulumi.Map{"managedPolicyArns": pulumi.Array{}})
			declare(nativePolicyType, "reader", pulumi.Map{"roles": pulumi.Array{}})
		}), "mandatory attachments-on-both-sides"},
		"pulumi-aws duplicates": {newProgram("", func(declare declareFunc) {
			worker, reader := declare(bridgedRoleType, "worker", nil), declare(bridgedPolicyType, "reader", nil)
			for _, name := range []string{"a", "b", "c"} {
				declare(attachmentType, name, pulumi.Map{"role": worker.Name, "policyArn": reader.ARN})
			}
		}), conflict},
		"mixed": {newProgram(simcloud.NativeNew, func(declare declareFunc) {
			worker := declare(nativeRoleType, "worker", pulumi.Map{"managedPolicyArns": pulumi.Array{}})
			declare(attachmentType, "a", pulumi.Map{"role": worker.ID(), "policyArn": pulumi.String(readOnlyARN)})
		}), conflict},
	} {
		t.Run(name, func(t *testing.T) { newPackStack(t).assertViolations(c.program, preview, c.expected) })
	}
}

func TestUpDoesNotCreateSecondWriter(t *testing.T) {
	s := newPackStack(t)
	assert.Contains(t, s.assertViolations(newBothSidesProgram(), up, conflict), `Role "worker" will detach ManagedPolicy "reader"`)
	require.Len(t, s.Cloud.Objects(), 1)
	assert.Equal(t, simcloud.Role, s.Cloud.Objects()[0].Kind)
}

func TestAnalyzeFindsDeployedConflictAndGivesBothFixes(t *testing.T) {
	s := newPackStack(t)
	s.requireSuccess(s.Up(t.Context(), newBothSidesProgram(), "--skip-preview"))
	s.requireSuccess(s.Refresh(t.Context(), nil))
	assert.Contains(t, s.assertViolations(nil, analyze, conflict), "Or if the program does not set")
}

func TestUndeclaredGrantAfterRefresh(t *testing.T) {
	s, p := newPackStack(t), newOneSideProgram(simcloud.NativeNew, nil, ignorePolicies)
	s.assertNoDiagnostics(p, up)
	edge := s.Cloud.Edges()[0]
	edge.Member = readOnlyARN
	require.NoError(t, s.Cloud.Link(edge, ""))
	assert.Contains(t, s.assertViolations(p, append(up, "--refresh"), "advisory undeclared-grant"), readOnlyARN)
	s.assertViolations(nil, analyze, "advisory undeclared-grant")
}

func TestGuardedStackIsQuietThroughEdits(t *testing.T) {
	const auditARN = "arn:aws:iam::aws:policy/SecurityAudit"
	for _, version := range []string{simcloud.NativeOld, simcloud.NativeNew} {
		t.Run(version, func(t *testing.T) {
			s := newPackStack(t)
			newGuardedProgram := func(listed []string, attached map[string]string) pulumi.RunFunc {
				return transforms.Wrap(newProgram(version, func(declare declareFunc) {
					inputs := pulumi.Map{}
					if listed != nil {
						inputs["managedPolicyArns"] = pulumi.ToStringArray(listed)
					}
					worker := declare(nativeRoleType, "worker", inputs)
					for name, arn := range attached {
						declare(attachmentType, name, pulumi.Map{"role": worker.RoleName, "policyArn": pulumi.String(arn)})
					}
				}))
			}
			for _, p := range []pulumi.RunFunc{
				newGuardedProgram([]string{readOnlyARN, auditARN}, nil),
				newGuardedProgram(nil, map[string]string{"a": readOnlyARN}), // revokes one entry
				newGuardedProgram([]string{readOnlyARN}, nil),               // retires the attachment
				newGuardedProgram(nil, map[string]string{"a": readOnlyARN}),
				newGuardedProgram(nil, nil), // leaves the entry in the role's outputs
			} {
				s.assertNoDiagnostics(p, append(up, "--refresh"))
				s.assertNoDiagnostics(nil, analyze)
			}
		})
	}
}

func TestDuplicateThatIgnoresAllChangesStillConflicts(t *testing.T) {
	newPackStack(t).assertViolations(newProgram("", func(declare declareFunc) {
		inputs := pulumi.Map{"role": pulumi.String("worker"), "policyArn": pulumi.String(readOnlyARN)}
		declare(attachmentType, "a", inputs)
		declare(attachmentType, "b", inputs, pulumi.IgnoreChanges([]string{"*"}))
	}), preview, conflict)
}

func TestUntargetedCreateGivesNoClaim(t *testing.T) {
	s := newPackStack(t)
	p := newProgram(simcloud.NativeOld, func(declare declareFunc) {
		declare(nativeRoleType, "worker", pulumi.Map{"roleName": pulumi.String("worker"), "managedPolicyArns": pulumi.Array{}})
		declare(nativePolicyType, "reader", pulumi.Map{"roles": newArray(pulumi.String("worker"))})
	})
	s.assertNoDiagnostics(p, append(preview, "--target", urnPrefix+nativePolicyType+"::reader"))
	s.assertNoDiagnostics(p, append(up, "--target", urnPrefix+nativeRoleType+"::worker"))
	s.assertViolations(p, preview, conflict)
}

// Pulumi sends an untargeted resource's old inputs, and nothing tells them from the program's.
func TestOwnershipTransferNeedsBothSidesTargeted(t *testing.T) {
	s := newPackStack(t)
	s.assertNoDiagnostics(newProgram("", func(declare declareFunc) {
		declare(bridgedRoleType, "worker", pulumi.Map{"managedPolicyArns": newArray(pulumi.String(readOnlyARN))})
	}), up)
	moved := newProgram("", func(declare declareFunc) {
		declare(attachmentType, "a", pulumi.Map{"role": declare(bridgedRoleType, "worker", nil).Name, "policyArn": pulumi.String(readOnlyARN)})
	})
	s.assertViolations(moved, append(preview, "--target", "**::a"), conflict)
	s.assertNoDiagnostics(moved, append(preview, "--target", "**::a", "--target", "**::worker"))
}

func TestReadOrRemovedResourceIsNoWriter(t *testing.T) {
	s := newPackStack(t)
	attach := func(name string, read bool) pulumi.RunFunc {
		return func(ctx *pulumi.Context) error {
			if read {
				if err := ctx.ReadResource(nativeRoleType, "seen", pulumi.ID("worker"), nil, &resourceDeclaration{}, pulumi.Version(simcloud.NativeOld)); err != nil {
					return err
				}
			}
			return newProgram("", func(declare declareFunc) {
				declare(attachmentType, name, pulumi.Map{"role": pulumi.String("worker"), "policyArn": pulumi.String(readOnlyARN)})
			})(ctx)
		}
	}
	require.NoError(t, s.Cloud.Create(simcloud.Object{Kind: simcloud.Role, Name: "worker"}, document))
	s.assertNoDiagnostics(attach("old", true), up)
	s.assertNoDiagnostics(nil, analyze)
	s.assertNoDiagnostics(attach("old", true), append(preview, "--refresh"))
	s.assertNoDiagnostics(attach("new", false), preview)
	s.assertNoDiagnostics(attach("new", false), append(preview, "--target", urnPrefix+attachmentType+"::new"))
}

func TestLevelsAndExemptions(t *testing.T) {
	s := newPackStack(t)
	exempt := func(scope string) string {
		return `{"ownership-conflict": {"exemptions": [{` + scope + `, "reason": "moving in March"}]}}`
	}
	const exemptedNote = `truce: exempted: ownership-conflict on Role "worker": moving in March`
	for text, expected := range map[string][]string{
		`{"all": "advisory"}`:                                         {"advisory ownership-conflict"},
		`{"ownership-conflict": "disabled"}`:                          {"mandatory attachments-on-both-sides"},
		`{"all": "disabled", "removes-declared": {"exemptions": []}}`: nil,
		`{"all": "disabled", "ownership-conflict": "remediate"}`:      {conflict},
		exempt(`"stack": "dev", "expires": "2020-01-01"`):             {conflict},
		exempt(`"stack": "other/demo/dev"`):                           {conflict},
	} {
		s.writeConfig(text)
		assert.NotContains(t, s.assertViolations(newBothSidesProgram(), preview, expected...), exemptedNote)
	}
	s.writeConfig(exempt(`"urn": "*::reader"`))
	assert.Contains(t, s.assertViolations(newBothSidesProgram(), up), exemptedNote)
	s.writeConfig(exempt(`"stack": "organization/demo/dev"`))
	assert.Contains(t, s.assertViolations(newBothSidesProgram(), preview), exemptedNote)
	assert.Contains(t, s.assertViolations(nil, analyze), exemptedNote)
}

func TestMisspeltConfigurationFailsRun(t *testing.T) {
	s := newPackStack(t)
	for text, expected := range map[string]string{
		`{"ownership-conflicts": "advisory"}`:                                  `unknown policy "ownership-conflicts"; did you mean "ownership-conflict"?`,
		`{"unguarded-side": {"exemption": []}}`:                                `unknown key "exemption"; did you mean "exemptions"?`,
		`{"unguarded-side": {"exemptions": [{"stack": "dev", "reson": "x"}]}}`: `unknown key "reson"; did you mean "reason"?`,
		`{"ungarded-side": {"exemptions": []}}`:                                `a policy's name is misspelt`,
	} {
		s.writeConfig(text)
		_, err := s.Preview(t.Context(), newOneSideProgram(simcloud.NativeNew, nil), s.flags...)
		assert.ErrorContains(t, err, expected)
	}
}

func TestOwnRelationships(t *testing.T) {
	s := newPackStack(t)
	s.writeConfig(`{"ownership-conflict": {"kinds": [{"name": "team", "scope": "global"}], "relationships": [
		{"id": "team-lead", "what": "lead", "subject": "team", "writers": [{"type": "acme:index:Lead", "mode": "slot", "subject": "{team}"}]}]}}`)
	s.assertViolations(func(ctx *pulumi.Context) error {
		for _, name := range []string{"ann", "bob"} {
			err := ctx.RegisterComponentResourceV2("acme:index:Lead", name, pulumi.Map{"team": pulumi.String("ops")}, &pulumi.ResourceState{})
			if err != nil {
				return err
			}
		}
		return nil
	}, preview, conflict)
}

func TestUncheckedResourcesAreListed(t *testing.T) {
	s := newPackStack(t)
	out := s.assertViolations(newProgram("", func(declare declareFunc) {
		derived := pulumi.Sprintf("%s-%s", declare(bridgedRoleType, "a", nil).ARN, declare(bridgedRoleType, "b", nil).ARN)
		for i := range 8 {
			declare(attachmentType, fmt.Sprint("x", i), pulumi.Map{"role": derived, "policyArn": pulumi.String(readOnlyARN)})
		}
	}), preview)
	assert.Contains(t, out, `truce: not checked: RolePolicyAttachment "x0": role is not known yet`)
	assert.Contains(t, out, "truce: not checked: 3 more")
}

func TestSecretsAreRedactedAndControlCharactersEscaped(t *testing.T) {
	s := newPackStack(t)
	p := newProgram("", func(declare declareFunc) {
		worker := declare(bridgedRoleType, "worker", pulumi.Map{"managedPolicyArns": pulumi.Array{}})
		declare(inlinePolicyType, "a", pulumi.Map{"role": worker.Name})
		declare(attachmentType, "b<{%fg 1%}>\x1b[2J", pulumi.Map{"role": worker.Name, "policyArn": pulumi.ToSecret(readOnlyARN)})
	})
	_, message, _ := strings.Cut(s.assertViolations(p, preview, conflict), `Role "worker" will`)
	message, _, _ = strings.Cut(message, "\n\n")
	assert.Contains(t, message, "detach [secret]")
	assert.Contains(t, message, `b\x3c{%fg 1%}>\x1b[2J`)
	assert.NotContains(t, message, "\x1b")
	assert.NotContains(t, message, "ReadOnlyAccess")
}

func TestLakeFormationColumns(t *testing.T) {
	s := newPackStack(t)
	grants := func(open, optIn bool, columns ...string) pulumi.RunFunc {
		return newProgram("", func(declare declareFunc) {
			orders := pulumi.Map{"databaseName": pulumi.String("sales"), "name": pulumi.String("orders")}
			analyst := declare(bridgedRoleType, "analyst", nil)
			declare(permissionsType, "columns", pulumi.Map{
				"principal": analyst.ARN, "permissions": newArray(pulumi.String("SELECT")),
				"tableWithColumns": pulumi.Map{
					"databaseName": orders["databaseName"], "name": orders["name"], "columnNames": pulumi.ToStringArray(columns),
				},
			}, pulumi.DeleteBeforeReplace(true))
			if open {
				declare(permissionsType, "legacy", pulumi.Map{
					"principal": pulumi.String("IAM_ALLOWED_PRINCIPALS"), "permissions": newArray(pulumi.String("ALL")), "table": orders,
				})
			}
			if optIn {
				declare(optInType, "analyst", pulumi.Map{
					"principals": newArray(pulumi.Map{"dataLakePrincipalIdentifier": analyst.ARN}), "resourceDatas": newArray(pulumi.Map{"table": orders}),
				})
			}
		})
	}
	const unrevocable = "mandatory lakeformation-unrevocable-grant"
	s.assertNoDiagnostics(grants(true, true, "a", "b"), preview)
	for _, columns := range [][]string{{"a", "b"}, {"a", "b", "c"}, {"a"}} {
		s.assertViolations(grants(true, false, columns...), preview, unrevocable)
		s.assertNoDiagnostics(grants(false, false, columns...), up)
		i := slices.IndexFunc(s.Cloud.Objects(), func(o simcloud.Object) bool { return o.Kind == simcloud.Role })
		assert.Equal(t, columns, s.Cloud.Columns(simcloud.ARN("", simcloud.Role, "", s.Cloud.Objects()[i].Name), "sales", "orders"))
	}
}
