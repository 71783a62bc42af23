package history

import (
	"fmt"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"
)

// resourceState has every output that an outputExpression can use.
type resourceState struct {
	pulumi.CustomResourceState
	Arn               pulumi.StringOutput `pulumi:"arn"`
	PolicyArn         pulumi.StringOutput `pulumi:"policyArn"`
	Name              pulumi.StringOutput `pulumi:"name"`
	ManagedPolicyName pulumi.StringOutput `pulumi:"managedPolicyName"`
	RoleName          pulumi.StringOutput `pulumi:"roleName"`
	UserName          pulumi.StringOutput `pulumi:"userName"`
	GroupName         pulumi.StringOutput `pulumi:"groupName"`
}

func (s *resourceState) getOutput(property string) pulumi.StringOutput {
	return map[string]pulumi.StringOutput{
		"arn": s.Arn, "policyArn": s.PolicyArn, "name": s.Name, "managedPolicyName": s.ManagedPolicyName,
		"roleName": s.RoleName, "userName": s.UserName, "groupName": s.GroupName,
	}[property]
}

// Func returns the program as a Go function, which has no side effects outside its context. It requests nativeVersion
// of aws-native, as that release's SDK does, or no version if nativeVersion is empty.
func (p Program) Func(nativeVersion string) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		run := goRun{ctx: ctx, program: p, nativeVersion: nativeVersion, states: map[string]*resourceState{}, providers: map[string]pulumi.ProviderResource{}}
		for i, r := range p {
			if err := run.declareResource(i); err != nil {
				return fmt.Errorf("declare %s: %w", r.Name, err)
			}
		}
		return nil
	}
}

// A goRun is one run of a program.
type goRun struct {
	ctx           *pulumi.Context
	program       Program
	nativeVersion string
	states        map[string]*resourceState
	providers     map[string]pulumi.ProviderResource // for secondAccount, by package
	component     *pulumi.ResourceState
}

func (g *goRun) declareResource(index int) error {
	r, d := g.program[index], g.program.buildDeclaration(index)
	options, err := g.buildOptions(r)
	if err != nil {
		return err
	}
	addDependency := func(name string) { options = append(options, pulumi.DependsOn([]pulumi.Resource{g.states[name]})) }
	for _, name := range d.literalDependencies {
		addDependency(name)
	}
	var outputs []any
	for _, e := range d.expressions {
		if g.states[e.resource] == nil {
			return fmt.Errorf("it uses an output of %s, which is declared later", e.resource)
		}
		outputs = append(outputs, g.states[e.resource].getOutput(e.property))
	}
	state := &resourceState{}
	register := func(resolve func(outputExpression) any) error {
		return g.ctx.RegisterResource(r.Type, r.getLogicalName(), pulumi.ToMap(resolveInputs(d.inputs, resolve)), state, options...)
	}

	if r.InApply && len(outputs) > 0 && !g.program.isReferenced(r.Name) {
		for _, e := range d.expressions {
			addDependency(e.resource)
		}
		pulumi.All(outputs...).ApplyT(func(values []any) (bool, error) {
			return true, register(func(e outputExpression) any { return e.evaluate(values[slices.Index(d.expressions, e)].(string)) })
		})
		return nil
	}
	if g.states[r.Name] = state; r.Read {
		err = g.ctx.ReadResource(r.Type, r.getLogicalName(), pulumi.ID(r.buildObject().Name), nil, state, options...)
	} else {
		err = register(g.buildOutput)
	}
	if err == nil && r.Await {
		_, err = internals.UnsafeAwaitOutput(g.ctx.Context(), state.URN())
	}
	return err
}

func (g *goRun) buildOutput(e outputExpression) any {
	output := g.states[e.resource].getOutput(e.property)
	switch {
	case e.omitsValue:
		return output.ApplyT(e.evaluate)
	case e.isFormatted:
		return pulumi.Sprintf("%s%s", e.prefix, output)
	}
	return output
}

func (p Program) isReferenced(name string) bool {
	return slices.ContainsFunc(p, func(r Resource) bool {
		return slices.ContainsFunc(r.listRefs(), func(ref Ref) bool { return ref.Name == name })
	})
}

// buildOptions also registers the provider and the component, on their first use.
func (g *goRun) buildOptions(r Resource) ([]pulumi.ResourceOption, error) {
	packageName, version := r.getPackage(g.nativeVersion)
	options := []pulumi.ResourceOption{pulumi.Version(version), pulumi.ReplaceOnChanges(typeSchemas[r.Type].replaceOnChanges)}
	addOption := func(applies bool, option pulumi.ResourceOption) {
		if applies {
			options = append(options, option)
		}
	}
	if r.getAccount() == secondAccount {
		if g.providers[packageName] == nil {
			g.providers[packageName] = &pulumi.ProviderResourceState{}
			inputs := pulumi.ToMap(buildProviderInputs(packageName))
			if err := g.ctx.RegisterResource("pulumi:providers:"+packageName, "second", inputs, g.providers[packageName], pulumi.Version(version)); err != nil {
				return nil, err
			}
		}
		options = append(options, pulumi.Provider(g.providers[packageName]))
	}
	if r.InComponent && g.component == nil {
		g.component = &pulumi.ResourceState{}
		if err := g.ctx.RegisterComponentResource(componentType, "identities", g.component); err != nil {
			return nil, err
		}
	}
	addOption(r.InComponent, pulumi.Parent(g.component))
	addOption(r.DependsOnComponent && g.component != nil, pulumi.DependsOn([]pulumi.Resource{g.component}))
	addOption(r.Import, pulumi.Import(pulumi.ID(r.buildObject().Name)))
	addOption(r.Retain, pulumi.RetainOnDelete(true))
	addOption(r.deleteBeforeReplace, pulumi.DeleteBeforeReplace(true))
	for _, name := range r.previousNames {
		options = append(options, pulumi.Aliases([]pulumi.Alias{{Name: pulumi.String(name)}}))
	}
	return options, nil
}
