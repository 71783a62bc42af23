package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// compile applies the writer's defaults, validates it and fills in its derived fields.
func (w *Writer) compile(r *Relationship, findProvider func(packageName string) *Provider) error {
	w.Relationship, w.Unset = r, cmp.Or(w.Unset, Safe)
	if r.Scope != "" {
		w.Mode, w.Subject = cmp.Or(w.Mode, Singleton), cmp.Or(w.Subject, "{'the "+string(r.Scope)+"'}")
	}
	if err := errors.Join(w.checkFields(), w.compilePaths(), w.compileTemplates()); err != nil {
		return err
	}
	for side, name := range w.Names {
		if kind := r.Kinds[side]; name.Self && (kind == nil || len(kind.findProducers(w.Type)) == 0) {
			return fmt.Errorf(`"self" needs %s among the producers of that side's kind`, w.Type)
		}
	}
	w.safeFrom = ParseVersion(w.SafeFrom)
	for _, packageName := range []string{resource.PackageName(w.Type), cloudControlPackage} {
		if w.Unset != CloudControl || w.safeFrom != nil {
			break
		}
		w.safeFrom = ParseVersion(cmp.Or(findProvider(packageName), &Provider{}).CloudControlSafeFrom)
	}
	return nil
}

func (w *Writer) checkFields() error {
	isList := w.Mode == AllMembers || w.Mode == AllSubjects
	switch {
	case w.Subject == "":
		return errors.New("subject is missing")
	case w.Mode == AllSubjects && w.Member == "":
		return fmt.Errorf("mode %q needs a member", w.Mode)
	case w.Property == "" && (w.Unset != Safe || w.IgnoreWith != nil):
		return errors.New("unset and ignoreWith need a property")
	case w.GuardOnly && w.Unset != Removes && w.Unset != CloudControl:
		return fmt.Errorf("guardOnly needs unset to be %q or %q", Removes, CloudControl)
	case w.SafeFrom != "" && w.Unset != Removes:
		return fmt.Errorf("safeFrom needs unset to be %q", Removes)
	case (w.Exclusive || w.Except != "" || w.KeepsApex != nil) && (w.Member == "" || !isList):
		return errors.New("fence, except and keepsApex need an authoritative list with a member")
	case w.Key != "" && w.Mode == AllSubjects:
		return fmt.Errorf("key does not apply to mode %q", w.Mode)
	case w.Absent && w.Mode != Additive:
		return fmt.Errorf("absent needs mode %q", Additive)
	case w.Value != nil && !w.Repeatable:
		return errors.New("value needs repeatable")
	case w.MoveTo != nil && (w.Mode != AllMembers || w.Entries == "" || w.MoveTo.Import == ""):
		return fmt.Errorf("moveTo needs mode %q, entries and an import of its own", AllMembers)
	}
	errs := []error{
		checkToken(w.Type), checkVersion("safeFrom", w.SafeFrom), checkEvidence(w.Evidence, w.Level),
		checkOneOf("mode", w.Mode, AllMembers, AllSubjects, Additive, Singleton),
		checkOneOf("unset", w.Unset, Safe, Removes, Empty, CloudControl),
		checkOneOf("behavior", cmp.Or(w.Behavior, BehaviorObserved), BehaviorObserved, BehaviorInSource, BehaviorAssumed),
		checkOneOf("onDelete", cmp.Or(w.OnDelete, DeleteKeeps), DeleteKeeps, DeleteRemoves),
	}
	for _, name := range w.Value {
		errs = append(errs, prefixError("value", checkProperty(name)))
	}
	for _, name := range w.IgnoreWith {
		errs = append(errs, prefixError("ignoreWith", checkProperty(name)))
	}
	return errors.Join(errs...)
}

