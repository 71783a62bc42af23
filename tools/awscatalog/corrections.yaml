# Corrections to what the generator derives. Each was read from the source of terraform-provider-aws 6.75 or from the
# AWS API's rules, and is model-labelled. A type is written module.Type for pulumi-aws, and native.module.Type for
# aws-native. The generator fails on a type or an input that its package does not declare.

# Optional inputs that select a namespace. They are added to the identity of every type that has them, with the value
# that applies when they are unset. Published identities omit some: that of EventRule lacks its event bus.
# module.input applies to one module.
defaults:
  accountId: '@account'
  awsAccountId: '@account'
  catalogId: '@account'
  eventBusName: "'default'"
  lambda.qualifier: "''"
  quicksight.namespace: "'default'"

# Types whose published identity does not determine the remote object.
excluded:
  athena.NamedQuery: the id is assigned by AWS
  bedrock.InferenceProfile: the id is assigned by AWS
  chatbot.TeamsChannelConfiguration: a team has many configurations
  chime.VoiceConnector: the id is assigned by AWS
  chime.VoiceConnectorGroup: the id is assigned by AWS
  ebs.VolumeCopy: a volume has many copies
  ec2.VpcIpamPoolCidr: the CIDR can be assigned by AWS
  m2.Deployment: the id is assigned by AWS
  organizations.Account: the account id is that of the new account
  servicecatalog.ProvisionedProduct: a product is provisioned many times
  native.batch.JobDefinition: each resource is one revision of the name
  native.comprehend.DocumentClassifier: each resource is one version of the name
  native.organizations.Account: the account id is that of the new account
  native.securitylake.AwsLogSource: each resource can list other accounts
  native.timestream.ScheduledQuery: the ARN has a random suffix

