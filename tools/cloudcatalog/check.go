package main

import (
	"fmt"
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
	"github.com/truce-iac/truce/tools/internal/npmsdk"
)

// A checker compares the catalog's rows for one package with its SDK.
type checker struct {
	packageName string
	sdk         *npmsdk.SDK
	// tokens and pathCount record what was checked.
	tokens    map[string]bool
	pathCount int
	errs      []error
}

// checkRelationships checks each writer and producer of package packageName.
func checkRelationships(relationships []*catalog.Relationship, packageName string, sdk *npmsdk.SDK) *checker {
	c := &checker{packageName: packageName, sdk: sdk, tokens: map[string]bool{}}
	checkedKinds := map[*catalog.Kind]bool{nil: true}
	for _, relationship := range relationships {
		for _, w := range relationship.Writers {
			if r := c.findResource(w.Type); r != nil {
				c.checkWriter(r, w)
			}
		}
		for _, kind := range relationship.Kinds {
			if checkedKinds[kind] {
				continue
			}
			checkedKinds[kind] = true
			for _, p := range kind.Producers {
				if r := c.findResource(p.Type); r != nil {
					c.checkProducer(r, p)
				}
			}
		}
	}
	return c
}

// findResource returns nil for a token of another package, and for an unknown one, which it reports.
func (c *checker) findResource(token string) *npmsdk.Resource {
	if resource.PackageName(token) != c.packageName {
		return nil
	}
	c.tokens[token] = true
	if c.sdk.Resources[token] == nil {
		c.errs = append(c.errs, fmt.Errorf("%s: the SDK has no such type", token))
	}
	return c.sdk.Resources[token]
}

func (c *checker) checkWriter(r *npmsdk.Resource, w *catalog.Writer) {
	for _, path := range []value.Path{w.PropertyPath, w.EntryPath, w.ExceptPath} {
		c.checkInputPath(r, path)
	}
	templates := []catalog.Template{w.Names[catalog.Subject], w.Names[catalog.Member], w.KeyTemplate, w.ImportID}
	if w.MoveTo != nil {
		c.findResource(w.MoveTo.Type)
		templates = append(templates, w.MoveTo.ImportID)
	}
	for _, condition := range w.Conditions {
		templates = append(templates, condition.Template)
	}
	for _, template := range templates {
		for _, source := range slices.Concat(template.Parts...) {
			switch source.From {
			case catalog.FromInputs:
				c.checkInputPath(r, source.Path)
			case catalog.FromEntry:
				c.checkInputPath(r, slices.Concat(w.EntryPath, source.Path))
			case catalog.FromOutputs:
				c.checkOutput(r, source.Path[0].Key)
			default: // The other origins read no property that an SDK declares.
			}
		}
	}
}

func (c *checker) checkProducer(r *npmsdk.Resource, p *catalog.Producer) {
	for _, template := range p.NameTemplates {
		for _, name := range template.Inputs() {
			if _, isInput := r.Inputs[name]; isInput {
				c.pathCount++
			} else {
				c.checkOutput(r, name)
			}
		}
	}
}

func (c *checker) checkOutput(r *npmsdk.Resource, name string) {
	c.pathCount++
	if _, found := r.Outputs[name]; !found && name != "id" {
		c.errs = append(c.errs, fmt.Errorf("%s: the SDK has no output %q", r.Token, name))
	}
}

// checkInputPath follows path through the input types. It does not check the part of a path that is inside the JSON
// text of policyData.
func (c *checker) checkInputPath(r *npmsdk.Resource, path value.Path) {
	if len(path) == 0 {
		return
	}
	c.pathCount++
	fields, current, isList := r.Inputs, npmsdk.Property{}, false
	for _, step := range path {
		var problem string
		switch {
		case step.Kind == value.EachElement && !isList:
			problem = "[] is applied to a property that is not a list"
		case step.Kind == value.EachElement:
			isList = false
		case step.Kind == value.EachKey && !current.IsMap():
			problem = "{} is applied to a property that is not a map"
		case step.Kind == value.EachKey:
		case isList:
			problem = fmt.Sprintf("field %q is read from a list", step.Key)
		default:
			var found bool
			if current, found = fields[step.Key]; !found {
				problem = fmt.Sprintf("the SDK has no input %q", step.Key)
			} else if step.Key == "policyData" {
				return
			}
			fields, isList = c.sdk.GetFields(current), current.IsList()
		}
		if problem != "" {
			c.errs = append(c.errs, fmt.Errorf("%s: input %s: %s", r.Token, path[0].Key, problem))
			return
		}
	}
}