func (w *Writer) compilePaths() error {
	var errs []error
	parse := func(field, text string, expectsFanOut bool) value.Path {
		if text == "" {
			return nil
		}
		path, err := value.ParseSelector(text)
		switch {
		case err != nil || path.HasFanOut() == expectsFanOut:
		case expectsFanOut:
			err = fmt.Errorf("%q leads to one value: write %[2]s[] for a list, or %[2]s{} for a map", text, text)
		default:
			err = fmt.Errorf("%q has many values; put the list in entries", text)
		}
		errs = append(errs, prefixError(field, err))
		return path
	}
	w.PropertyPath = parse("property", w.Property, false)
	w.EntryPath, w.ExceptPath = parse("entries", w.Entries, true), parse("except", w.Except, true)
	if m := w.MoveTo; m != nil {
		errs, m.EachPaths = append(errs, prefixError("moveTo", checkToken(m.Type))), nil
		for _, text := range m.Each {
			path, err := value.ParseSelector(text)
			errs, m.EachPaths = append(errs, prefixError("moveTo: each", err)), append(m.EachPaths, path)
		}
	}
	return errors.Join(errs...)
}

func (w *Writer) compileTemplates() error {
	var errs []error
	parse := func(field, text string) Template {
		t, err := ParseTemplate(text)
		switch {
		case err != nil:
		case t.Self && field != "subject" && field != "member":
			err = errors.New(`only subject and member can be "self"`)
		case text != "" && !t.Self && !strings.Contains(text, "{"):
			// Read as fixed text, a forgotten pair of braces would give every resource the same name.
			err = fmt.Errorf("%q has no placeholder: write {%[2]s} for an input, or {'%[2]s'} for fixed text", text, text)
		case t.Reads(FromSubject, FromEach) && field != "moveTo: import":
			err = errors.New("only moveTo can use @subject and @each")
		case t.ReadsEntry() && w.Entries == "":
			err = errors.New("a placeholder that starts with a dot needs entries")
		case t.Reads(FromOuterEntry) && strings.Count(w.Entries, "[]")+strings.Count(w.Entries, "{}") < 2:
			err = errors.New("a placeholder that starts with two dots needs two lists in entries")
		}
		errs = append(errs, prefixError(field, err))
		return t
	}
	w.Names = [2]Template{parse("subject", w.Subject), parse("member", w.Member)}
	w.KeyTemplate, w.ImportID, w.Conditions = parse("key", w.Key), parse("import", w.Import), nil
	if w.Mode != Singleton && w.Names[w.OwningSide()].ReadsEntry() {
		errs = append(errs, fmt.Errorf("mode: %q acts on one object, so that side cannot come from the entries", w.Mode))
	}
	for _, text := range slices.Sorted(maps.Keys(w.When)) {
		c := Condition{text, parse("when", text), w.When[text]}
		if !c.Template.Reads(FromInputs, FromOutputs, FromRegion) || len(c.OneOf) == 0 {
			errs = append(errs, fmt.Errorf(`when: %q needs a placeholder and values, as in {"{type}": ["ingress"]}`, text))
		}
		w.Conditions = append(w.Conditions, c)
	}
	if m := w.MoveTo; m != nil {
		m.ImportID = parse("moveTo: import", m.Import)
	}
	return errors.Join(errs...)
}

// prefixError returns nil for a nil err.
func prefixError(field string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", field, err)
}

func checkProperty(name string) error {
	if name == "" || strings.ContainsAny(name, ".[]{} ") {
		return fmt.Errorf("%q is not the name of a top-level property", name)
	}
	return nil
}

func checkToken(token string) error {
	if parts := strings.Split(token, ":"); len(parts) != 3 || parts[0] == "" || parts[2] == "" || strings.ContainsAny(token, " \t") {
		return fmt.Errorf("type: %q is not a type token such as package:module:Name", token)
	}
	return nil
}

func checkOneOf[T ~string](field string, actual T, allowed ...T) error {
	if !slices.Contains(allowed, actual) {
		return fmt.Errorf("%s: %q is not one of %q", field, actual, slices.Clone(allowed))
	}
	return nil
}
