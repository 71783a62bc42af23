package transforms_test

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/simcloud"
	"github.com/truce-iac/truce/transforms"
)

const (
	powerUser = "arn:aws:iam::aws:policy/PowerUserAccess"
	foreign   = "arn:aws:iam::aws:policy/SecurityAudit"
	readerARN = "arn:aws:iam::123456789012:policy/reader"
)

func declareRoleList(arns ...string) func(app) {
	return func(a app) {
		a.addRole("worker", withInput(withRoleName("worker"), "managedPolicyArns", pulumi.ToStringArray(arns)))
	}
}

func declareBridgedList(arns ...string) func(app) {
	return func(a app) { a.addBridgedRole(pulumi.Map{"managedPolicyArns": pulumi.ToStringArray(arns)}) }
}

// declareAttachments names its attachments by index.
func declareAttachments(arns ...string) func(app) {
	return func(a app) {
		worker := a.addRole("worker", withRoleName("worker"))
		for i, arn := range arns {
			a.addAttachment(fmt.Sprint("grant-", i), worker.RoleName, pulumi.String(arn))
		}
	}
}

func declareNamedAttachments(names ...string) func(app) {
	return func(a app) {
		worker := a.addBridgedRole(nil)
		for _, name := range names {
			a.addAttachment(name, worker.Name, pulumi.String(readOnly))
		}
	}
}

func declareAttachedPolicy(rolePath string) func(app) {
	return func(a app) {
		worker := a.addRole("worker", withInput(withRoleName("worker"), "path", pulumi.String(rolePath)), pulumi.DeleteBeforeReplace(true))
		a.addResource(nativePolicy, "reader", pulumi.Map{
			"managedPolicyName": pulumi.String("reader"), "policyDocument": newDocument("s3:GetObject"), "roles": newList(worker.RoleName),
		})
	}
}

// The edit histories cover these edits in far more combinations. Here each goes through the CLI with a preview, the
// policy pack and `truce plan`, beside an entry that another stack has attached since the last refresh.
func TestEverydayEditsDeployAtOnce(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	build := sync.OnceValues(func() (pack, truce string) {
		pack, err := harness.Build(t.Context(), "./policypack", directory)
		truce, truceErr := harness.Build(t.Context(), "./cmd/truce", directory)
		assert.NoError(t, errors.Join(err, truceErr))
		return pack, truce
	})
	exclusive := func(a app) {
		a.addResource("aws:iam/rolePolicyAttachmentsExclusive:RolePolicyAttachmentsExclusive", "only",
			pulumi.Map{"roleName": a.addBridgedRole(nil).Name, "policyArns": pulumi.ToStringArray([]string{admin, readOnly})})
	}
	for name, c := range map[string]struct {
		version            string
		before, after      func(app)
		expected, detached []string
	}{
		"list to attachments on 1.63": {simcloud.NativeOld, declareRoleList(admin, readOnly), declareAttachments(readOnly), []string{readOnly}, []string{admin}},
		"list to attachments on 1.74": {simcloud.NativeNew, declareRoleList(admin, readOnly), declareAttachments(readOnly), []string{readOnly}, []string{admin}},
		"dropped bridged list":        {"", declareBridgedList(admin), declareNamedAttachments(), nil, []string{admin}},
		"renamed attachment":          {"", declareNamedAttachments("old"), declareNamedAttachments("new"), []string{readOnly}, nil},
		"deleted duplicate":           {"", declareNamedAttachments("one", "two"), declareNamedAttachments("two"), []string{readOnly}, nil},
		"deleted exclusive resource":  {"", exclusive, declareNamedAttachments("reads"), []string{readOnly}, []string{admin}},
		"shifted loop": {
			simcloud.NativeNew, declareAttachments(admin, readOnly, powerUser), declareAttachments(readOnly, powerUser),
			[]string{readOnly, powerUser}, []string{admin},
		},
		"replaced role": {simcloud.NativeNew, declareAttachedPolicy("/"), declareAttachedPolicy("/moved/"), []string{readerARN}, []string{readerARN, foreign}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t, c.version)
			pack, truce := build()
			s.up(s.wrap(c.before))
			s.attachForeign()
			preview, err := s.Preview(t.Context(), s.wrap(c.after), "--json", "--show-sames", "--show-replacement-steps")
			require.NoError(t, err)
			plan := exec.CommandContext(t.Context(), truce, "plan", "-")
			plan.Stdin = bytes.NewBufferString(preview.Stdout)
			output, err := plan.CombinedOutput()
			require.NoError(t, err, "%s", output)

			s.up(s.wrap(c.after), "--policy-pack", pack)
			assert.ElementsMatch(t, append(c.expected, foreign), s.listMembers(simcloud.Attached))
			assert.ElementsMatch(t, c.detached, s.listDetached())

			// The next update at most removes a retired resource from the state.
			changes := slices.DeleteFunc(s.listChanges(s.wrap(c.after), "--refresh"), func(change harness.Change) bool {
				return change.Op == apitype.OpDelete && strings.Contains(change.URN.Name(), "~retired-")
			})
			assert.Empty(t, changes)
			s.up(s.wrap(c.after))
			assert.ElementsMatch(t, c.detached, s.listDetached())
		})
	}
}

