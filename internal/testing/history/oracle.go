package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	"github.com/truce-iac/truce/internal/testing/harness"
	"github.com/truce-iac/truce/internal/testing/simcloud"
)

// An Outcome classifies a run of a history.
type Outcome string

// The outcomes. All but OK and Stopped are violations.
const (
	OK             Outcome = "ok"
	Stopped        Outcome = "stopped"         // The last update and its retry were stopped, although its edit is not BothSides.
	Drift          Outcome = "drift"           // A preview after a refresh shows a change to the cloud.
	Gap            Outcome = "gap"             // An entry that stays declared was removed, and added again.
	ForeignRemoved Outcome = "foreign removed" // An entry that no program declared was removed.
	Kept           Outcome = "kept"            // An entry that is no longer declared still exists.
	Lost           Outcome = "lost"            // A declared entry does not exist.
	Failed         Outcome = "failed"          // A command failed, with neither a stop nor an injected failure.
)

var outcomesBySeverity = []Outcome{OK, Stopped, Drift, Gap, ForeignRemoved, Kept, Lost, Failed}

// IsViolation reports whether the outcome violates an invariant.
func (o Outcome) IsViolation() bool { return o != OK && o != Stopped }

// A foreign entry has one of these ends, which no program declares. foreignName is a role or an inline policy.
const (
	foreignName   = "foreign"
	foreignPolicy = awsPolicyPrefix + "SecurityAudit"
)

func (e Entry) isForeign() bool { return e.hasEnd(foreignName) || e.Member == foreignPolicy }

// An oracle checks the invariants from the programs and the cloud's state and event log alone.
type oracle struct {
	cloud Cloud
	// continuous has a key for each entry that existed after the last complete update. Its value is true while every
	// program since has declared the entry.
	continuous map[Entry]bool
	// eventIndex is the length of the event log after that update.
	eventIndex int
	// retainedEntries and retainedObjects were declared with retainOnDelete, so they may outlast their declaration.
	retainedEntries map[Entry]bool
	retainedObjects map[string]bool
}

func newOracle(cloud Cloud) *oracle {
	return &oracle{cloud: cloud, continuous: map[Entry]bool{}, retainedEntries: map[Entry]bool{}, retainedObjects: map[string]bool{}}
}

// getObjectName returns the Name of the resource that manages o.
func getObjectName(o simcloud.Object) string {
	name, _, _ := strings.Cut(o.ShortName(), "-")
	if o.Account == secondAccount && name != foreignName {
		return strings.TrimSuffix(name, secondAccountSuffix) + secondAccountSuffix
	}
	return name
}

func convertEdge(edge simcloud.Edge) Entry {
	e := Entry{getObjectName(edge.Subject), edge.Member}
	if ends := edge.Ends(); len(ends) == 2 {
		e.Member = getObjectName(ends[1])
	} else if edge.Relation == simcloud.Inline {
		e.Member, _, _ = strings.Cut(e.Member, "-")
	}
	return e
}

// beginUpdate records that an update to p starts.
func (o *oracle) beginUpdate(p Program) {
	declared := p.collectEntries()
	for e := range o.continuous {
		o.continuous[e] = o.continuous[e] && declared[e]
	}
	for _, r := range p {
		if r.Retain && r.isObject() {
			o.retainedObjects[r.Name] = true
		} else if r.Retain {
			maps.Copy(o.retainedEntries, Program{r}.collectEntries())
		}
	}
}

// completeUpdate records that the update to p succeeded.
func (o *oracle) completeUpdate(p Program) {
	o.continuous, o.eventIndex = map[Entry]bool{}, len(o.cloud.Events())
	declared := p.collectEntries()
	for _, edge := range o.cloud.Edges() {
		o.continuous[convertEdge(edge)] = true
	}
	maps.DeleteFunc(o.retainedEntries, func(e Entry, _ bool) bool { return declared[e] })
	o.beginUpdate(p)
}

// checkEntries compares the cloud with p after a complete update.
func (o *oracle) checkEntries(p Program) (Outcome, string) {
	missing, orphaned := p.collectEntries(), map[Entry]bool{}
	for _, edge := range o.cloud.Edges() {
		e := convertEdge(edge)
		_, hasSubject := p.findResource(e.Subject)
		isRetained := o.retainedEntries[e] || o.retainedObjects[e.Subject] && !hasSubject
		// A second edge for one entry is an auto-named inline policy under its previous name.
		if !missing[e] && !e.isForeign() && !isRetained {
			orphaned[e] = true
		}
		delete(missing, e)
	}
	switch {
	case len(missing) > 0:
		return Lost, fmt.Sprint(sortEntries(missing))
	case len(orphaned) > 0:
		return Kept, fmt.Sprint(sortEntries(orphaned))
	}
	return o.checkRemovals(o.eventIndex, Gap, func(edge simcloud.Edge) bool {
		// Renaming the resource of an auto-named inline policy creates one policy and deletes another.
		return o.continuous[convertEdge(edge)] && !strings.HasPrefix(edge.Member, autoNamedPrefix)
	})
}

