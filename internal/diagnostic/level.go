package diagnostic

import (
	"fmt"
	"slices"
)

// A Level is how a policy is enforced. A stricter level compares greater, and the zero Level is unset.
type Level uint8

// The levels.
const (
	Disabled Level = iota + 1
	Advisory
	Mandatory
)

var levelNames = []string{Disabled: "disabled", Advisory: "advisory", Mandatory: "mandatory"}

// String returns Pulumi's name for the level.
func (l Level) String() string { return levelNames[l] }

// MarshalText encodes the level's name.
func (l Level) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText decodes a level's name.
func (l *Level) UnmarshalText(text []byte) error {
	index := slices.Index(levelNames, string(text))
	if index < int(Disabled) {
		return fmt.Errorf("unknown level %q; expected one of advisory, disabled, mandatory", text)
	}
	*l = Level(index)
	return nil
}

// Settings are the configured levels and exemptions. The zero Settings configure nothing.
type Settings struct {
	// Levels holds the level of each policy that has one of its own, by name.
	Levels map[string]Level
	// AllLevel is the level under the key "all".
	AllLevel Level
	// FindExemption is [Exemptions.Find], or nil.
	FindExemption func(policy string, pair ...Location) *Exemption
}
