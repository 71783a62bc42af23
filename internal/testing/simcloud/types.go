package simcloud

import (
	"maps"
	"strings"
)

// A resourceType is a handler with the facts of its provider's schema.
type resourceType struct {
	handler
	autoName   string
	required   []string
	createOnly []string
	readOnly   []string

	// The rest is for pulumi-aws.

	// computed are the optional inputs that keep their value when unset. Other unset inputs are cleared.
	computed []string
	// alwaysRead are the inputs that are read back although the program never set them, and then cleared.
	alwaysRead          []string
	defaults            values
	deleteBeforeReplace bool
}

func splitNames(s string) []string { return strings.Fields(s) }

func lookupType(token string) resourceType {
	if t, ok := resourceTypes[token]; ok {
		return t
	}
	return resourceType{handler: genericHandler{}, readOnly: splitNames("arn"), computed: splitNames("name")}
}

var (
	resourceTypes = func() map[string]resourceType {
		all := buildNativeTypes()
		maps.Copy(all, buildBridgedTypes())
		return all
	}()
	principalTypeNames = map[Kind]string{Role: "Role", User: "User", Group: "Group"}
	policyLists        = listProperties{
		{property: "groups", relation: Attached, kind: Group, reverse: true},
		{property: "roles", relation: Attached, kind: Role, reverse: true},
		{property: "users", relation: Attached, kind: User, reverse: true},
	}
	userGroupsList = listProperty{property: "groups", relation: MemberOf, kind: User}
)

func buildNativeTypes() map[string]resourceType {
	types := map[string]resourceType{
		"aws-native:iam:ManagedPolicy": {
			handler: objectHandler{
				kind: Policy, name: "managedPolicyName", document: "policyDocument", arn: "policyArn", uniqueID: "policyId",
				lists: policyLists, detachesOnDelete: matchRelations(Attached),
			},
			autoName: "managedPolicyName", required: splitNames("policyDocument"),
			createOnly: splitNames("managedPolicyName description path"),
			readOnly: splitNames("policyArn attachmentCount createDate defaultVersionId isAttachable " +
				"permissionsBoundaryUsageCount policyId updateDate"),
		},
		"aws-native:iam:InstanceProfile": {
			handler: objectHandler{
				kind: InstanceProfile, name: "instanceProfileName", arn: "arn", detachesOnDelete: matchRelations(Holds),
				lists: listProperties{{property: "roles", relation: Holds, kind: InstanceProfile}},
			},
			autoName: "instanceProfileName", required: splitNames("roles"),
			createOnly: splitNames("instanceProfileName path"), readOnly: splitNames("arn"),
		},
		"aws-native:s3:Bucket": {
			handler:  objectHandler{kind: Bucket, name: "bucketName", arn: "arn", detachesOnDelete: matchRelations(BucketPolicy)},
			autoName: "bucketName", createOnly: splitNames("bucketName"), readOnly: splitNames("arn"),
		},
		"aws-native:s3:BucketPolicy": {
			handler:  edgeWriter{relation: BucketPolicy, kind: Bucket, subject: "bucket", document: "policyDocument"},
			required: splitNames("bucket policyDocument"), createOnly: splitNames("bucket"),
		},
		"aws-native:lakeformation:PrincipalPermissions": {
			handler: grantHandler{}, required: splitNames("principal resource permissions permissionsWithGrantOption"),
			createOnly: splitNames("catalog principal resource permissions permissionsWithGrantOption"),
		},
	}
	for kind, typeName := range principalTypeNames {
		name := string(kind) + "Name"
		h := objectHandler{kind: kind, name: name, arn: "arn", omitsEmpty: true, detachesOnDelete: matchRelations(Attached, Inline), lists: listProperties{
			{property: "managedPolicyArns", relation: Attached, kind: kind},
			{property: "policies", relation: Inline, kind: kind, nameKey: "policyName", documentKey: "policyDocument"},
		}}
		t := resourceType{autoName: name, createOnly: splitNames(name), readOnly: splitNames("arn")}
		switch kind {
		case Role:
			h.document, h.uniqueID = "assumeRolePolicyDocument", "roleId"
			t.required, t.createOnly, t.readOnly = splitNames(h.document), splitNames("roleName path"), splitNames("arn roleId")
		case User:
			h.lists, h.detachesOnDelete = append(h.lists, userGroupsList), matchRelations(Attached, Inline, MemberOf)
		}
		t.handler = h
		types["aws-native:iam:"+typeName] = t
		types["aws-native:iam:"+typeName+"Policy"] = resourceType{
			handler: edgeWriter{
				relation: Inline, kind: kind, subject: name, member: "policyName", document: "policyDocument",
				separator: "|", memberFirst: true,
			},
			autoName: "policyName", required: splitNames(name), createOnly: []string{name, "policyName"},
		}
	}
	return types
}

