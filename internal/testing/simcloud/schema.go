package simcloud

import (
	"context"
	"strings"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
)

// GetSchema describes the package's modelled types, which the YAML language host needs. Every property has type Any.
func (p *provider) GetSchema(context.Context, *rpc.GetSchemaRequest) (*rpc.GetSchemaResponse, error) {
	resources := values{}
	for token, t := range resourceTypes {
		if !strings.HasPrefix(token, p.pkg+":") {
			continue
		}
		inputs, outputs := values{}, values{}
		for _, name := range t.listPropertyNames() {
			if name != "" {
				inputs[name], outputs[name] = values{"$ref": "pulumi.json#/Any"}, values{"$ref": "pulumi.json#/Any"}
			}
		}
		// The host derives replaceOnChanges from the schema, as the aws-native SDKs' generator does.
		for _, name := range t.createOnly {
			outputs[name] = values{"$ref": "pulumi.json#/Any", "replaceOnChanges": p.pkg == Native}
		}
		resources[token] = values{"inputProperties": inputs.without(t.readOnly...), "properties": outputs}
	}
	settings := values{}
	for _, name := range splitNames("allowedAccountIds assumeRole assumeRoles forbiddenAccountIds profile region") {
		settings[name] = values{"$ref": "pulumi.json#/Any"}
	}
	schema := values{"name": p.pkg, "resources": resources, "provider": values{"inputProperties": settings}}
	if p.pkg == Bridged {
		schema["meta"] = values{"moduleFormat": "(.*)(?:/[^/]*)"}
	}
	return &rpc.GetSchemaResponse{Schema: encodeJSON(schema)}, nil
}

// listPropertyNames returns the type's inputs and outputs, with duplicates and empty strings.
func (t resourceType) listPropertyNames() []string {
	names := []string{t.autoName}
	for _, group := range [][]string{t.required, t.createOnly, t.readOnly, t.computed, t.alwaysRead, listKeys(t.defaults)} {
		names = append(names, group...)
	}
	var listProperties listProperties
	switch h := t.handler.(type) {
	case objectHandler:
		names, listProperties = append(names, h.document, "description", "path"), h.lists
	case edgeWriter:
		names = append(names, h.document)
	case listWriter:
		listProperties = h.lists
	}
	for _, l := range listProperties {
		names = append(names, l.property)
	}
	return names
}