# Identities that are unpublished, incomplete or too specific. a|b is the first of the alternatives that is set.
identities:
  account.AlternativeContact: [alternateContactType]
  account.Region: [regionName]
  acmpca.CertificateAuthorityCertificate: [certificateAuthorityArn]
  alb.TargetGroupAttachment: [targetGroupArn, targetId, "port|''", "availabilityZone|''", "quicServerId|''"]
  amp.AlertManagerDefinition: [workspaceId]
  amp.RuleGroupNamespace: [workspaceId, name]
  apigateway.BasePathMapping: [domainName, "basePath|'(none)'", "domainNameId|''"]
  apigateway.Resource: [restApi, parentId, pathPart]
  apigatewayv2.ApiMapping: [domainName, "apiMappingKey|''"]
  apigatewayv2.Route: [apiId, routeKey]
  apigatewayv2.Stage: [apiId, name]
  appautoscaling.ScheduledAction: [name, resourceId, scalableDimension, serviceNamespace]
  appstream.Fleet: [name]
  appsync.DataSource: [apiId, name]
  appsync.Resolver: [apiId, type, field]
  auditmanager.OrganizationAdminAccountRegistration: []
  backup.Framework: [name]
  backup.GlobalSettings: []
  backup.ReportPlan: [name]
  backup.VaultLockConfiguration: [backupVaultName]
  backup.VaultNotifications: [backupVaultName]
  cfg.AggregateAuthorization: [accountId, authorizedAwsRegion]
  cfg.RetentionConfiguration: []
  chime.SdkvoiceGlobalSettings: []
  cloud9.EnvironmentMembership: [environmentId, userArn]
  cloudformation.StackSet: [name, "callAs|'SELF'"]
  cloudwatch.LogResourcePolicy: [policyName|resourceArn]
  codeartifact.DomainPermissions: [domain, domainOwner|@account]
  codeartifact.Repository: [domain, domainOwner|@account, repository]
  codeartifact.RepositoryPermissionsPolicy: [domain, domainOwner|@account, repository]
  codecommit.Trigger: [repositoryName]
  codedeploy.DeploymentGroup: [appName, deploymentGroupName]
  cognito.RiskConfiguration: [userPoolId, "clientId|'ALL'"]
  cognito.UserPoolUICustomization: [userPoolId, "clientId|'ALL'"]
  costexplorer.CostAllocationTag: [tagKey]
  costoptimizationhub.Preferences: []
  datapipeline.PipelineDefinition: [pipelineId]
  detective.Member: [graphArn, accountId]
  dynamodb.ContributorInsights: [tableName, "indexName|''"]
  ebs.DefaultKmsKey: []
  ebs.EncryptionByDefault: []
  ec2.AllowedImagesSettings: []
  ec2.AmiLaunchPermission: [imageId, accountId|group|organizationArn|organizationalUnitArn]
  ec2.DefaultNetworkAcl: [defaultNetworkAclId]
  ec2.DefaultSecurityGroup: [vpcId]
  ec2.InstanceMetadataDefaults: []
  ec2.InternetGatewayAttachment: [vpcId]
  ec2.LaunchTemplate: [name]
  ec2.RouteTableAssociation: [subnetId|gatewayId]
  ec2.SnapshotCreateVolumePermission: [snapshotId, accountId]
  ec2.SpotDatafeedSubscription: []
  ec2.VpcDhcpOptionsAssociation: [vpcId]
  ec2.VpcEndpointConnectionAccepter: [vpcEndpointServiceId, vpcEndpointId]
  ec2.VpcIpamOrganizationAdminAccount: []
  ec2.VpnGatewayAttachment: [vpcId]
  ec2clientvpn.AuthorizationRule: [clientVpnEndpointId, targetNetworkCidr, "accessGroupId|''"]
  ec2clientvpn.Route: [clientVpnEndpointId, targetVpcSubnetId, destinationCidrBlock]
  ec2transitgateway.DefaultRouteTableAssociation: [transitGatewayId]
  ec2transitgateway.DefaultRouteTablePropagation: [transitGatewayId]
  ec2transitgateway.PrefixListReference: [transitGatewayRouteTableId, prefixListId]
  ecr.RegistryScanningConfiguration: []
  ecr.ReplicationConfiguration: []
  ecs.Service: ["cluster|'default'", name]
  efs.BackupPolicy: [fileSystemId]
  efs.ReplicationConfiguration: [sourceFileSystemId]
  eks.PodIdentityAssociation: [clusterName, namespace, serviceAccount]
  elasticbeanstalk.ApplicationVersion: [application, name]
  elb.ListenerPolicy: [loadBalancerName, loadBalancerPort]
  elb.LoadBalancerBackendServerPolicy: [loadBalancerName, instancePort]
  elb.LoadBalancerPolicy: [loadBalancerName, policyName]
  emr.BlockPublicAccessConfiguration: []
  emr.ManagedScalingPolicy: [clusterId]
  emr.StudioSessionMapping: [studioId, identityType, identityName|identityId]
  fis.TargetAccountConfiguration: [experimentTemplateId, accountId]
  grafana.RoleAssociation: [workspaceId, role]
  guardduty.Detector: []
  guardduty.DetectorFeature: [detectorId, name]
  guardduty.MemberDetectorFeature: [detectorId, accountId, name]
  guardduty.OrganizationConfigurationFeature: [detectorId, name]
  iam.OpenIdConnectProvider: [url]
  iam.OrganizationsFeatures: []
  iam.Policy: [name]
  iam.SecurityTokenServicePreferences: []
  iam.ServiceLinkedRole: [awsServiceName, "customSuffix|''"]
  iam.UserLoginProfile: [user]
  identitystore.GroupMembership: [identityStoreId, groupId, memberId]
  identitystore.User: [identityStoreId, userName]
  inspector2.OrganizationConfiguration: []
  iot.IndexingConfiguration: []
  iot.LoggingOptions: []
  iot.PolicyAttachment: [policy, target]
  iot.ThingPrincipalAttachment: [thing, principal]
  kinesis.StreamConsumer: [streamArn, name]
  lakeformation.DataLakeSettings: []
  lakeformation.Resource: [arn]
  lambda.FunctionEventInvokeConfig: [functionName]
  lambda.FunctionRecursionConfig: [functionName]
  lambda.FunctionUrl: [functionName]
  lambda.LayerVersionPermission: [layerName, versionNumber, statementId]
  lambda.Permission: [function, statementId]
  lambda.RuntimeManagementConfig: [functionName]
  lb.Listener: [loadBalancerArn, protocol, port]
  lb.LoadBalancer: ["loadBalancerType|'application'", name]
  lb.TargetGroup: [name]
  lb.TargetGroupAttachment: [targetGroupArn, targetId, "port|''", "availabilityZone|''", "quicServerId|''"]
  lightsail.BucketResourceAccess: [bucketName, resourceName]
  lightsail.Domain: [domainName]
  lightsail.InstancePublicPorts: [instanceName]
  macie2.Account: []
  macie2.Member: [accountId]
  macie2.OrganizationAdminAccount: []
  macie2.OrganizationConfiguration: []
  neptune.ClusterInstance: [identifier]
  networkfirewall.RuleGroup: [type, name]
  organizations.Organization: []
  organizations.ResourcePolicy: []
  quicksight.RoleMembership: [role, memberName]
  ram.SharingWithOrganization: []
  redshift.AuthenticationProfile: [authenticationProfileName]
  redshift.Logging: [clusterIdentifier]
  redshift.SnapshotCopy: [clusterIdentifier]
  redshift.SnapshotCopyGrant: [snapshotCopyGrantName]
  route53.HostedZoneDnsSec: [hostedZoneId]
  route53.QueryLog: [zoneId]
  route53.ResolverQueryLogConfigAssociation: [resolverQueryLogConfigId, resourceId]
  route53.ResolverRuleAssociation: [resolverRuleId, vpcId]
  s3.AccessPoint: [bucket, name]
  s3.AnalyticsConfiguration: [bucket, name]
  s3.BucketAbac: [bucket]
  s3.BucketMetric: [bucket, name]
  s3.Inventory: [bucket, name]
  s3.ObjectCopy: [bucket, key]
  s3.VectorsVectorBucket: [vectorBucketName]
  s3control.BucketPolicy: [bucket]
  s3control.MultiRegionAccessPoint: [details.name]
  s3control.MultiRegionAccessPointPolicy: [details.name]
  s3tables.TableBucket: [name]
  sagemaker.ModelPackageGroupPolicy: [modelPackageGroupName]
  scheduler.Schedule: ["groupName|'default'", name]
  secretsmanager.Secret: [name]
  securityhub.ProductSubscription: [productArn]
  securityhub.StandardsSubscription: [standardsArn]
  servicecatalog.OrganizationsAccess: []
  servicecatalog.PrincipalPortfolioAssociation: [portfolioId, principalArn]
  servicecatalog.ProductPortfolioAssociation: [portfolioId, productId]
  ses.ActiveReceiptRuleSet: []
  ses.EmailIdentity: [email]
  ses.IdentityNotificationTopic: [identity, notificationType]
  sesv2.AccountVdmAttributes: []
  sesv2.ConfigurationSetEventDestination: [configurationSetName, eventDestinationName]
  sesv2.DedicatedIpAssignment: [ip]
  shield.Protection: [resourceArn]
  sns.PlatformApplication: [platform, name]
  sns.SmsPreferences: []
  sns.TopicSubscription: [topic, protocol, endpoint]
  sqs.Queue: [name]
  ssm.DefaultPatchBaseline: [operatingSystem]
  ssmcontacts.Plan: [contactId]
  ssoadmin.ApplicationAccessScope: [applicationArn, scope]
  ssoadmin.PermissionSet: [instanceArn, name]
  wafregional.WebAclAssociation: [resourceArn]
  wafv2.IpSet: [scope, name]
  wafv2.RegexPatternSet: [scope, name]
  wafv2.RuleGroup: [scope, name]
  wafv2.WebAcl: [scope, name]
  wafv2.WebAclAssociation: [resourceArn]
  xray.Group: [groupName]
  native.apigateway.Account: []
  native.apigateway.Model: [restApiId, name]
  native.apigateway.Resource: [restApiId, parentId, pathPart]
  native.apigatewayv2.Route: [apiId, routeKey]
  native.appsync.DataSource: [apiId, name]
  native.appsync.Resolver: [apiId, typeName, fieldName]
  native.ec2.LaunchTemplate: [launchTemplateName]
  native.ec2.SubnetRouteTableAssociation: [subnetId]
  native.ec2.VpcdhcpOptionsAssociation: [vpcId]
  native.ecr.RegistryScanningConfiguration: []
  native.ecr.ReplicationConfiguration: []
  native.ecs.Service: ["cluster|'default'", serviceName]
  native.eks.Nodegroup: [clusterName, nodegroupName]
  native.eks.PodIdentityAssociation: [clusterName, namespace, serviceAccount]
  native.elasticloadbalancingv2.Listener: [loadBalancerArn, protocol, port]
  native.elasticloadbalancingv2.LoadBalancer: ["type|'application'", name]
  native.elasticloadbalancingv2.TargetGroup: [name]
  native.events.Rule: [name]
  native.guardduty.Detector: []
  native.iam.ManagedPolicy: [managedPolicyName]
  native.iam.OidcProvider: [url]
  native.iam.ServiceLinkedRole: [awsServiceName, "customSuffix|''"]
  native.iot.Policy: [policyName]
  native.networkfirewall.RuleGroup: [type, ruleGroupName]
  native.opensearch.DataSource: [domainName, name]
  native.organizations.Organization: []
  native.organizations.ResourcePolicy: []
  native.scheduler.Schedule: ["groupName|'default'", name]
  native.secretsmanager.Secret: [name]
  native.sns.Subscription: [topicArn, protocol, endpoint]
  native.sqs.Queue: [queueName]
  native.sso.PermissionSet: [instanceArn, name]
  native.wafv2.IpSet: [scope, name]
  native.wafv2.RegexPatternSet: [scope, name]
  native.wafv2.RuleGroup: [scope, name]
  native.wafv2.WebAcl: [scope, name]
  native.wafv2.WebAclAssociation: [resourceArn]

