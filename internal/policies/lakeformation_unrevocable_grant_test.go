package policies

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/truce-iac/truce/internal/catalog"
	"github.com/truce-iac/truce/internal/diagnostic"
	"github.com/truce-iac/truce/internal/ownership"
	"github.com/truce-iac/truce/internal/resource"
	"github.com/truce-iac/truce/internal/value"
)

func newTable(database, name any) properties {
	return properties{"databaseName": database, "name": name}
}

func newGrant(name string, principal any, kind string, target properties) *resource.Resource {
	return newResource("aws:lakeformation/permissions:Permissions", name,
		properties{"principal": principal, "permissions": []any{"SELECT"}, kind: target})
}

func newColumnGrant(name string, principal any, columns ...any) *resource.Resource {
	return newGrant(name, principal, "tableWithColumns", properties{"databaseName": "sales", "name": "orders", "columnNames": columns})
}

func newNativeGrant(name, principal, kind string, target properties) *resource.Resource {
	target["catalogId"] = "123456789012"
	return newResource("aws-native:lakeformation:PrincipalPermissions", name, properties{
		"principal": properties{"dataLakePrincipalIdentifier": principal}, "permissions": []any{"SELECT"}, "resource": properties{kind: target},
	})
}

func newOptIn(principal any, target properties) *resource.Resource {
	return newResource("aws:lakeformation/optIn:OptIn", "opt", properties{
		"principals": []any{properties{"dataLakePrincipalIdentifier": principal}}, "resourceDatas": []any{properties{"table": target}},
	})
}

func withInput(r *resource.Resource, name string, value any) *resource.Resource {
	r.Inputs[name] = value
	return r
}

func withAccount(account string, r *resource.Resource) *resource.Resource {
	r.Provider.Settings["allowedAccountIds"] = []any{account}
	return r
}

