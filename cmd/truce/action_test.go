package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/truce-iac/truce/internal/testing/harness"
)

const actionDirectory = "../../.github/actions/check"

func readTextFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// getActionEnvironment returns the variables of the action's "check" step, with the inputs' defaults where inputs has
// no value.
func getActionEnvironment(t *testing.T, inputs map[string]string) (variables []string) {
	var action struct {
		Inputs map[string]struct{ Default string }
		Runs   struct {
			Steps []struct {
				ID  string
				Env map[string]string
			}
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(readTextFile(t, actionDirectory+"/action.yml")), &action))
	for _, step := range action.Runs.Steps {
		for variable, expression := range step.Env {
			if name := strings.TrimSuffix(strings.TrimPrefix(expression, "${{ inputs."), " }}"); step.ID == "check" {
				require.Contains(t, action.Inputs, name)
				variables = append(variables, variable+"="+cmp.Or(inputs[name], action.Inputs[name].Default))
			}
		}
	}
	return variables
}

func TestActionRunsCheck(t *testing.T) {
	binDirectory, systemPath := t.TempDir(), os.Getenv("PATH")
	bash, err := exec.LookPath("bash")
	require.NoError(t, err)
	script, err := filepath.Abs(actionDirectory + "/check.sh")
	require.NoError(t, err)
	stack := newYAMLStack(t, harness.Options{})
	copyTestExecutable(t, binDirectory, "truce")
	runAction := func(t *testing.T, guard string, expectedCode int) (output, reportDirectory string) {
		runnerDirectory := t.TempDir()
		cmd := exec.CommandContext(t.Context(), bash, script)
		cmd.Dir = filepath.Dir(stack.Dir)
		cmd.Env = append(os.Environ(), "PATH="+binDirectory+":"+os.Getenv("PATH")+":"+systemPath, "XDG_CACHE_HOME="+runnerDirectory,
			"RUNNER_TEMP="+runnerDirectory, "GITHUB_OUTPUT="+runnerDirectory+"/output", "GITHUB_STEP_SUMMARY="+runnerDirectory+"/summary")
		cmd.Env = append(cmd.Env, getActionEnvironment(t, map[string]string{
			"stack": "dev", "directory": filepath.Base(stack.Dir), "guard": guard, "preview-arguments": "--message\ntwo words\n",
			"install": "false", // the simulated providers have no plugin
		})...)
		text, _ := cmd.CombinedOutput()
		require.Equal(t, expectedCode, cmd.ProcessState.ExitCode(), string(text))
		reportDirectory = strings.TrimPrefix(strings.TrimSpace(readTextFile(t, runnerDirectory+"/output")), "report-directory=")
		assert.Equal(t, readTextFile(t, reportDirectory+"/report.md"), readTextFile(t, runnerDirectory+"/summary"))
		return string(text), reportDirectory
	}

	t.Run("conflict", func(t *testing.T) {
		writeProgram(t, stack, props{"worker": newYAMLRole(readOnly), "admin": newYAMLAttachment("${worker.name}")})
		output, reportDirectory := runAction(t, "", exitFound)
		assert.Contains(t, output, "::error file="+filepath.Base(stack.Dir)+"/")
		for _, name := range []string{"report.md", "report.json", "report.sarif", "junit.xml"} {
			assert.Contains(t, readTextFile(t, filepath.Join(reportDirectory, name)), "ownership-conflict")
		}
	})
	t.Run("stop of the guard", func(t *testing.T) {
		_, reportDirectory := runAction(t, "true", exitError)
		assert.Contains(t, readTextFile(t, reportDirectory+"/report.md"), "managedPolicyArns")
	})
	t.Run("guarded program", func(t *testing.T) {
		writeProgram(t, stack, props{"worker": newYAMLRole(), "admin": newYAMLAttachment("${worker.name}")})
		_, reportDirectory := runAction(t, "true", exitClean)
		assert.Contains(t, readTextFile(t, reportDirectory+"/report.md"), "AdministratorAccess")
	})
}

func TestActionKeepsOneComment(t *testing.T) {
	for listing, expected := range map[string]string{ // how the stand-in for gh answers the listing of comments
		"true":           "api --silent --method POST repos/o/r/issues/7/comments --field body=@",
		"echo 5; echo 6": "api --silent --method PATCH repos/o/r/issues/comments/5 --field body=@",
		"exit 1":         "::warning ",
	} {
		stubs := writeFiles(t, "gh", "#!/bin/sh\nif [ \"$2\" = --paginate ]; then "+listing+"; else echo \"$@\"; fi\n", "report.md", "text\n")
		require.NoError(t, os.Chmod(stubs+"/gh", 0o700))
		cmd := exec.CommandContext(t.Context(), "bash", actionDirectory+"/comment.sh")
		cmd.Env = []string{"PATH=" + stubs + ":" + os.Getenv("PATH"), "GITHUB_REPOSITORY=o/r", "PULL_REQUEST=7", "COMMENT_KEY=. dev", "REPORT=" + stubs + "/report.md"}
		output, err := cmd.CombinedOutput()
		require.NoError(t, err)
		assert.True(t, strings.HasPrefix(string(output), expected), string(output))
	}
}
