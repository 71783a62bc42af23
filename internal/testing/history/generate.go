package history

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/truce-iac/truce/internal/testing/simcloud"
)

// A Generator generates random histories. The zero value uses every operation.
type Generator struct {
	// Edits, if not empty, restricts the steps to these edits and refreshes, with no flag, option or failure.
	Edits []Edit
	// OnlyPackage, if set, restricts the programs to simcloud.Native or simcloud.Bridged, and to one account.
	OnlyPackage string
}

// weightedEdits lists each edit once per unit of its probability. An edit that does not apply is drawn again.
var weightedEdits = slices.Concat(
	slices.Repeat([]Edit{Transfer}, 5),
	slices.Repeat([]Edit{AddEntry, RemoveEntry, RenameWriter, ShiftLoop, RemoveDuplicate}, 3),
	slices.Repeat([]Edit{DropList, Revise, Replace, AddDuplicate}, 2),
	[]Edit{AddObject, DeleteObject, Reorder, Import, ForceReplace, Alias, BothSides, Deploy},
)

var relationships = []relationship{
	{simcloud.Attached, simcloud.Role}, {simcloud.Attached, simcloud.User}, {simcloud.Attached, simcloud.Group},
	{simcloud.Inline, simcloud.Role}, {simcloud.Inline, simcloud.User}, {simcloud.Inline, simcloud.Group},
	{simcloud.MemberOf, simcloud.User},
}

// nameSource is an object that no edit changes, from whose ARN other objects derive their names.
const nameSource = "base"

// Generate returns the history of seed: a first program and up to six edits. Its last step is a plain update.
func (options Generator) Generate(seed uint64) History {
	g := &generation{Generator: options, Rand: rand.New(rand.NewPCG(seed, 0)), usedNames: map[string]bool{}}
	h := History{
		Name: fmt.Sprint("seed ", seed), NativeVersion: chooseOne(g, simcloud.NativeOld, simcloud.NativeNew), Unversioned: g.drawPercent(15),
	}
	g.initializeModel(seed)
	h.Steps = []Step{g.buildUpdate(Step{Edit: Deploy})}
	canUpgrade := h.NativeVersion == simcloud.NativeOld
	for range 1 + g.IntN(6) {
		h.Steps = append(h.Steps, g.generateStateSteps()...)
		if canUpgrade && g.drawVariation(15) {
			h.Steps, canUpgrade = append(h.Steps, Step{Edit: Upgrade}), false
		}
		h.Steps = append(h.Steps, g.generateUpdate())
	}
	if last := h.Steps[len(h.Steps)-1]; !last.isExpectedToComplete() || last.Replace != "" {
		g.resolveConflicts()
		h.Steps = append(h.Steps, g.buildUpdate(Step{Edit: Deploy}))
	}
	return h
}

func (s Step) isExpectedToComplete() bool {
	return s.Fail == "" && s.Target == "" && s.Edit != BothSides
}

// A generation is the state of one call of Generate.
type generation struct {
	Generator
	*rand.Rand
	programModel
	// bridgedPercent is the share of pulumi-aws objects. At 0 the writers are aws-native too.
	bridgedPercent  int
	hasTwoAccounts  bool
	serialNumber    int
	previousProgram Program
	// usedNames holds the Names that objects in secondAccount have had.
	usedNames map[string]bool
}

func chooseOne[T any](g *generation, candidates ...T) T { return candidates[g.IntN(len(candidates))] }

func (g *generation) drawPercent(percent int) bool { return g.IntN(100) < percent }

// drawVariation is drawPercent for the features that Generator.Edits turns off.
func (g *generation) drawVariation(percent int) bool {
	return len(g.Edits) == 0 && g.drawPercent(percent)
}

func (g *generation) initializeModel(seed uint64) {
	switch g.OnlyPackage {
	case "":
		g.bridgedPercent, g.hasTwoAccounts = chooseOne(g, 0, 0, 0, 40, 40, 40, 100, 100), g.drawVariation(15)
	case simcloud.Bridged:
		g.bridgedPercent = 100
	}
	g.programModel = programModel{
		styles: map[relationship]writerStyle{}, isDeployed: map[string]bool{}, emptyExclusives: map[string]bool{},
		renameCounts: map[string]int{}, namesByIndex: g.drawVariation(35), optionSeed: seed,
	}
	if g.drawVariation(50) {
		g.optionPercent = 25
	}
	for _, r := range relationships {
		g.styles[r] = g.chooseStyle(r)
	}
	g.addObject(chooseOne(g, simcloud.Role, simcloud.Role, simcloud.Role, simcloud.User, simcloud.Group))
	g.addObject(simcloud.Policy)
	for range g.IntN(4) {
		g.tryEdit(&Step{Edit: AddObject})
	}
	for range 1 + g.IntN(5) {
		g.tryEdit(&Step{Edit: AddEntry})
	}
	if g.drawVariation(50) {
		g.tryEdit(&Step{Edit: AddDuplicate})
	}
	g.tryEdit(&Step{Edit: Reorder})
}

func (g *generation) chooseStyle(r relationship) writerStyle {
	styles := []writerStyle{subjectList}
	switch r.relation {
	case simcloud.Attached:
		if g.bridgedPercent < 100 {
			styles = append(styles, policyList)
		}
		if g.bridgedPercent > 0 {
			styles = append(styles, subjectList, additive, additive, additive, memberResource, exclusive, exclusiveAndAdditive)
		}
	case simcloud.Inline:
		styles = append(styles, additive)
	case simcloud.MemberOf:
		if g.bridgedPercent > 0 {
			styles = append(styles, additive, memberResource)
		}
	}
	return chooseOne(g, styles...)
}

