package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/truce-iac/truce/internal/statefile"
)

// selectLatestSnapshots keeps one snapshot of each stack.
func selectLatestSnapshots[T any](stacks []MappedStack[T], omissions *Omissions) []MappedStack[T] {
	slices.SortStableFunc(stacks, func(a, b MappedStack[T]) int {
		return cmp.Or(
			strings.Compare(a.getShortName(), b.getShortName()),
			b.Lineage.Time.Compare(a.Lineage.Time),
			a.ResourceCount-b.ResourceCount,                     // `pulumi state delete` keeps the time
			len(a.Resolver.Unchecked)-len(b.Resolver.Unchecked), // an export with --show-secrets
			len(b.Name)-len(a.Name))                             // the name with the organization
	})
	var latest []MappedStack[T]
	byName := map[string][]Stack{}
	for _, stack := range stacks {
		others := byName[stack.getShortName()]
		if i := slices.IndexFunc(others, func(other Stack) bool { return other.Lineage.IsSameStack(stack.Lineage) }); i >= 0 {
			err := fmt.Errorf("the same stack as %s, and no newer", statefile.FormatLocation(others[i].Source.Location))
			omissions.Skipped = append(omissions.Skipped, SourceError{stack.Source.Location, err})
			continue
		}
		latest, byName[stack.getShortName()] = append(latest, stack), append(others, stack.Stack)
	}
	return latest
}

// assignUniqueNames sets each Resolver.Name, and sorts the stacks.
func assignUniqueNames[T any](stacks []MappedStack[T]) {
	nameCounts := map[string]int{}
	for _, stack := range stacks {
		nameCounts[stack.Name]++
	}
	for _, stack := range stacks {
		if stack.Resolver.Name = stack.Name; nameCounts[stack.Name] > 1 {
			stack.Resolver.Name += " in " + statefile.FormatLocation(stack.Source.Location)
		}
	}
	slices.SortFunc(stacks, func(a, b MappedStack[T]) int {
		return cmp.Or(strings.Compare(a.getShortName(), b.getShortName()), strings.Compare(a.Source.Location, b.Source.Location))
	})
}

// getShortName omits the organization, which an export does not record.
func (s Stack) getShortName() string {
	if strings.Count(s.Name, "/") == 2 && s.ResourceCount > 0 {
		_, rest, _ := strings.Cut(s.Name, "/")
		return rest
	}
	return s.Name
}
