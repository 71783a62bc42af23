package ownership

import (
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

// decisiveVotes is the number of agreeing resources after which further evidence is not read.
const decisiveVotes = 8

// InferScopes finds the account and region of each provider whose settings do not give them. Call it before
// IndexObjects. The evidence is the resources' own ids and scope outputs, or else the ids that they refer to. The
// value with the most evidence wins, and a tie leaves it unknown.
func (s *Resolver) InferScopes(resources []*resource.Resource) {
	exports := stackExports{resources: resources}
	for _, r := range resources {
		if r.Type == resource.StackReferenceType {
			exports.hasReferences = true
		} else if config := s.getProviderConfig(r); !r.Passive { // a resource that is only read can be in another account
			s.voteByOwnOutputs(s.catalog.Unwrap(r), config)
		}
	}
	s.countVotes()
	if !s.hasUnknownAccount() {
		return
	}
	for _, r := range resources {
		if d := s.getProviderConfig(r).findOpenDefault(r, catalog.Account); d != nil && !r.Passive {
			s.voteByLocalKinds(r, d)
			exports.voteByDependencies(s, r, d)
		}
	}
	s.countVotes()
}

func (s *Resolver) hasUnknownAccount() bool {
	for key, d := range s.scopeDefaults {
		if key.scope == catalog.Account && key.credentialKey != "" && d.value == "" {
			return true
		}
	}
	return false
}

// findOpenDefault returns the provider's default for a scope if it applies to r and needs evidence, and otherwise nil.
func (c *providerConfig) findOpenDefault(r *resource.Resource, scope catalog.Scope) *scopeDefault {
	if d := c.defaults[scope]; d.value == "" && c.readScopeInput(r, scope) == (ScopePart{}) {
		return d
	}
	return nil
}

func (s *Resolver) vote(d *scopeDefault, candidate string) {
	if candidate == "" || d.value != "" {
		return
	}
	if d.votes == nil {
		d.votes = map[string]int{}
	}
	if d.votes[candidate]++; d.votes[candidate] == decisiveVotes && len(d.votes) == 1 {
		d.value = candidate
	}
	s.hasNewVotes = true
}

func (s *Resolver) countVotes() {
	if !s.hasNewVotes {
		return
	}
	s.hasNewVotes = false
	for _, d := range s.scopeDefaults {
		if d.value != "" {
			continue
		}
		most := 0
		for candidate, count := range d.votes {
			if count > most {
				d.value, most = candidate, count
			} else if count == most {
				d.value = ""
			}
		}
	}
}

func (s *Resolver) voteByOwnOutputs(r *resource.Resource, config *providerConfig) {
	if r.ID == "" && r.Outputs == nil {
		return
	}
	definition := config.definition
	for scope, source := range definition.Scopes {
		if d := config.findOpenDefault(r, scope); d != nil {
			for _, name := range source.Outputs {
				if text, _ := r.Outputs[name].(string); !hasInputSegment(r, text) {
					s.vote(d, definition.NormalizeScope(scope, text))
				}
			}
		}
	}
	d := config.findOpenDefault(r, catalog.Account)
	if d == nil {
		return
	}
	for _, name := range definition.ListIDOutputs(r.Type) {
		id, _ := r.Outputs[name].(string)
		if name == "id" && r.ID != "" {
			id = r.ID
		}
		if account := definition.ParseAccount(id); account != "" && r.Inputs[name] == nil {
			s.vote(d, account)
			return
		}
	}
}

// hasInputSegment reports whether an input is a qualified name that contains text as a segment. An output with that
// text then repeats the name's scope, and is no evidence of the provider's default.
func hasInputSegment(r *resource.Resource, text string) bool {
	for _, input := range r.Inputs {
		name, _ := value.UnwrapSecret(input).(string)
		if parents, _, isQualified := strings.CutLast(name, "/"); isQualified && slices.Contains(strings.Split(parents, "/"), text) {
			return true
		}
	}
	return false
}

// voteByLocalKinds reads the outputs in which a resource names objects that must be in its own account.
func (s *Resolver) voteByLocalKinds(r *resource.Resource, d *scopeDefault) {
	t := s.catalog.LookupType(r.Type)
	if t == nil || r.Outputs == nil {
		return
	}
	for _, w := range t.Writers {
		for side, kind := range w.Relationship.Kinds {
			if kind == nil || !kind.Local {
				continue
			}
			properties := w.Names[side].Inputs()
			if w.Names[side].ReadsEntry() {
				properties = append(properties, w.EntryPath[0].Key)
			}
			for _, property := range properties {
				for leaf, secret := range value.WalkLeaves(r.Outputs[property]) {
					if text, ok := leaf.(string); ok && !secret {
						s.vote(d, kind.NormalizeName(text).Account)
					}
				}
			}
		}
	}
}

// stackExports indexes the ids in the outputs of a stack's references to other stacks, on first use.
type stackExports struct {
	resources     []*resource.Resource
	hasReferences bool
	ids           map[exportKey][]string
}

// An exportKey is the URN of a stack reference, and the last segment of an id in its outputs.
type exportKey struct{ referenceURN, name string }

// voteByDependencies handles an input that takes a short name from a stack reference which also exports that name's
// id. A short name is resolved in the provider's account, so the id gives that account.
func (e *stackExports) voteByDependencies(s *Resolver, r *resource.Resource, d *scopeDefault) {
	if !e.hasReferences {
		return
	}
	if e.ids == nil {
		e.indexIDs()
	}
	t, definition := s.catalog.LookupType(r.Type), s.catalog.LookupProvider(r.Type)
	if t == nil {
		return
	}
	for _, w := range t.Writers {
		side := w.OwningSide()
		// An identity's name can be copied from an object in another account, and a global name implies no account.
		if w.Relationship.Identity || w.Relationship.Kinds[side] == nil || w.Relationship.Kinds[side].Scope == catalog.Global {
			continue
		}
		for _, property := range w.Names[side].Inputs() {
			name, _ := value.UnwrapSecret(r.Inputs[property]).(string)
			for _, urn := range r.Dependencies[property] {
				for _, id := range e.ids[exportKey{urn, name}] {
					s.vote(d, definition.ParseAccount(id))
				}
			}
		}
	}
}

func (e *stackExports) indexIDs() {
	e.ids = map[exportKey][]string{}
	for _, r := range e.resources {
		if r.Type != resource.StackReferenceType {
			continue
		}
		for leaf, secret := range value.WalkLeaves(r.Outputs["outputs"]) {
			id, _ := leaf.(string)
			if separator := strings.LastIndexAny(id, "/:"); separator >= 0 && !secret {
				key := exportKey{r.URN, id[separator+1:]}
				e.ids[key] = append(e.ids[key], id)
			}
		}
	}
}
