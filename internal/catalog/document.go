package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/truce-iac/truce/internal/value"
)

// A Document is the location of a policy document in a resource's properties.
type Document struct {
	Type string `json:"type"`
	// Path is a selector, such as policy or inlinePolicies[].policy.
	Path string `json:"path"`
	// Name is the field that names each element of the last list in Path.
	Name    string  `json:"name,omitempty"`
	Dialect Dialect `json:"dialect,omitempty"`

	// Property is the top-level property in Path.
	Property string `json:"-"`
	// ListPath selects the elements of the last list in Path, so it ends with value.EachElement. It is nil without a list.
	ListPath value.Path `json:"-"`
	// ValuePath leads to the document from each element of ListPath, or else from the resource's properties.
	ValuePath value.Path `json:"-"`
}

// Dialect is the language of a policy document.
type Dialect string

// The dialects. The default is IAM.
const (
	IAM          Dialect = "iam"
	ECRLifecycle Dialect = "ecr-lifecycle"
	PlainJSON    Dialect = "json"
)

func (d *Document) compile() error {
	path, err := value.ParseSelector(d.Path)
	if err != nil {
		return fmt.Errorf("path: %w", err)
	}
	d.Dialect, d.Property, d.ValuePath = cmp.Or(d.Dialect, IAM), path[0].Key, path
	for i, step := range path {
		if step.Kind == value.EachElement {
			d.ListPath, d.ValuePath = slices.Clip(path[:i+1]), path[i+1:]
		}
	}
	switch {
	case slices.Contains(path, value.Step{Kind: value.EachKey}):
		return fmt.Errorf("path: %q selects the keys of a map", d.Path)
	case d.Name != "" && d.ListPath == nil:
		return errors.New("name needs a list in path")
	}
	return errors.Join(checkToken(d.Type), checkOneOf("dialect", d.Dialect, IAM, ECRLifecycle, PlainJSON))
}
