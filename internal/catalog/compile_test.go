package catalog

import (
	"encoding/json/v2"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const teamKind = `{"name": "team", "scope": "global", "producers": [{"type": "git:index:Team", "names": ["slug"]}]}`

// buildDefinitions returns definitions whose second writer has the given fields.
func buildDefinitions(fields string) string {
	return `{"kinds": [` + teamKind + `], "relationships": [{"id": "members", "what": "members", "subject": "team", "writers": [
		{"type": "git:index:Member", "mode": "additive", "subject": "{team}", "member": "{user}"}, {` + fields + `}]}]}`
}

const (
	slot = `"type": "git:index:Team", "mode": "slot", `
	list = `"type": "git:index:Team", "mode": "all-members", "subject": "self", "property": "users", `
)

// invalidWriters has the expected error for each writer.
var invalidWriters = map[string]string{
	`"type": "Team", "mode": "slot", "subject": "{a}"`:         `type: "Team" is not a type token`,
	`"type": "git:index:", "mode": "slot", "subject": "{a}"`:   `is not a type token`,
	`"type": "git:index:T ", "mode": "slot", "subject": "{a}"`: `is not a type token`,
	`"type": "git:index:T", "mode": "all", "subject": "{a}"`:   `mode: "all" is not one of`,
	`"type": "git:index:T", "mode": "slot", "subject": "self"`: `"self" needs git:index:T among the producers`,

	`"type": "git:index:T", "mode": "additive", "subject": "{.}", "entries": "a[]"`: `mode: "additive" acts on one object`,
	`"type": "git:index:T", "mode": "all-subjects", "subject": "{a}"`:               `needs a member`,

	slot + `"member": "{a}"`:                          `subject is missing`,
	slot + `"subject": "team"`:                        `subject: "team" has no placeholder: write {team}`,
	slot + `"subject": "Self"`:                        `subject: "Self" has no placeholder`,
	slot + `"subject": "{team"`:                       `subject: "{" is never closed`,
	slot + `"subject": "team}"`:                       `subject: "}" closes no placeholder`,
	slot + `"subject": "{}"`:                          `subject: "" is not a path`,
	slot + `"subject": "{a | b}"`:                     `subject: "a " is not a path`,
	slot + `"subject": "{@project}"`:                  `subject: "@project" is not a path`,
	slot + `"subject": "{teams[]}"`:                   `subject: "teams[]" has many values`,
	slot + `"subject": "{.}"`:                         `subject: a placeholder that starts with a dot needs entries`,
	slot + `"subject": "{@each}"`:                     `subject: only moveTo can use`,
	slot + `"subject": "self", "import": "self"`:      `import: only subject and member can be "self"`,
	slot + `"subject": "self", "unset": "removes"`:    `need a property`,
	slot + `"subject": "self", "property": "a[]"`:     `property: "a[]" has many values`,
	slot + `"subject": "self", "when": {"a": ["b"]}`:  `when: "a" has no placeholder`,
	slot + `"subject": "self", "when": {"{a}": []}`:   `when: "{a}" needs a placeholder and values`,
	slot + `"subject": "self", "absent": true`:        `absent needs mode "additive"`,
	slot + `"subject": "self", "value": ["a"]`:        `value needs repeatable`,
	slot + `"subject": "self", "level": "low"`:        `level: "low" is not one of`,
	list + `"entries": "users[]", "key": "{..a}"`:     `key: a placeholder that starts with two dots needs two lists`,
	list + `"member": "{a}", "except": "a"`:           `except: "a" leads to one value`,
	list + `"entries": "users"`:                       `entries: "users" leads to one value: write users[]`,
	list + `"entries": "users[0]"`:                    `entries: "users[0]" is not a path`,
	list + `"unset": "remove"`:                        `unset: "remove" is not one of`,
	list + `"safeFrom": "2.0.0"`:                      `safeFrom needs unset`,
	list + `"guardOnly": true`:                        `guardOnly needs unset`,
	list + `"unset": "removes", "safeFrom": "two"`:    `safeFrom: `,
	list + `"fence": true`:                            `need an authoritative list with a member`,
	list + `"moveTo": {"type": "git:index:Member"}`:   `moveTo needs`,
	list + `"entries": "users[]", "member": "{.a b}"`: `member: "a b" is not a path`,
}

var invalidDefinitions = map[string]string{
	`{"kinds": [null]}`: `kinds[0]: name is missing`,
	`{"kinds": [` + teamKind + `,` + teamKind + `]}`:                          `kinds[1]: the kind "team" is defined twice`,
	`{"kinds": [{"name": "a", "scope": "world"}]}`:                            `kinds[0]: scope: "world" is not one of`,
	`{"providers": [null]}`:                                                   `providers[0]: package: "" is not`,
	`{"providers": [{"package": "a", "idPattern": "x"}]}`:                     `providers[0]: idPattern: it has no group (?P<account>`,
	`{"providers": [{"package": "a", "scopes": {"global": null}}]}`:           `providers[0]: scopes: "global" is not one of`,
	`{"providers": [{"package": "a", "keepsSecretsFrom": "x"}]}`:              `providers[0]: keepsSecretsFrom: `,
	`{"documents": [null]}`:                                                   `documents[0]: path: "" is not a path`,
	`{"documents": [{"type": "a:b:C", "path": "p", "name": "n"}]}`:            `documents[0]: name needs a list`,
	`{"kinds": [{"name": "a", "scope": "global", "patterns": ["("]}]}`:        `kinds[0]: patterns[0]: error parsing regexp`,
	`{"kinds": [{"name": "a", "scope": "global", "patterns": [".*"]}]}`:       `kinds[0]: patterns[0]: it has no group`,
	`{"kinds": [{"name": "a", "scope": "global", "producers": [null]}]}`:      `kinds[0]: producers[0]: names is missing`,
	`{"relationships": [null]}`:                                               `relationships[0]: id is missing`,
	`{"relationships": [{"id": "a"}]}`:                                        `relationships[0] ("a"): what is missing`,
	`{"relationships": [{"id": "a", "what": "b", "subject": "c"}]}`:           `subject: there is no kind "c"`,
	`{"relationships": [{"id": "a", "what": "b", "subject": "bucket"}]}`:      `writers is missing`,
	`{"kinds": [` + strings.Replace(teamKind, "slug", "meta.slug", 1) + `]}`:  `kinds[0]: producers[0]: names: "meta.slug" is not`,
	`{"kinds": [` + strings.Replace(teamKind, "git:index:", "git.", 1) + `]}`: `kinds[0]: producers[0]: type: "git.Team" is not`,
}

func parseCatalog(text string) (*Catalog, error) {
	var rows Definitions
	if err := json.Unmarshal([]byte(text), &rows, json.RejectUnknownMembers(true)); err != nil {
		return nil, err
	}
	return New(rows)
}

func TestInvalidDefinitionsReportPositionAndCause(t *testing.T) {
	for text, expected := range invalidDefinitions {
		_, err := parseCatalog(text)
		require.ErrorContains(t, err, expected, text)
	}
	for fields, expected := range invalidWriters {
		_, err := parseCatalog(buildDefinitions(fields))
		require.ErrorContains(t, err, `relationships[0] ("members"): writers[1]: `, fields)
		assert.ErrorContains(t, err, expected, fields)
	}
}

func TestUserDefinitionsDoNotModifyBuiltin(t *testing.T) {
	extended, err := parseCatalog(`{"relationships": [{"id": "a", "what": "b", "subject": "bucket", "writers": [
		{"type": "aws:s3/bucket:Bucket", "property": "extra", "mode": "slot", "subject": "self"}]}]}`)
	require.NoError(t, err)
	assert.Contains(t, extended.LookupType("aws:s3/bucket:Bucket").Properties, "extra")
	assert.NotContains(t, Builtin().LookupType("aws:s3/bucket:Bucket").Properties, "extra")
}

func TestUserDefinitionsHaveALimit(t *testing.T) {
	row := &Relationship{ID: "a", DisplayName: "b", Subject: "bucket"}
	for i := range maxUserParts {
		row.Writers = append(row.Writers, &Writer{Type: "a:b:C", Mode: Singleton, Subject: fmt.Sprintf("{p%d}", i)})
	}
	_, err := New(Definitions{Relationships: []*Relationship{row}})
	require.NoError(t, err)
	row.Writers = append(row.Writers, row.Writers[0])
	_, err = New(Definitions{Relationships: []*Relationship{row}})
	assert.ErrorContains(t, err, "the limit is 10000")
}

func TestUserDefinitionsShadowBuiltin(t *testing.T) {
	c, err := parseCatalog(`{"kinds": [{"name": "iam-role", "scope": "global"}], "relationships": [
		{"id": "iam-role-inline-policy", "what": "b", "subject": "iam-role", "writers": [{"type": "a:b:C", "mode": "slot", "subject": "{a}"}]}]}`)
	require.NoError(t, err)
	assert.Equal(t, Global, c.LookupType("a:b:C").Writers[0].Relationship.Kinds[Subject].Scope)
	assert.Equal(t, Account, c.LookupType("aws:iam/role:Role").Producers[0].Kind.Scope)
	for _, w := range c.LookupType("aws:iam/role:Role").Writers {
		assert.NotEqual(t, "iam-role-inline-policy", w.Relationship.ID)
	}
}

func TestShortFormsLevelsAndTokenVariants(t *testing.T) {
	c, err := parseCatalog(`{"providers": [{"package": "a", "tokenPatterns": [{"pattern": "/v\\d+:", "replace": ":"}]}],
		"documents": [{"type": "a:b:C", "path": "spec.items[].body", "name": "label"}], "relationships": [
		{"id": "x", "what": "x", "scope": "region", "evidence": "inferred", "writers": [{"type": "a:b:C"}, {"type": "a:b:D", "evidence": "observed"}]},
		{"id": "y", "what": "y", "scope": "region", "planOnly": true, "writers": [{"type": "a:b:E"}]}]}`)
	require.NoError(t, err)
	w := c.LookupType("a:b/v2:C").Writers[0]
	assert.Equal(t, Singleton, w.Mode)
	assert.True(t, w.IsAdvisory())
	assert.False(t, c.LookupType("a:b:D").Writers[0].IsAdvisory())
	assert.Nil(t, c.LookupType("a:b:E"))
	assert.Len(t, c.WithPlanRows().LookupType("a:b:E").Writers, 1)
	d := c.FindDocuments("a:b/v2:C")[0]
	assert.Equal(t, []any{"spec", 3, "body", IAM}, []any{d.Property, len(d.ListPath), d.ValuePath[0].Key, d.Dialect})
}

func TestConfigurationPageNamesEveryKey(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	require.NoError(t, err)
	for _, part := range []any{Definitions{}, Provider{}, ScopeSource{}, TagSettings{}, Wrapper{}, Kind{}, Producer{}, Relationship{}, Writer{}, Move{}, Document{}} {
		for field := range reflect.TypeOf(part).Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
				assert.Contains(t, string(page), "`"+key+"`")
			}
		}
	}
}

