package cloudconformance

import (
	"net/http"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"

	"github.com/truce-iac/truce/transforms"
)

const (
	perimeterType         = "gcp:accesscontextmanager/servicePerimeter:ServicePerimeter"
	perimeterResourceType = "gcp:accesscontextmanager/servicePerimeterResource:ServicePerimeterResource"
	perimeterName         = "accessPolicies/1/servicePerimeters/main"
)

// handlePerimeter creates, reads and patches the perimeter. Every long-running operation is already done.
func (a *standInAPI) handlePerimeter(r *http.Request) (int, any) {
	switch r.Method {
	case http.MethodGet:
		a.perimeter["etag"] = "1" // The provider adds no entry without one.
		return http.StatusOK, a.perimeter
	case http.MethodPost:
		a.decodeBody(r, &a.perimeter)
	case http.MethodPatch:
		var patch object
		a.decodeBody(r, &patch)
		for path := range strings.SplitSeq(r.URL.Query().Get("updateMask"), ",") {
			target, source := a.perimeter, patch
			if parent, field, isNested := strings.Cut(path, "."); isNested {
				target, _ = target[parent].(object)
				source, _ = source[parent].(object)
				path = field
			}
			target[path] = source[path]
		}
	}
	return http.StatusOK, object{"name": "operations/1", "done": true, "response": a.perimeter}
}

func (a *standInAPI) listPerimeterResources() []any {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	status, _ := a.perimeter["status"].(object)
	resources, _ := status["resources"].([]any)
	return resources
}

// buildPerimeterProgram declares a perimeter with the given blocks, and a separate resource for each project.
func buildPerimeterProgram(blocks object, projects ...string) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		inputs := pulumi.ToMap(blocks)
		inputs["parent"], inputs["name"], inputs["title"] = pulumi.String("accessPolicies/1"), pulumi.String(perimeterName), pulumi.String("main")
		var perimeter pulumi.CustomResourceState
		err := ctx.RegisterResource(perimeterType, "perimeter", inputs, &perimeter)
		for _, project := range projects {
			if err == nil {
				err = ctx.RegisterResource(perimeterResourceType, project, pulumi.ToMap(object{"perimeterName": perimeterName, "resource": project}),
					&pulumi.CustomResourceState{}, pulumi.DependsOn([]pulumi.Resource{&perimeter}))
			}
		}
		return err
	}
}

func buildStatus(service string, resources ...any) object {
	status := object{"restrictedServices": []any{service}}
	if resources != nil {
		status["resources"] = resources
	}
	return status
}

func TestUnsetNestedListRemovesEntriesUnlessGuarded(t *testing.T) {
	d := startDeployment(t, providers[0])
	first := buildPerimeterProgram(object{"status": buildStatus("storage.googleapis.com")}, "projects/1")
	d.update(t, first)
	d.update(t, first, "--refresh")
	assert.Empty(t, d.api.listPerimeterResources(), "without the guard")

	for _, step := range []struct {
		name     string
		program  pulumi.RunFunc
		expected []any
	}{
		{"the entry is restored", first, []any{"projects/1"}},
		{"a sibling of the list changes", buildPerimeterProgram(object{"status": buildStatus("bigquery.googleapis.com")}, "projects/1"), []any{"projects/1"}},
		{"the list takes over", buildPerimeterProgram(object{"status": buildStatus("bigquery.googleapis.com", "projects/1", "projects/2")}), []any{"projects/1", "projects/2"}},
		{"the list is dropped", buildPerimeterProgram(object{"status": buildStatus("bigquery.googleapis.com")}, "projects/1"), []any{"projects/1"}},
		{"a block with unset lists is added", buildPerimeterProgram(object{
			"status": buildStatus("bigquery.googleapis.com"), "spec": buildStatus("storage.googleapis.com"), "useExplicitDryRunSpec": true,
		}, "projects/1"), []any{"projects/1"}},
		{"that block is removed", buildPerimeterProgram(object{"status": buildStatus("bigquery.googleapis.com")}, "projects/1"), []any{"projects/1"}},
	} {
		guarded := transforms.Wrap(step.program)
		d.update(t, guarded, "--refresh")
		assert.ElementsMatch(t, step.expected, d.api.listPerimeterResources(), step.name)
		d.assertNoChanges(t, guarded)
	}
}
