package project

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/truce-iac/truce/internal/textfile"
)

// ListDirectories returns the directory of each project below root, by name. A name that two projects have gets none.
func ListDirectories(root string) (map[string]string, error) {
	directories := map[string]string{}
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("search %s for projects: %w", root, err)
		}
		name := entry.Name()
		if entry.IsDir() && path != "." && (strings.HasPrefix(name, ".") || name == "node_modules") {
			return fs.SkipDir
		}
		if name != "Pulumi.yaml" && name != "Pulumi.yml" {
			return nil
		}
		path = filepath.Join(root, path)
		text, err := textfile.ReadFile(path, maxSize)
		if err != nil {
			return err
		}
		var project struct{ Name string }
		_ = yaml.Unmarshal(text, &project) // a template need not be valid YAML, and no stack was deployed from it
		if _, isDuplicate := directories[project.Name]; isDuplicate {
			directories[project.Name] = ""
		} else {
			directories[project.Name] = filepath.ToSlash(filepath.Dir(path))
		}
		return nil
	})
	return directories, err
}