func TestUnrevocableGrant(t *testing.T) {
	const found, inconclusive = "lakeformation-unrevocable-grant: narrow wide", "inconclusive lakeformation-unrevocable-grant: narrow wide"
	orders := func() properties { return newTable("sales", "orders") }
	tables, database := properties{"databaseName": "sales", "wildcard": true}, properties{"name": "sales"}
	open := func() *resource.Resource { return newGrant("wide", allowedPrincipals.text, "table", orders()) }
	narrow := newColumnGrant("narrow", "ann", "a", "b")
	nativeOpen, nativeNarrow := newNativeGrant("wide", allowedPrincipals.text, "table", orders()), newNativeGrant("narrow", "ann", "tableWithColumns", orders())
	location := func(hybrid bool) *resource.Resource {
		return newResource("aws:lakeformation/resource:Resource", "lake", properties{"hybridAccessEnabled": hybrid})
	}
	alter := func(target properties) *resource.Resource {
		return withInput(newGrant("wide", "ann", "table", target), "permissions", []any{"ALTER"})
	}
	ofNewRole := func(role string, r *resource.Resource) *resource.Resource {
		from := []string{newNativeRole(role, nil).URN}
		r.Dependencies = map[string][]string{"principal": from, "principals": from}
		return r
	}
	unknown := value.Unknown{}
	runCases(t, diagnostic.Settings{}, map[string]policyCase{
		"columns alone":        {program{narrow, newColumnGrant("other", "bob", "a")}, ""},
		"all principals alone": {program{open()}, ""},
		"table and columns":    {program{open(), narrow}, found},
		"table and table":      {program{open(), newGrant("narrow", "ann", "table", newTable("Sales", "ORDERS"))}, found},
		"another table":        {program{newGrant("wide", allowedPrincipals.text, "table", newTable("sales", "returns")), narrow}, ""},
		"database":             {program{newGrant("wide", allowedPrincipals.text, "database", database), newGrant("narrow", "ann", "database", database)}, found},
		"database and table":   {program{newGrant("wide", allowedPrincipals.text, "database", database), narrow}, ""},
		"all tables are open":  {program{newGrant("wide", allowedPrincipals.text, "table", tables), narrow}, found},
		"grant on all tables":  {program{open(), newGrant("narrow", "ann", "table", tables)}, found},
		"data location":        {program{newGrant("wide", allowedPrincipals.text, "dataLocation", properties{}), newGrant("narrow", "ann", "dataLocation", properties{})}, ""},
		"only read":            {program{asPassive(open()), narrow}, ""},

		"aws-native":          {program{nativeOpen, nativeNarrow}, found},
		"aws-native wildcard": {program{newNativeGrant("wide", allowedPrincipals.text, "table", properties{"databaseName": "sales", "tableWildcard": properties{}}), nativeNarrow}, found},
		"mixed":               {program{withAccount("123456789012", open()), nativeNarrow}, found},
		"catalog id":          {program{withInput(open(), "catalogId", "123456789012"), nativeNarrow}, found},
		"another catalog":     {program{withInput(open(), "catalogId", "210987654321"), nativeNarrow}, ""},
		"another region":      {program{withInput(open(), "region", "us-east-1"), narrow}, ""},
		"unknown account":     {program{open(), nativeNarrow}, inconclusive},
		"unknown table":       {program{newGrant("wide", allowedPrincipals.text, "table", newTable("sales", unknown)), narrow}, inconclusive},
		"unknown principal":   {program{open(), newColumnGrant("narrow", unknown, "a")}, found},
		"unknown, none wider": {program{newGrant("narrow", unknown, "table", newTable(unknown, unknown))}, ""},
		"unknown, elsewhere":  {program{newGrant("wide", allowedPrincipals.text, "table", newTable("hr", unknown)), narrow}, ""},

		"opted in":               {program{open(), narrow, newOptIn("ann", orders())}, ""},
		"opted in to all tables": {program{open(), narrow, newOptIn("ann", tables)}, ""},
		"another opted in":       {program{open(), narrow, newOptIn("bob", orders())}, found},
		"opted in elsewhere":     {program{open(), narrow, newOptIn("ann", newTable("sales", "returns"))}, found},
		"unknown opt-in":         {program{open(), narrow, newOptIn(unknown, orders())}, inconclusive},
		"hybrid location":        {program{open(), narrow, location(true)}, inconclusive},
		"plain location":         {program{open(), narrow, location(false)}, found},
		"new role opted in": {
			program{open(), ofNewRole("r", newColumnGrant("narrow", unknown, "a")), ofNewRole("r", newOptIn(unknown, orders()))}, "",
		},

		"one principal":            {program{newGrant("wide", "ann", "table", orders()), narrow}, found},
		"one principal, opted in":  {program{newGrant("wide", "ann", "table", orders()), narrow, newOptIn("ann", orders())}, found},
		"two principals":           {program{newGrant("wide", "bob", "table", orders()), narrow}, ""},
		"alter beside columns":     {program{alter(orders()), narrow}, found},
		"alter beside all columns": {program{alter(orders()), withInput(newColumnGrant("narrow", "ann"), "wildcard", true)}, ""},
		"one new role": {
			program{ofNewRole("r", newGrant("wide", unknown, "table", orders())), ofNewRole("r", newColumnGrant("narrow", unknown, "a"))}, found,
		},
		"two new roles": {
			program{ofNewRole("r", newGrant("wide", unknown, "table", orders())), ofNewRole("s", newColumnGrant("narrow", unknown, "a"))}, "",
		},
	})
	runCases(t, newExemptSettings(t, UnrevocableGrant.Name, "*::narrow"), map[string]policyCase{
		"exempted": {program{open(), narrow}, "exempted " + found},
	})
}

func TestGrantsAreComparedAcrossStacksInOneAccount(t *testing.T) {
	for account, expected := range map[string][]string{
		"123456789012": {"lakeformation-unrevocable-grant: narrow wide"}, "210987654321": nil, "": {"inconclusive lakeformation-unrevocable-grant: narrow wide"},
	} {
		runner := NewRunner(diagnostic.Settings{})
		for _, r := range (program{
			withAccount("123456789012", newGrant("wide", allowedPrincipals.text, "table", newTable("sales", "orders"))),
			withAccount(account, newColumnGrant("narrow", "ann", "a")),
		}) {
			runner.AddStack(ownership.NewResolver(catalog.Builtin(), getResourceName(r.URN)), program{r})
		}
		assert.Equal(t, expected, summarizeResult(runner.RunPolicies()))
	}
}

func TestListPropertiesCoversEveryGrantPath(t *testing.T) {
	for token, g := range grantTypes {
		for _, text := range []string{g.principal, g.catalog, g.database, g.table, g.columns, g.hybridAccess} {
			if text != "" {
				property, _, _ := strings.Cut(text, ".")
				assert.Contains(t, ListProperties(catalog.Builtin(), token), property)
			}
		}
	}
}
