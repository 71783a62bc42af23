// Package npmsdk reads the resource types of a Pulumi provider from its Node.js SDK, whose type declarations and
// documentation are generated from the provider's schema.
package npmsdk

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// An SDK holds the declarations of one package.
type SDK struct {
	// Resources is indexed by type token.
	Resources map[string]*Resource
	// objects holds the nested input types, indexed by names such as "inputs.ec2.RouteTableRoute".
	objects map[string]Properties
}

// A Resource is one resource type.
type Resource struct {
	Token string
	// Doc is the Markdown of the resource's documentation page, examples and import section included.
	Doc             string
	Inputs, Outputs Properties
}

// Properties is indexed by property name.
type Properties map[string]Property

// A Property is one field of a class or an interface.
type Property struct {
	// Type is the first line of the TypeScript type.
	Type     string
	Doc      string
	Optional bool
}

// IsList reports whether the property is an array.
func (p Property) IsList() bool { return strings.Contains(p.Type, "[]") }

// IsMap reports whether the property is a map, whose index signature starts on the next line.
func (p Property) IsMap() bool { return strings.HasSuffix(p.Type, "{") }

var (
	tokenPattern     = regexp.MustCompile(`__pulumiType = '([^':]+:[^':]+:([^':]+))'`)
	namespacePattern = regexp.MustCompile(`^export declare namespace (\w+)`)
	typePattern      = regexp.MustCompile(`^\s*(?:export )?(?:declare )?(?:class|interface) (\w+)`)
	propertyPattern  = regexp.MustCompile(`^\s+(?:readonly )?(\w+)(\?)?: (.*)`)
	objectPattern    = regexp.MustCompile(`inputs\.\w+(?:\.\w+)?`)
)

// GetFields returns the fields of a property that is an object or a list of objects, or nil.
func (s *SDK) GetFields(p Property) Properties { return s.objects[objectPattern.FindString(p.Type)] }

// Load downloads the package with the given spec, such as "@pulumi/aws@7.48.0", and parses it.
func Load(ctx context.Context, spec string) (*SDK, error) {
	files, err := DownloadFiles(ctx, spec, func(name string) bool {
		return name == "types/input.d.ts" ||
			!strings.HasPrefix(name, "types/") && (strings.HasSuffix(name, ".d.ts") || strings.HasSuffix(name, ".js"))
	})
	return Parse(files), err
}

// DownloadFiles returns the files of an npm package for whose relative path include returns true. npm caches the archive.
func DownloadFiles(ctx context.Context, spec string, include func(name string) bool) (map[string]string, error) {
	directory, err := os.MkdirTemp("", "truce-npm")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(directory)
	command := exec.CommandContext(ctx, "npm", "pack", "--loglevel=error", "--prefer-offline", "--pack-destination", directory, spec)
	command.Stderr = os.Stderr
	archiveName, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("npm pack %s: %w", spec, err)
	}
	archive, err := os.Open(filepath.Join(directory, strings.TrimSpace(string(archiveName))))
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	decompressed, err := gzip.NewReader(archive)
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for reader := tar.NewReader(decompressed); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		}
		if err != nil {
			return nil, err
		}
		if name := strings.TrimPrefix(header.Name, "package/"); include(name) {
			content, err := io.ReadAll(reader)
			if err != nil {
				return nil, err
			}
			files[name] = string(content)
		}
	}
}

// Parse reads an SDK from its files, which are indexed by relative path.
func Parse(files map[string]string) *SDK {
	s := &SDK{Resources: map[string]*Resource{}, objects: map[string]Properties{}}
	for name, declared := range parseDeclarations(files["types/input.d.ts"]) {
		s.objects["inputs."+name] = declared.properties
	}
	for name, content := range files {
		if path.Ext(name) != ".js" {
			continue
		}
		if match := tokenPattern.FindStringSubmatch(content); match != nil {
			declared := parseDeclarations(files[strings.TrimSuffix(name, ".js")+".d.ts"])
			class, arguments := declared[match[2]], declared[match[2]+"Args"]
			s.Resources[match[1]] = &Resource{Token: match[1], Doc: class.doc, Inputs: arguments.properties, Outputs: class.properties}
		}
	}
	return s
}

type declaration struct {
	doc        string
	properties Properties
}

// parseDeclarations returns the classes and interfaces of a .d.ts file, by name. The name includes any namespace.
func parseDeclarations(content string) map[string]declaration {
	declarations := map[string]declaration{}
	var namespace string
	var comment strings.Builder
	current := Properties{}
	for line := range strings.Lines(content) {
		line = strings.TrimRight(line, "\r\n")
		trimmed := strings.TrimSpace(line)
		if text, isComment := strings.CutPrefix(trimmed, "*"); isComment || trimmed == "/**" {
			if isComment && text != "/" {
				comment.WriteString(strings.TrimPrefix(text, " ") + "\n")
			}
			continue
		}
		if match := propertyPattern.FindStringSubmatch(line); match != nil {
			current[match[1]] = Property{Type: match[3], Doc: comment.String(), Optional: match[2] != ""}
		} else if match := namespacePattern.FindStringSubmatch(line); match != nil {
			namespace = match[1] + "."
		} else if match := typePattern.FindStringSubmatch(line); match != nil {
			current = Properties{}
			declarations[namespace+match[1]] = declaration{comment.String(), current}
		} else if line == "}" {
			namespace = ""
		}
		comment.Reset()
	}
	return declarations
}
