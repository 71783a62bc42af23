package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// A Relationship associates members with a subject, such as policies with a role, or is a singleton setting of the
// subject.
type Relationship struct {
	ID string `json:"id"`
	// DisplayName names the members in messages: "managed policies", "bucket policy".
	DisplayName string `json:"what"`
	// Subject and Member are names of kinds. Members without a kind are compared as text.
	Subject string    `json:"subject,omitempty"`
	Member  string    `json:"member,omitempty"`
	Writers []*Writer `json:"writers"`
	// Grants is true if a member gives access.
	Grants bool `json:"grants,omitzero"`
	// PlanOnly is true if the entries are only displayed: see Catalog.WithPlanRows.
	PlanOnly bool `json:"planOnly,omitzero"`
	// Identity is true if the writers create the subject itself, so that two with equal subjects manage one object.
	Identity bool `json:"identity,omitzero"`

	Evidence Evidence `json:"evidence,omitempty"`
	// Source says where the evidence is.
	Source string `json:"source,omitempty"`
	Level  Level  `json:"level,omitempty"`

	// Scope, FoldCase and Patterns define the subject's kind in the short form, which has no Subject.
	Scope    Scope    `json:"scope,omitempty"`
	FoldCase bool     `json:"foldCase,omitzero"`
	Patterns []string `json:"patterns,omitempty"`

	// Kinds is indexed by Side. It is nil for members without a kind.
	Kinds [2]*Kind `json:"-"`
	// HasMemberOwners is true if the owning side of some writer is the member.
	HasMemberOwners bool `json:"-"`
}

// Side is one of the two ends of a relationship.
type Side int

// The sides.
const (
	Subject Side = iota
	Member
)

// Opposite returns the other side.
func (s Side) Opposite() Side { return 1 - s }

// Evidence is how a conflict is known.
type Evidence string

// The kinds of evidence.
const (
	Observed   Evidence = "observed"
	Documented Evidence = "documented"
	Inferred   Evidence = "inferred"
)

// Level is the highest enforcement level of a relationship's diagnostics.
type Level string

// The levels. The default is Advisory for Inferred evidence, and otherwise Mandatory.
const (
	Mandatory Level = "mandatory"
	Advisory  Level = "advisory"
)

func checkEvidence(evidence Evidence, level Level) error {
	return errors.Join(
		checkOneOf("evidence", cmp.Or(evidence, Observed), Observed, Documented, Inferred),
		checkOneOf("level", cmp.Or(level, Mandatory), Mandatory, Advisory))
}

func (r *Relationship) findWriters(token string) []*Writer {
	return slices.DeleteFunc(slices.Clone(r.Writers), func(w *Writer) bool { return w.Type != token })
}

func (r *Relationship) compile(findKind func(name string) *Kind, findProvider func(packageName string) *Provider) error {
	switch {
	case r.DisplayName == "":
		return errors.New("what is missing")
	case r.Scope != "" && r.Subject != "":
		return errors.New("give either subject or scope")
	case r.Scope != "":
		r.Kinds[Subject] = &Kind{Name: r.ID, Scope: r.Scope, FoldCase: r.FoldCase, Patterns: r.Patterns}
		if err := r.Kinds[Subject].compile(); err != nil {
			return err
		}
	case r.FoldCase || r.Patterns != nil:
		return errors.New("foldCase and patterns need scope")
	default:
		if r.Kinds[Subject] = findKind(r.Subject); r.Kinds[Subject] == nil {
			return fmt.Errorf("subject: there is no kind %q", r.Subject)
		}
	}
	if r.Member != "" {
		if r.Kinds[Member] = findKind(r.Member); r.Kinds[Member] == nil {
			return fmt.Errorf("member: there is no kind %q", r.Member)
		}
	}
	if len(r.Writers) == 0 {
		return errors.New("writers is missing")
	}
	for i, w := range r.Writers {
		w = cmp.Or(w, &Writer{})
		if err := w.compile(r, findProvider); err != nil {
			return fmt.Errorf("writers[%d]: %w", i, err)
		}
		r.HasMemberOwners = r.HasMemberOwners || w.OwningSide() == Member
	}
	return checkEvidence(r.Evidence, r.Level)
}
