package languagehost

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/blang/semver"
)

// FindExecutable returns the real host of a language, where the Pulumi CLI would find it: on PATH, beside the CLI, or
// among the downloaded plugins.
func FindExecutable(language string) (string, error) {
	directories := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), isLauncherDirectory)
	// The parent process is the CLI, which need not be on PATH.
	parent, _ := os.Readlink("/proc/" + strconv.Itoa(os.Getppid()) + "/exe")
	onPath, _ := exec.LookPath("pulumi")
	for _, cli := range []string{parent, onPath} {
		if resolved, err := filepath.EvalSymlinks(cli); err == nil && cli != "" {
			directories = append(directories, filepath.Dir(resolved))
		}
	}
	userHome, _ := os.UserHomeDir()
	pulumiHome := cmp.Or(os.Getenv("PULUMI_HOME"), filepath.Join(userHome, ".pulumi"))
	directories = append(append(directories, filepath.Join(pulumiHome, "bin")), listPluginDirectories(pulumiHome, language)...)
	for _, directory := range directories {
		if path, err := exec.LookPath(filepath.Join(directory, executablePrefix+language)); err == nil && filepath.IsAbs(path) {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s%s is neither on PATH, beside the Pulumi CLI, nor among its plugins. Install it, or add its directory to PATH",
		executablePrefix, language)
}

// listPluginDirectories returns the downloaded releases of a language's host, the latest first.
func listPluginDirectories(pulumiHome, language string) []string {
	prefix := filepath.Join(pulumiHome, "plugins", "language-"+language+"-v")
	directories, _ := filepath.Glob(prefix + "*") // an odd path matches nothing
	parseVersion := func(directory string) semver.Version {
		version, _ := semver.ParseTolerant(strings.TrimPrefix(directory, prefix)) // an unreadable one sorts last
		return version
	}
	slices.SortFunc(directories, func(a, b string) int { return parseVersion(b).Compare(parseVersion(a)) })
	return directories
}
