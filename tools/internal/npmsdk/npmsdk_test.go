package npmsdk_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/tools/internal/npmsdk"
)

func TestParseReadsInputsOutputsAndDocs(t *testing.T) {
	sdk := npmsdk.Parse(map[string]string{
		"provider.js": `static __pulumiType = 'demo';`,
		"net/acl.js":  `static __pulumiType = 'demo:net/acl:Acl';`,
		"net/acl.d.ts": `/**
 * Manages an ACL.
 */
export declare class Acl extends pulumi.CustomResource {
    readonly arn: pulumi.Output<string>;
}
export interface AclArgs {
    /**
     * comment: not a property
     */
    name: pulumi.Input<string>;
    rules?: pulumi.Input<pulumi.Input<inputs.net.Rule>[]>;
    tags?: pulumi.Input<{
        [key: string]: pulumi.Input<string>;
    }>;
}`,
		"types/input.d.ts": "export declare namespace net {\n    interface Rule {\n        port: pulumi.Input<number>;\n    }\n}\n",
	})
	require.Len(t, sdk.Resources, 1)
	acl := sdk.Resources["demo:net/acl:Acl"]
	assert.Equal(t, "Manages an ACL.\n", acl.Doc)
	assert.Equal(t, npmsdk.Properties{"arn": {Type: "pulumi.Output<string>;"}}, acl.Outputs)
	require.Len(t, acl.Inputs, 3)
	assert.Equal(t, npmsdk.Property{Type: "pulumi.Input<string>;", Doc: "comment: not a property\n"}, acl.Inputs["name"])
	assert.True(t, acl.Inputs["rules"].Optional && acl.Inputs["rules"].IsList() && acl.Inputs["tags"].IsMap())
	assert.Contains(t, sdk.GetFields(acl.Inputs["rules"]), "port")
	for path, expected := range map[string]bool{
		"name": true, "rules[].port": true, "tags{}": true,
		"arn": false, "comment": false, "name[]": false, "rules{}": false, "rules[].name": false, "name.port": false,
	} {
		assert.Equal(t, expected, sdk.HasInput(acl.Token, path), path)
		assert.False(t, sdk.HasInput("demo:net/other:Other", path), path)
	}
}

func TestListInputPathsSkipsTextAndResolvesEntryFields(t *testing.T) {
	assert.Equal(t, []string{"rules[]", "cluster", "rules[].port", "spec.name"},
		npmsdk.ListInputPaths("rules[]", "{cluster|'default'}/{.port|.}", "{spec.name|@account}", "self"))
}
