package simcloud

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// A grantHandler handles a Lake Formation permissions resource. AWS keeps one set of permissions for a principal and a
// target, with no trace of who granted which: each permission on each column is an edge, and revoking it removes it
// however many resources asked for it.
type grantHandler struct{ genericHandler }

// listTargets returns the principal and what the grant is on. A table grant is one on the column "*".
func (grantHandler) listTargets(v values) (principal string, targets []string) {
	principal = cmp.Or(v.getString("principal"), v.getObject("principal").getString("dataLakePrincipalIdentifier"))
	if nested := v.getObject("resource"); nested != nil {
		v = nested
	}
	if table := v.getObject("table"); table != nil {
		return principal, []string{table.getString("databaseName") + "." + cmp.Or(table.getString("name"), "*") + ".*"}
	}
	if table := v.getObject("tableWithColumns"); table != nil {
		prefix := table.getString("databaseName") + "." + table.getString("name") + "."
		for _, column := range table.getStrings("columnNames") {
			targets = append(targets, prefix+column)
		}
		excluded := append(table.getStrings("excludedColumnNames"), table.getObject("columnWildcard").getStrings("excludedColumnNames")...)
		slices.Sort(excluded)
		if targets == nil {
			targets = []string{prefix + strings.Join(append([]string{"*"}, excluded...), " -")}
		}
		return principal, targets
	}
	if database := v.getObject("database"); database != nil {
		return principal, []string{database.getString("name")}
	}
	for _, key := range []string{"dataLocation", "dataCellsFilter", "lfTag", "lfTagPolicy"} {
		if target := v.getObject(key); target != nil {
			return principal, []string{key + canonicalize(map[string]any(target), false)}
		}
	}
	return principal, []string{"the catalog"}
}

func (h grantHandler) listEdges(c operationContext, v values) (all []Edge, live int) {
	principal, targets := h.listTargets(v)
	for _, permission := range v.getStrings("permissions") {
		for _, target := range targets {
			e := Edge{Object{c.account, c.region, Principal, principal}, Granted, permission + " on " + target}
			all = append(all, e)
			if c.hasEdge(e) {
				live++
			}
		}
	}
	return all, live
}

func (h grantHandler) create(c operationContext, desired values) (string, error) {
	edges, live := h.listEdges(c, desired)
	if c.cloudControl && live == len(edges) {
		return "", errors.New("AlreadyExists: the principal has these permissions already")
	}
	for _, e := range edges {
		if err := c.link(e, ""); err != nil {
			return "", err
		}
	}
	return h.genericHandler.create(c, desired)
}

// read reports a grant that has lost any edge as deleted. Either way, the next update grants it again.
func (h grantHandler) read(c operationContext, id string, _ values) (values, error) {
	stored := c.objects[h.buildObject(c, id)]
	if edges, live := h.listEdges(c, stored); stored == nil || live < len(edges) {
		return nil, nil
	}
	return stored.with(nil), nil
}

func (h grantHandler) delete(c operationContext, id string, state values) error {
	edges, _ := h.listEdges(c, c.objects[h.buildObject(c, id)])
	for _, e := range edges {
		c.unlink(e)
	}
	return h.genericHandler.delete(c, id, state)
}

// Columns returns the columns of a table that a principal can select in the default account and region, sorted. "*"
// is all of them, as whenever IAM_ALLOWED_PRINCIPALS has ALL on the table, and "* -a" all but a.
func (c *Cloud) Columns(principal, database, table string) []string {
	granted := func(principal string) []string {
		return c.Members(Object{Region: DefaultRegion, Kind: Principal, Name: principal}, Granted)
	}
	on := " on " + database + "." + table + "."
	var columns []string
	for _, member := range granted(principal) {
		if permission, column, ok := strings.Cut(member, on); ok && (permission == "SELECT" || permission == "ALL") {
			columns = append(columns, column)
		}
	}
	if slices.Contains(columns, "*") || slices.Contains(granted("IAM_ALLOWED_PRINCIPALS"), "ALL"+on+"*") {
		return []string{"*"}
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}
