package config

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// versionedFile is the CLI's second format, which adds exceptions for exact URNs.
type versionedFile struct {
	Version      float64                   `json:"version"`
	Environments []string                  `json:"environments"`
	Policies     map[string]jsontext.Value `json:"policies"`
	Exceptions   map[string]exception      `json:"exceptions"`
}

type exception struct {
	Reason string `json:"reason"`
	Match  []struct {
		Policies []string `json:"policies"`
		Targets  []string `json:"targets"`
	} `json:"match"`
}

// readVersionedFile returns the file's policies. It adds the exceptions as exemptions, so that the audit and the
// guard accept what the Pulumi CLI does.
func (c *Config) readVersionedFile(data []byte, policyNames []string) (map[string]jsontext.Value, error) {
	var file versionedFile
	if err := decodeStrictly(data, &file); err != nil {
		return nil, err
	}
	if file.Version != 2 {
		return nil, fmt.Errorf("version: %v is not supported; use 2, or no version", file.Version)
	}
	for _, id := range slices.Sorted(maps.Keys(file.Exceptions)) {
		if err := c.addException(file.Exceptions[id], policyNames); err != nil {
			return nil, fmt.Errorf("exceptions: %q: %w", id, err)
		}
	}
	return file.Policies, nil
}

func (c *Config) addException(e exception, policyNames []string) error {
	if strings.TrimSpace(e.Reason) == "" {
		return errors.New("reason is missing")
	}
	for _, match := range e.Match {
		for _, policy := range slices.Compact(slices.Sorted(slices.Values(match.Policies))) {
			if !slices.Contains(policyNames, policy) {
				return newUnknownNameError("policy", policy, policyNames)
			}
			for _, urn := range match.Targets {
				c.Exemptions.AddExactURN(policy, urn, e.Reason)
			}
		}
	}
	return nil
}