func TestAttachmentsMoveToAList(t *testing.T) {
	runOnBothVersions(t, func(t *testing.T, s stack) {
		s.up(s.wrap(declareAttachments(admin, readOnly)))
		// A targeted update cannot apply retainOnDelete, so the next one must not rely on it.
		s.up(s.wrap(declareRoleList(readOnly)), "--target", "**::truce")
		for range 2 {
			s.up(s.wrap(declareRoleList(readOnly)))
		}
		assert.Equal(t, []string{admin}, s.listDetached())
		assert.Empty(t, s.listChanges(s.wrap(declareRoleList(readOnly)), "--refresh"))
	})
}

func TestEntryOfFailedUpdateIsRevoked(t *testing.T) {
	s := newStack(t, simcloud.NativeOld)
	s.up(s.wrap(declareAttachments()))
	s.Cloud.FailNext("later", simcloud.Create)
	_, err := s.Up(t.Context(), s.wrap(func(a app) {
		worker := a.addRole("worker", withInput(withRoleName("worker"), "managedPolicyArns", newList(pulumi.ToSecret(admin))))
		a.addRole("later", nil, pulumi.DependsOn([]pulumi.Resource{worker}))
	}), "--skip-preview")
	require.Error(t, err)
	s.attachForeign()
	s.refresh()
	result, err := s.Up(t.Context(), s.wrap(declareAttachments(), transforms.Explain()))
	require.NoError(t, err)
	assert.Equal(t, []string{foreign}, s.listMembers(simcloud.Attached))
	assert.NotContains(t, result.Output(), "AdministratorAccess")
}

func TestListDroppedInFirstGuardedUpdateIsRevoked(t *testing.T) {
	s := newStack(t, "")
	s.up(s.skipGuard(declareBridgedList(admin)))
	s.attachForeign()
	_, err := s.Up(t.Context(), s.wrap(declareNamedAttachments()))
	require.NoError(t, err)
	assert.Equal(t, []string{foreign}, s.listMembers(simcloud.Attached))
	s.up(s.wrap(declareNamedAttachments()))
	assert.Equal(t, []string{admin}, s.listDetached())
}

func TestFirstGuardedUpdateKeepsForeignEntries(t *testing.T) {
	s := newStack(t, simcloud.NativeOld)
	s.up(s.skipGuard(declarePolicySide))
	s.attachForeign()
	s.refresh()
	var log decisionLog
	_, err := s.Up(t.Context(), s.wrap(declarePolicySide, log.newOption()))
	require.NoError(t, err)
	assert.Empty(t, s.listDetached())
	assert.Equal(t, []string{"worker.managedPolicyArns"}, log.listSubjects(transforms.Warned))
	assert.NotContains(t, s.up(s.wrap(declarePolicySide)), "truce: ")
}

