package plan

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// A step is a resource.Step with the claims of its states. The claims disregard ignoreChanges, because the engine has
// already replaced each ignored input with its old value.
type step struct {
	// Step is source, with each wrapper resource replaced by the one that it stands for.
	*resource.Step
	source *resource.Step
	stack  string
	index  int
	// plannedState is the result of buildPlannedState, or nil.
	plannedState *resource.Resource
	// oldOutputClaims take each list from the old outputs if those have it, and otherwise from the old inputs.
	oldInputClaims, oldOutputClaims, newInputClaims []*ownership.Claim
	// recreatedClaims are those that a new resource with the inputs of the deleted one would have in a preview. They
	// differ from oldInputClaims where a name is read from an output, such as the full name of a DNS record.
	recreatedClaims []*ownership.Claim
	// oldObjects and newObjects are the remote objects that the old and the new resource produce.
	oldObjects, newObjects []*ownership.Object
}

func (s *step) getResource() *resource.Resource { return cmp.Or(s.New, s.Old) }

// changesInput reports whether the step may change an input. For two secrets, which can look alike, the provider's
// diff decides.
func (s *step) changesInput(name string) bool { return s.changesPath(value.NewPath(name)) }

// changesProperty reports whether the step may change the property of w. It is false if w has none.
func (s *step) changesProperty(w *catalog.Writer) bool {
	return w.Property != "" && s.changesPath(w.PropertyPath)
}

func (s *step) changesPath(path value.Path) bool {
	switch {
	case s.Op == resource.Same:
		return false
	case s.Old == nil || s.New == nil:
		return true
	}
	before, wasSecret := path.Get(s.Old.Inputs)
	after, isSecret := path.Get(s.New.Inputs)
	if (wasSecret || value.ContainsSecret(before)) && (isSecret || value.ContainsSecret(after)) {
		return len(s.Changed) == 0 || slices.Contains(s.Changed, path[0].Key)
	}
	return !reflect.DeepEqual(before, after)
}

// deletesOld reports whether the provider is asked to delete the old resource.
func (s *step) deletesOld() bool {
	return (s.Op == resource.Delete || s.Op == resource.Replace) && !s.Retained
}

// listDeletedObjects returns the objects that the step deletes and whose names another resource can reuse.
func (s *step) listDeletedObjects() []*ownership.Object {
	if !s.deletesOld() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.oldObjects), func(o *ownership.Object) bool {
		name, _ := o.Name()
		return name == "" || o.Kind().Generated
	})
}

// isIgnored reports whether the ignoreChanges option of r covers the property of an authoritative writer.
func isIgnored(r *resource.Resource, w *catalog.Writer) bool {
	return w.Mode != catalog.Additive && w.Property != "" && ownership.Ignores(r.IgnoreChanges, w.Property)
}

// isRetired reports whether the guard registers r in place of a resource that the program no longer declares.
func isRetired(r *resource.Resource) bool {
	return slices.Contains(r.IgnoreChanges, resource.RetiredMarker)
}

// isDeclaration reports whether the inputs that a writer reads from r come from the program, and not from the state
// or the guard.
func isDeclaration(r *resource.Resource, w *catalog.Writer) bool {
	return !isIgnored(r, w) && !isRetired(r) && !slices.Contains(r.IgnoreChanges, resource.RevocationMarkerPrefix+w.Property)
}

