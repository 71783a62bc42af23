package guard

import (
	"cmp"
	"maps"
	"slices"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/guard/record"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/value"
)

// A replacement says what happens to a resource's remote object. One that is replaced under the same name loses the
// entries of other writers, whose own inputs do not change.
type replacement struct {
	// isRenamed says that other writers will refer to the object by a new name.
	isRenamed bool
	// isPredicted says that an input replaces it under the same name, and isUnknown that an unknown input may.
	isPredicted, isUnknown bool
	// isCreated says that the engine has created the resource in this update, if the guard has asked.
	isCreated bool
	// isObserved says that the response shows a replacement under the same name.
	isObserved bool
}

// compareInputs predicts a replacement from the scalar inputs of a request.
func compareInputs(r *Registration, p *priorResource) (result replacement) {
	for _, producer := range r.catalogType.Producers {
		hasChanged := func(name string) bool {
			input, _ := lookupPath(r.request.GetObject(), []string{name})
			old, _ := lookupPath(cmp.Or(p.storedInputs, p.outputs), []string{name})
			fallback, hasDefault := producer.Replaces[name]
			switch {
			case slices.Contains(r.IgnoreChanges, name) || slices.Contains(r.IgnoreChanges, "*"):
				return false
			case value.IsUnknown(value.DecodeProto(input)):
				result.isUnknown = true
				return false
			case hasDefault && p.storedInputs == nil:
				input, old = cmp.Or(input, structpb.NewStringValue(fallback)), cmp.Or(old, structpb.NewStringValue(fallback))
			case input == nil && (p.storedInputs == nil || name == producer.NameProperty):
				return false // the provider fills it in
			}
			return input.GetListValue() == nil && input.GetStructValue() == nil && formatCanonical(input) != formatCanonical(old)
		}
		isReplaced := slices.ContainsFunc(slices.AppendSeq(slices.Clone(r.request.GetReplaceOnChanges()), maps.Keys(producer.Replaces)), hasChanged)
		hasGeneratedName := producer.Kind.Generated || r.Inputs[producer.NameProperty] == nil
		result.isRenamed = result.isRenamed || hasChanged(producer.NameProperty) ||
			isReplaced && (hasGeneratedName || slices.ContainsFunc(producer.Renames, hasChanged))
		result.isPredicted = result.isPredicted || isReplaced
	}
	result.isPredicted = result.isPredicted && !result.isRenamed
	return result
}

func (g *Guard) predictReplacement(r *Registration) {
	if r.prior == nil {
		return
	}
	if r.replacement = compareInputs(r, r.prior); r.replacement.isPredicted {
		for _, name := range g.hashProducedObjects(r) {
			g.recreated[name] = r
		}
	}
}

func hashObject(o *ownership.Object) record.Digest { return record.Hash(o.Kind().Name, getName(o)) }

func (g *Guard) hashProducedObjects(r *Registration) (names []record.Digest) {
	for _, o := range g.resolver.ListProducedObjects(r.URN) {
		names = append(names, hashObject(o))
	}
	return names
}

// hashInstance returns the digests of a remote object's name and of the id that changes when it is replaced. Each is
// empty if it is not known.
func hashInstance(t *catalog.Type, inputs map[string]any, outputs *structpb.Struct) (name, instance record.Digest) {
	for _, producer := range t.Producers {
		input, _ := value.UnwrapSecret(inputs[producer.NameProperty]).(string)
		output, _ := lookupPath(outputs, []string{producer.NameProperty})
		text, _ := value.DecodeProto(output).(string)
		if text = cmp.Or(text, input); text != "" && !producer.Kind.Generated {
			if name = record.Hash(text); lookupText(outputs, producer.InstanceID) != "" {
				instance = record.Hash(lookupText(outputs, producer.InstanceID))
			}
			return name, instance
		}
	}
	return "", ""
}