# The pulumi-aws module, and the prefix of its type names, for each aws-native module with another name.
modules:
  applicationautoscaling: appautoscaling.
  aps: amp.
  bedrockagentcore: bedrock.Agentcore
  cassandra: keyspaces.
  configuration: cfg.
  elasticloadbalancing: elb.
  elasticloadbalancingv2: lb.
  events: cloudwatch.Event
  eventschemas: schemas.
  kinesisfirehose: kinesis.Firehose
  logs: cloudwatch.Log
  opensearchserverless: opensearch.Serverless
  opensearchservice: opensearch.
  osis: opensearchingest.
  route53resolver: route53.
  s3express: s3.
  s3files: s3.Files
  s3objectlambda: s3control.ObjectLambda
  s3outposts: s3control.
  s3vectors: s3.Vectors
  smsvoice: pinpoint.Smsvoicev2
  sso: ssoadmin.
  stepfunctions: sfn.
  timestream: timestreamwrite.

# The pulumi-aws type that manages the same remote objects, where the names do not show it. '' is none.
counterparts:
  alb.Listener: lb.Listener
  alb.ListenerCertificate: lb.ListenerCertificate
  alb.LoadBalancer: lb.LoadBalancer
  alb.TargetGroup: lb.TargetGroup
  alb.TargetGroupAttachment: lb.TargetGroupAttachment
  elasticsearch.Domain: opensearch.Domain
  elasticsearch.DomainSamlOptions: opensearch.DomainSamlOptions
  s3.BucketObject: s3.BucketObjectv2
  s3.BucketV2: s3.Bucket
  s3.ObjectCopy: s3.BucketObjectv2
  sesv2.ConfigurationSet: ses.ConfigurationSet
  native.apigateway.DomainName: '' # the pulumi-aws type also creates private domain names, which can repeat
  native.applicationautoscaling.ScalableTarget: appautoscaling.Target
  native.autoscaling.AutoScalingGroup: autoscaling.Group
  native.backup.BackupVault: backup.Vault
  native.backup.LogicallyAirGappedBackupVault: backup.LogicallyAirGappedVault
  native.cloudwatch.Alarm: cloudwatch.MetricAlarm
  native.cognito.UserPoolGroup: cognito.UserGroup
  native.cognito.UserPoolIdentityProvider: cognito.IdentityProvider
  native.cognito.UserPoolResourceServer: cognito.ResourceServer
  native.cognito.UserPoolRiskConfigurationAttachment: cognito.RiskConfiguration
  native.cognito.UserPoolUiCustomizationAttachment: cognito.UserPoolUICustomization
  native.cognito.UserPoolUser: cognito.User
  native.cognito.UserPoolUserToGroupAttachment: cognito.UserInGroup
  native.controltower.EnabledControl: controltower.ControlTowerControl
  native.dynamodb.GlobalTable: dynamodb.Table
  native.ec2.SecurityGroupVpcAssociation: vpc.SecurityGroupVpcAssociation
  native.ec2.SnapshotBlockPublicAccess: ebs.SnapshotBlockPublicAccess
  native.ec2.SubnetRouteTableAssociation: ec2.RouteTableAssociation
  native.ec2.TransitGatewayPolicyTableAssociation: ec2transitgateway.PolicyTableAssociation
  native.ec2.TransitGatewayRoute: ec2transitgateway.Route
  native.ecs.ClusterCapacityProviderAssociations: ecs.ClusterCapacityProviders
  native.elasticache.CacheCluster: elasticache.Cluster
  native.events.EventBus: cloudwatch.EventBus
  native.glue.Database: glue.CatalogDatabase
  native.iam.ManagedPolicy: iam.Policy
  native.iam.OidcProvider: iam.OpenIdConnectProvider
  native.lakeformation.Tag: lakeformation.LfTag
  native.lambda.EventInvokeConfig: lambda.FunctionEventInvokeConfig
  native.lex.Bot: '' # Lex V2, and the pulumi-aws type is Lex V1
  native.logs.LogGroup: cloudwatch.LogGroup
  native.logs.LogStream: cloudwatch.LogStream
  native.macie.Session: macie2.Account
  native.neptune.DbInstance: neptune.ClusterInstance
  native.rds.DbInstance: rds.Instance
  native.redshift.ClusterParameterGroup: redshift.ParameterGroup
  native.route53.Dnssec: route53.HostedZoneDnsSec
  native.s3.MultiRegionAccessPoint: s3control.MultiRegionAccessPoint
  native.s3express.AccessPoint: ''
  native.sagemaker.EndpointConfig: sagemaker.EndpointConfiguration
  native.ses.ContactList: sesv2.ContactList
  native.ses.DedicatedIpPool: sesv2.DedicatedIpPool
  native.ses.EmailIdentity: sesv2.EmailIdentity
  native.ses.Tenant: sesv2.Tenant
  native.sns.Subscription: sns.TopicSubscription
  native.sso.Assignment: ssoadmin.AccountAssignment
  native.wafv2.LoggingConfiguration: wafv2.WebAclLoggingConfiguration

