package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/tools/internal/npmsdk"
)

// newResource returns a type with string inputs, of which those that end in "?" are optional, and the output arn.
func newResource(token, doc string, inputs ...string) *npmsdk.Resource {
	r := &npmsdk.Resource{Token: token, Doc: doc, Inputs: npmsdk.Properties{}, Outputs: npmsdk.Properties{"arn": {}}}
	for _, input := range inputs {
		name, isOptional := strings.CutSuffix(input, "?")
		r.Inputs[name] = npmsdk.Property{Type: "pulumi.Input<string>;", Optional: isOptional}
	}
	return r
}

func formatImportDoc(id string) string {
	return "## Import\n\nUsing `pulumi import`, import widgets using " + id + ". For example:\n"
}

func TestDeriveBridgedIdentity(t *testing.T) {
	const schema = "## Import\n\n### Identity Schema\n\n* `accountId` (String) Account.\n* `region` (String) Region.\n"
	for doc, expected := range map[string]string{
		schema: "",
		schema + "* `clusterName` - (String) Cluster.\n* `widgetName` - (String) Name.\n": "cluster name",
		schema + "* `arn` - (String) ARN.\n":                                              "none",
		formatImportDoc("the `name`"):                                                     "name",
		formatImportDoc("the cluster name and widget name separated by a slash (`/`)"):    "cluster name",
		formatImportDoc("the AWS account ID"):                                             "",
		formatImportDoc("the `arn`"):                                                      "none",
		formatImportDoc("the `cluster` and the widget ID"):                                "none",
		formatImportDoc("the `name` or the `cluster`"):                                    "none",
		formatImportDoc("the group name"):                                                 "none",
		"A widget cannot be imported.":                                                    "none",
	} {
		actual := "none"
		if id := deriveBridgedIdentity(newResource("aws:demo/widget:Widget", doc, "cluster", "name?", "arn?")); id != nil {
			actual = strings.Join(id.parts, " ")
		}
		assert.Equal(t, expected, actual, doc)
	}
}

func TestDeriveNativeIdentity(t *testing.T) {
	r := newResource("aws-native:demo:Widget", "", "vpcId", "widgetName?", "displayName?")
	for _, test := range []struct{ identifier, arnSuffix, expected string }{
		{"VPCId WidgetName", "", "vpcId widgetName"},
		{"AccountId", "", ""},
		{"VPCId WidgetId", "", "none"},
		{"Arn", "widget/${WidgetName}", "widgetName"},
		{"Arn", "widget/${WidgetName}/${Version}", "none"},
		{"Arn", "widget/${DisplayName}", "none"}, // it can change in place
		{"", "widget/${WidgetName}", "none"},
	} {
		schema := &cloudFormationSchema{
			PrimaryIdentifier: strings.Fields(test.identifier), ARNTemplate: "arn:${Partition}:demo:${Region}:${Account}:" + test.arnSuffix,
			Properties: map[string]cloudFormationProperty{"WidgetName": {CausesReplacement: "yes"}, "DisplayName": {}},
		}
		actual := "none"
		if id := deriveNativeIdentity(r, schema); id != nil {
			actual = strings.Join(id.parts, " ")
		}
		assert.Equal(t, test.expected, actual, test)
	}
}

func newTestGenerator(t *testing.T, resources ...*npmsdk.Resource) *generator {
	t.Helper()
	s := sources{bridged: npmsdk.Parse(nil), native: npmsdk.Parse(nil), schemas: map[string]*cloudFormationSchema{}}
	for _, r := range resources {
		sdk, _ := s.findResource(r.Token)
		sdk.Resources[r.Token] = r
	}
	c, err := parseCorrections()
	require.NoError(t, err)
	return newGenerator(s, c, nil)
}

func TestCounterpartsShareARowWithAlignedParts(t *testing.T) {
	bridged := newResource("aws:demo/widget:Widget", formatImportDoc("`cluster` and `name`"), "cluster", "name?", "catalogId?", "region?")
	native := newResource("aws-native:demo:Widget", "", "clusterName", "widgetName?", "catalogId")
	g := newTestGenerator(t, bridged, native)
	g.schemas[native.Token] = &cloudFormationSchema{PrimaryIdentifier: []string{"WidgetName", "ClusterName"}}
	rows := g.buildIdentityRows()
	require.Len(t, rows, 1)
	assert.Equal(t, "region", rows[0].Scope)
	assert.Equal(t, []writerRow{
		{Type: bridged.Token, Subject: "{catalogId|@account}/{cluster}/{name}"},
		{Type: native.Token, Subject: "{catalogId|@account}/{clusterName}/{widgetName}"},
	}, rows[0].Writers)

	g.schemas[native.Token].PrimaryIdentifier = []string{"WidgetName"}
	assert.Len(t, g.buildIdentityRows(), 2, "identities with different parts must not share a row")
}

func TestUndescribedGrantIsAnError(t *testing.T) {
	_, err := newTestGenerator(t, newResource("aws:demo/widgetPermission:WidgetPermission", "", "principal")).buildGrantRows(nil, nil)
	require.ErrorContains(t, err, "demo.WidgetPermission")
}

func TestBuildDocumentRows(t *testing.T) {
	r := newResource("aws:demo/widget:Widget", "", "policy", "policyName", "redrivePolicy", "sslPolicy")
	assert.Equal(t, []documentRow{{Type: r.Token, Path: "policy"}, {Type: r.Token, Path: "redrivePolicy", Dialect: "json"}},
		newTestGenerator(t, r).buildDocumentRows())
}
