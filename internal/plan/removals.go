package plan

import (
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
)

// findDeclaredRemovals fills in Effects.Removals and Effects.PossibleRemovals.
func (a *analysis) findDeclaredRemovals() {
	a.declarations = newDeclarationIndex(a.declared)
	removalsByStep := make([]Removal, len(a.steps))
	for _, r := range a.removals {
		if !isPlanOnly(r.claim) {
			a.matchDeclarations(r, &removalsByStep[r.remover.index])
		}
	}
	producers := map[ownership.Key][]objectProducer{}
	for _, s := range a.steps {
		for _, o := range s.newObjects {
			if name := o.Key.WithoutScope(); len(producers[name]) < maxProducersPerName {
				producers[name] = append(producers[name], objectProducer{s, o})
			}
		}
	}
	for i, s := range a.steps {
		result := &removalsByStep[i]
		for _, o := range s.listDeletedObjects() {
			a.matchProducers(s, o, producers[o.Key.WithoutScope()], result)
		}
		if len(result.Entries) > 0 {
			result.Step = s.source
			result.ReusesName = len(s.oldObjects) > 0 && len(s.newObjects) > 0 && s.oldObjects[0].Key == s.newObjects[0].Key
			a.effects.Removals = append(a.effects.Removals, *result)
		}
	}
}

// matchDeclarations adds to result each declaration of the entry that r removes.
func (a *analysis) matchDeclarations(r removal, result *Removal) {
	a.effects.NeedsSames = a.preview.HidesSames
	isUnaffected := func(declared entry) bool { return !a.affectsDeclaration(r, declared) }
	matches := []entry{r.entry}
	if !r.isOverwrite {
		matches = slices.DeleteFunc(slices.Clone(a.declarations.findMatches(r.entry)), isUnaffected)
	}
	if len(matches) > 0 && r.isKnown() && !r.isPossible {
		for _, declared := range matches {
			result.Entries = append(result.Entries, RemovedEntry{
				Entry: r.export(), Declaration: declared.exportDeclaration(), WrittenBy: r.step.source, Writer: r.writer,
				Permanent: r.isOverwrite || a.isRemoved(r.getKey()), Overwritten: r.isOverwrite,
			})
		}
		return
	}
	isScopeUnknown := false
	if len(matches) == 0 {
		result.RevokesUndeclared = result.RevokesUndeclared || r.isKnown()
		matches = slices.DeleteFunc(a.declarations.findInUnknownScope(r.entry), isUnaffected)
		isScopeUnknown = len(matches) > 0 && !r.isPossible
	}
	if len(matches) == 0 {
		matches = slices.DeleteFunc(a.declarations.findUnknown(r.entry), isUnaffected)
	}
	if len(matches) > 0 {
		a.addPossibleRemoval(PossibleRemoval{r.remover.source, matches[0].exportDeclaration(), r.claim.Writer.Relationship, isScopeUnknown})
	}
}

func (a *analysis) addPossibleRemoval(possible PossibleRemoval) {
	if list := a.effects.PossibleRemovals; len(list) == 0 || list[len(list)-1] != possible {
		a.effects.PossibleRemovals = append(a.effects.PossibleRemovals, possible)
	}
}

// affectsDeclaration reports whether r leaves a declaration of the same entry unfulfilled, at least for a time.
func (a *analysis) affectsDeclaration(r removal, declared entry) bool {
	s := r.remover
	switch {
	case declared.step == s && s.Op == resource.Replace && s.Order == resource.OrderHidden && r.isKnown():
		a.effects.NeedsReplacementSteps = true
		return false
	case declared.step == s:
		return s.Op == resource.Replace && s.Order == resource.CreateFirst
	case s.Op == resource.Replace && s.Order != resource.CreateFirst && a.isRestored(r.getKey()):
		return false // the program asks to delete first, which always leaves a gap
	case r.isUnnamed() && r.claim.Writer.Mode != catalog.Singleton && r.step == s:
		return declared.step.Op != resource.Create // a new entry cannot be one that the list held
	}
	return true
}

// maxProducersPerName is above the number of scopes in which one stack creates objects of one name.
const maxProducersPerName = 1000

// An objectProducer is a step whose new resource produces object.
type objectProducer struct {
	step   *step
	object *ownership.Object
}

// matchProducers adds to result the producer that declares again an object that s deletes.
func (a *analysis) matchProducers(s *step, deleted *ownership.Object, producers []objectProducer, result *Removal) {
	a.effects.NeedsSames = a.preview.HidesSames
	i := slices.IndexFunc(producers, func(p objectProducer) bool { return p.object.Key == deleted.Key })
	if i < 0 {
		i = slices.IndexFunc(producers, func(p objectProducer) bool { return p.object.MayShareScope(deleted) })
	}
	if i < 0 {
		return
	}
	producer := producers[i]
	declaration := Declaration{DeclaredBy: producer.step.source, DeclaringStack: producer.step.stack}
	switch {
	case producer.step == s && s.Order == resource.DeleteFirst:
	case producer.step == s && s.Order == resource.OrderHidden:
		a.effects.NeedsReplacementSteps = true
	case producer.object.Key != deleted.Key:
		a.addPossibleRemoval(PossibleRemoval{Step: s.source, Declaration: declaration, UnknownScope: true})
	default:
		result.Object, result.Entries = deleted, append(result.Entries, RemovedEntry{Declaration: declaration})
	}
}
