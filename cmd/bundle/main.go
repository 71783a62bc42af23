// Command bundle writes a policy pack that `pulumi policy publish` can upload and that runs without Go. The CLI
// cannot publish an executable, so the pack is a Node.js package whose launcher starts one.
//
//	go run ./cmd/bundle dist/policypack
package main

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/truce-iac/truce/internal/inventory"
	"github.com/truce-iac/truce/internal/version"
)

//go:embed template
var templateFiles embed.FS

// versionPattern matches the version tags that `pulumi policy publish` accepts.
var versionPattern = regexp.MustCompile(`^[a-zA-Z0-9-_.]{1,100}$`)

type bundleOptions struct {
	platforms     []string // GOOS/GOARCH
	packVersion   string
	inventoryPath string
	// buildExecutable writes the pack's executable for a platform to outputPath.
	buildExecutable func(target platform, packVersion, outputPath string) error
}

func main() {
	if err := newBundleCommand().Execute(); err != nil {
		os.Exit(1)
	}
}

func newBundleCommand() *cobra.Command {
	options := bundleOptions{buildExecutable: crossCompile}
	cmd := &cobra.Command{
		Use:          "bundle DIRECTORY",
		Short:        "Write a policy pack for `pulumi policy publish` into a new directory",
		Args:         cobra.ExactArgs(1),
		SilenceUsage: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := writeBundle(args[0], options); err != nil {
				return err
			}
			cmd.Printf("Wrote truce %s to %s. Run `pulumi policy publish ORG` there.\n", options.packVersion, args[0])
			return nil
		},
	}
	cmd.Flags().StringSliceVar(&options.platforms, "platform", supportedPlatforms, "include the executable for each `OS/ARCH`")
	cmd.Flags().StringVar(&options.packVersion, "version", version.String(), "publish under the version `TAG`")
	cmd.Flags().StringVar(&options.inventoryPath, "inventory", "", "include the inventory `FILE`")
	return cmd
}

// writeBundle stages the pack beside outputDirectory and renames it, so that a failure leaves no partial pack.
func writeBundle(outputDirectory string, options bundleOptions) error {
	platforms, err := parsePlatforms(options.platforms)
	if err != nil {
		return err
	}
	if !versionPattern.MatchString(options.packVersion) {
		return fmt.Errorf("--version %q: expected 1 to 100 letters, digits, hyphens, underscores or periods", options.packVersion)
	}
	outputDirectory = filepath.Clean(outputDirectory)
	if _, err := os.Lstat(outputDirectory); err == nil {
		return fmt.Errorf("%s: %w; remove it, or name a new directory", outputDirectory, fs.ErrExist)
	}
	if err := os.MkdirAll(filepath.Dir(outputDirectory), 0o755); err != nil {
		return err
	}
	temporaryDirectory, err := os.MkdirTemp(filepath.Dir(outputDirectory), ".bundle-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temporaryDirectory)
	stagingDirectory := filepath.Join(temporaryDirectory, "pack")
	if err := writePackageFiles(stagingDirectory, options); err != nil {
		return err
	}
	for _, target := range platforms {
		if err := options.buildExecutable(target, options.packVersion, filepath.Join(stagingDirectory, target.getExecutablePath())); err != nil {
			return err
		}
		if err := copyLicenses(target, filepath.Join(stagingDirectory, "licenses")); err != nil {
			return err
		}
	}
	return os.Rename(stagingDirectory, outputDirectory)
}

// writePackageFiles writes the files that are the same on every platform.
func writePackageFiles(directory string, options bundleOptions) error {
	template, err := fs.Sub(templateFiles, "template")
	if err != nil {
		return err
	}
	if err := os.CopyFS(directory, template); err != nil {
		return err
	}
	if options.inventoryPath != "" {
		if err := inventory.VerifyFile(options.inventoryPath); err != nil {
			return fmt.Errorf("--inventory: %w", err)
		}
		if err := copyFile(options.inventoryPath, filepath.Join(directory, "truce.inventory")); err != nil {
			return err
		}
	}
	manifest := fmt.Appendf(nil, "runtime: nodejs\nversion: %q\ndescription: Gives each cloud relationship one owner.\n", options.packVersion)
	return os.WriteFile(filepath.Join(directory, "PulumiPolicy.yaml"), manifest, 0o644)
}

func copyFile(sourcePath, destinationPath string) error {
	content, err := os.ReadFile(sourcePath)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(destinationPath), 0o755); err != nil {
		return err
	}
	return os.WriteFile(destinationPath, content, 0o644)
}
