package e2e

import (
	"encoding/xml"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sparkship/e2e/hadoop"
	"sparkship/e2e/testbed"
)

// The test has a network of its own, so SeaweedFS can keep its usual ports.
const bucketURL = "http://127.0.0.1:8333/bucket"

func (e *edge) startBucket(weed string) {
	data := filepath.Join(e.root, "seaweed")
	must(e.t, os.Mkdir(data, 0o700))
	// The connector signs its requests, and the test's own are anonymous.
	writeFile(e.t, data+".json", `{"identities": [{"name": "anonymous", "actions": ["Admin", "Read", "List"]},
		{"name": "etl", "credentials": [{"accessKey": "etl", "secretKey": "for-this-test"}], "actions": ["Admin", "Read", "List", "Tagging", "Write"]}]}`)
	server := e.start(weed, "server", "-dir="+data, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.volumeSizeLimitMB=256", "-volume.max=20", "-s3", "-s3.config="+data+".json")
	server.await("the bucket was made", func() bool {
		request, err := http.NewRequest(http.MethodPut, bucketURL, nil)
		must(e.t, err)
		response, err := http.DefaultClient.Do(request)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

type object struct{ Key, ETag, LastModified string }

// layersInBucket asks the server itself.
func layersInBucket(t *testing.T) []object {
	t.Helper()
	response, err := http.Get(bucketURL + "?list-type=2")
	must(t, err)
	defer response.Body.Close()
	var listing struct{ Contents []object }
	must(t, xml.NewDecoder(response.Body).Decode(&listing))
	return slices.DeleteFunc(listing.Contents, func(o object) bool { return !published.MatchString(o.Key) })
}

func TestStoreOnS3(t *testing.T) {
	testbed.Exhaustive(t)
	weed, connector, env := filepath.Join(testbed.Tool(t, "seaweedfs"), "bin", "weed"), testbed.Tool(t, "s3a"), numpyVenv(t)
	if rerunsInOwnNetwork(t) {
		return
	}
	e := newEdgeOn(t, hadoop.Options{NodeManagers: 1})
	e.startBucket(weed)
	e.activate(env)
	e.export("SPARK_DIST_CLASSPATH="+connector+"/*", "AWS_EC2_METADATA_DISABLED=true")
	e.siteDefault("spark.sparkship.store s3a://bucket/sparkship")
	for _, setting := range []string{
		"endpoint " + strings.TrimSuffix(bucketURL, "/bucket"), "endpoint.region us-east-1", "path.style.access true",
		"aws.credentials.provider org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider", "access.key etl", "secret.key for-this-test",
	} {
		e.siteDefault("spark.hadoop.fs.s3a." + setting)
	}

	t.Log("of two hosts that publish one image at once, neither changes a file that the other has given out")
	var uploads []*process
	for _, host := range []string{"cache", "other-cache"} {
		uploads = append(uploads, e.start("SPARKSHIP_CACHE_DIR="+filepath.Join(e.root, host), "sparkship", "upload", "probe.py"))
	}
	var first result
	select {
	case <-uploads[0].done:
		first = uploads[0].wait().succeeded()
	case <-uploads[1].done:
		first = uploads[1].wait().succeeded()
	}
	given := slices.DeleteFunc(layersInBucket(t), func(o object) bool { return !strings.Contains(first.stdout, o.Key) })
	if len(given) == 0 || len(given) != strings.Count(first.stdout, "s3a://") {
		t.Fatalf("the bucket has %d of the layers of %s", len(given), first)
	}
	uploads[0].wait().succeeded()
	uploads[1].wait().succeeded()
	stored := layersInBucket(t)
	for _, o := range given {
		if !slices.Contains(stored, o) {
			t.Errorf("%+v has changed or gone", o)
		}
	}

	t.Log("a job is a hit, and Spark stages the layers from the bucket")
	run := e.onYARN("cluster", "probe.py", "numpy")
	e.report(run).clusterMode(t)
	equal(t, "layers staged from the bucket", strings.Count(run.stderr, "Uploading resource s3a://"), len(given))
	equal(t, "the bucket after a hit", layersInBucket(t), stored)

	for _, host := range []string{"cache", "other-cache"} {
		t.Log(e.ok("SPARKSHIP_CACHE_DIR="+filepath.Join(e.root, host), "sparkship", "gc", "--older-than", "0s").stdout)
	}
	equal(t, "layers after gc", len(layersInBucket(t)), 0)
}
