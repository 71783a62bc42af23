package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/truce-iac/truce/internal/testing/simcloud"
	"github.com/truce-iac/truce/transforms"
)

// An execution is one run of a history.
type execution struct {
	Runner
	*oracle
	stack         Stack
	stackName     string
	nativeVersion string
	isUnversioned bool
	stepNumber    int
	isLastStep    bool
	// lastProgram is the program of the last update, and isComplete says whether that applied all of it.
	lastProgram Program
	isComplete  bool
	renames     map[string]rename
	// pendingImports keep their import option until an update completes.
	pendingImports map[simcloud.Object]bool
	result         Result
}

// A rename is a resource's current logical name, and those that need an alias.
type rename struct {
	logicalName   string
	previousNames []string
}

func (e *execution) installNative(version string) {
	e.cloud.InstallNative(version)
	if !e.isUnversioned {
		e.nativeVersion = version
	}
}

func (e *execution) recordOutcome(outcome Outcome, detail string) {
	if slices.Index(outcomesBySeverity, outcome) > slices.Index(outcomesBySeverity, e.result.Outcome) {
		e.result.Outcome, e.result.Step, e.result.Detail = outcome, e.stepNumber, detail
	}
}

func (e *execution) recordFailure(err error) {
	if err != nil {
		e.recordOutcome(Failed, err.Error())
	}
}

func (e *execution) appendLog(message any) {
	e.result.Log = append(e.result.Log, fmt.Sprintf("%2d %v", e.stepNumber, message))
}

func (e *execution) runStateStep(ctx context.Context, step Step) error {
	switch step.Edit {
	case Upgrade:
		e.installNative(simcloud.NativeNew)
		e.isComplete = false // The default provider changes, which a targeted update cannot do.
	case AttachForeign:
		e.createEntry(step.Entry)
	case RenameStack:
		e.stackName = fmt.Sprint("renamed", e.stepNumber)
		return e.stack.RenameStack(ctx, e.stackName)
	case MoveState:
		e.stackName = fmt.Sprint("moved", e.stepNumber)
		return e.stack.MoveResources(ctx, e.stackName)
	case RenameInState:
		// After an incomplete update, the state may have the resource under another name, or twice.
		if r, found := e.applyRenames(e.lastProgram).findResource(step.Resource); found && e.isComplete {
			e.renames[r.Name] = rename{logicalName: fmt.Sprint(r.Name, "-s", e.stepNumber)}
			return e.stack.RenameResource(ctx, r.buildURN(e.stackName), e.renames[r.Name].logicalName)
		}
	default:
		return e.stack.Refresh(ctx)
	}
	return nil
}

func (e *execution) applyRenames(p Program) Program {
	return p.mapResources(func(r *Resource) {
		r.logicalName, r.previousNames = e.renames[r.Name].logicalName, e.renames[r.Name].previousNames
	})
}

func (e *execution) runUpdateStep(ctx context.Context, step Step) {
	if old := e.renames[step.Resource]; step.Edit == Alias {
		e.renames[step.Resource] = rename{
			fmt.Sprint(step.Resource, "-a", e.stepNumber), append(slices.Clone(old.previousNames), cmp.Or(old.logicalName, step.Resource)),
		}
	}
	e.createExternalObjects(step.Program)
	program := e.applyRenames(step.Program).mapResources(func(r *Resource) {
		r.Import = r.isObject() && e.pendingImports[r.buildObject()]
		// --replace creates first, which fails for an explicit name.
		r.deleteBeforeReplace = r.Name == step.Replace && r.PhysicalName != ""
	})
	if step.Fail != "" {
		r, _ := slices.Concat(program, e.lastProgram).findResource(step.Fail)
		e.cloud.FailNext(r.getLogicalName())
		defer e.cloud.ClearFaults()
	}
	update := e.buildUpdate(program)
	update.Refresh = step.Refresh
	flagged := update
	if r, found := program.findResource(step.Target); found && e.isComplete {
		flagged.TargetURN = r.buildURN(e.stackName)
	}
	if r, found := program.findResource(step.Replace); found && e.isComplete {
		flagged.ReplaceURN = r.buildURN(e.stackName)
	}
	for i, attempt := range []Update{flagged, update} {
		stop := e.runUpdate(ctx, attempt, step.Preview || e.PreviewFirst)
		if stop == nil {
			break
		}
		e.appendLog(stop)
		e.result.Stops = append(e.result.Stops, Stop{e.stepNumber, stop, i > 0})
		if i > 0 && e.isLastStep && step.Edit != BothSides {
			e.recordOutcome(Stopped, stop.Error())
		}
	}
	if e.isComplete && e.result.Outcome == OK && (e.isLastStep || e.ChecksDriftAlways) && !e.expectsDrift(program) {
		e.recordFailure(e.checkDrift(ctx, step.Program))
	}
}