# Types whose Delete is a no-op.
keptOnDelete:
  - account.PrimaryContact
  - account.Region
  - acmpca.CertificateAuthorityCertificate
  - amp.WorkspaceConfiguration
  - apigateway.RestApiPut
  - apprunner.DefaultAutoScalingConfigurationVersion
  - backup.GlobalSettings
  - backup.RegionSettings
  - bedrock.AgentcoreTokenVaultCmk
  - bedrock.UseCaseForModelAccess
  - cloudwatch.LogDestinationPolicy
  - computeoptimizer.EnrollmentStatus
  - datapipeline.PipelineDefinition
  - datazone.UserProfile
  - detective.OrganizationConfiguration
  - devopsguru.ServiceIntegration
  - dsql.ClusterPeering
  - ec2.AvailabilityZoneGroup
  - ec2.DefaultCreditSpecification
  - ec2.DefaultNetworkAcl
  - ec2.DefaultSecurityGroup
  - ec2.ImageBlockPublicAccess
  - ec2.VpcPeeringConnectionAccepter
  - ec2transitgateway.InstanceState
  - ecr.AccountSetting
  - fis.SafetyLeverState
  - grafana.WorkspaceSamlConfiguration
  - guardduty.DetectorFeature
  - guardduty.MemberDetectorFeature
  - guardduty.OrganizationConfiguration
  - guardduty.OrganizationConfigurationFeature
  - iam.SecurityTokenServicePreferences
  - iot.EventConfigurations
  - iot.IndexingConfiguration
  - iot.LoggingOptions
  - kinesis.AccountSettings
  - lambda.RuntimeManagementConfig
  - macie2.OrganizationConfiguration
  - networkmanager.CoreNetworkPolicyAttachment
  - oam.SinkPolicy
  - quicksight.AccountSettings
  - rds.InstanceDesiredState
  - rds.ProxyDefaultTargetGroup
  - route53.ResolverConfig
  - route53domains.RegisteredDomain
  - s3control.MultiRegionAccessPointPolicy
  - s3control.MultiRegionAccessPointRoutes
  - sagemaker.ServicecatalogPortfolioStatus
  - securityhub.FeatureV2
  - securityhub.StandardsControl
  - securityhub.StandardsControlAssociation
  - servicequotas.ServiceQuota
  - ses.DomainDkim
  - sesv2.AccountSuppressionAttributes
  - workmail.DefaultDomain
  - xray.EncryptionConfig
  - xray.IndexingRule
  - xray.TraceSegmentDestination

