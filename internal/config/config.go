// Package config finds and reads the one file that configures the pack, the CLI and the guard. Its format is that of
// `pulumi --policy-pack-config`.
package config

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/textfile"
)

// FileName is the name that Find searches for.
const FileName = "truce.json"

// SharedSettingsKey is the policy under which the file holds what all policies share, since Pulumi accepts only
// policy names at the top level.
const SharedSettingsKey = "ownership-conflict"

const (
	// maxFileSize leaves room for tens of thousands of exemptions.
	maxFileSize = 16 << 20
	// allPoliciesKey stands for every policy that has no level of its own.
	allPoliciesKey = "all"
)

// A Config holds levels, exemptions and the user's own relationships. It is safe for concurrent use.
type Config struct {
	// Path is the file that Load read, or empty.
	Path       string
	Exemptions diagnostic.Exemptions
	// Inventory is the path or URL of the inventory, or empty. Load resolves a relative path against the file.
	Inventory string
	// DefaultAccounts holds, by provider package, the account to assume where the input does not show one.
	DefaultAccounts map[string]string

	levels  map[string]diagnostic.Level
	catalog *catalog.Catalog
}

// Default returns the configuration of an empty file.
func Default() *Config { return &Config{levels: map[string]diagnostic.Level{}} }

// Find returns the path of the nearest FileName in directory or its ancestors, or "" if there is none. The search
// ends at the root of a Git repository, so that a file outside it cannot change a result.
func Find(directory string) (string, error) {
	directory, err := filepath.Abs(directory)
	if err != nil {
		return "", err
	}
	for {
		path := filepath.Join(directory, FileName)
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return path, err
		}
		parent := filepath.Dir(directory)
		if _, err := os.Lstat(filepath.Join(directory, ".git")); err == nil || parent == directory {
			return "", nil
		}
		directory = parent
	}
}

// Resolve loads path or, if that is empty, the file that Find returns for directory. Without either it returns Default.
func Resolve(path, directory string, policyNames []string) (*Config, error) {
	if path == "" {
		var err error
		if path, err = Find(directory); err != nil {
			return nil, err
		}
	}
	if path == "" {
		return Default(), nil
	}
	return Load(path, policyNames)
}

// Load reads a file. Its errors name the file.
func Load(path string, policyNames []string) (*Config, error) {
	data, err := textfile.ReadFile(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	c, err := Parse(data, policyNames)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	c.Path = path
	if c.Inventory != "" && !filepath.IsAbs(c.Inventory) && !strings.Contains(c.Inventory, "://") {
		c.Inventory = filepath.Join(filepath.Dir(path), c.Inventory)
	}
	return c, nil
}

// Parse reads the text of a file that may configure the named policies.
func Parse(data []byte, policyNames []string) (*Config, error) {
	c := Default()
	if len(bytes.TrimSpace(data)) == 0 {
		return c, nil
	}
	var entries map[string]jsontext.Value
	if err := decodeStrictly(data, &entries); err != nil {
		return nil, err
	}
	if entries["version"].Kind() == '0' {
		var err error
		if entries, err = c.readVersionedFile(data, policyNames); err != nil {
			return nil, err
		}
	} else {
		delete(entries, "environments") // ESC environments, which the CLI opens
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if name != allPoliciesKey && !slices.Contains(policyNames, name) {
			return nil, newUnknownNameError("policy", name, append(slices.Clip(policyNames), allPoliciesKey))
		}
		if err := c.readPolicy(name, entries[name]); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return c, nil
}

// Catalog returns the built-in catalog with the user's relationships.
func (c *Config) Catalog() *catalog.Catalog {
	if c.catalog == nil {
		return catalog.Builtin()
	}
	return c.catalog
}

// Settings returns the levels and exemptions, for a runner.
func (c *Config) Settings() diagnostic.Settings {
	return diagnostic.Settings{Levels: c.levels, AllLevel: c.levels[allPoliciesKey], FindExemption: c.Exemptions.Find}
}

// The keys that "all", any policy and SharedSettingsKey take.
type (
	levelSettings struct {
		Level *string `json:"enforcementLevel"`
	}
	policySettings struct {
		levelSettings
		Exemptions []diagnostic.Exemption `json:"exemptions"`
	}
	sharedSettings struct {
		policySettings
		catalog.Definitions
		Inventory       string            `json:"inventory"`
		DefaultAccounts map[string]string `json:"defaultAccounts"`
	}
)

var levelsByName = map[string]diagnostic.Level{
	"mandatory": diagnostic.Mandatory, "advisory": diagnostic.Advisory, "disabled": diagnostic.Disabled,
	"remediate": diagnostic.Mandatory, // as in Pulumi, for a policy that has no remediation
}

func (c *Config) readPolicy(name string, value jsontext.Value) error {
	var s sharedSettings
	var target any
	switch {
	case value.Kind() == '"':
		target = &s.Level
	case value.Kind() != '{':
		return errors.New(`expected a level such as "advisory", or an object`)
	case name == allPoliciesKey:
		target = &s.levelSettings
	case name == SharedSettingsKey:
		target = &s
	default:
		target = &s.policySettings
	}
	if err := decodeStrictly(value, target); err != nil {
		return err
	}
	if s.Level != nil {
		if c.levels[name] = levelsByName[*s.Level]; c.levels[name] == 0 {
			return newUnknownNameError("level", *s.Level, slices.Sorted(maps.Keys(levelsByName)))
		}
	}
	for i, e := range s.Exemptions {
		e.Policy = name
		if err := c.Exemptions.Add(e); err != nil {
			return fmt.Errorf("exemptions[%d]: %w", i, err)
		}
	}
	if name != SharedSettingsKey {
		return nil
	}
	c.Inventory, c.DefaultAccounts = s.Inventory, s.DefaultAccounts
	if s.IsEmpty() {
		return nil
	}
	var err error
	c.catalog, err = catalog.New(s.Definitions)
	return err
}
