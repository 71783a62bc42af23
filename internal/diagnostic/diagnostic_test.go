package diagnostic

import (
	"encoding/json/v2"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newLocation(name, property string) Location {
	return Location{URN: "urn:pulumi:prod::shop::aws:iam/role:Role::" + name, Stack: "shop/prod", Property: property}
}

func TestFormatKeepsArgumentsOutOfTemplate(t *testing.T) {
	assert.Equal(t,
		Text{{ProseSpan, "100%s"}, {ProseSpan, " of "}, {LiteralSpan, "mandatory"}, {ProseSpan, ": "}, {CommandSpan, "ls"}},
		Format("%s of %s: %s", "100%s", Mandatory, Command("ls")))
}

func TestFormatList(t *testing.T) {
	for count, expected := range map[int]string{0: "", 1: "0", 2: "0 and 1", 5: "0, 1, 2, 3 and 4", 6: "0, 1, 2, 3 and 2 more"} {
		var items []Text
		for i := range 2 * count {
			items = append(items, Format("%s", i%count))
		}
		assert.Equal(t, expected, FormatList(items).String())
	}
}

func TestFormatPosition(t *testing.T) {
	const component = "urn:pulumi:prod::shop::eks:index:Cluster::analytics"
	for expected, location := range map[string]Location{
		"":             {Parent: "urn:pulumi:prod::shop::pulumi:pulumi:Stack::shop-prod"},
		" (main.go:7)": {Source: "main.go:7"},
		` (main.go:7, child of Cluster "analytics")`: {Source: "main.go:7", Parent: component},
	} {
		assert.Equal(t, expected, location.FormatPosition())
	}
}

func TestFixFormat(t *testing.T) {
	a, b, remote := newLocation("a", "roles"), newLocation("b", "roles"), newLocation("c", "")
	remote.Stack = "platform/prod"
	for expected, edits := range map[string][]Edit{
		`remove roles from Role "a" and Role "b". Deploy that with the guard ` + "(`truce run -- pulumi up`)" +
			`, or else add roles to ignoreChanges of Role "a".`: {
			{Operation: UnsetProperty, Target: a}, {Operation: IgnoreChanges, Target: a, MadeByGuard: true}, {Operation: UnsetProperty, Target: b},
		},
		"remove Role \"c\" of stack platform/prod from the program, and run `pulumi up`.": {
			{Operation: RemoveResource, Target: remote}, {Operation: RunCommand, Value: "pulumi up"},
		},
		`declare the entries that only Role "a" listed as t resources, with these import ids: "x/y".`: {
			{Operation: DeclareResources, Target: a, Value: "t", Entries: []Entry{{ImportID: "x/y"}, {}}},
		},
		`add an alias to Role "a". Go: pulumi.Aliases([]pulumi.Alias{{Name: pulumi.String("b")}}), ` +
			`TypeScript: { aliases: [{ name: "b" }] }, Python: pulumi.ResourceOptions(aliases=[pulumi.Alias(name="b")]).`: {
			{Operation: AddAlias, Target: a, Value: b.URN},
		},
	} {
		assert.Equal(t, expected, Fix{Edits: edits}.Format("shop/prod").String())
	}
}

func TestDiagnosticRendersAndEncodes(t *testing.T) {
	target := newLocation("a", "roles")
	d := Diagnostic{
		Policy: "p", Level: Advisory, Locations: []Location{target}, Message: Format("%s", Literal("x\n\x1b")),
		Fixes: []Fix{
			{Edits: []Edit{{Operation: UnsetProperty, Target: target}, {Operation: IgnoreChanges, Target: target, MadeByGuard: true}}},
			{Condition: Format("if not"), Edits: []Edit{NewManualEdit("wait")}},
		},
	}
	assert.Equal(t, `p: x\n\x1b`+"\n  "+`Fix: remove roles from Role "a". Or if not, wait.`, d.OmitGuardEdits().String())
	assert.Len(t, d.Fixes[0].Edits, 2)

	encoded, err := json.Marshal(d, json.FormatNilSliceAsNull(true))
	require.NoError(t, err)
	var decoded Diagnostic
	require.NoError(t, json.Unmarshal(encoded, &decoded))
	assert.Equal(t, d, decoded)
}

func TestEveryOperationHasNameAndText(t *testing.T) {
	require.Len(t, operationNames, int(RunCommand)+1)
	for operation := AddEntries; operation <= RunCommand; operation++ {
		assert.NotEmpty(t, formatGroup([]Edit{{Operation: operation}}, ""), fmt.Sprint(operation))
	}
}
