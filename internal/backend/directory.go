package backend

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/statefile"
)

// listFileURL resolves a file:// URL as `pulumi login` does: the path is not percent-encoded, and may be relative or
// start with ~.
func listFileURL(location string) ([]statefile.Source, error) {
	path, _, _ := strings.Cut(location[len("file://"):], "?")
	if rest, ok := strings.CutPrefix(path, "~"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, err
		}
		path = filepath.Join(home, rest)
	} else if rest := strings.TrimPrefix(path, "/"); filepath.VolumeName(rest) != "" {
		path = rest // file:///C:/state on Windows
	}
	return listPath(filepath.Join(path, metadataDirectory, stacksDirectory)), nil
}

// listPath returns the path if it is a file, or else the JSON files below it. Of a self-managed backend it returns
// only the current checkpoints.
func listPath(path string) []statefile.Source {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		source := newFileSource(path, true, err)
		source.Reopenable = err == nil && info.Mode().IsRegular() // a pipe can be read once
		return []statefile.Source{source}
	}
	w := directoryWalker{visited: map[string]bool{}, checkpoints: checkpointSet{}}
	w.walkDirectory(path, isCheckpointDirectory(path))
	return append(w.sources, w.checkpoints.listSources()...)
}

func newFileSource(path string, required bool, err error) statefile.Source {
	return statefile.Source{
		Location: path, Required: required, Reopenable: true, Err: err,
		Open: func(context.Context) (io.ReadCloser, error) { return os.Open(path) },
	}
}

// isCheckpointDirectory reports whether directory is .pulumi/stacks or a project's directory in it.
func isCheckpointDirectory(directory string) bool {
	directory, _ = filepath.Abs(directory) // on failure it matches nothing
	return slices.ContainsFunc([]string{directory, filepath.Dir(directory)}, func(candidate string) bool {
		return filepath.Base(candidate) == stacksDirectory && filepath.Base(filepath.Dir(candidate)) == metadataDirectory
	})
}

type directoryWalker struct {
	sources     []statefile.Source
	checkpoints checkpointSet
	visited     map[string]bool // by resolved path, since symbolic links can form cycles
}

func (w *directoryWalker) walkDirectory(directory string, holdsCheckpoints bool) {
	if target, err := filepath.EvalSymlinks(directory); err == nil {
		if target, _ = filepath.Abs(target); w.visited[target] {
			return
		}
		w.visited[target] = true
	}
	entries, err := os.ReadDir(directory)
	if err != nil {
		w.sources = append(w.sources, statefile.Source{Location: directory, Err: err})
	}
	hasEntry := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	// A copy of the .pulumi directory can have any name.
	hasStacks := !holdsCheckpoints && hasEntry(stacksDirectory)
	isBackend := !holdsCheckpoints && filepath.Base(directory) == metadataDirectory || hasStacks && hasEntry("meta.yaml")
	for _, entry := range entries {
		name := entry.Name()
		switch {
		case isBackend && name != stacksDirectory,
			hasStacks && slices.Contains([]string{"history", "backups", "locks"}, name),
			!holdsCheckpoints && (name == ".git" || name == "node_modules"):
			continue
		}
		path := filepath.Join(directory, name)
		info, err := os.Stat(path)
		switch {
		case err != nil:
			if stateExtension.MatchString(name) || !errors.Is(err, fs.ErrNotExist) {
				w.sources = append(w.sources, newFileSource(path, holdsCheckpoints, err))
			}
		case info.IsDir():
			w.walkDirectory(path, holdsCheckpoints || isBackend)
		case !stateExtension.MatchString(name) || !info.Mode().IsRegular():
		case holdsCheckpoints:
			w.checkpoints.add(newFileSource(path, true, nil), info.ModTime())
		default:
			w.sources = append(w.sources, newFileSource(path, false, nil))
		}
	}
}
