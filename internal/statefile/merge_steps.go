package statefile

import "github.com/truce-iac/truce/internal/resource"

// mergeSteps merges the engine's steps into one for each resource.
func (p *previewReader) mergeSteps() []*resource.Step {
	// Under --refresh, drift is reported as an update or a delete. The program's own step comes later.
	lastSteps := map[string]*rawStep{}
	positions, hasCreateReplacement := map[*rawStep]int{}, map[string]bool{}
	for i, s := range p.steps {
		positions[s] = i
		switch operation := operations[s.op]; {
		case s.op == "create-replacement" || s.op == "import-replacement":
			hasCreateReplacement[s.urn] = true
		case s.op != deleteReplaced && (operation.hasOld || operation.hasNew):
			lastSteps[s.urn] = s
		}
	}
	deletions := map[*rawStep]*rawStep{} // by replacement
	for _, s := range p.steps {
		if last := lastSteps[s.urn]; s.op == deleteReplaced && last != nil && last.op == "replace" && deletions[last] == nil &&
			s.old != nil && last.old != nil && s.old.ID == last.old.ID {
			deletions[last] = s
		}
	}
	var steps []*resource.Step
	for _, s := range p.steps {
		if lastSteps[s.urn] != s && (s.op != deleteReplaced || deletions[lastSteps[s.urn]] == s) {
			continue
		}
		step := p.convertStep(s)
		if step == nil {
			continue
		}
		switch deletion := deletions[s]; {
		case deletion != nil && positions[deletion] > positions[s]:
			step.Order = resource.CreateFirst
		case deletion != nil || hasCreateReplacement[s.urn]: // without a deletion, an earlier update has deleted it
			step.Order = resource.DeleteFirst
		}
		if s.op == deleteReplaced && step.Old != nil {
			step.Old.URN += " (replaced earlier)" // its successor has the same URN
		}
		steps = append(steps, step)
	}
	return steps
}

// convertStep returns a step without its order, or nil if both of its states were dropped.
func (p *previewReader) convertStep(s *rawStep) *resource.Step {
	operation := operations[s.op]
	step := &resource.Step{Op: operation.op, URN: s.urn, Changed: s.changed, Retained: s.isRetained}
	var versions []map[string]any
	for stateIndex, r := range []*resource.Resource{s.old, s.new} {
		if r != nil {
			r.Provider = p.resolveProvider(stateIndex, s.providerReferences[stateIndex])
			versions = append(versions, r.Inputs, r.Outputs)
		}
	}
	p.markSecrets(versions...)
	step.Unmarked = s.hasStoredInputs && s.old != nil && p.mayLoseSecretMarks(s.old)
	if operation.hasOld {
		step.Old = s.old
	}
	if operation.hasNew {
		step.New = s.new
	}
	switch {
	case step.Old == nil && step.New == nil:
		return nil
	case step.New == nil:
		// An alias can lead to a type that is dropped.
		step.Op, step.Retained = resource.Delete, step.Retained || operation.hasNew && operation.op != resource.Replace
	case step.Old == nil && operation.op == resource.Same:
		step.Old = step.New // read or imported, so it already exists
	case step.Old == nil:
		step.Op = resource.Create
	}
	return step
}