# Modules whose names are case-insensitive.
foldCase: [iam, rds, docdb, neptune, elasticache, redshift]

# Inputs that are named like a policy and hold no JSON: enumerations, names, and Cedar or Guard text. Each is a regular
# expression for the end of "module.Type path".
nonDocuments:
  - (security|Security|[pP]rotocol|Termination|padding|sizing|autoImport|snapshot|alpn|ssl|tls|https|routing|default)Policy(\[\])?
  - (Routing|dns|Deletion|referrer|Propagation|(Session|Server)Protection|Context|Exception|permission|Endpoint|safeguard|Rate)Policy
  - (managed|guardrail|termination|\.)[pP]olicies\[\]
  - customPolicyDetails\.policyText
  - OrganizationCustomPolicyRule policyText
  - ReceiptFilter .*policy
  - VerifiedAccess(Endpoint|Group) policyDocument
  - verifiedaccess\.\w+ policyDocument
  - (verifiedpermissions|bedrock\w*)\..*statement

# Documents that are not in the IAM policy language, in the same notation.
dialects:
  ecr-lifecycle:
    - ecr\.(LifecyclePolicy policy|.*lifecyclePolicy(Text)?)
  json:
    - (archive|autoscaling|browser|[dD]ataProtection|delivery|filter|notification|redrive|redriveAllow|replay)Policy
    - (AccountPolicy|DataProtectionPolicy|IndexPolicy|TrafficPolicy|CoreNetwork\w*) \w+
    - (opensearch\.Serverless|opensearchserverless\.)\w+ policy
    - cloudformation\.Stack \w+
    - events\.EventBusPolicy statement
    - fieldIndexPolicies\[\]
    - ssm\.Parameter policies

