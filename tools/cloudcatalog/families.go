package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/truce-iac/truce/tools/internal/npmsdk"
)

// A family is the set of resource types that write the IAM policy of one type of target.
type family struct {
	// Name is the module and the class prefix, such as "pubsub.Topic", or the module alone.
	Name string
	// Policy, Binding and Member are type tokens. AuditConfig and MemberRemove are empty for most families.
	Policy, Binding, Member, AuditConfig, MemberRemove string
	// IsDocumented is set if the SDK warns against combining the types.
	IsDocumented bool
	Target       target
	Producer     *producer
}

// A producer is the resource type that creates a family's target.
type producer struct {
	Type  string   `json:"type"`
	Names []string `json:"names"`
	// isGenerated is set if the cloud chooses the target's name.
	isGenerated bool
}

var (
	memberTokenPattern  = regexp.MustCompile(`^gcp:(\w+)/\w+:(\w*)(?:Iam|IAM)Member$`)
	importFormatPattern = regexp.MustCompile("(?s)## Import\n.*?(?:following forms|accepted formats):\n+\\* `?([^`\n]+)")
	snakeCasePattern    = regexp.MustCompile(`_[a-z]`)
	wordStartPattern    = regexp.MustCompile(`([a-z0-9])\.?([A-Z])`)
)

// KindName returns the name of the target's kind, such as "gcp-pubsub-topic".
func (f *family) KindName() string {
	name := cmp.Or(familyOverrides[f.Name].kindName, wordStartPattern.ReplaceAllString(f.Name, "$1-$2"))
	return "gcp-" + strings.ToLower(name)
}

// findFamilies returns the SDK's families, sorted by the token of the member type.
func findFamilies(sdk *npmsdk.SDK) ([]*family, error) {
	tokensByClass := map[string]string{} // by the lower-case "module.class"
	for token := range sdk.Resources {
		module, _, _ := strings.Cut(strings.TrimPrefix(token, "gcp:"), "/")
		_, class, _ := strings.CutLast(token, ":")
		tokensByClass[strings.ToLower(module+"."+class)] = token
	}
	var families []*family
	var errs []error
	for _, token := range slices.Sorted(maps.Keys(sdk.Resources)) {
		match := memberTokenPattern.FindStringSubmatch(token)
		if match == nil {
			continue
		}
		prefix := strings.ToLower(match[1] + "." + match[2])
		f := &family{
			Name: strings.TrimSuffix(match[1]+"."+match[2], "."), Member: token,
			Policy: tokensByClass[prefix+"iampolicy"], Binding: tokensByClass[prefix+"iambinding"],
			AuditConfig: tokensByClass[prefix+"iamauditconfig"], MemberRemove: tokensByClass[prefix+"iammemberremove"],
		}
		producerToken := tokensByClass[strings.ToLower(cmp.Or(familyOverrides[f.Name].producer, f.Name))]
		if err := f.readDeclarations(sdk.Resources[token], sdk.Resources[producerToken]); err != nil {
			errs = append(errs, fmt.Errorf("family %s: %w", f.Name, err))
		}
		families = append(families, f)
	}
	return families, errors.Join(errs...)
}

// readDeclarations fills in what the SDK says about the family. creator is nil if no type creates the target.
func (f *family) readDeclarations(member, creator *npmsdk.Resource) (err error) {
	if f.Policy == "" || f.Binding == "" {
		return errors.New("the SDK has a member type but no policy or binding type")
	}
	f.IsDocumented = strings.Contains(member.Doc, "**cannot** be used in conjunction")
	override := familyOverrides[f.Name]
	format := cmp.Or(override.format, findImportFormat(member))
	if format == "" && creator != nil {
		format = findImportFormat(creator)
	}
	if format == "" {
		return errors.New("the SDK documents no name format: add one to familyOverrides")
	}
	if f.Target, err = parseTarget(format, member.Inputs); err != nil {
		return err
	}
	if override.patterns != nil {
		f.Target.Patterns = override.patterns
	}
	switch {
	case override.producerNames != nil:
		f.Producer = &producer{Type: creator.Token, Names: override.producerNames, isGenerated: override.isGenerated}
	case creator != nil:
		f.Producer = deriveProducer(creator, f.Target)
	}
	return nil
}

// findImportFormat returns the longest import format in a type's documentation, with placeholders such as {keyRing}.
func findImportFormat(r *npmsdk.Resource) string {
	match := importFormatPattern.FindStringSubmatch(r.Doc)
	if match == nil {
		return ""
	}
	format := strings.NewReplacer("{{", "{", "}}", "}").Replace(match[1])
	return placeholderPattern.ReplaceAllStringFunc(format, func(placeholder string) string {
		return snakeCasePattern.ReplaceAllStringFunc(placeholder, func(text string) string { return strings.ToUpper(text[1:]) })
	})
}

// deriveProducer lists the spellings of the target's name that creator has: first the one that is built from its
// inputs, which a first preview knows, then its id and its name output, which can contain the project's number.
func deriveProducer(creator *npmsdk.Resource, t target) *producer {
	format := findImportFormat(creator)
	parts := slices.DeleteFunc(listPlaceholders(format), isScopePlaceholder)
	p := &producer{Type: creator.Token}
	isProperty := func(name string) bool { _, found := creator.Outputs[name]; return found }
	if len(parts) > 0 && !slices.ContainsFunc(parts, func(name string) bool { return !isProperty(name) }) {
		_, isInput := creator.Inputs[parts[len(parts)-1]]
		p.isGenerated = !isInput
		switch {
		case p.isGenerated || len(parts) == 1 && (t.partCount == 1 || format == "{"+parts[0]+"}"):
			p.Names = parts[len(parts)-1:]
		case strings.HasPrefix(format, "{") && !isScopePlaceholder(listPlaceholders(format)[0]):
			p.Names = []string{format}
		case len(parts) == t.partCount:
			p.Names = []string{joinPlaceholders(parts)}
		}
	}
	if _, isInput := creator.Inputs["name"]; isProperty("name") && !slices.Contains(p.Names, "name") && (!isInput || t.partCount == 1) {
		p.Names = append(p.Names, "name")
	}
	p.Names = append(p.Names, "id")
	return p
}