func TestEntryThatOnlyTheOutputsShowIsAttachedAgain(t *testing.T) {
	s := newStack(t, "")
	declareSecretList := func(arns ...string) func(app) {
		return func(a app) {
			a.addBridgedRole(pulumi.Map{"managedPolicyArns": pulumi.ToSecret(pulumi.ToStringArray(arns))})
		}
	}
	s.up(s.wrap(declareNamedAttachments("grant")))
	s.up(s.wrap(declareSecretList(powerUser))) // reads the list back, and then deletes the attachment
	require.Equal(t, []string{powerUser}, s.listMembers(simcloud.Attached))
	s.up(s.wrap(declareSecretList(powerUser, readOnly)))
	assert.ElementsMatch(t, []string{powerUser, readOnly}, s.listMembers(simcloud.Attached))
}

func TestReplaceFlagKeepsTheEntriesOfOtherWriters(t *testing.T) {
	t.Parallel()
	for name, body := range map[string]func(app){
		"worker": declareAttachedPolicy("/"),
		"reader": func(a app) {
			reader := a.addResource(nativePolicy, "reader",
				pulumi.Map{"managedPolicyName": pulumi.String("reader"), "policyDocument": newDocument("s3:GetObject")}, pulumi.DeleteBeforeReplace(true))
			a.addRole("worker", withInput(withRoleName("worker"), "managedPolicyArns", newList(reader.PolicyArn)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t, simcloud.NativeNew)
			s.up(s.wrap(body))
			_, err := s.Up(t.Context(), s.wrap(body), "--replace", "**::"+name)
			require.NoError(t, err)
			assert.Equal(t, []string{readerARN}, s.listMembers(simcloud.Attached))

			// A targeted update cannot restore them: its preview stops, or else the next update repairs them.
			s.up(s.wrap(body))
			s.requireStop(s.wrap(body), "--target-replace", "**::"+name)
			assert.Len(t, s.listDetached(), 1)
			s.requireStop(s.wrap(body), "--target-replace", "**::"+name, "--skip-preview")
			s.up(s.wrap(body))
			assert.Equal(t, []string{readerARN}, s.listMembers(simcloud.Attached))
		})
	}
}

func TestNarrowingAColumnGrantKeepsTheOtherColumns(t *testing.T) {
	s := newStack(t, "")
	const analyst = "arn:aws:iam::123456789012:role/analyst"
	for _, columns := range [][]string{{"a", "b"}, {"a", "b", "c"}, {"a"}} {
		s.up(s.wrap(func(a app) {
			a.addResource("aws:lakeformation/permissions:Permissions", "reads", pulumi.Map{
				"principal": pulumi.String(analyst), "permissions": newList(pulumi.String("SELECT")),
				"tableWithColumns": pulumi.Map{
					"databaseName": pulumi.String("sales"), "name": pulumi.String("orders"), "columnNames": pulumi.ToStringArray(columns),
				},
			})
		}))
		assert.Equal(t, columns, s.Cloud.Columns(analyst, "sales", "orders"))
	}
}

func TestUnchangedUpdateRunsTheProgramOnce(t *testing.T) {
	s := newStack(t, simcloud.NativeNew)
	runCount := 0
	countRuns := func(body func(app)) pulumi.RunFunc {
		runCount = 0
		return s.wrap(func(a app) {
			runCount++
			body(a)
		})
	}
	for _, arns := range [][]string{{admin}, {admin}, {admin, readOnly}} {
		s.up(countRuns(declareRoleList(arns...)))
		assert.Equal(t, 1, runCount, arns)
	}
	s.up(countRuns(declareAttachments()))
	assert.Equal(t, 2, runCount, "a revocation looks ahead")
}

func TestExportedOutputMayDeclareResourcesAfterTheBody(t *testing.T) {
	s := newStack(t, simcloud.NativeNew)
	s.up(s.wrap(declareRoleList(readOnly)))
	s.up(s.wrap(func(a app) {
		worker := a.addRole("worker", withRoleName("worker"))
		// The context does not track an Output that is made from a plain value.
		a.Export("late", pulumi.String("").ToStringOutput().ApplyT(func(string) bool {
			awaitOutput(a, worker.RoleName)
			a.addAttachment("late", worker.RoleName, pulumi.String(readOnly))
			return true
		}))
	}))
	assert.Empty(t, s.listDetached())
}
