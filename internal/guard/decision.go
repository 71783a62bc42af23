package guard

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/plaintext"
	"github.com/truce-iac/truce/internal/resource"
)

// A Decision is what the guard did about one resource, and why. It holds no secret value.
type Decision struct {
	URN string
	// Property is empty for a decision about the whole resource.
	Property string
	Action   Action
	Reason   string
	// Fix is the text of Diagnostic's fixes.
	Fix string
	// Diagnostic has the locations and the structured fixes of a Stopped or Warned decision, and is nil otherwise.
	Diagnostic *diagnostic.Diagnostic
}

// An Action is a kind of decision. Package transforms documents each.
type Action string

// The actions.
const (
	Ignored      Action = "ignored"
	LeftAlone    Action = "left alone"
	Emptied      Action = "emptied"
	Restored     Action = "restored"
	Cleaned      Action = "cleaned"
	Adopted      Action = "adopted"
	Aliased      Action = "aliased"
	Renamed      Action = "renamed"
	Retired      Action = "retired"
	Ordered      Action = "ordered"
	KeptSpelling Action = "kept spelling"
	Warned       Action = "warned"
	Stopped      Action = "stopped"
)

func (d Decision) String() string {
	if d.Fix != "" {
		return fmt.Sprintf("%s\n  Fix: %s", d.Reason, d.Fix)
	}
	subject := resource.FormatURN(d.URN)
	if d.Property != "" {
		subject = d.Property + " of " + subject
	}
	return fmt.Sprintf("%s: %s. %s", plaintext.Line(subject), d.Action, d.Reason)
}

// A StopError is the guard's rejection of a deployment.
type StopError struct{ Decision }

func (e *StopError) Error() string { return "truce: " + e.String() }

// report passes on a decision that is neither a stop nor a warning.
func (g *Guard) report(urn, property string, action Action, format string, arguments ...any) {
	if g.IsVerbose {
		g.OnDecision(Decision{URN: urn, Property: property, Action: action, Reason: plaintext.Line(fmt.Sprintf(format, arguments...))})
	}
}

func newDecision(action Action, d diagnostic.Diagnostic) Decision {
	reason := plaintext.Line(d.Message.String())
	if d.Policy != "" {
		reason = d.Policy + ": " + reason
	}
	for _, detail := range d.Details {
		reason += "\n  " + plaintext.Line(detail.String())
	}
	return Decision{d.Locations[0].URN, d.Locations[0].Property, action, reason, plaintext.Line(d.FormatFixes().String()), &d}
}

func (g *Guard) warn(d diagnostic.Diagnostic) { g.OnDecision(newDecision(Warned, d)) }

// stop returns the StopError for a diagnostic, which it reports once for each pair of resources.
func (g *Guard) stop(d diagnostic.Diagnostic) error {
	pair := [2]string{d.Locations[0].URN, d.Locations[min(1, len(d.Locations)-1)].URN}
	slices.Sort(pair[:])
	if g.stops[pair] == nil {
		g.stops[pair] = &StopError{newDecision(Stopped, d)}
		g.firstStop = cmp.Or(g.firstStop, g.stops[pair])
		g.OnDecision(g.stops[pair].Decision)
	}
	if g.ReportOnly {
		return nil
	}
	return g.stops[pair]
}

// wrapError turns a failure of the engine into a stop, because an unchecked update could lose an entry.
func (g *Guard) wrapError(urn string, err error) error {
	if _, isStop := errors.AsType[*StopError](err); isStop || err == nil {
		return err
	}
	location := diagnostic.Location{URN: urn, Stack: g.formatStackName()}
	return g.stop(newDiagnostic(diagnostic.Format("Cannot check %s: %s", formatLocation(location), err.Error()),
		[]diagnostic.Location{location}, diagnostic.NewManualEdit("correct that cause, and run the command again")))
}

func newDiagnostic(message diagnostic.Text, locations []diagnostic.Location, edits ...diagnostic.Edit) diagnostic.Diagnostic {
	return diagnostic.Diagnostic{
		Level: diagnostic.Mandatory, Locations: locations, Message: message, Fixes: []diagnostic.Fix{{Edits: edits}},
	}
}

func newCommandEdit(command string) diagnostic.Edit {
	return diagnostic.Edit{Operation: diagnostic.RunCommand, Value: command}
}

func (g *Guard) locate(r *resource.Resource, property string) diagnostic.Location {
	return diagnostic.Location{URN: r.URN, Stack: g.formatStackName(), Property: property, Source: r.Source, Parent: r.Parent}
}

func (g *Guard) locateClaim(c *ownership.Claim) diagnostic.Location {
	return diagnostic.Location{URN: c.URN, Stack: g.formatStackName(), Property: c.Writer.Property, Source: c.Source}
}

// formatLocation names a resource with its source position.
func formatLocation(l diagnostic.Location) diagnostic.Text {
	return diagnostic.Format("%s%s", l.FormatResource(l.Stack), l.FormatPosition())
}
