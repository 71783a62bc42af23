package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"encoding/json/jsontext"
	"encoding/json/v2"
)

// stepTimeout ends a step in which the provider polls for a status that moto never reports.
const stepTimeout = 20 * time.Minute

var addressPattern = regexp.MustCompile(`aws_\w+\.case\d+_\w+`)

// A deployment is one OpenTofu working directory.
type deployment struct {
	environment *environment
	directory   string
}

func (env *environment) newDeployment(ctx context.Context, name string) (*deployment, error) {
	d := &deployment{env, filepath.Join(env.workDirectory, name)}
	if err := errors.Join(os.RemoveAll(d.directory), os.Mkdir(d.directory, 0o755), d.write(newConfiguration(nil))); err != nil {
		return nil, err
	}
	_, err := d.runTofu(ctx, "init", "-plugin-dir", filepath.Join(env.prefix, "plugins"))
	return d, err
}

func (d *deployment) runTofu(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return captureOutput(d.environment.newCommand(ctx, d.directory, "tofu", args...))
}

func (d *deployment) write(f *configuration) error {
	document, err := f.buildDocument()
	if err != nil {
		return err
	}
	data, err := json.Marshal(document, json.Deterministic(true), jsontext.WithIndent(" ")) // errors quote their line
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(d.directory, "main.tf.json"), data, 0o644)
}

func (d *deployment) readSchema(ctx context.Context) (schema, error) {
	out, err := d.runTofu(ctx, "providers", "schema", "-json")
	if err != nil {
		return nil, err
	}
	var all struct {
		Providers map[string]struct {
			Resources schema `json:"resource_schemas"`
		} `json:"provider_schemas"`
	}
	err = json.Unmarshal(out, &all)
	return all.Providers[providerSource].Resources, err
}

// An outcome is what a plan or an apply did, by the resource's name in the configuration.
type outcome struct {
	actions, errors map[string]string
	// applied is set if planning succeeded and the apply started.
	applied bool
}

// runStep runs plan or apply. A resource that fails is part of the outcome, and the others go on.
func (d *deployment) runStep(ctx context.Context, logName string, args ...string) (outcome, error) {
	out, failure := d.runTofu(ctx, append(args, "-json", "-parallelism=64")...)
	o := outcome{actions: map[string]string{}, errors: map[string]string{}}
	name := func(address string) string { return address[strings.LastIndexByte(address, '.')+1:] }
	errs := []error{os.WriteFile(filepath.Join(d.directory, logName+".log"), out, 0o644)}
	for line := range bytes.Lines(out) {
		var event struct {
			Type   string
			Change struct {
				Resource struct{ Addr string }
				Action   string
			}
			Diagnostic struct{ Severity, Summary, Detail, Address string }
		}
		if err := json.Unmarshal(line, &event, json.MatchCaseInsensitiveNames(true)); err != nil {
			return o, errors.Join(failure, err)
		}
		diagnostic := event.Diagnostic
		diagnostic.Address = cmp.Or(diagnostic.Address, addressPattern.FindString(diagnostic.Detail))
		switch {
		case event.Type == "planned_change":
			o.actions[name(event.Change.Resource.Addr)] = event.Change.Action
		case event.Type == "apply_start":
			o.applied = true
		case diagnostic.Severity != "error":
		case diagnostic.Summary == "execution halted": // by stepTimeout; the interrupted resources have errors of their own
		case diagnostic.Summary == "Plugin did not respond":
			return o, fmt.Errorf("the provider crashed: see %s, which -keep keeps", filepath.Join(d.directory, "errors.log"))
		case diagnostic.Address == "":
			errs = append(errs, fmt.Errorf("%s: %s %s", logName, diagnostic.Summary, diagnostic.Detail))
		default:
			o.errors[name(diagnostic.Address)] = diagnostic.Summary + " " + diagnostic.Detail
		}
	}
	if len(o.errors) == 0 {
		errs = append(errs, failure)
	}
	return o, errors.Join(errs...)
}

// readState returns the attributes of each resource.
func (d *deployment) readState() (map[string]object, error) {
	data, err := os.ReadFile(filepath.Join(d.directory, "terraform.tfstate"))
	if errors.Is(err, os.ErrNotExist) { // nothing was created
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var state struct {
		Resources []struct {
			Name      string
			Instances []struct{ Attributes object }
		}
	}
	err = json.Unmarshal(data, &state, json.MatchCaseInsensitiveNames(true))
	attributes := map[string]object{}
	for _, r := range state.Resources {
		for _, instance := range r.Instances {
			attributes[r.Name] = instance.Attributes
		}
	}
	return attributes, err
}
