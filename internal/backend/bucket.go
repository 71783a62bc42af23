package backend

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"

	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/auth/oauth2adapt"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"
	"gocloud.dev/blob/gcsblob"
	_ "gocloud.dev/blob/s3blob" // registers s3://
	"gocloud.dev/gcp"
	"golang.org/x/oauth2"

	"github.com/truce-iac/truce/internal/statefile"
)

// listBucket lists the current checkpoints of a self-managed backend in object storage. The path of backendURL is a
// key prefix, and its query holds the driver's parameters. The bucket stays open for the life of the process.
func listBucket(ctx context.Context, backendURL *url.URL) ([]statefile.Source, error) {
	// Credential providers keep the context, so it must outlive the listing.
	bucket, err := openBucket(context.WithoutCancel(ctx), *backendURL)
	if err != nil {
		return nil, newBucketError("open bucket", err)
	}
	prefix := strings.TrimLeft(path.Join(backendURL.Path, metadataDirectory, stacksDirectory), "/") + "/"
	checkpoints := checkpointSet{}
	for objects := bucket.List(&blob.ListOptions{Prefix: prefix}); ; {
		object, err := objects.Next(ctx)
		if errors.Is(err, io.EOF) {
			return checkpoints.listSources(), nil
		} else if err != nil {
			return nil, newBucketError("list "+prefix, err)
		}
		if !stateExtension.MatchString(object.Key) || strings.Count(object.Key[len(prefix):], "/") > 1 {
			continue
		}
		location := backendURL.Scheme + "://" + backendURL.Host + "/" + object.Key
		checkpoints.add(newRemoteSource(location, "", func(ctx context.Context) (io.ReadCloser, error) {
			reader, err := bucket.NewReader(ctx, object.Key, nil)
			if err != nil {
				return nil, newBucketError("download", err)
			}
			return reader, nil
		}), object.ModTime)
	}
}

func openBucket(ctx context.Context, backendURL url.URL) (*blob.Bucket, error) {
	backendURL.Path, backendURL.RawPath = "", ""
	switch backendURL.Scheme {
	case azureblob.Scheme: // the default opener reads the environment only once
		opener := azureblob.URLOpener{
			MakeClient: azureblob.NewDefaultClient, ServiceURLOptions: *azureblob.NewDefaultServiceURLOptions(),
		}
		return opener.OpenBucketURL(ctx, &backendURL)
	case gcsblob.Scheme:
		tokens, err := findGoogleCredentials()
		if err != nil {
			return nil, err
		}
		client, err := gcp.NewHTTPClient(gcp.DefaultTransport(), tokens)
		if err != nil {
			return nil, err
		}
		return (&gcsblob.URLOpener{Client: client, TokenSource: tokens}).OpenBucketURL(ctx, &backendURL)
	}
	query := upgradeS3Parameters(backendURL.Query())
	if key := "response_checksum_validation"; !query.Has(key) && os.Getenv("AWS_RESPONSE_CHECKSUM_VALIDATION") == "" {
		query.Set(key, "when_required") // otherwise the SDK logs a line for each object that has no checksum
	}
	backendURL.RawQuery = query.Encode()
	return blob.DefaultURLMux().OpenBucketURL(ctx, &backendURL)
}

// findGoogleCredentials uses Pulumi's order: GOOGLE_CREDENTIALS, GOOGLE_OAUTH_ACCESS_TOKEN, then the application
// default credentials.
func findGoogleCredentials() (oauth2.TokenSource, error) {
	options := &credentials.DetectOptions{Scopes: []string{"https://www.googleapis.com/auth/devstorage.read_only"}}
	if text := os.Getenv("GOOGLE_CREDENTIALS"); text != "" {
		options.CredentialsJSON = []byte(text) //nolint:staticcheck // The user's own credentials, of any type, as in Pulumi.
	} else if token := os.Getenv("GOOGLE_OAUTH_ACCESS_TOKEN"); token != "" {
		return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token}), nil
	}
	found, err := credentials.DetectDefault(options)
	if err != nil {
		return nil, fmt.Errorf("find Google credentials: %w", err)
	}
	return oauth2adapt.TokenSourceFromTokenProvider(found), nil
}

// upgradeS3Parameters translates what Pulumi still accepts from version 1 of the AWS SDK: an endpoint without a
// scheme, and disableSSL.
func upgradeS3Parameters(query url.Values) url.Values {
	scheme := "https://"
	if disabled, err := strconv.ParseBool(query.Get("disableSSL")); err == nil { // the driver rejects any other value
		query.Del("disableSSL")
		if disabled && !strings.Contains(query.Get("endpoint"), "://") {
			scheme = "http://"
			query.Set("disable_https", "true")
		}
	}
	if endpoint := query.Get("endpoint"); endpoint != "" && !strings.Contains(endpoint, "://") {
		query.Set("endpoint", scheme+endpoint)
	}
	return query
}

var embeddedURL = regexp.MustCompile(`[a-z0-9]+://[^\s"]*[^\s":]`)

// newBucketError puts an SDK's error on one line, without the credentials of the URLs that it quotes, such as an
// Azure SAS token.
func newBucketError(operation string, err error) error {
	text := embeddedURL.ReplaceAllStringFunc(err.Error(), redactURL)
	return errors.New(operation + ": " + strings.Join(strings.Fields(text), " "))
}
