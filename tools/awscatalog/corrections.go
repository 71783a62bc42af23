package main

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
)

//go:embed corrections.yaml
var correctionsFile []byte

// corrections is the content of corrections.yaml, which documents the fields. Types are short names.
type corrections struct {
	Defaults     map[string]string     `yaml:"defaults"`
	Excluded     map[string]string     `yaml:"excluded"`
	Identities   map[string][]string   `yaml:"identities"`
	Modules      map[string]string     `yaml:"modules"`
	Counterparts map[string]string     `yaml:"counterparts"`
	KeptOnDelete []string              `yaml:"keptOnDelete"`
	FoldCase     []string              `yaml:"foldCase"`
	NonDocuments []string              `yaml:"nonDocuments"`
	Dialects     map[string][]string   `yaml:"dialects"`
	Grants       map[string][][]string `yaml:"grants"`
	NotGrants    []string              `yaml:"notGrants"`
}

func parseCorrections() (c corrections, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(correctionsFile))
	decoder.KnownFields(true)
	err = decoder.Decode(&c)
	return c, err
}

// checkTypeNames returns an error for each type that tokens, which is indexed by short name, lacks.
func (c corrections) checkTypeNames(tokens map[string]string) error {
	var errs []error
	for _, name := range slices.Concat(
		slices.Sorted(maps.Keys(c.Excluded)), slices.Sorted(maps.Keys(c.Identities)), slices.Sorted(maps.Keys(c.Grants)),
		slices.Sorted(maps.Keys(c.Counterparts)), slices.Sorted(maps.Values(c.Counterparts)), c.KeptOnDelete, c.NotGrants,
	) {
		if name != "" && tokens[name] == "" {
			errs = append(errs, fmt.Errorf("corrections.yaml: no package declares the type %s", name))
		}
	}
	return errors.Join(errs...)
}
