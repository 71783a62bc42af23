package guard

import (
	"runtime"
	"testing"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"github.com/stretchr/testify/assert"
)

func TestFindSourcePrefersTheProjectsOwnFiles(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("uses POSIX paths")
	}
	own := &rpc.SourcePosition{Uri: "file:///project/main.py", Line: 7}
	library := &rpc.SourcePosition{Uri: "file:///project/venv/site-packages/library.py", Line: 3}
	for name, c := range map[string]struct {
		position *rpc.SourcePosition
		frames   []*rpc.StackFrame
		expected string
	}{
		"own file":          {own, nil, "main.py:7"},
		"dependency":        {library, []*rpc.StackFrame{{Pc: library}, {Pc: own}}, "main.py:7"},
		"no position":       {nil, []*rpc.StackFrame{{}, {Pc: own}}, "main.py:7"},
		"only a dependency": {library, []*rpc.StackFrame{{Pc: library}}, ""},
	} {
		request := &rpc.RegisterResourceRequest{SourcePosition: c.position, StackTrace: &rpc.StackTrace{Frames: c.frames}}
		assert.Equal(t, c.expected, (&Settings{ProjectDirectory: "/project"}).findSource(request), name)
	}
}
