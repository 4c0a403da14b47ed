package e2e

import (
	"strings"
	"testing"

	"sparkship/e2e/hadoop"
	"sparkship/e2e/testbed"
)

func TestStoreInAnEncryptionZone(t *testing.T) {
	testbed.Exhaustive(t)
	e := newEdgeOn(t, hadoop.Options{NodeManagers: 1, Keys: true})
	const zone = "/secure"
	e.cluster.Mkdir(t, zone, e.user, "755")
	e.cluster.Do(t, "encrypt", zone)
	e.activate(numpyVenv(t))

	run := e.onYARN("cluster", "--ship-store", "hdfs://"+zone+"/private", "probe.py", "numpy")
	e.report(run).clusterMode(t)
	layers := e.ownStore(zone + "/private")
	run.usedInPlace(layers...)
	const gzipMagic = "\x1f\x8b\x08"
	equal(t, "a layer lies in plain on the disk", strings.HasPrefix(e.cluster.Do(t, "fs", "-head", "/.reserved/raw"+layers[0].Path), gzipMagic), false)

	t.Log("a node fetches a public file as itself, and may not have the key, so nothing here is shared")
	run = e.onYARN("client", "--ship-store", "hdfs://"+zone+"/shared", "--ship-share", "probe.py", "numpy")
	e.report(run).clientMode(t, numpyVenv(t))
	run.warned("encryption zone")
	run.usedInPlace(e.ownStore(zone + "/shared")...)
}
