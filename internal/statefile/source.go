package statefile

import (
	"context"
	"io"
)

// StdinLocation is the location of standard input.
const StdinLocation = "-"

// A Source is a file or a remote object that may hold the state of one stack.
type Source struct {
	// Location is a path, StdinLocation, or a URL without credentials. It is unique among the sources of a run.
	Location string
	// StackName is "organization/project/stack" if the backend reports it. An export lacks the organization.
	StackName string
	// Required makes content other than a state an error. Otherwise such a source is skipped.
	Required bool
	// Reopenable reports whether Open may be called more than once.
	Reopenable bool
	// Remote reports whether Open uses the network.
	Remote bool
	// Err is the reason why Location cannot be listed or read. If it is set, Open must not be called.
	Err  error
	Open func(context.Context) (io.ReadCloser, error)
}

// FormatLocation names a location in a message.
func FormatLocation(location string) string {
	if location == StdinLocation {
		return "standard input"
	}
	return location
}
