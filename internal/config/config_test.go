package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/policies"
	"github.com/truce-iac/truce/internal/resource"
)

const (
	workerURN       = "urn:pulumi:prod::shop::aws:iam/role:Role::worker[0]"
	ownRelationship = `{"ownership-conflict": {
		"kinds": [{"name": "team", "scope": "global"}],
		"relationships": [{"id": "members", "what": "members", "subject": "team", "writers": [
			{"type": "git:index:Member", "mode": "additive", "subject": "{team}", "member": "{user}"}]}]}}`
	versioned = `{"version": 2, "policies": {"all": "advisory"}, "exceptions": {"EXC-1": {"reason": "legacy",
		"match": [{"policies": ["unguarded-side"], "targets": ["` + workerURN + `"]}]}}}`
)

var workerLocation = diagnostic.Location{URN: workerURN, Stack: "acme/billing/prod"}

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	c, err := Parse([]byte(text), policies.ListNames())
	require.NoError(t, err)
	return c
}

func TestLevels(t *testing.T) {
	for text, expected := range map[string][2]diagnostic.Level{
		" \n":                       {diagnostic.Mandatory, diagnostic.Advisory},
		`{"environments": ["a/b"]}`: {diagnostic.Mandatory, diagnostic.Advisory},
		`{"all": "remediate"}`:      {diagnostic.Mandatory, diagnostic.Mandatory},
		versioned:                   {diagnostic.Advisory, diagnostic.Advisory},
		`{"undeclared-grant": "mandatory", "all": {"enforcementLevel": "disabled"}}`: {diagnostic.Disabled, diagnostic.Mandatory},
		`{"ownership-conflict": {"enforcementLevel": "advisory"}}`:                   {diagnostic.Advisory, diagnostic.Advisory},
	} {
		c := mustParse(t, text)
		assert.Equal(t, expected, [2]diagnostic.Level{policies.OwnershipConflict.GetLevel(c.Settings()), policies.UndeclaredGrant.GetLevel(c.Settings())}, text)
	}
}

func TestOwnRelationships(t *testing.T) {
	extended := mustParse(t, ownRelationship).Catalog()
	assert.NotNil(t, extended.LookupType("git:index:Member"))
	assert.NotNil(t, extended.LookupType("aws:iam/role:Role"))
	assert.Nil(t, catalog.Builtin().LookupType("git:index:Member"))
}

var errorsByText = map[string]string{
	`{"ownership-conflicts": "advisory"}`:   `unknown policy "ownership-conflicts"; did you mean "ownership-conflict"?`,
	`{"all": "Advisory"}`:                   `all: unknown level "Advisory"; did you mean "advisory"?`,
	`{"all": "off"}`:                        `all: unknown level "off"; expected one of advisory, disabled, mandatory, remediate`,
	`{"all": false}`:                        `all: expected a level such as "advisory", or an object`,
	`{"all": {"exemptions": []}}`:           `all: unknown key "exemptions"; expected one of enforcementLevel`,
	`{"unguarded-side": {"exemption": []}}`: `unguarded-side: unknown key "exemption"; did you mean "exemptions"?`,
	`{"unguarded-side": {"kinds": []}}`:     `unguarded-side: unknown key "kinds"`,

	`{"unguarded-side": {"exemptions": {}}}`:                                      `unguarded-side: exemptions: expected a list`,
	`{"unguarded-side": {"exemptions": [{"stack": "a", "reson": "x"}]}}`:          `exemptions[0]: unknown key "reson"; did you mean "reason"?`,
	`{"unguarded-side": {"exemptions": [{"stack": "a", "reason": " "}]}}`:         `exemptions[0]: reason is missing`,
	`{"unguarded-side": {"exemptions": [null]}}`:                                  `exemptions[0]: stack or urn is missing`,
	`{"unguarded-side": {"exemptions": [{"urn": "worker", "reason": "x"}]}}`:      `write "*::worker"`,
	`{"unguarded-side": {"exemptions": [{"stack": "a/b/c/d", "reason": "x"}]}}`:   `"a/b/c/d" is not stack, project/stack`,
	`{"ownership-conflict": {"relationships": [{"writers": [{"mod": "slot"}]}]}}`: `relationships[0]: writers[0]: unknown key "mod"; did you mean "mode"?`,
	`{"ownership-conflict": {"kinds": [{"name": "a"}]}}`:                          `ownership-conflict: kinds[0]: scope:`,

	`{"unguarded-side": {"exemptions": [{"stack": "a", "reason": "x", "expires": "01/02/2030"}]}}`: `expires: "01/02/2030" is not a date`,
	`{"version": 2, "exceptions": {"a": {"reason": "x", "match": [{"policies": ["unguarded"]}]}}}`: `did you mean "unguarded-side"?`,

	"{\n\"all\": \"advisory\",\n}":                 `line 2: not valid JSON`,
	"{\"all\": \"advisory\",\n\"all\": \"other\"}": `line 2: the key "all" is duplicated`,
	`[]`:                                `expected an object`,
	`{"version": 3}`:                    `version: 3 is not supported`,
	`{"version": 2, "all": "advisory"}`: `unknown key "all"`,
}

func TestErrorsNameTheCause(t *testing.T) {
	for text, expected := range errorsByText {
		_, err := Parse([]byte(text), policies.ListNames())
		assert.ErrorContains(t, err, expected, text)
	}
}