// generateStateSteps returns the steps without a program that precede an update.
func (g *generation) generateStateSteps() []Step {
	var steps []Step
	refreshPercent := 35
	if entry, ok := g.chooseForeignEntry(); ok && g.drawVariation(20) {
		steps, refreshPercent = append(steps, Step{Edit: AttachForeign, Entry: entry}), 80
	}
	if g.drawPercent(refreshPercent) {
		steps = append(steps, Step{Edit: Refresh})
	}
	if g.drawVariation(15) {
		step := Step{Edit: chooseOne(g, RenameStack, RenameInState, RenameInState, MoveState)}
		if step.Edit == RenameInState {
			step.Resource = chooseOne(g, g.previousProgram...).Name
		}
		steps = append(steps, step)
	}
	return steps
}

// chooseForeignEntry selects only objects whose provider can delete them while they have the entry.
func (g *generation) chooseForeignEntry() (Entry, bool) {
	switch object := chooseOne(g, g.objects...); {
	case object.Type == NativePolicy:
		return Entry{foreignName, object.Name}, true
	case object.getKind() == simcloud.Role || object.isNative():
		return Entry{object.Name, chooseOne(g, foreignPolicy, foreignPolicy, foreignName)}, true
	}
	return Entry{}, false
}

// tryEdit applies step.Edit to the model, if one of ten attempts leaves a model that has a program.
func (g *generation) tryEdit(step *Step) bool {
	for range 10 {
		before, candidate := g.clone(), *step
		if g.applyEdit(&candidate) {
			if _, ok := g.buildProgram(); ok {
				*step = candidate
				return true
			}
		}
		g.programModel = before
	}
	return false
}

func (g *generation) generateUpdate() Step {
	g.resolveConflicts()
	g.objects = g.objects.mapResources(func(r *Resource) { r.Import = false })
	edits, step := weightedEdits, Step{Edit: Deploy}
	if len(g.Edits) > 0 {
		edits = g.Edits
	}
	for range 5 {
		if candidate := (Step{Edit: chooseOne(g, edits...)}); g.tryEdit(&candidate) {
			step = candidate
			break
		}
	}
	previousProgram := g.previousProgram
	step = g.buildUpdate(step)
	step.Preview, step.Refresh = g.drawVariation(40), g.drawVariation(15)
	keepsObjects := slices.Contains([]Edit{AddEntry, RemoveEntry, DropList, Transfer, Revise, Deploy}, step.Edit)
	if target := chooseOne(g, g.objects...).Name; keepsObjects && g.drawVariation(18) && canTarget(previousProgram, step.Program, target) {
		step.Target = target
	} else if step.Edit != Import && step.Edit != BothSides && g.drawVariation(12) {
		step.Fail = g.selectFailingResource(previousProgram, step.Program)
	}
	if !step.isExpectedToComplete() || step.Replace != "" {
		clear(g.isDeployed)
	}
	return step
}

// canTarget reports whether the engine accepts --target for an edit. With or without the guard, it fails if a former
// dependent of the target is deleted, or if an untargeted resource registers before a former dependency.
func canTarget(before, after Program, target string) bool {
	return !slices.ContainsFunc(before, func(r Resource) bool {
		isDropped := func(name string) bool { return before.dependsOn(r.Name, name) && !after.dependsOn(r.Name, name) }
		return isDropped(target) || r.Name != target && slices.ContainsFunc(after, func(other Resource) bool { return isDropped(other.Name) })
	})
}

// dependsOn reports whether the resource name depends on dependency, directly or not.
func (p Program) dependsOn(name, dependency string) bool {
	index := slices.IndexFunc(p, func(r Resource) bool { return r.Name == name })
	return index >= 0 && slices.ContainsFunc(p[:index], func(earlier Resource) bool {
		isDirect := Program{p[index]}.isReferenced(earlier.Name) || p[index].DependsOnComponent && earlier.InComponent
		return isDirect && (earlier.Name == dependency || p.dependsOn(earlier.Name, dependency))
	})
}

// buildUpdate returns step with the model's program.
func (g *generation) buildUpdate(step Step) Step {
	p, ok := g.buildProgram()
	for ; !ok; p, ok = g.buildProgram() {
		// Resolving a conflict, or an incomplete update, has left a cycle.
		g.entries = g.entries[:len(g.entries)-1]
	}
	if slices.ContainsFunc(p, func(r Resource) bool { return r.NameSource != "" }) {
		p = slices.Insert(p, 0, Resource{Type: Token(g.chooseSourcePackage(), "Group"), Name: nameSource})
	}
	for _, object := range g.objects {
		g.isDeployed[object.Name] = true
	}
	g.previousProgram, step.Program = p, p
	return step
}

func (g *generation) chooseSourcePackage() string {
	if g.bridgedPercent > 0 {
		return simcloud.Bridged
	}
	return simcloud.Native
}

// selectFailingResource returns the Name of a resource that differs between the programs, or "".
func (g *generation) selectFailingResource(before, after Program) string {
	var changed []string
	for _, r := range slices.Concat(before, after) {
		old, _ := before.findResource(r.Name)
		if current, _ := after.findResource(r.Name); !reflect.DeepEqual(old, current) {
			changed = append(changed, r.Name)
		}
	}
	if changed == nil {
		return ""
	}
	return chooseOne(g, changed...)
}