// watchCreation asks to be told of the replacement of a principal whose outputs would not show it.
func (g *Guard) watchCreation(r *Registration) {
	if g.engine == nil || r.catalogType == nil || !slices.ContainsFunc(r.catalogType.Producers, func(p *catalog.Producer) bool {
		return p.InstanceID == "" && !p.Kind.Generated && r.Inputs[p.NameProperty] != nil &&
			slices.ContainsFunc(r.catalogType.Writers, func(w *catalog.Writer) bool {
				return w.Relationship.Grants && w.Relationship.Kinds[catalog.Member] != nil && slices.Contains(w.Relationship.Kinds[:], p.Kind)
			})
	}) {
		return
	}
	r.OnCreate = func() {
		g.mutex.Lock()
		defer g.mutex.Unlock()
		r.replacement.isCreated = true
	}
}

// detectReplacement finds in the response the replacements that no input shows, such as those of --replace. It may
// release the lock.
func (g *Guard) detectReplacement(r *Registration) error {
	name, instance := r.recorded.Name, r.recorded.Instance
	if r.isChanged {
		if name, instance = "", ""; r.prior != nil {
			name, instance = hashInstance(r.catalogType, nil, r.prior.outputs)
		}
	}
	isReplaced := r.replacement.isCreated || instance != "" && r.instance != "" && instance != r.instance
	if g.IsPreview {
		isReplaced = r.ID == "" && !r.replacement.isUnknown
	}
	if !isReplaced || name == "" || name != r.name || r.replacement.isRenamed {
		return nil
	}
	if r.replacement.isObserved, g.hasChanges = true, true; r.replacement.isPredicted {
		return nil
	}
	// Read later, the prior state would have this journal, as if an earlier update had replaced the object.
	if err := g.loadPriorState(); err != nil {
		return err
	}
	journal := record.New()
	for _, name := range g.hashProducedObjects(r) {
		journal.Recreated[name] = true
	}
	return g.storeJournal(journal)
}

// survivesReplacement reports whether the replacement of r is created with one of the old object's entries. It may
// release the lock.
func (g *Guard) survivesReplacement(r *Registration, source listSource, e element) bool {
	ahead := g.getLookAhead()
	// The registration's provider is known, which that of the prior resource is not after `state move`.
	for _, entry := range ahead.readEntries(listSource{&r.Resource, source.writer}, e) {
		for _, other := range ahead.findMatches(entry, r.getProgramURN()).certain {
			if other.claim.Writer.RefusesDuplicate && followsReplacement(other.claim.Writer, ahead.resources[other.claim.URN].Dependencies, r.URN) {
				return false // the engine creates it again
			}
		}
	}
	held := g.getHeldEntries()
	for _, entry := range held.readEntries(source, e) {
		for _, holder := range held.findMatches(entry, r.prior.URN).certain {
			declared, w := ahead.resources[holder.claim.URN], holder.claim.Writer
			if declared != nil && w.Property == "" && followsReplacement(w, declared.Dependencies, r.URN) {
				return false // the engine creates it again, under a new name if that is generated
			}
		}
	}
	isHeld, _ := held.isElementDeclared(source, e, r.prior.URN)
	_, mayBeDeclared := ahead.isElementDeclared(source, e, r.getProgramURN())
	return mayBeDeclared || !isHeld
}

// followsReplacement reports whether the engine replaces a writer together with the resource that it names. It does
// where a dependency reaches an input that cannot be updated, as the inputs that name a separate resource's ends are.
func followsReplacement(w *catalog.Writer, dependencies map[string][]string, replacedURN string) bool {
	return !w.Exclusive && slices.ContainsFunc(w.Names[:], func(t catalog.Template) bool {
		return slices.ContainsFunc(t.Inputs(), func(name string) bool { return slices.Contains(dependencies[name], replacedURN) })
	})
}

// dependsOnOwner reports whether r is a separate resource that follows the replacement of its owning object.
func dependsOnOwner(r *Registration) bool {
	return slices.ContainsFunc(r.claims, func(c *ownership.Claim) bool {
		return c.Writer.RefusesDuplicate && c.OwningObject != nil && followsReplacement(c.Writer, r.Dependencies, c.OwningObject.URN)
	})
}

