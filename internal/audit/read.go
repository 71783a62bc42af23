package audit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/policies"
	"github.com/truce-iac/truce/internal/statefile"
	"github.com/truce-iac/truce/internal/value"
)

// remoteConcurrency is the least number of parallel reads when a source is remote, since those mostly wait.
const remoteConcurrency = 16

// Options configure how stacks are read.
type Options struct {
	Catalog *catalog.Catalog
	// DefaultAccounts holds, by cloud, the account to assume where a state shows none.
	DefaultAccounts map[string]string
	// ProgramDirectories is passed to statefile.Options.
	ProgramDirectories map[string]string
	// ReportProgress, if set, is called after each source. Calls do not overlap.
	ReportProgress func(readCount, sourceCount int)
}

// A Stack is one state that was read.
type Stack struct {
	// State has its Resources only during the callback of MapStacks.
	*statefile.State
	Source statefile.Source
	// Resolver.Name is unique. It is Source.Location during the callback of MapStacks, and afterwards State.Name,
	// followed by the location if two stacks share that name.
	Resolver *ownership.Resolver
}

// A MappedStack is a stack with the value that the callback of MapStacks returned for it.
type MappedStack[T any] struct {
	Stack
	Value T
}

// A SourceError is the reason why a source yielded no stack.
type SourceError struct {
	Location string
	Err      error
}

// Omissions lists the sources that yielded no stack.
type Omissions struct {
	// Failed sources make a result incomplete. Skipped ones are no state, or an older snapshot of another source.
	Failed, Skipped []SourceError
}

// MapStacks reads the sources in parallel, calls convert with all the claims of each, and returns the latest snapshot
// of each stack, sorted by name. Only what convert returns stays in memory. Its calls overlap, and it is called again
// for every stack if any source shows secrets.
func MapStacks[T any](
	ctx context.Context, sources []statefile.Source, options Options, convert func(Stack, []*ownership.Claim) (T, error),
) ([]MappedStack[T], Omissions) {
	r := &reader[T]{options: options, convert: convert}
	stacks := r.readLatestSnapshots(ctx, sources)
	stacks = r.readAgain(ctx, stacks, func(MappedStack[T]) bool { return !r.secrets.IsEmpty() })
	return stacks, r.omissions
}

// A reader reads each stack once, and then again those for which the others provide information.
type reader[T any] struct {
	options   Options
	convert   func(Stack, []*ownership.Claim) (T, error)
	omissions Omissions
	// secrets holds, after the first read of several sources, the texts that any of them shows as secret. Another
	// stack can have such a text unmarked.
	secrets value.SecretSet
}

func (r *reader[T]) readLatestSnapshots(ctx context.Context, sources []statefile.Source) []MappedStack[T] {
	sources = slices.Clone(sources)
	for i, source := range sources {
		if !source.Reopenable && len(sources) > 1 {
			sources[i] = recordSource(source)
		}
	}
	stacks := r.readSources(ctx, sources)
	if len(stacks) > 1 {
		for _, stack := range stacks {
			r.secrets.Merge(stack.Secrets)
		}
	}
	return selectLatestSnapshots(stacks, &r.omissions)
}

// readAgain replaces the stacks for which isOutdated holds, and names all.
func (r *reader[T]) readAgain(ctx context.Context, stacks []MappedStack[T], isOutdated func(MappedStack[T]) bool) []MappedStack[T] {
	var sources []statefile.Source
	stacks = slices.DeleteFunc(stacks, func(stack MappedStack[T]) bool {
		if !isOutdated(stack) {
			return false
		}
		stack.Source.Required = true
		sources = append(sources, stack.Source)
		return true
	})
	stacks = append(stacks, r.readSources(ctx, sources)...)
	assignUniqueNames(stacks)
	return stacks
}

// recordSource makes a pipe reopenable, by keeping in memory what its first reader consumes.
func recordSource(source statefile.Source) statefile.Source {
	var recording *bytes.Buffer
	open := source.Open
	source.Reopenable, source.Open = true, func(ctx context.Context) (io.ReadCloser, error) {
		if recording != nil {
			return io.NopCloser(bytes.NewReader(recording.Bytes())), nil
		}
		body, err := open(ctx)
		recording = &bytes.Buffer{}
		return struct {
			io.Reader
			io.Closer
		}{io.TeeReader(body, recording), body}, err
	}
	return source
}

func (r *reader[T]) readSources(ctx context.Context, sources []statefile.Source) []MappedStack[T] {
	concurrency := runtime.GOMAXPROCS(0)
	if slices.ContainsFunc(sources, func(s statefile.Source) bool { return s.Remote }) {
		concurrency = max(concurrency, remoteConcurrency)
	}
	var workers errgroup.Group
	workers.SetLimit(concurrency)
	results, errs := make([]MappedStack[T], len(sources)), make([]error, len(sources))
	var progressMutex sync.Mutex
	readCount := 0
	for i, source := range sources {
		workers.Go(func() error {
			results[i], errs[i] = r.readSource(ctx, source)
			progressMutex.Lock()
			defer progressMutex.Unlock()
			if readCount++; r.options.ReportProgress != nil {
				r.options.ReportProgress(readCount, len(sources))
			}
			return nil
		})
	}
	_ = workers.Wait() // each error is in errs
	stacks := results[:0]
	for i, source := range sources {
		switch {
		case errs[i] == nil:
			stacks = append(stacks, results[i])
		case errors.Is(errs[i], statefile.ErrUnrelated) && !source.Required:
			r.omissions.Skipped = append(r.omissions.Skipped, SourceError{source.Location, errors.New("not a Pulumi state")})
		default:
			r.omissions.Failed = append(r.omissions.Failed, SourceError{source.Location, errs[i]})
		}
	}
	return stacks
}

func (r *reader[T]) readSource(ctx context.Context, source statefile.Source) (stack MappedStack[T], err error) {
	defer func() { // the command's own recover does not cover this goroutine
		if fault := recover(); fault != nil {
			err = fmt.Errorf("internal error; please report this bug: %v\n%s", fault, debug.Stack())
		}
	}()
	if source.Err != nil {
		return stack, source.Err
	}
	body, err := source.Open(ctx)
	if err != nil {
		return stack, err
	}
	defer body.Close()
	state, err := statefile.ReadState(body, statefile.Options{
		Properties:         func(token string) []string { return policies.ListProperties(r.options.Catalog, token) },
		ProgramDirectories: r.options.ProgramDirectories, Catalog: r.options.Catalog, Secrets: &r.secrets,
	})
	if err != nil {
		return stack, err
	}
	state.Name = cmp.Or(source.StackName, state.Name, statefile.FormatLocation(source.Location))
	if state.ResourceCount == 0 {
		state.Unchecked = append(state.Unchecked, ownership.Note{Reason: "the state holds no resources"})
	}
	resolver := ownership.NewResolver(r.options.Catalog, source.Location)
	resolver.Stored, resolver.DefaultAccounts = true, r.options.DefaultAccounts
	stack.Stack = Stack{state, source, resolver}
	stack.Value, err = r.convert(stack.Stack, resolver.ExtractAllClaims(state.Resources))
	state.Resources = nil
	return stack, err
}
