package backend

import (
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/truce-iac/truce/internal/statefile"
)

// A self-managed backend stores its current checkpoints as .pulumi/stacks/PROJECT/STACK.json, or as
// .pulumi/stacks/STACK.json in the legacy layout.
const (
	metadataDirectory = ".pulumi"
	stacksDirectory   = "stacks"
)

var stateExtension = regexp.MustCompile(`(?i)\.json(\.gz|\.zst)?$`)

// A checkpointSet holds one checkpoint per stack. After a change of compression a stack has several, of which Pulumi
// reads the last modified.
type checkpointSet map[string]checkpoint

type checkpoint struct {
	source   statefile.Source
	modified time.Time
}

// add must be called in lexical order of location: as in Pulumi, the later location wins a tie.
func (set checkpointSet) add(source statefile.Source, modified time.Time) {
	stack := stateExtension.ReplaceAllString(source.Location, "")
	if !modified.Before(set[stack].modified) {
		set[stack] = checkpoint{source, modified}
	}
}

func (set checkpointSet) listSources() []statefile.Source {
	sources := make([]statefile.Source, 0, len(set))
	for _, stack := range slices.Sorted(maps.Keys(set)) {
		sources = append(sources, set[stack].source)
	}
	return sources
}
