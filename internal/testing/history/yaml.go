package history

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"slices"

	"github.com/truce-iac/truce/internal/testing/harness"
)

// WithoutGoOptions returns h without the options that FormatYAML cannot express.
func (h History) WithoutGoOptions() History {
	h.Steps = slices.Clone(h.Steps)
	for i, step := range h.Steps {
		h.Steps[i].Program = step.Program.mapResources(func(r *Resource) {
			r.InApply, r.Await, r.InComponent, r.DependsOnComponent, r.NameSource = false, false, false, false, ""
		})
	}
	return h
}

type yamlResource struct {
	Type       string            `json:"type"`
	Name       string            `json:"name"`
	Properties map[string]any    `json:"properties,omitzero"`
	Get        map[string]string `json:"get,omitzero"`
	Options    yamlOptions       `json:"options"`
}

type yamlOptions struct {
	Version             string   `json:"version,omitzero"`
	Provider            string   `json:"provider,omitzero"`
	Import              string   `json:"import,omitzero"`
	Aliases             []string `json:"aliases,omitzero"`
	DependsOn           []string `json:"dependsOn,omitzero"`
	RetainOnDelete      bool     `json:"retainOnDelete,omitzero"`
	DeleteBeforeReplace bool     `json:"deleteBeforeReplace,omitzero"`
}

// FormatYAML returns the program as the Main.yaml of a Pulumi YAML project. Its arguments are those of Func.
func (p Program) FormatYAML(nativeVersion, stackName string) []byte {
	text := []byte("resources:\n")
	appendResource := func(key string, r yamlResource) {
		encoded, _ := json.Marshal(r, json.Deterministic(true)) // Inputs are JSON values.
		text = fmt.Appendf(text, "  %s: %s\n", key, encoded)
	}
	hasProvider := map[string]bool{}
	for i, r := range p {
		packageName, version := r.getPackage(nativeVersion)
		d := p.buildDeclaration(i)
		resource := yamlResource{Type: r.Type, Name: r.getLogicalName(), Options: yamlOptions{
			Version: version, RetainOnDelete: r.Retain, DeleteBeforeReplace: r.deleteBeforeReplace,
		}}
		if r.getAccount() == secondAccount {
			if !hasProvider[packageName] {
				appendResource(packageName, yamlResource{
					Type: "pulumi:providers:" + packageName, Name: "second", Properties: buildProviderInputs(packageName), Options: yamlOptions{Version: version},
				})
			}
			hasProvider[packageName], resource.Options.Provider = true, "${"+packageName+"}"
		}
		if r.Read {
			resource.Get = map[string]string{"id": r.buildObject().Name}
		} else {
			resource.Properties = resolveInputs(d.inputs, func(e outputExpression) any {
				return e.evaluate("${" + e.resource + "." + e.property + "}")
			})
		}
		if r.Import {
			resource.Options.Import = r.buildObject().Name
		}
		for _, name := range d.literalDependencies {
			resource.Options.DependsOn = append(resource.Options.DependsOn, "${"+name+"}")
		}
		for _, name := range r.previousNames {
			resource.Options.Aliases = append(resource.Options.Aliases, Resource{Type: r.Type, Name: name}.buildURN(stackName))
		}
		appendResource(r.Name, resource)
	}
	return text
}

// A yamlStack runs each program from Main.yaml, through a language host.
type yamlStack struct{ CLIStack }

// NewYAMLOpener returns the Opener of stacks that run YAML programs on a simulated cloud. commandPrefix starts the CLI.
func NewYAMLOpener(commandPrefix ...string) Opener {
	return func(ctx context.Context) (Stack, Cloud, error) {
		stack, err := harness.New(ctx, harness.Options{Project: ProjectName, Stack: InitialStackName, Runtime: "yaml", CommandPrefix: commandPrefix})
		if err != nil {
			return nil, nil, err
		}
		return yamlStack{CLIStack{stack}}, stack.Cloud, nil
	}
}

func (s yamlStack) runProgram(update Update, runCommand func(Update) error) error {
	if err := s.Harness.WriteFile("Main.yaml", update.Program.FormatYAML(update.NativeVersion, s.Harness.Stack)); err != nil {
		return err
	}
	update.Run = nil
	if err := runCommand(update); err != nil {
		return fmt.Errorf("%w: %w", ErrExternalProgramFailed, err)
	}
	return nil
}

func (s yamlStack) Up(ctx context.Context, update Update) error {
	return s.runProgram(update, func(update Update) error { return s.CLIStack.Up(ctx, update) })
}

func (s yamlStack) Preview(ctx context.Context, update Update) (changes []harness.Change, err error) {
	err = s.runProgram(update, func(update Update) (err error) {
		changes, err = s.CLIStack.Preview(ctx, update)
		return err
	})
	return changes, err
}
