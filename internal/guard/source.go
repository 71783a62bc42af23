package guard

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"

	"github.com/truce-iac/truce/internal/resource"
)

type sourceKey struct{ uri, projectDirectory string }

type sourceFile struct {
	path         string
	isDependency bool
}

// sourceFiles caches a sourceFile by sourceKey, because a few files recur in the stack trace of every request.
var sourceFiles sync.Map

func (s *Settings) parsePosition(position *rpc.SourcePosition) (parsed resource.Position, isDependency bool) {
	key := sourceKey{position.GetUri(), s.ProjectDirectory}
	cached, exists := sourceFiles.Load(key)
	if !exists {
		path := resource.ParseRequestPosition(key.uri, 0, key.projectDirectory).File
		cached = sourceFile{path, slices.ContainsFunc([]string{"@v", "node_modules/", "site-packages/"}, func(part string) bool {
			return strings.Contains(path, part)
		})}
		sourceFiles.Store(key, cached)
	}
	file := cached.(sourceFile)
	if file.path == "" {
		return resource.Position{}, false
	}
	return resource.Position{File: file.path, Line: int(position.GetLine())}, file.isDependency
}

// findSource returns the position of a declaration. For one inside a dependency, such as a component library or the
// YAML language host, or one without a position, it is that of the innermost call from the project's directory, if any.
func (s *Settings) findSource(request *rpc.RegisterResourceRequest) string {
	if position, isDependency := s.parsePosition(request.GetSourcePosition()); !isDependency && position.File != "" {
		return position.String()
	}
	for _, frame := range request.GetStackTrace().GetFrames() {
		if position, isDependency := s.parsePosition(frame.GetPc()); !isDependency && s.ProjectDirectory != "" && filepath.IsLocal(position.File) {
			return position.String()
		}
	}
	return ""
}
