package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Kind is a type of remote object that can be a side of a relationship.
type Kind struct {
	Name  string `json:"name"`
	Scope Scope  `json:"scope"`
	// Patterns reduce long spellings, such as an ARN or a URL, to the short one. Each is a regular expression with one
	// or more groups "id", and optionally "account" and "region". A value that none matches is its own short spelling.
	Patterns []string `json:"patterns,omitempty"`
	FoldCase bool     `json:"foldCase,omitzero"`
	// KeepCase is a regular expression for the names to which FoldCase does not apply.
	KeepCase string `json:"keepCase,omitempty"`
	// Relative is true if a list also covers its entries without their last dot-separated labels, as for DNS names.
	Relative bool `json:"relative,omitzero"`
	// Generated is true if the cloud chooses the name, so that a program cannot derive one from another.
	Generated bool `json:"generated,omitzero"`
	// Local is true if only resources in the object's own account can refer to it.
	Local     bool        `json:"local,omitzero"`
	Producers []*Producer `json:"producers,omitempty"`
}

// Scope is the level at which a name is unique.
type Scope string

// The scopes. Region, Zone and Location are alternative subdivisions of an account.
const (
	Global   Scope = "global"
	Account  Scope = "account"
	Region   Scope = "region"
	Zone     Scope = "zone"
	Location Scope = "location"
)

// ProviderScopes are the scopes that a provider can define.
var ProviderScopes = []Scope{Account, Region, Zone, Location}

// A Producer is a resource type that creates objects of a kind.
type Producer struct {
	Type string `json:"type"`
	// Names are the properties or templates that each identify the object, the one known earliest first. Outputs are
	// read before inputs, and "id" is also the resource's id.
	Names []string `json:"names"`
	// Several is true if other outputs name other objects of the kind, so that a dependency does not identify one.
	Several bool `json:"several,omitzero"`
	// Replaces are the inputs whose change makes the provider replace the object, each with its default.
	Replaces map[string]string `json:"replaces,omitempty"`
	// Renames are the inputs, beyond the first of Names, that are part of the name by which others refer to the object.
	Renames []string `json:"renames,omitempty"`
	// InstanceID is an output that changes when the object is replaced, and at no other time.
	InstanceID string `json:"stamp,omitempty"`

	Kind *Kind `json:"-"`
	// NameTemplates are the compiled Names.
	NameTemplates []Template `json:"-"`
	// NameProperty is the input that holds the object's own name: the last one that the first of Names reads.
	NameProperty string `json:"-"`
}

// A Name is the short spelling of an object's name, with the scope that its long spelling contains.
type Name struct {
	ID, Account, Region string
}

// NormalizeName reduces any spelling of a name to the one that is compared.
func (k *Kind) NormalizeName(text string) Name {
	name := Name{ID: text}
	for _, pattern := range k.Patterns {
		if matched, ok := matchName(pattern, text); ok {
			name = matched
			break
		}
	}
	if k.FoldCase && !matchesPattern(k.KeepCase, name.ID) {
		name.ID = strings.ToLower(name.ID)
	}
	return name
}

func (k *Kind) findProducers(token string) []*Producer {
	return slices.DeleteFunc(slices.Clone(k.Producers), func(p *Producer) bool { return p.Type != token })
}

func (k *Kind) compile() error {
	if k.Name == "" {
		return errors.New("name is missing")
	}
	for i, p := range k.Producers {
		if p == nil || len(p.Names) == 0 {
			return fmt.Errorf("producers[%d]: names is missing", i)
		}
		p.Kind = k
		if err := p.compile(); err != nil {
			return fmt.Errorf("producers[%d]: %w", i, err)
		}
	}
	return checkOneOf("scope", k.Scope, Global, Account, Region, Zone, Location)
}

func (p *Producer) compile() error {
	p.NameTemplates = nil
	for _, name := range p.Names {
		text := name
		if !strings.Contains(name, "{") {
			if err := checkProperty(name); err != nil {
				return fmt.Errorf("names: %w", err)
			}
			text = "{" + name + "}"
		}
		template, err := ParseTemplate(text)
		if err == nil && (!template.Reads(FromInputs) || template.Reads(FromEntry, FromOuterEntry, FromSubject, FromEach)) {
			err = fmt.Errorf("%q must read a property, and no entry", name)
		}
		if err != nil {
			return fmt.Errorf("names: %w", err)
		}
		p.NameTemplates = append(p.NameTemplates, template)
	}
	inputs := p.NameTemplates[0].Inputs()
	p.NameProperty = inputs[len(inputs)-1]
	return checkToken(p.Type)
}

// checkPatterns is separate from compile because built-in patterns are compiled only when they are used.
func (k *Kind) checkPatterns() error {
	for i, pattern := range k.Patterns {
		if err := checkPattern(pattern, "id"); err != nil {
			return fmt.Errorf("patterns[%d]: %w", i, err)
		}
	}
	return prefixError("keepCase", checkPattern(k.KeepCase, ""))
}
