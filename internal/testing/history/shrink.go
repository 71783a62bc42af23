package history

import (
	"context"
	"maps"
	"slices"
)

// Shrink returns a locally minimal history whose result satisfies reproduces, and that result.
func (r Runner) Shrink(ctx context.Context, h History, result Result, reproduces func(History, Result) bool) (History, Result, error) {
	for hasShrunk := true; hasShrunk; {
		hasShrunk = false
		for _, reduce := range h.listReductions() {
			candidate := reduce(h)
			if candidate.String() == h.String() || !candidate.isValid() {
				continue
			}
			candidateResult, err := r.Run(ctx, candidate)
			if err != nil {
				return h, result, err
			}
			if reproduces(candidate, candidateResult) {
				h, result, hasShrunk = candidate, candidateResult, true
			}
		}
	}
	return h, result, nil
}

// isValid reports whether the engine and the cloud accept h's targets and forward references.
func (h History) isValid() bool {
	var previous Program
	for _, step := range h.Steps {
		if !step.runsProgram() {
			continue
		}
		for i, r := range step.Program {
			for _, later := range step.Program[i+1:] {
				deployed, _ := previous.findResource(later.Name)
				if (Program{r}).isReferenced(later.Name) && deployed.buildObject() != later.buildObject() {
					return false
				}
			}
		}
		if step.Target != "" && !canTarget(previous, step.Program, step.Target) {
			return false
		}
		previous = step.Program
	}
	return true
}

// listReductions returns functions that each remove one step, resource, entry, flag or option. They apply in sequence.
func (h History) listReductions() []func(History) History {
	var reductions []func(History) History
	editSteps := func(edit func([]Step) []Step) {
		reductions = append(reductions, func(h History) History {
			h.Steps = edit(slices.Clone(h.Steps))
			return h
		})
	}
	editEachStep := func(edit func(*Step)) {
		editSteps(func(steps []Step) []Step {
			for i := range steps {
				edit(&steps[i])
			}
			return steps
		})
	}
	names, entries := map[string]bool{}, map[Entry]bool{}
	for i, step := range slices.Backward(h.Steps) {
		editSteps(func(steps []Step) []Step { return slices.Delete(steps, i, i+1) })
		maps.Copy(entries, step.Program.collectEntries())
		for _, r := range step.Program {
			names[r.Name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		editEachStep(func(s *Step) {
			s.Program = slices.DeleteFunc(slices.Clone(s.Program), func(r Resource) bool { return r.Name == name || r.Of.Name == name }).
				dropEntries(func(e Entry) bool { return e.hasEnd(name) })
		})
	}
	for _, entry := range sortEntries(entries) {
		editEachStep(func(s *Step) { s.Program = s.Program.dropEntries(func(e Entry) bool { return e == entry }) })
	}
	for _, clearFlag := range []func(*Step){
		func(s *Step) { s.Fail = "" }, func(s *Step) { s.Target = "" }, func(s *Step) { s.Replace = "" },
		func(s *Step) { s.Preview = false }, func(s *Step) { s.Refresh = false },
	} {
		editEachStep(clearFlag)
	}
	for _, clearOption := range []func(*Resource){
		func(r *Resource) { r.Revision = 0 }, func(r *Resource) { r.Import = false }, func(r *Resource) { r.Retain = false },
		func(r *Resource) { r.InApply = false }, func(r *Resource) { r.Await = false }, func(r *Resource) { r.NameSource = "" },
		func(r *Resource) { r.DependsOnComponent = false }, func(r *Resource) { r.InComponent = false },
	} {
		editEachStep(func(s *Step) { s.Program = s.Program.mapResources(clearOption) })
	}
	return reductions
}

// dropEntries returns the program without the entries for which shouldDrop is true. A list that loses its last element
// is unset, and a writer that loses its last list is removed.
func (p Program) dropEntries(shouldDrop func(Entry) bool) Program {
	var remaining Program
	for _, r := range p {
		for property, elements := range r.Lists {
			kept := slices.DeleteFunc(slices.Clone(elements), func(ref Ref) bool { return shouldDrop(r.buildEntry(property, ref)) })
			if len(kept) > 0 {
				r = r.With(property, kept...)
			} else if len(elements) > 0 {
				r = r.Without(property)
			}
		}
		if r.isObject() || len(r.Lists) > 0 {
			remaining = append(remaining, r)
		}
	}
	return remaining
}
