package history

import "github.com/truce-iac/truce/internal/testing/simcloud"

// A Requirement is what the transform must do in a known history.
type Requirement string

// The requirements.
const (
	Converges        Requirement = "converges"
	Stops            Requirement = "stops"
	ConvergesOrStops Requirement = "converges or stops"
)

// MetBy reports whether the result of a wrapped run meets the requirement.
func (r Requirement) MetBy(result Result) bool {
	stopped := len(result.Stops) > 0
	return !result.Outcome.IsViolation() && (r == ConvergesOrStops || stopped == (r == Stops))
}

// A Case is a history whose outcome without the transform was measured with the real aws-native provider.
type Case struct {
	History
	Unwrapped Outcome
	Required  Requirement
}

// Known returns the 14 known histories, each on both behaviours of aws-native.
func Known() []Case {
	const admin, readOnly = awsPolicyPrefix + "AdministratorAccess", awsPolicyPrefix + "ReadOnlyAccess"
	var (
		refresh = Step{Edit: Refresh}
		worker  = Resource{Type: NativeRole, Name: "worker"}
		reader  = Resource{Type: NativePolicy, Name: "reader"}
		writer  = Resource{Type: NativePolicy, Name: "writer"}
		named   = Resource{Type: NativeRole, Name: "worker", PhysicalName: "worker"}

		listing = func(policies ...string) Resource { return worker.With("managedPolicyArns", Refs(policies...)...) }
		edited  = func(r Resource, revision int) Resource { r.Revision = revision; return r }
		moved   = func(r Resource) Resource { r.Path = "/a/"; return r }

		readerOn, readerOff = reader.With("roles", Ref{Name: "worker"}), reader.With("roles")
		writerOn, writerOff = writer.With("roles", Ref{Name: "worker"}), writer.With("roles")

		roleSide, policySide = Up(reader, listing("reader")), Up(worker, readerOn)
		two, oneOfTwo        = Up(worker, readerOn, writerOn), Up(worker, readerOn, writerOff)
	)
	both := func(revision int) Step { return Up(edited(listing(admin), revision), readerOn) }
	var cases []Case
	add := func(name string, before, from Outcome, required Requirement, steps ...Step) {
		cases = append(cases,
			Case{History{Name: name, NativeVersion: simcloud.NativeOld, Steps: steps}, before, required},
			Case{History{Name: name, NativeVersion: simcloud.NativeNew, Steps: steps}, from, required})
	}
	add("role side", Lost, OK, Converges, roleSide, refresh, roleSide)
	add("policy side", Lost, OK, Converges, policySide, refresh, policySide)
	add("both sides", Lost, Lost, Stops, both(0), refresh, both(1))
	add("shrink first list", OK, OK, Converges, Up(listing(admin, readOnly)), refresh, Up(listing(readOnly)))
	add("delete list", OK, OK, Converges, Up(listing(admin)), refresh, Up(worker))
	add("switch sides", Lost, Lost, Converges, roleSide, refresh, policySide)
	add("hand over, leftover", Lost, Lost, ConvergesOrStops, Up(reader, listing("reader", admin)), refresh, policySide)
	add("revoke one of two", Lost, OK, Converges, two, refresh, oneOfTwo, Up(edited(worker, 1), readerOn, writerOff))
	add("revoke last", OK, OK, Converges, policySide, refresh, Up(worker, reader))
	add("replace role", Lost, OK, Converges, two, refresh, oneOfTwo, Up(moved(worker), readerOn, writerOff))
	add("hand over, add, edit", Gap, Gap, ConvergesOrStops,
		roleSide, two, Up(edited(worker, 1), readerOn, writerOn), Up(edited(worker, 2), readerOn, writerOn))
	add("hand over, revoke", Gap, Gap, ConvergesOrStops, Up(reader, writer, listing("reader", "writer")), two, oneOfTwo,
		Up(edited(worker, 1), readerOn, writerOff), Up(edited(worker, 2), readerOn, writerOff))
	add("take list back", Gap, Gap, ConvergesOrStops, roleSide, policySide, Up(worker, readerOff, writerOn), roleSide)
	add("replace named role", Lost, Lost, ConvergesOrStops, Up(named, readerOn), Up(moved(named), readerOn))
	return cases
}