func (e *execution) buildUpdate(program Program) Update {
	run := program.Func(e.nativeVersion)
	if e.Wrap != nil {
		run = e.Wrap(run)
	}
	return Update{Program: program, NativeVersion: e.nativeVersion, Run: run}
}

// runUpdate runs one update and checks the invariants. It returns the stop, if the update ended with one.
func (e *execution) runUpdate(ctx context.Context, update Update, previewsFirst bool) (stop error) {
	e.beginUpdate(update.Program)
	eventIndex := len(e.cloud.Events())
	var err error
	if previewsFirst {
		_, err = e.stack.Preview(ctx, update)
	}
	if err == nil {
		err = e.stack.Up(ctx, update)
	}
	hasInjectedFailure, hasProviderFailure := false, false
	for _, event := range e.cloud.Events()[eventIndex:] {
		e.appendLog(event)
		if errors.Is(event.Err, simcloud.ErrInjected) {
			hasInjectedFailure = true
		} else if event.Op == simcloud.Refuse {
			hasProviderFailure = true
			e.recordOutcome(Failed, event.String())
		}
	}
	e.recordOutcome(e.checkForeignEntries(update.Program, eventIndex))
	e.lastProgram, e.isComplete = update.Program, err == nil && update.TargetURN == ""
	if e.isComplete {
		e.recordOutcome(e.checkEntries(update.Program))
		e.completeUpdate(update.Program)
		e.result.Trace = append(e.result.Trace, fmt.Sprint("step ", e.stepNumber, ": ", sortEntries(e.continuous)))
		clear(e.pendingImports)
	}
	if hasInjectedFailure || hasProviderFailure {
		return nil
	}
	if stopError, isStop := errors.AsType[*transforms.StopError](err); isStop {
		return stopError
	}
	if errors.Is(err, ErrExternalProgramFailed) {
		return err
	}
	e.recordFailure(err)
	return nil
}

func (e *execution) checkDrift(ctx context.Context, program Program) (err error) {
	if !e.isLastStep {
		state, exportError := e.stack.ExportState(ctx)
		if exportError != nil {
			return exportError
		}
		defer func() { err = errors.Join(err, e.stack.ImportState(ctx, state)) }()
	}
	if err := e.stack.Refresh(ctx); err != nil {
		return err
	}
	changes, err := e.stack.Preview(ctx, e.buildUpdate(e.applyRenames(program)))
	if err != nil {
		e.recordOutcome(Drift, "the preview failed: "+err.Error())
	}
	for _, c := range changes {
		if changesCloud(c) {
			e.recordOutcome(Drift, fmt.Sprintf("%s, from %v to %v", c, c.Old, c.New))
		}
	}
	return nil
}

// createExternalObjects creates the objects that program reads or imports. An imported object gets its declared
// attachments, except after an incomplete update, when their other end may be about to be replaced.
func (e *execution) createExternalObjects(program Program) {
	for _, r := range program {
		isCreated := (r.Import || r.Read) && e.cloud.Create(r.buildObject(), buildDocumentText(r.getKind() == simcloud.Role)) == nil
		if !isCreated || !r.Import {
			continue
		}
		e.pendingImports[r.buildObject()] = true
		for _, entry := range sortEntries(program.collectEntries()) {
			if entry.hasEnd(r.Name) && e.isComplete && e.createEntry(entry) {
				e.continuous[entry] = true
			}
		}
	}
}

// createEntry adds an entry outside the stack. It returns false if an end does not exist.
func (e *execution) createEntry(entry Entry) bool {
	objects := map[string]simcloud.Object{}
	for _, event := range e.cloud.Events() {
		if event.Op == simcloud.Create {
			objects[getObjectName(event.Object)] = event.Object
		}
	}
	member := objects[entry.Member]
	edge, document := simcloud.Edge{Subject: objects[entry.Subject], Relation: simcloud.Attached, Member: cmp.Or(member.Name, entry.Member)}, ""
	switch {
	case entry.Subject == foreignName:
		edge.Subject = simcloud.Object{Account: getAccount(entry.Member), Kind: simcloud.Role, Name: foreignName}
		_ = e.cloud.Create(edge.Subject, buildDocumentText(true)) // The role may exist already.
	case entry.Member == foreignName:
		edge.Relation, edge.Member, document = simcloud.Inline, foreignName, buildDocumentText(false)
	case member.Kind == simcloud.Group:
		edge.Relation = simcloud.MemberOf
	}
	if e.cloud.Link(edge, document) != nil {
		return false
	}
	e.appendLog(simcloud.Event{Op: simcloud.Link, Edge: edge})
	return true
}
