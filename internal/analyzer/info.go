package analyzer

import (
	"context"
	"strings"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/config"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/policies"
	"github.com/truce-iac/truce/internal/version"
)

const packName = "truce"

func (*server) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{Version: version.String()}, nil
}

func (*server) GetAnalyzerInfo(context.Context, *emptypb.Empty) (*pulumirpc.AnalyzerInfo, error) {
	info := &pulumirpc.AnalyzerInfo{
		Name: packName, DisplayName: "Truce", Version: version.String(), SupportsConfig: true,
	}
	// The policies that need effects are declared too, so that the CLI accepts a file which configures them.
	for _, p := range policies.All {
		schema, err := structpb.NewStruct(buildConfigSchema(p))
		if err != nil {
			return nil, err
		}
		info.Policies = append(info.Policies, &pulumirpc.PolicyInfo{
			Name: p.Name, Description: p.Summary, RemediationSteps: p.Remedy,
			EnforcementLevel: convertLevel(p.DefaultLevel),
			Severity:         pulumirpc.PolicySeverity(pulumirpc.PolicySeverity_value["POLICY_SEVERITY_"+strings.ToUpper(p.Severity)]),
			PolicyType:       pulumirpc.PolicyType_POLICY_TYPE_STACK,
			ConfigSchema:     &pulumirpc.PolicyConfigSchema{Properties: schema},
		})
	}
	return info, nil
}

func convertLevel(level diagnostic.Level) pulumirpc.EnforcementLevel {
	return pulumirpc.EnforcementLevel(pulumirpc.EnforcementLevel_value[strings.ToUpper(level.String())])
}

// buildConfigSchema returns the JSON schema of a policy's configuration. It leaves missing and unknown keys to package
// config, whose errors suggest the valid spelling.
func buildConfigSchema(p *policies.Policy) map[string]any {
	type object = map[string]any
	text := func(description string) object { return object{"type": "string", "description": description} }
	list := func(description string, items object) object {
		return object{"type": "array", "description": description, "items": items}
	}
	schema := object{"exemptions": list("Stacks and resources to which the policy does not apply.", object{
		"type": "object",
		"properties": object{
			"stack":   text("stack, project/stack or org/project/stack. A * matches any text."),
			"urn":     text("A resource's URN. A * matches any text."),
			"reason":  text("Why. Required."),
			"expires": text("The last day on which the exemption holds, as 2030-12-31."),
		},
	})}
	if p.Name == config.SharedSettingsKey {
		schema["providers"] = list("Providers for your own relationships.", object{"type": "object"})
		schema["documents"] = list("Your own policy document locations.", object{"type": "object"})
		schema["kinds"] = list("Kinds of object for your own relationships.", object{"type": "object"})
		schema["relationships"] = list("Your own relationships, in the catalog's format.", object{"type": "object"})
		schema["inventory"] = text("The path or URL of the inventory of other stacks' claims.")
		schema["defaultAccounts"] = object{"type": "object", "description": "By cloud, the account to assume where none is known."}
	}
	return schema
}