func TestUnsetByVersion(t *testing.T) {
	for _, c := range []struct {
		fields, version       string
		removes, known, guard bool
	}{
		{`"unset": "safe"`, "", false, true, false},
		{`"unset": "removes"`, "", true, true, true},
		{`"unset": "removes", "safeFrom": "7.0.0"`, "6.83.4", true, true, true},
		{`"unset": "removes", "safeFrom": "7.0.0"`, "v7.0.0", false, true, false},
		{`"unset": "removes", "safeFrom": "7.0.0"`, "", false, false, true},
		{`"unset": "removes", "guardOnly": true`, "1.0.0", false, true, true},
		{`"unset": "cloud-control"`, "1.63.0", true, true, true},
		{`"unset": "cloud-control"`, "1.64.0", false, true, true},
		{`"unset": "cloud-control"`, "1.100.0", false, true, true},
		{`"unset": "cloud-control", "guardOnly": true`, "1.63.0", false, true, true},
	} {
		extended, err := parseCatalog(buildDefinitions(list + c.fields))
		require.NoError(t, err)
		w := extended.LookupType("git:index:Team").Writers[0]
		removes, known := w.RemovesWhenUnset(c.version)
		assert.Equal(t, []bool{c.removes, c.known, c.guard}, []bool{removes, known, w.NeedsGuard(c.version)}, c)
	}
}

func FuzzDefinitions(f *testing.F) {
	for text := range invalidDefinitions {
		f.Add(text)
	}
	for fields := range invalidWriters {
		f.Add(buildDefinitions(fields))
	}
	f.Add(buildDefinitions(list + `"entries": "users[]", "member": "{.name|'x'}", "when": {"{a.b}": [""]},
		"moveTo": {"type": "git:index:Member", "import": "{@subject}:{@each}", "each": ["roles[]"]}`))
	f.Fuzz(func(t *testing.T, text string) {
		c, err := parseCatalog(text)
		if err != nil {
			return
		}
		// The invariants that package ownership relies on.
		for _, r := range c.store.userRelationships {
			r.Kinds[Subject].NormalizeName(text)
			for _, w := range r.Writers {
				require.False(t, w.Names[w.OwningSide()].IsZero())
				require.Contains(t, c.WithPlanRows().LookupType(w.Type).Writers, w)
				for _, template := range w.Templates() {
					require.Subset(t, c.WithPlanRows().LookupType(w.Type).Properties, template.Inputs())
					require.False(t, template.ReadsEntry() && w.EntryPath == nil)
				}
			}
		}
	})
}