// checkForeignEntries checks the events of one update to p, which start at eventIndex.
func (o *oracle) checkForeignEntries(p Program, eventIndex int) (Outcome, string) {
	return o.checkRemovals(eventIndex, ForeignRemoved, func(edge simcloud.Edge) bool {
		e := convertEdge(edge)
		_, hasSubject := p.findResource(e.Subject)
		_, hasMember := p.findResource(e.Member)
		return e.isForeign() && (hasSubject || hasMember) && !p.hasAuthoritativeList(edge)
	})
}

// checkRemovals returns outcome if an event from eventIndex on removes an edge for which mustStay is true. An edge cannot
// outlast its ends, so the edges of a replaced object are exempt, even if the object's deletion is still pending.
func (o *oracle) checkRemovals(eventIndex int, outcome Outcome, mustStay func(simcloud.Edge) bool) (Outcome, string) {
	events := o.cloud.Events()
	isDeleted, newest := map[simcloud.Object]bool{}, map[string]simcloud.Object{}
	for i, event := range events {
		switch {
		case event.Op == simcloud.Create:
			newest[getObjectName(event.Object)] = event.Object
		case event.Op == simcloud.Delete && i >= eventIndex:
			isDeleted[event.Object] = true
		}
	}
	isReplaced := func(end simcloud.Object) bool { return isDeleted[end] || newest[getObjectName(end)] != end }
	for _, event := range events[eventIndex:] {
		if event.Op == simcloud.Unlink && mustStay(event.Edge) && !slices.ContainsFunc(event.Edge.Ends(), isReplaced) {
			return outcome, event.String()
		}
	}
	return OK, ""
}

// hasAuthoritativeList reports whether p sets a list that is entitled to remove edge.
func (p Program) hasAuthoritativeList(edge simcloud.Edge) bool {
	e := convertEdge(edge)
	return slices.ContainsFunc(p, func(r Resource) bool {
		isSet := func(properties ...string) bool {
			return slices.ContainsFunc(r.listProperties(), func(property string) bool { return slices.Contains(properties, property) })
		}
		switch {
		case edge.Relation == simcloud.Inline:
			return r.Name == e.Subject && isSet("policies", "inlinePolicies")
		case r.Name == e.Subject || r.Of.Name == e.Subject:
			return isSet("managedPolicyArns", "policyArns")
		}
		return r.Name == e.Member && isSet(string(edge.Subject.Kind)+"s") || r.Of.Name == e.Member
	})
}

// expectsDrift reports whether a list of p is entitled to remove a foreign or retained entry after the next refresh.
func (o *oracle) expectsDrift(p Program) bool {
	declared := p.collectEntries()
	return slices.ContainsFunc(o.cloud.Edges(), func(edge simcloud.Edge) bool {
		return !declared[convertEdge(edge)] && p.hasAuthoritativeList(edge)
	})
}

// changesCloud reports whether a step of a preview would change the cloud. An aws-native update that reorders a list,
// or sets an empty one, does not: the provider plans such updates for programs with a single writer too.
func changesCloud(c harness.Change) bool {
	normalize := func(inputs map[string]any) map[string]string {
		normalized := map[string]string{}
		for property, v := range inputs {
			elements, isList := v.([]any)
			if !isList {
				elements = []any{v}
			}
			var texts []string
			for _, element := range elements {
				// Before 1.64.0, a refresh lowercases the keys in documents.
				texts = append(texts, strings.ToLower(fmt.Sprint(element)))
			}
			if slices.Sort(texts); len(texts) > 0 {
				normalized[property] = strings.Join(texts, "\n")
			}
		}
		return normalized
	}
	packageName := c.URN.Type().Package()
	// pulumi-aws plans from outputs, so its inputs do not show what changes.
	isEquivalent := c.Op == apitype.OpUpdate && packageName == simcloud.Native && maps.Equal(normalize(c.Old), normalize(c.New))
	// The other operations read a resource, or discard what was read.
	isWrite := slices.Contains([]apitype.OpType{
		apitype.OpCreate, apitype.OpUpdate, apitype.OpDelete, apitype.OpReplace, apitype.OpCreateReplacement, apitype.OpDeleteReplaced,
	}, c.Op)
	return isWrite && !c.IsStateOnly && packageName != "pulumi" && !isEquivalent
}