func TestVersion2ExceptionsAreExemptions(t *testing.T) {
	c := mustParse(t, versioned)
	assert.Equal(t, &diagnostic.Exemption{Policy: "unguarded-side", URN: workerURN, Reason: "legacy"}, c.Exemptions.Find("unguarded-side", workerLocation))
	assert.Nil(t, c.Exemptions.Find("unguarded-side", diagnostic.Location{URN: workerURN + "2"}))
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func TestResolveSearchesUpToRepositoryRoot(t *testing.T) {
	root := t.TempDir()
	for _, path := range []string{"truce.json", "a/truce.json", "a/.git", "a/near/truce.json", "b/.git/HEAD"} {
		writeFile(t, filepath.Join(root, path), "{}")
	}
	for directory, expected := range map[string]string{
		"a/near/project": filepath.Join(root, "a/near/truce.json"),
		"a/far/project":  filepath.Join(root, "a/truce.json"),
		"b/project":      "",
		"c/project":      filepath.Join(root, "truce.json"),
	} {
		c, err := Resolve("", filepath.Join(root, directory), nil)
		require.NoError(t, err)
		assert.Equal(t, expected, c.Path, directory)
	}
	_, err := Resolve(filepath.Join(root, "missing.json"), root, nil)
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestInventoryPathIsRelativeToFile(t *testing.T) {
	directory := t.TempDir()
	for location, expected := range map[string]string{
		"shared/inventory.json":              filepath.Join(directory, "shared/inventory.json"),
		"https://example.com/inventory.json": "https://example.com/inventory.json",
	} {
		path := filepath.Join(directory, FileName)
		writeFile(t, path, `{"ownership-conflict": {"inventory": "`+location+`", "defaultAccounts": {"aws": "123456789012"}}}`)
		c, err := Load(path, policies.ListNames())
		require.NoError(t, err)
		assert.Equal(t, expected, c.Inventory)
		assert.Equal(t, map[string]string{"aws": "123456789012"}, c.DefaultAccounts)
	}
}

// The file uses every key that release 0.1.0 documents, and was checked with that release's `truce audit --config`.
func TestFileOfFirstReleaseLoads(t *testing.T) {
	c, err := Load("testdata/v0.1.0.json", policies.ListNames())
	require.NoError(t, err)
	levels := map[string]diagnostic.Level{}
	for _, p := range []*policies.Policy{policies.OwnershipConflict, policies.AttachmentsOnBothSides, policies.UnguardedSide, policies.RemovesDeclared} {
		levels[p.Name] = p.GetLevel(c.Settings())
	}
	assert.Equal(t, map[string]diagnostic.Level{
		"ownership-conflict": diagnostic.Mandatory, "attachments-on-both-sides": diagnostic.Disabled,
		"unguarded-side": diagnostic.Advisory, "removes-declared": diagnostic.Mandatory,
	}, levels)
	assert.Len(t, c.Exemptions.ListExpired(), 1)
	assert.Len(t, c.Exemptions.ListUnused(), 2)

	newResource := func(token, name string, inputs map[string]any) *resource.Resource {
		return &resource.Resource{URN: resource.NewURN("prod", "shop", "", token, name).String(), Type: token, Inputs: inputs}
	}
	runner := policies.NewRunner(c.Settings())
	runner.AddStack(ownership.NewResolver(c.Catalog(), "shop/prod"), []*resource.Resource{
		newResource("github:index/teamMembers:TeamMembers", "all", map[string]any{"teamId": "ops", "members": []any{map[string]any{"username": "first"}}}),
		newResource("github:index/teamMembership:TeamMembership", "one", map[string]any{"teamId": "ops", "username": "second"}),
		newResource("github:index/teamMembership:TeamMembership", "legacy", map[string]any{"teamId": "ops", "username": "third"}),
	})
	result := runner.RunPolicies()
	require.Len(t, result.Diagnostics, 1)
	assert.Equal(t, "github-team-members", result.Diagnostics[0].Relationship)
	assert.Len(t, result.Diagnostics[0].Locations, 2)
	assert.Len(t, result.Exempted, 1)
}

func TestLoad(t *testing.T) {
	path := filepath.Join(t.TempDir(), "truce.json")
	fromPowerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("{\"all\": \"disabled\"}\r\n")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte(fromPowerShell), 0o600))
	c, err := Load(path, policies.ListNames())
	require.NoError(t, err)
	assert.Equal(t, diagnostic.Disabled, policies.UnguardedSide.GetLevel(c.Settings()))

	require.NoError(t, os.WriteFile(path, []byte("{"), 0o600))
	_, err = Load(path, policies.ListNames())
	assert.ErrorContains(t, err, path+": line 1")
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(ownRelationship))
	f.Add([]byte(versioned))
	f.Add([]byte(`{"unguarded-side": {"exemptions": [{"stack": "s*/p*", "urn": "*w*", "reason": "x", "expires": "2031-01-01"}]}}`))
	for text := range errorsByText {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := Parse(data, policies.ListNames())
		if err != nil {
			assert.NotContains(t, err.Error(), "%!w")
			return
		}
		require.NotNil(t, c.Catalog())
		for _, p := range policies.All {
			assert.Contains(t, []diagnostic.Level{diagnostic.Mandatory, diagnostic.Advisory, diagnostic.Disabled}, p.GetLevel(c.Settings()))
			unusedCount := len(c.Exemptions.ListUnused())
			applied := c.Exemptions.Find(p.Name, workerLocation) != nil
			assert.Equal(t, applied, len(c.Exemptions.ListUnused()) < unusedCount)
		}
	})
}

func TestDocumentedExampleLoads(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	require.NoError(t, err)
	_, example, _ := strings.Cut(string(page), "```json")
	example, _, _ = strings.Cut(example, "```")
	c := mustParse(t, example)
	assert.Equal(t, diagnostic.Disabled, policies.AttachmentsOnBothSides.GetLevel(c.Settings()))
	assert.NotNil(t, c.Exemptions.Find(policies.OwnershipConflict.Name, workerLocation))
}
