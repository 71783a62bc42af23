package main

// A familyOverride supplies what the SDK's documentation omits. The formats are those that the family's IAM updater
// parses in terraform-provider-google-beta.
type familyOverride struct {
	kindName string
	// format is the target's full name. patterns replace those that are derived from it.
	format   string
	patterns []string
	// producer is the "module.Class" that creates the target, if it is not the family's name.
	producer      string
	producerNames []string
	isGenerated   bool
	// sameAs is the family that writes the same policy through another version of the API.
	sameAs string
	// isObserved is set if tools/cloudconformance shows the family's conflicts with the real provider.
	isObserved bool
}

const locationPrefix = "projects/{project}/locations/{location}/"

var familyOverrides = map[string]familyOverride{
	"bigquery":                      {kindName: "bigquery-table", producer: "bigquery.Table", producerNames: []string{"{datasetId}/{tableId}", "id"}},
	"bigquery.Dataset":              {format: "projects/{project}/datasets/{datasetId}"},
	"bigquerydatapolicy.DataPolicy": {sameAs: "bigquery.Datapolicyv2DataPolicy"},
	"bigtable.Instance":             {format: "projects/{project}/instances/{instance}", producerNames: []string{"name", "id"}},
	"bigtable.Table": {
		format: "projects/{project}/instances/{instanceName}/tables/{table}", producerNames: []string{"{instanceName}/{name}", "id"},
	},
	"billing.Account":         {format: "{billingAccountId}"},
	"cloudrun":                {sameAs: "cloudrunv2.Service", producer: "cloudrun.Service", producerNames: []string{"name"}},
	"datacatalog.EntryGroup":  {producerNames: []string{"entryGroupId", "name", "id"}},
	"datacatalog.TagTemplate": {producerNames: []string{"tagTemplateId", "name", "id"}},
	"dataproc.Cluster":        {format: "projects/{project}/regions/{region}/clusters/{cluster}", producerNames: []string{"name", "id"}},
	"dataproc.Job":            {format: "projects/{project}/regions/{region}/jobs/{jobId}"},
	"dns.DnsManagedZone":      {kindName: "dns-managed-zone", producer: "dns.ManagedZone"},
	"endpoints.Service":       {producerNames: []string{"serviceName"}},
	"folder": {
		format: "folders/{folder}", producer: "organizations.Folder", producerNames: []string{"name", "folderId", "id"}, isGenerated: true,
	},
	"healthcare.Dataset":    {format: locationPrefix + "datasets/{dataset}"},
	"healthcare.DicomStore": {format: locationPrefix + "datasets/{dataset}/dicomStores/{store}"},
	"healthcare.FhirStore":  {format: locationPrefix + "datasets/{dataset}/fhirStores/{store}"},
	"healthcare.Hl7Store":   {format: locationPrefix + "datasets/{dataset}/hl7V2Stores/{store}"},
	"iam.WorkforcePool":     {format: "locations/global/workforcePools/{workforcePoolId}"},
	"kms.CryptoKey":         {format: locationPrefix + "keyRings/{keyRing}/cryptoKeys/{key}"},
	"kms.KeyRing":           {format: locationPrefix + "keyRings/{keyRing}"},
	"organizations":         {kindName: "organization", format: "{orgId}"},
	"projects": {
		kindName: "project", format: "{project}", patterns: []string{"^projects/" + idGroup + "$"}, isObserved: true,
		producer: "organizations.Project", producerNames: []string{"projectId", "number", "id"},
	},
	"pubsub.Subscription":     {format: "projects/{project}/subscriptions/{subscription}"},
	"securitycenter.Instance": {kindName: "datafusion-instance", producer: "datafusion.Instance"},
	"securitycenter.Source":   {format: "organizations/{organization}/sources/{source}", sameAs: "securitycenter.V2OrganizationSource"},
	// An email address is unique without the project, for which the API also accepts "-".
	"serviceaccount": {
		kindName: "service-account", format: "serviceAccounts/{serviceAccountId}",
		producer: "serviceaccount.Account", producerNames: []string{"email", "name", "uniqueId"},
	},
	"spanner.Database": {
		format: "projects/{project}/instances/{instance}/databases/{database}", producerNames: []string{"{instance}/{name}"},
	},
	"spanner.Instance": {format: "projects/{project}/instances/{instance}", producerNames: []string{"name"}},
	"storage.Bucket":   {format: "b/{bucket}", producerNames: []string{"name"}, isObserved: true},
	// The name of a managed folder contains slashes.
	"storage.ManagedFolder": {
		format: "b/{bucket}/managedFolders/{managedFolder}", patterns: []string{"^b/(?P<id>.+)$"}, producerNames: []string{"{bucket}/{name}"},
	},
	"vertex.AiFeatureOnlineStoreFeatureview": {
		format: "projects/{project}/locations/{region}/featureOnlineStores/{featureOnlineStore}/featureViews/{featureView}",
	},
}
