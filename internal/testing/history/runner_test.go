package history

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/simcloud"
	"github.com/truce-iac/truce/transforms"
)

// A scriptedStack runs one script for each update. A script is a list of operations on the role "worker": "+POLICY"
// attaches, "-POLICY" detaches, and "replace", "stop" and "crash" do what they say.
type scriptedStack struct {
	Stack
	cloud   *simcloud.Cloud
	scripts []string
	changes []harness.Change
}

func (s *scriptedStack) Up(context.Context, Update) (err error) {
	role, script := simcloud.Object{Kind: simcloud.Role, Name: "worker"}, s.scripts[0]
	s.scripts = s.scripts[1:]
	for operation := range strings.FieldsSeq(script) {
		edge := simcloud.Edge{Subject: role, Relation: simcloud.Attached, Member: awsPolicyPrefix + operation[1:]}
		switch operation {
		case "stop":
			return &transforms.StopError{}
		case "crash":
			return errors.New("truce: this text is no stop. Fix: none")
		case "replace":
			err = errors.Join(err, s.cloud.Delete(role), s.cloud.Create(role, "{}"))
		default:
			if operation[0] == '-' {
				s.cloud.Unlink(edge)
			} else {
				err = errors.Join(err, s.cloud.Link(edge, ""))
			}
		}
	}
	return err
}

func (s *scriptedStack) Preview(context.Context, Update) ([]harness.Change, error) {
	return s.changes, nil
}
func (*scriptedStack) Refresh(context.Context) error { return nil }
func (*scriptedStack) Close() error                  { return nil }

func TestOracleChecksEachInvariant(t *testing.T) {
	var (
		role       = Resource{Type: NativeRole, Name: "worker"}
		listed     = Up(role.With("managedPolicyArns", Ref{Name: awsPolicyPrefix + "A"}))
		unset      = Up(role)
		foreign    = Step{Edit: AttachForeign, Entry: Entry{"worker", foreignPolicy}}
		attachment = Resource{Type: Token(simcloud.Bridged, "RolePolicyAttachment"), Name: "a", Of: Ref{Name: "worker"}, Retain: true}
		retained   = Up(role, attachment.With("policyArn", Ref{Name: awsPolicyPrefix + "A"}))
		deletion   = harness.Change{Op: apitype.OpDelete, URN: "urn:pulumi:dev::demo::aws:iam/role:Role::worker"}
		stateOnly  = harness.Change{Op: apitype.OpDelete, URN: deletion.URN, IsStateOnly: true}
	)
	for name, c := range map[string]struct {
		steps             []Step
		scripts           []string
		changes           []harness.Change
		expected          Outcome
		expectedStopCount int
	}{
		"revoked":                   {[]Step{listed, unset}, []string{"+A", "-A"}, nil, OK, 0},
		"lost":                      {[]Step{listed, listed}, []string{"+A", "-A"}, nil, Lost, 0},
		"kept":                      {[]Step{listed, unset}, []string{"+A", ""}, nil, Kept, 0},
		"retained":                  {[]Step{retained, unset}, []string{"+A", ""}, nil, OK, 0},
		"retained, then listed":     {[]Step{retained, listed, unset}, []string{"+A", "", ""}, nil, Kept, 0},
		"gap":                       {[]Step{listed, listed}, []string{"+A", "-A +A"}, nil, Gap, 0},
		"gap across a stop":         {[]Step{listed, listed}, []string{"+A", "-A stop", "+A"}, nil, Gap, 1},
		"gap during a replacement":  {[]Step{listed, listed}, []string{"+A", "replace +A"}, nil, OK, 0},
		"foreign entry stays":       {[]Step{listed, foreign, unset}, []string{"+A", "-A"}, nil, OK, 0},
		"foreign entry removed":     {[]Step{listed, foreign, unset}, []string{"+A", "-A -SecurityAudit"}, nil, ForeignRemoved, 0},
		"list removes foreign":      {[]Step{listed, foreign, listed}, []string{"+A", "-SecurityAudit"}, nil, OK, 0},
		"drift":                     {[]Step{listed}, []string{"+A"}, []harness.Change{deletion}, Drift, 0},
		"state-only delete":         {[]Step{listed}, []string{"+A"}, []harness.Change{stateOnly}, OK, 0},
		"stop, then success":        {[]Step{listed}, []string{"stop", "+A"}, nil, OK, 1},
		"stopped step is skipped":   {[]Step{unset, listed}, []string{"stop", "stop", "+A"}, nil, OK, 2},
		"stopped at the end":        {[]Step{listed}, []string{"stop", "stop"}, nil, Stopped, 2},
		"other errors are failures": {[]Step{listed}, []string{"crash"}, nil, Failed, 0},
	} {
		t.Run(name, func(t *testing.T) {
			stack := &scriptedStack{cloud: simcloud.New(), scripts: c.scripts, changes: c.changes}
			require.NoError(t, stack.cloud.Create(simcloud.Object{Kind: simcloud.Role, Name: "worker"}, "{}"))
			runner := Runner{OpenStack: func(context.Context) (Stack, Cloud, error) { return stack, stack.cloud, nil }}
			result, err := runner.Run(t.Context(), History{Steps: c.steps})
			require.NoError(t, err)
			assert.Equal(t, c.expected, result.Outcome, result.String())
			assert.Len(t, result.Stops, c.expectedStopCount)
			assert.Empty(t, stack.scripts)
		})
	}
}

func TestGeneratorIsDeterministicAndUsesEveryOperation(t *testing.T) {
	var text strings.Builder
	path := filepath.Join(t.TempDir(), "history.json")
	for seed := range uint64(300) {
		h := Generator{}.Generate(seed)
		require.Equal(t, h, Generator{}.Generate(seed))
		require.NoError(t, os.WriteFile(path, []byte(h.String()), 0o600))
		decoded, err := ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, h.String(), decoded.String())
		text.WriteString(h.String())
	}
	for _, edit := range slices.Concat(weightedEdits, []Edit{Refresh, Upgrade, AttachForeign, RenameStack, RenameInState, MoveState}) {
		assert.Contains(t, text.String(), `"edit":"`+string(edit)+`"`)
	}
	for _, key := range strings.Fields("fail preview refresh target replace nameSource read retain inComponent dependsOnComponent inApply await") {
		assert.Contains(t, text.String(), `"`+key+`":`)
	}
	for _, fragment := range []string{`"literal `, `"sprintf `, secondAccountSuffix + `"`, `"` + autoNamedPrefix + `1"`} {
		assert.Contains(t, text.String(), fragment)
	}
}