func buildBridgedTypes() map[string]resourceType {
	bucket := resourceType{
		handler: objectHandler{
			kind: Bucket, name: "bucket", arn: "arn", detachesOnDelete: matchRelations(BucketPolicy),
			lists: listProperties{{property: "policy", relation: BucketPolicy, kind: Bucket, isScalar: true}},
		},
		autoName: "bucket", createOnly: splitNames("bucket"), readOnly: splitNames("arn"), computed: splitNames("policy"),
	}
	rootPath := values{"path": "/"}
	short := map[string]resourceType{
		"iam/Role": {
			handler: objectHandler{
				kind: Role, name: "name", document: "assumeRolePolicy", arn: "arn", uniqueID: "uniqueId", detachesOnDelete: shouldDetachFromRole,
				lists: listProperties{
					{property: "inlinePolicies", relation: Inline, kind: Role, nameKey: "name", documentKey: "policy"},
					{property: "managedPolicyArns", relation: Attached, kind: Role},
				},
			},
			autoName: "name", required: splitNames("assumeRolePolicy"), createOnly: splitNames("name path"),
			readOnly: splitNames("arn uniqueId"), computed: splitNames("inlinePolicies managedPolicyArns"),
			alwaysRead: splitNames("permissionsBoundary"),
			defaults:   values{"path": "/", "forceDetachPolicies": false, "maxSessionDuration": 3600.0},
		},
		"iam/User": {
			handler: objectHandler{kind: User, name: "name", arn: "arn", detachesOnDelete: func(state values, e Edge) bool {
				return e.Relation == MemberOf || state["forceDestroy"] == true
			}},
			autoName: "name", readOnly: splitNames("arn"), alwaysRead: splitNames("permissionsBoundary"),
			defaults: values{"path": "/", "forceDestroy": false},
		},
		"iam/Group": {
			handler:  objectHandler{kind: Group, name: "name", arn: "arn"},
			autoName: "name", readOnly: splitNames("arn"), defaults: rootPath,
		},
		"iam/Policy": {
			handler:  objectHandler{kind: Policy, name: "name", document: "policy", arn: "arn", uniqueID: "policyId"},
			autoName: "name", required: splitNames("policy"), createOnly: splitNames("name path description"),
			readOnly: splitNames("arn attachmentCount policyId"), defaults: rootPath,
		},
		"iam/InstanceProfile": {
			handler: objectHandler{
				kind: InstanceProfile, name: "name", arn: "arn", detachesOnDelete: matchRelations(Holds),
				lists: listProperties{{property: "role", relation: Holds, kind: InstanceProfile, isScalar: true}},
			},
			autoName: "name", createOnly: splitNames("name path"), readOnly: splitNames("arn"), alwaysRead: splitNames("role"), defaults: rootPath,
		},
		"iam/PolicyAttachment": {
			handler:  listWriter{readsAll, Policy, "policyArn", policyLists},
			autoName: "name", required: splitNames("policyArn"), createOnly: splitNames("name policyArn"),
			alwaysRead: splitNames("groups roles users"), deleteBeforeReplace: true,
		},
		"iam/GroupMembership": {
			handler:  listWriter{readsAll, Group, "group", listProperties{{property: "users", relation: MemberOf, kind: User, reverse: true}}},
			autoName: "name", required: splitNames("group users"), createOnly: splitNames("name group"),
		},
		"iam/UserGroupMembership": {
			handler:  listWriter{readsOwn, User, "user", listProperties{userGroupsList}},
			required: splitNames("user groups"), createOnly: splitNames("user"),
		},
		"iam/AccountAlias": {
			handler:  genericHandler{singleton: "alias"},
			required: splitNames("accountAlias"), createOnly: splitNames("accountAlias"), deleteBeforeReplace: true,
		},
		"iam/AccountPasswordPolicy": {handler: genericHandler{singleton: "iam-account-password-policy"}},
		"s3/Bucket":                 bucket,
		"s3/BucketV2":               bucket,
		"s3/BucketPolicy": {
			handler:  edgeWriter{relation: BucketPolicy, kind: Bucket, subject: "bucket", document: "policy"},
			required: splitNames("bucket policy"), createOnly: splitNames("bucket"),
		},
		"lakeformation/Permissions": {
			handler: grantHandler{}, required: splitNames("principal permissions"),
			createOnly: splitNames("catalogId catalogResource dataCellsFilter dataLocation database lfTag lfTagPolicy " +
				"permissions permissionsWithGrantOptions principal region table tableWithColumns"),
		},
	}
	for kind, typeName := range principalTypeNames {
		subject := string(kind)
		short["iam/"+typeName+"PolicyAttachment"] = resourceType{
			handler:  edgeWriter{relation: Attached, kind: kind, subject: subject, member: "policyArn", separator: "/"},
			required: []string{subject, "policyArn"}, createOnly: []string{subject, "policyArn"}, deleteBeforeReplace: true,
		}
		short["iam/"+typeName+"Policy"] = resourceType{
			handler:  edgeWriter{relation: Inline, kind: kind, subject: subject, member: "name", document: "policy", separator: ":"},
			autoName: "name", required: []string{subject, "policy"}, createOnly: []string{subject, "name"},
		}
		for suffix, l := range map[string]listProperty{
			"PolicyAttachmentsExclusive": {property: "policyArns", relation: Attached, kind: kind},
			"PoliciesExclusive":          {property: "policyNames", relation: Inline, kind: kind},
		} {
			short["iam/"+typeName+suffix] = resourceType{
				handler:  listWriter{exclusive, kind, subject + "Name", listProperties{l}},
				required: []string{subject + "Name", l.property}, createOnly: splitNames(subject + "Name"),
			}
		}
	}
	types := map[string]resourceType{}
	for key, t := range short {
		module, typeName, _ := strings.Cut(key, "/")
		types["aws:"+module+"/"+lowerFirst(typeName)+":"+typeName] = t
	}
	return types
}

// shouldDetachFromRole is true for every edge of a list that has any entry in state, whichever writer added the edge.
func shouldDetachFromRole(state values, e Edge) bool {
	return e.Relation == Holds || state["forceDetachPolicies"] == true ||
		e.Relation == Attached && len(state.getList("managedPolicyArns")) > 0 ||
		e.Relation == Inline && len(state.getList("inlinePolicies")) > 0
}

func lowerFirst(s string) string {
	if s == "" || s[0] < 'A' || s[0] > 'Z' {
		return s
	}
	return strings.ToLower(s[:1]) + s[1:]
}
