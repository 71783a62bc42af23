package diagnostic

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"
)

// An Exemption suppresses one policy for the resources that match both of its patterns. One pattern may be empty.
type Exemption struct {
	Policy string `json:"-"`
	Stack  string `json:"stack,omitempty"`
	URN    string `json:"urn,omitempty"`
	Reason string `json:"reason"`
	// Expires is the last day on which it applies, in UTC, as 2030-12-31.
	Expires string `json:"expires,omitempty"`
}

// String names the policy and the patterns.
func (e Exemption) String() string {
	var scope []string
	if e.URN != "" {
		scope = append(scope, fmt.Sprintf("urn %q", e.URN))
	}
	if e.Stack != "" {
		scope = append(scope, fmt.Sprintf("stack %q", e.Stack))
	}
	return e.Policy + " for " + strings.Join(scope, " in ")
}

// Exemptions is a set of exemptions that records which ones were applied. The zero value is empty. Find is safe for
// concurrent use.
type Exemptions struct {
	all []*compiledExemption
}

type compiledExemption struct {
	Exemption
	stackPatterns []pattern // one for each part of the stack's name
	urnPattern    pattern
	expired       bool
	used          atomic.Bool
}

// Add validates and adds an exemption in whose patterns * matches any text. Expiry is evaluated at this call, so
// that an exemption cannot expire during a deployment.
func (s *Exemptions) Add(e Exemption) error {
	compiled := &compiledExemption{Exemption: e}
	if e.URN != "" {
		compiled.urnPattern = strings.Split(e.URN, "*")
	}
	if e.Stack != "" {
		for part := range strings.SplitSeq(e.Stack, "/") {
			compiled.stackPatterns = append(compiled.stackPatterns, strings.Split(part, "*"))
		}
	}
	switch {
	case e.Stack == "" && e.URN == "":
		return errors.New("stack or urn is missing")
	case strings.TrimSpace(e.Reason) == "":
		return errors.New("reason is missing")
	case len(compiled.stackPatterns) > 3:
		return fmt.Errorf("stack: %q is not stack, project/stack or org/project/stack", e.Stack)
	case e.URN != "" && !strings.HasPrefix(e.URN, "urn:") && !strings.HasPrefix(e.URN, "*"):
		return fmt.Errorf("urn: %q can match no URN; for a resource's name, write %q", e.URN, "*::"+e.URN)
	}
	if e.Expires != "" {
		lastDay, err := time.Parse(time.DateOnly, e.Expires)
		if err != nil {
			return fmt.Errorf("expires: %q is not a date such as 2030-12-31", e.Expires)
		}
		compiled.expired = !time.Now().Before(lastDay.AddDate(0, 0, 1))
	}
	s.all = append(s.all, compiled)
	return nil
}

// AddExactURN adds an exemption for one URN, in which * is an ordinary character.
func (s *Exemptions) AddExactURN(policy, urn, reason string) {
	s.all = append(s.all, &compiledExemption{
		Exemption: Exemption{Policy: policy, URN: urn, Reason: reason}, urnPattern: pattern{urn},
	})
}

// Find returns the first unexpired exemption from policy that matches either resource of a pair, or nil. It marks
// every match as used.
//
// This is the only rule for exemptions. A diagnostic consists of pairs, each of its cause and one affected resource,
// and callers ask for each pair, so that an exemption never hides the other pairs.
func (s *Exemptions) Find(policy string, pair ...Location) *Exemption {
	var first *Exemption
	for _, e := range s.all {
		if e.Policy != policy || e.expired {
			continue
		}
		for _, location := range pair {
			if !e.matches(location) {
				continue
			}
			e.used.Store(true)
			if first == nil {
				first = &e.Exemption
			}
		}
	}
	return first
}

// matches compares the stack's name from the right, so that either side may omit the organization.
func (e *compiledExemption) matches(location Location) bool {
	prefix, found := location.Stack, true
	for i := len(e.stackPatterns) - 1; i >= 0 && found; i-- {
		separator := strings.LastIndexByte(prefix, '/')
		if !e.stackPatterns[i].matches(prefix[separator+1:]) {
			return false
		}
		prefix, found = prefix[:max(separator, 0)], separator >= 0
	}
	return e.urnPattern == nil || e.urnPattern.matches(location.URN)
}

// ListExpired returns the exemptions whose last day has passed.
func (s *Exemptions) ListExpired() []Exemption {
	return s.filter(func(e *compiledExemption) bool { return e.expired })
}

// ListUnused returns the unexpired exemptions that Find has not matched so far.
func (s *Exemptions) ListUnused() []Exemption {
	return s.filter(func(e *compiledExemption) bool { return !e.expired && !e.used.Load() })
}

func (s *Exemptions) filter(include func(*compiledExemption) bool) []Exemption {
	var included []Exemption
	for _, e := range s.all {
		if include(e) {
			included = append(included, e.Exemption)
		}
	}
	return included
}

// A pattern is the literal texts between its wildcards. path.Match is unsuitable: URNs contain slashes and brackets.
type pattern []string

func (p pattern) matches(text string) bool {
	rest, ok := strings.CutPrefix(text, p[0])
	if len(p) == 1 {
		return ok && rest == ""
	}
	for i := 1; ok && i < len(p)-1; i++ {
		_, rest, ok = strings.Cut(rest, p[i])
	}
	return ok && strings.HasSuffix(rest, p[len(p)-1])
}