// extractClaims fills in a.steps, a.externalSteps and a.secretObjects.
func (a *analysis) extractClaims() {
	stepCount := len(a.preview.Steps)
	oldStates, newStates := make([]*resource.Resource, stepCount), make([]*resource.Resource, stepCount)
	for i, source := range a.preview.Steps {
		s := &step{Step: a.unwrapStep(source), source: source, stack: a.preview.Stack, index: i}
		a.steps = append(a.steps, s)
		if s.Old != nil {
			oldStates[i] = copyWithoutIgnoreChanges(s.Old)
		}
		if s.New != nil {
			s.plannedState = s.buildPlannedState()
			newStates[i] = s.plannedState
		}
	}
	allStates := slices.Concat(oldStates, newStates)
	oldResolver, newResolver := a.newResolver(oldStates, allStates), a.newResolver(newStates, allStates)
	for i, s := range a.steps {
		if s.Op == resource.Update && !s.New.Passive {
			// Its outputs are unknown to its dependents, although its names are known here.
			pending := *newStates[i]
			pending.ID, pending.Outputs = "", nil
			newResolver.IndexObjects(&pending)
		}
	}
	a.plannedResolver = newResolver
	var claims []*ownership.Claim
	var deletedObjects []*ownership.Object
	for i, s := range a.steps {
		if s.Old != nil && !s.Old.Passive {
			s.oldInputClaims = oldResolver.ExtractClaims(oldStates[i])
			s.oldOutputClaims = oldResolver.ExtractClaims(a.buildObservedState(s.Old))
			s.oldObjects = oldResolver.ListProducedObjects(s.Old.URN)
		}
		if s.New != nil && !s.New.Passive {
			s.newInputClaims, s.newObjects = newResolver.ExtractClaims(newStates[i]), newResolver.ListProducedObjects(s.New.URN)
		}
		claims = append(append(append(claims, s.oldInputClaims...), s.oldOutputClaims...), s.newInputClaims...)
		if s.deletesOld() {
			recreated := *oldStates[i]
			recreated.ID, recreated.Outputs = "", nil
			s.recreatedClaims = oldResolver.ExtractClaims(&recreated)
			deletedObjects = append(deletedObjects, s.oldObjects...)
		}
	}
	a.indexSecretObjects(claims)
	if a.options.FindExternalClaims == nil {
		return
	}
	for _, c := range a.options.FindExternalClaims(slices.DeleteFunc(claims, isPlanOnly), deletedObjects) {
		r := &resource.Resource{URN: c.URN, Type: c.Writer.Type, Source: c.Source, Parent: c.Parent}
		source := &resource.Step{Op: resource.Same, URN: c.URN, Old: r, New: r}
		a.externalSteps = append(a.externalSteps, &step{Step: source, source: source, stack: c.Stack.Name, newInputClaims: []*ownership.Claim{c}})
	}
}

func (a *analysis) unwrapStep(source *resource.Step) *resource.Step {
	s := *source
	for _, state := range []**resource.Resource{&s.Old, &s.New} {
		if *state != nil {
			*state = a.catalog.Unwrap(*state)
		}
	}
	if s.Old == source.Old && s.New == source.New {
		return source
	}
	s.Changed = nil // it names the properties of the wrapper
	return &s
}

func isPlanOnly(c *ownership.Claim) bool { return c.Writer.Relationship.PlanOnly }

// newResolver returns a resolver of the objects in states. It infers scopes from allStates, so that an object has the
// same key in the old and the new state. Both lists may contain nil.
func (a *analysis) newResolver(states, allStates []*resource.Resource) *ownership.Resolver {
	resolver := ownership.NewResolver(a.catalog, a.preview.Stack)
	if a.options.ConfigureResolver != nil {
		a.options.ConfigureResolver(resolver)
	}
	resolver.InferScopes(slices.DeleteFunc(slices.Clone(allStates), func(r *resource.Resource) bool { return r == nil }))
	// An object is named after its first producer, which must not be a read, such as the guard's, of a managed resource.
	for _, isPassive := range []bool{false, true} {
		for _, r := range states {
			if r != nil && r.Passive == isPassive {
				resolver.IndexObjects(r)
			}
		}
	}
	return resolver
}

func (a *analysis) indexSecretObjects(claims []*ownership.Claim) {
	a.secretObjects = map[ownership.Key]*ownership.Object{}
	add := func(o *ownership.Object) {
		if o == nil {
			return
		}
		if _, isSecret := o.Name(); isSecret {
			a.secretObjects[o.Key] = o
		}
	}
	for _, c := range claims {
		add(c.OwningObject)
		for _, e := range c.Entries {
			add(e.InverseObject)
		}
	}
}

func copyWithoutIgnoreChanges(r *resource.Resource) *resource.Resource {
	result := *r
	result.IgnoreChanges = nil
	return &result
}

// buildObservedState returns a copy of r whose list inputs are replaced by its outputs.
func (a *analysis) buildObservedState(r *resource.Resource) *resource.Resource {
	result := copyWithoutIgnoreChanges(r)
	result.Inputs = map[string]any{}
	maps.Copy(result.Inputs, r.Inputs)
	for _, w := range a.listWriters(r) {
		if list := r.Outputs[w.Property]; list != nil && w.EntryPath != nil && !value.IsEncrypted(list) {
			result.Inputs[w.Property] = list
		}
	}
	return result
}

// buildPlannedState returns the new state with the id and the outputs that it keeps, which a preview omits.
func (s *step) buildPlannedState() *resource.Resource {
	r := copyWithoutIgnoreChanges(s.New)
	r.Outputs = nil
	if s.Op == resource.Same || s.Op == resource.Update {
		r.ID, r.Outputs = s.Old.ID, maps.Clone(s.Old.Outputs)
		maps.DeleteFunc(r.Outputs, func(name string, _ any) bool { return s.changesInput(name) && r.Inputs[name] != nil })
	}
	return r
}

func (a *analysis) listWriters(r *resource.Resource) []*catalog.Writer {
	if t := a.catalog.LookupType(r.Type); t != nil {
		return t.Writers
	}
	return nil
}