// findRecreatedObject returns the end of an entry that has been replaced under the same name, or nil.
func (g *Guard) findRecreatedObject(e entry) (_ *ownership.Object, isInProgress bool) {
	for _, side := range []catalog.Side{catalog.Subject, catalog.Member} {
		if o := e.getObject(side); o != nil && o.Kind() != nil && len(g.recreated) > 0 {
			if replacing, exists := g.recreated[hashObject(o)]; exists {
				return o, replacing != nil && !replacing.isComplete
			}
		}
	}
	return nil, false
}

// needsRepair returns the test for the entries of r that a replacement may have removed, and the engine does not restore.
func (g *Guard) needsRepair(r *Registration) func(entry) bool {
	return func(e entry) bool {
		o, _ := g.findRecreatedObject(e)
		return o != nil && o.URN != r.URN &&
			(g.recreated[hashObject(o)] == nil || !followsReplacement(e.claim.Writer, r.Dependencies, o.URN))
	}
}

// checkReplacements restores the entries that a replacement under the same name has removed. Where it cannot, it stops
// and adds the object to next, so that the next update verifies its entries. It may release the lock.
func (g *Guard) checkReplacements(final *snapshot, next *record.Record) error {
	replaced := map[*ownership.Object]*Registration{}
	for _, r := range g.registrations {
		for _, o := range final.resolver.ListProducedObjects(r.URN) {
			if r.replacement.isObserved || r.replacement.isPredicted {
				replaced[o] = r
			}
		}
	}
	if len(replaced) == 0 {
		return nil
	}
	type restoration struct {
		writer   *Registration
		property *catalog.Writer
	}
	restored := map[restoration]bool{}
	var stop error
	for _, writer := range g.registrations {
		isRestored := false
		for _, e := range listEntries(final.claims[writer.URN]...) {
			for _, side := range []catalog.Side{catalog.Subject, catalog.Member} {
				r, w := replaced[e.getObject(side)], e.claim.Writer
				if r == nil || !g.isLost(e, writer, r) || restored[restoration{writer, w}] || isRestored && !isPropertyWriter(w) {
					continue
				}
				var err error
				if isRestored, err = g.restoreLate(writer, w); isRestored {
					restored[restoration{writer, w}] = true
					continue
				}
				next.Recreated[hashObject(e.getObject(side))] = true
				stop = cmp.Or(stop, err, g.stopReplacement(r, e))
			}
		}
	}
	return stop
}

func (g *Guard) isLost(e entry, writer, replaced *Registration) bool {
	w := e.claim.Writer
	isCarried := slices.ContainsFunc(replaced.lists, func(l *list) bool {
		return l.writer.Relationship == w.Relationship && (l.isSet() || l.change != nil && l.change.isCarried)
	})
	isNew := writer.isChanged && writer.prior == nil || g.IsPreview && writer.ID == "" || len(g.getHeldEntries().byNames[e.getKey()]) == 0
	return writer != replaced && !isCarried && !isNew && (!writer.isVerified || !replaced.replacement.isPredicted) &&
		!writer.replacement.isObserved && !followsReplacement(w, writer.Dependencies, replaced.URN) && isEditable(w) &&
		!g.Checks.AllowsConflict(g.locate(&replaced.Resource, ""), g.locateClaim(e.claim))
}

func (g *Guard) stopReplacement(r *Registration, e entry) error {
	locations := []diagnostic.Location{g.locate(&r.Resource, r.catalogType.Producers[0].NameProperty), g.locateClaim(e.claim)}
	event, edit := "This update has replaced", diagnostic.NewManualEdit("run %s now, which restores them", diagnostic.Command("pulumi up"))
	if g.IsPreview {
		event, edit = "This update replaces", diagnostic.Edit{Operation: diagnostic.Rename, Target: locations[0]}
	}
	return g.stop(newDiagnostic(diagnostic.Format(event+" %s under the same name. The %s that %s declares are lost with the old object.",
		formatLocation(locations[0]), e.claim.Writer.Relationship.DisplayName, formatLocation(locations[1])), locations, edit))
}
