package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/testing/fixture"
)

// isDeployable reports whether terraform-provider-aws and one moto account can run the case.
func isDeployable(c *fixture.Case) bool {
	return c.SkipDeployment == "" && !slices.ContainsFunc(c.Resources, func(r *fixture.Resource) bool {
		_, onlyTags := r.Provider["ignoreTags"].(object)
		return r.Package() != "aws" || r.Read || len(r.Provider) > 0 && !onlyTags
	})
}

// A batch holds the cases that share an account and an apply.
type batch struct {
	cases []*fixture.Case
	// hasEdit is set if the cases are edited after their first deployment.
	hasEdit bool
	// usedSingletons has the ids of the relationships that exist once per account or region.
	usedSingletons map[string]bool
}

func groupIntoBatches(cases []*fixture.Case) []*batch {
	var all []*batch
	for _, c := range cases {
		hasEdit, singletonIDs := c.Before != nil || c.Later != nil, listScopeSingletons(c)
		i := slices.IndexFunc(all, func(b *batch) bool {
			return b.hasEdit == hasEdit && !slices.ContainsFunc(singletonIDs, func(id string) bool { return b.usedSingletons[id] })
		})
		if i < 0 {
			i, all = len(all), append(all, &batch{hasEdit: hasEdit, usedSingletons: map[string]bool{}})
		}
		all[i].cases = append(all[i].cases, c)
		for _, id := range singletonIDs {
			all[i].usedSingletons[id] = true
		}
	}
	return all
}

func listScopeSingletons(c *fixture.Case) (ids []string) {
	for _, r := range c.Resources {
		if t := catalog.Builtin().LookupType(r.Type); t != nil {
			for _, w := range t.Writers {
				if subject := w.Relationship.Subject; subject == "account" || subject == "region" {
					ids = append(ids, w.Relationship.ID)
				}
			}
		}
	}
	return ids
}

func checkOnMoto(ctx context.Context, o options, workDirectory string, r *results) error {
	env, err := startEnvironment(ctx, o.prefix, workDirectory)
	if err != nil {
		return err
	}
	defer env.close()
	d, err := env.newDeployment(ctx, "schema")
	if err != nil {
		return err
	}
	s, err := d.readSchema(ctx)
	if err != nil {
		return err
	}
	cases := slices.DeleteFunc(slices.Clone(fixture.LoadCases()), func(c *fixture.Case) bool {
		return !isDeployable(c) || !o.rows.MatchString(c.Relationship)
	})
	if !slices.ContainsFunc(fixture.LoadCases(), func(c *fixture.Case) bool { return o.rows.MatchString(c.Relationship) }) {
		return fmt.Errorf("-rows: %q matches no row", o.rows)
	}
	r.Tools = env.listVersions()
	maps.DeleteFunc(r.Moto, func(row string, _ outcomeCounts) bool { return o.rows.MatchString(row) })
	var errs []error
	all := groupIntoBatches(cases)
	for i, b := range all {
		log.Printf("batch %d of %d: %d cases", i+1, len(all), len(b.cases))
		observed, err := b.deploy(ctx, env, s, fmt.Sprint("batch", i+1))
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			log.Printf("FAIL batch %d: %v", i+1, err)
			errs = append(errs, fmt.Errorf("batch %d failed", i+1))
		}
		for _, c := range b.cases {
			t := r.Moto[c.Relationship]
			if err != nil {
				t.Failed++
			} else if err := observed.verifyCase(c, &t); err != nil {
				t.Failed++
				log.Printf("FAIL %s (%s): %v", c, c.ID, err)
				errs = append(errs, fmt.Errorf("%s failed", c))
			}
			r.Moto[c.Relationship] = t
		}
	}
	return errors.Join(errs...)
}

func getInitialProgram(c *fixture.Case) []*fixture.Resource {
	if c.Before != nil {
		return c.Before
	}
	return c.Resources
}

func getFinalProgram(c *fixture.Case) []*fixture.Resource {
	if c.Later != nil {
		return c.Later
	}
	return c.Resources
}

// A batchRun executes the steps of one batch.
type batchRun struct {
	batch
	observations
	d *deployment
	s schema
}

func (b *batch) deploy(ctx context.Context, env *environment, s schema, name string) (observations, error) {
	d, err := env.newDeployment(ctx, name)
	if err == nil {
		err = env.resetAccount(ctx)
	}
	if err != nil {
		return observations{}, err
	}
	t := batchRun{*b, observations{errors: map[string]string{}}, d, s}
	err = t.run(ctx)
	return t.observations, err
}

func (t *batchRun) run(ctx context.Context) (err error) {
	if _, err = t.runStep(ctx, "first", getInitialProgram, "apply", "-auto-approve"); err != nil {
		return err
	}
	if t.state, err = t.d.readState(); err != nil {
		return err
	}
	if t.hasEdit {
		err = t.removeFromState(ctx, func(c *fixture.Case, name string) bool { return c.FindResource(name) == nil })
		if err != nil {
			return err
		}
		if t.edit, err = t.runStep(ctx, "edit", getFinalProgram, "apply", "-auto-approve"); err != nil {
			return err
		}
	}
	if t.plan, err = t.runStep(ctx, "plan", getFinalProgram, "plan", "-out=plan"); err != nil {
		return err
	}
	// Only the cases with a removable property need another plan.
	kept := slices.DeleteFunc(slices.Clone(t.cases), func(c *fixture.Case) bool { return !slices.ContainsFunc(findConflictingClaims(c), isRemovable) })
	if len(kept) == 0 {
		return nil
	}
	if err := t.removeFromState(ctx, func(c *fixture.Case, _ string) bool { return !slices.Contains(kept, c) }); err != nil {
		return err
	}
	t.cases = kept
	t.removalPlan, err = t.runStep(ctx, "drop", removeProperties, "plan", "-out=drop")
	return err
}

// removeFromState removes the selected resources from the state, without deleting them.
func (t *batchRun) removeFromState(ctx context.Context, isSelected func(c *fixture.Case, name string) bool) error {
	state, err := t.d.readState()
	if err != nil {
		return err
	}
	var addresses []string
	for _, c := range t.cases {
		for _, r := range slices.Concat(c.Before, c.Resources) {
			if state[c.ID+"_"+r.Name] != nil && isSelected(c, r.Name) {
				addresses = append(addresses, newConfiguration(t.s).formatAddress(c.ID, r))
			}
		}
	}
	if len(addresses) > 0 {
		_, err = t.d.runTofu(ctx, append([]string{"state", "rm"}, slices.Compact(slices.Sorted(slices.Values(addresses)))...)...)
	}
	return err
}

// runStep runs plan or apply on one program of each case, and returns the actions. A case that fails is excluded from later steps.
func (t *batchRun) runStep(ctx context.Context, name string, program func(*fixture.Case) []*fixture.Resource, args ...string) (map[string]string, error) {
	failed := func(c *fixture.Case, _ string) bool { return len(filterByCase(c, t.errors)) > 0 }
	for {
		f := newConfiguration(t.s)
		for _, c := range t.cases {
			if !failed(c, "") {
				f.addProgram(c.ID, program(c))
			}
		}
		if err := t.d.write(f); err != nil {
			return nil, err
		}
		o, err := t.d.runStep(ctx, name, args...)
		if err != nil || len(o.errors) == 0 {
			return o.actions, err
		}
		maps.Copy(t.errors, o.errors)
		if err := t.removeFromState(ctx, failed); err != nil || o.applied {
			return o.actions, err
		}
		// Planning failed, so retry without the failed cases.
	}
}
