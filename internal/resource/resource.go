// Package resource defines the resources, steps and URNs that every reader produces.
package resource

// A Resource is a Pulumi resource. Its values are those of package value. Only the properties that the catalog names
// need to be present.
type Resource struct {
	URN, Type, ID string
	// Parent is the URN of the parent resource, or empty.
	Parent          string
	Inputs, Outputs map[string]any
	IgnoreChanges   []string
	// Dependencies are the URNs that each input depends on.
	Dependencies map[string][]string
	Provider     *Provider
	// Source is the position of the declaration, as Position.String formats it.
	Source string
	// Passive marks a resource that names an object but writes nothing: one that is only read, is pending deletion,
	// or is not targeted.
	Passive bool
}

// A Note says what could not be checked of the resource URN, or of its stack if URN is empty, and why.
type Note struct{ URN, Reason string }