# How to describe each grant of access in a plan: [what, subject, member], then the path of the entries if the
# resource has several. The generator fails if a type is named like a grant and is in neither this table, notGrants
# nor a hand-written relationship.
grants:
  acmpca.Permission: [[permissions, '{certificateAuthorityArn}', '{.} to {principal}', 'actions[]']]
  cfg.AggregateAuthorization: [[aggregator authorizations, '{@account}', '{accountId}']]
  cloud9.EnvironmentMembership: [[members, '{environmentId}', '{permissions} to {userArn}']]
  cloudwatch.EventPermission: [[permissions, "{eventBusName|'default'}", "{action|'events:PutEvents'} to {principal} if {condition.value|'any'}"]]
  cognito.UserInGroup: [[members, '{groupName}', '{username}']]
  datazone.PolicyGrant: [[policy grants, '{entityIdentifier}', "{policyType} to {principal.user.userIdentifier|principal.group.groupIdentifier|principal.project.projectIdentifier|principal.domainUnit.domainUnitIdentifier|'all'}"]]
  ec2.AmiLaunchPermission: [[launch permissions, '{imageId}', '{accountId|group|organizationArn|organizationalUnitArn}']]
  ec2.NetworkInterfacePermission: [[permissions, '{networkInterfaceId}', '{permission} to {awsAccountId}']]
  ec2.SnapshotCreateVolumePermission: [[volume permissions, '{snapshotId}', '{accountId}']]
  ec2.VpcEndpointService: [[allowed principals, "{@output.serviceName|'new service'}", '{.}', 'allowedPrincipals[]']]
  ec2.VpcEndpointServiceAllowedPrinciple: [[allowed principals, '{vpcEndpointServiceId}', '{principalArn}']]
  ec2clientvpn.AuthorizationRule: [[authorization rules, '{clientVpnEndpointId}', "{targetNetworkCidr} to {accessGroupId|'all groups'}"]]
  eks.AccessEntry: [[Kubernetes groups, '{clusterName}', '{.} to {principalArn}', 'kubernetesGroups[]']]
  eks.AccessPolicyAssociation: [[access policies, '{clusterName}', '{policyArn} ({accessScope.type}) to {principalArn}']]
  eks.PodIdentityAssociation: [[pod identities, '{clusterName}', '{roleArn} to {namespace}/{serviceAccount}']]
  emr.StudioSessionMapping: [[session policies, '{studioId}', '{sessionPolicyArn} to {identityName|identityId}']]
  grafana.RoleAssociation:
    - [users, '{workspaceId}', '{role} to {.}', 'userIds[]']
    - [groups, '{workspaceId}', '{role} to {.}', 'groupIds[]']
  iam.InstanceProfile: [[roles, '{name}', '{role}']]
  identitystore.GroupMembership: [[members, '{groupId}', '{memberId}']]
  iot.PolicyAttachment: [[policies, '{target}', '{policy}']]
  kms.Grant: [[grants, '{keyId}', '{.} to {granteePrincipal}', 'operations[]']]
  lakeformation.DataLakeSettings:
    - [administrators, '{catalogId|@account}', '{.}', 'admins[]']
    - [read-only administrators, '{catalogId|@account}', '{.}', 'readOnlyAdmins[]']
  lakeformation.Permissions:
    - [permissions, &bridgedLakeResource "{database.name|table.databaseName|tableWithColumns.databaseName|dataCellsFilter.databaseName|dataLocation.arn|lfTag.key|lfTagPolicy.resourceType|'catalog'}/{table.name|tableWithColumns.name|dataCellsFilter.name|'*'}", '{.} to {principal}', 'permissions[]']
    - [grant options, *bridgedLakeResource, '{.} to {principal}', 'permissionsWithGrantOptions[]']
  lambda.LayerVersionPermission: [[permissions, '{layerName}:{versionNumber}', "{action} to {principal} from {organizationId|'any organization'}"]]
  lambda.Permission: [[permissions, '{function}', "{action} to {principal} from {sourceArn|sourceAccount|principalOrgId|'any source'}"]]
  licensemanager.LicenseGrant: [[grants, '{licenseArn}', '{.} to {principal}', 'allowedOperations[]']]
  lightsail.BucketResourceAccess: [[resource access, '{bucketName}', '{resourceName}']]
  odb.IamRoleAssociation: [[IAM roles, '{resourceArn}', '{iamRoleArn}']]
  opensearch.AuthorizeVpcEndpointAccess: [[authorized accounts, '{domainName}', '{account}']]
  organizations.DelegatedAdministrator: [[delegated administrators, '{servicePrincipal}', '{accountId}']]
  organizations.PolicyAttachment: [[policies, '{targetId}', '{policyId}']]
  quicksight.GroupMembership: [[members, '{groupName}', '{memberName}']]
  quicksight.IamPolicyAssignment:
    - [users, '{assignmentName}', '{policyArn} to {.}', 'identities.users[]']
    - [groups, '{assignmentName}', '{policyArn} to {.}', 'identities.groups[]']
  quicksight.RoleCustomPermission: [[custom permissions, '{role}', '{customPermissionsName}']]
  quicksight.RoleMembership: [[members, '{role}', '{memberName}']]
  quicksight.UserCustomPermission: [[custom permissions, '{userName}', '{customPermissionsName}']]
  rds.Cluster: [[IAM roles, '{clusterIdentifier}', '{.}', 'iamRoles[]']]
  rds.ClusterRoleAssociation: [[IAM roles, '{dbClusterIdentifier}', '{roleArn}']]
  rds.RoleAssociation: [[IAM roles, '{dbInstanceIdentifier}', '{roleArn}']]
  redshift.DataShareAuthorization: [[consumers, '{dataShareArn}', '{consumerIdentifier}']]
  redshift.EndpointAuthorization: [[authorized accounts, '{clusterIdentifier}', '{account}']]
  route53.VpcAssociationAuthorization: [[authorized VPCs, '{zoneId}', '{vpcId}']]
  s3control.AccessGrant: [[access grants, "{accessGrantsLocationId}/{accessGrantsLocationConfiguration.s3SubPrefix|'*'}", '{permission} to {grantee.granteeIdentifier}']]
  servicecatalog.PortfolioShare: [[shares, '{portfolioId}', '{principalId}']]
  servicecatalog.PrincipalPortfolioAssociation: [[principals, '{portfolioId}', '{principalArn}']]
  signer.SigningProfilePermission: [[permissions, '{profileName}', '{action} to {principal}']]
  ssoadmin.AccountAssignment: [[permission set assignments, '{targetId}', '{permissionSetArn} to {principalId}']]
  ssoadmin.ApplicationAssignment: [[assignments, '{applicationArn}', '{principalId}']]
  ssoadmin.PermissionsBoundaryAttachment: [[permissions boundary, '{permissionSetArn}', '{permissionsBoundary.managedPolicyArn|permissionsBoundary.customerManagedPolicyReference.name}']]
  verifiedpermissions.Policy: [[Cedar policies, '{policyStoreId}', '{definition.static.statement|definition.templateLinked.policyTemplateId}']]
  native.acmpca.Permission: [[permissions, '{certificateAuthorityArn}', '{.} to {principal}', 'actions[]']]
  native.cognito.UserPoolUserToGroupAttachment: [[members, '{groupName}', '{username}']]
  native.configuration.AggregationAuthorization: [[aggregator authorizations, '{@account}', '{authorizedAccountId}']]
  native.datazone.PolicyGrant: [[policy grants, '{entityIdentifier}', '{policyType}']]
  native.datazone.ProjectMembership: [[designations, '{projectIdentifier}', '{designation}']]
  native.ec2.EnclaveCertificateIamRoleAssociation: [[IAM roles, '{certificateArn}', '{roleArn}']]
  native.ec2.VpcEndpointServicePermissions: [[allowed principals, '{serviceId}', '{.}', 'allowedPrincipals[]']]
  native.eks.AccessEntry:
    - [Kubernetes groups, '{clusterName}', '{.} to {principalArn}', 'kubernetesGroups[]']
    - [access policies, '{clusterName}', '{.policyArn} ({.accessScope.type}) to {principalArn}', 'accessPolicies[]']
  native.eks.PodIdentityAssociation: [[pod identities, '{clusterName}', '{roleArn} to {namespace}/{serviceAccount}']]
  native.emr.StudioSessionMapping: [[session policies, '{studioId}', '{sessionPolicyArn} to {identityName}']]
  native.iam.InstanceProfile: [[roles, '{instanceProfileName}', '{.}', 'roles[]']]
  native.identitystore.GroupMembership: [[members, '{groupId}', '{memberId.userId}']]
  native.lakeformation.PrincipalPermissions:
    - [permissions, &nativeLakeResource "{resource.database.name|resource.table.databaseName|resource.tableWithColumns.databaseName|resource.dataCellsFilter.databaseName|resource.dataLocation.resourceArn|resource.lfTag.tagKey|resource.lfTagPolicy.resourceType|'catalog'}/{resource.table.name|resource.tableWithColumns.name|resource.dataCellsFilter.name|'*'}", '{.} to {principal.dataLakePrincipalIdentifier}', 'permissions[]']
    - [grant options, *nativeLakeResource, '{.} to {principal.dataLakePrincipalIdentifier}', 'permissionsWithGrantOption[]']
  native.lambda.LayerVersionPermission: [[permissions, '{layerVersionArn}', "{action} to {principal} from {organizationId|'any organization'}"]]
  native.lambda.Permission: [[permissions, '{functionName}', "{action} to {principal} from {sourceArn|sourceAccount|principalOrgId|'any source'}"]]
  native.licensemanager.Grant: [[grantees, '{licenseArn}', '{.}', 'principals[]']]
  native.organizations.Policy: [[targets, '{name}', '{.}', 'targetIds[]']]
  native.qbusiness.Permission: [[permissions, '{applicationId}', '{.} to {principal}', 'actions[]']]
  native.ram.ResourceShare:
    - [principals, '{name}', '{.}', 'principals[]']
    - [shared resources, '{name}', '{.}', 'resourceArns[]']
  native.redshift.EndpointAuthorization: [[authorized accounts, '{clusterIdentifier}', '{account}']]
  native.s3.AccessGrant: [[access grants, "{accessGrantsLocationId}/{accessGrantsLocationConfiguration.s3SubPrefix|'*'}", '{permission} to {grantee.granteeIdentifier}']]
  native.servicecatalog.PortfolioPrincipalAssociation: [[principals, '{portfolioId}', '{principalArn}']]
  native.servicecatalog.PortfolioShare: [[shares, '{portfolioId}', '{accountId}']]
  native.signer.ProfilePermission: [[permissions, '{profileName}', '{action} to {principal}']]
  native.sso.ApplicationAssignment: [[assignments, '{applicationArn}', '{principalId}']]
  native.sso.Assignment: [[permission set assignments, '{targetId}', '{permissionSetArn} to {principalId}']]
  native.sso.PermissionSet:
    - [managed policies, '{name}', '{.}', 'managedPolicies[]']
    - [customer managed policies, '{name}', "{.path|'/'}{.name}", 'customerManagedPolicyReferences[]']
    - [permissions boundary, '{name}', '{permissionsBoundary.managedPolicyArn|permissionsBoundary.customerManagedPolicyReference.name}']
  native.verifiedpermissions.Policy: [[Cedar policies, '{policyStoreId}', "{definition.static.statement|'linked template'}"]]

# Types that are named like a grant and give no principal access.
notGrants:
  - appfabric.AppAuthorization
  - cleanrooms.Membership
  - iot.ThingGroupMembership
  - quicksight.CustomPermissions
  - quicksight.FolderMembership
  - ram.Permission
  - redshift.SnapshotCopyGrant
  - securityhub.ConfigurationPolicyAssociation
  - sesv2.DedicatedIpAssignment
  - native.cleanrooms.Membership
  - native.quicksight.CustomPermissions
  - native.ram.Permission
  - native.securityhub.PolicyAssociation
