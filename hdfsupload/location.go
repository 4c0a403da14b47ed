package hdfsupload

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"sparkship/hdfsupload/hadoopconf"
	"sparkship/internal/hint"
)

const (
	defaultRootName = ".sparkship"
	// specialToSpark are the characters that Spark or Hadoop take for a list, a pattern or an alias, even when escaped.
	specialToSpark = ",*?[]{}\\:#%\n"
)

// location is a store's root. The zero value is the default.
type location struct {
	hadoopconf.FileSystem
	root string
}

func (l location) String() string {
	return l.URI(l.root)
}

func (l location) isLocal() bool {
	return l.Scheme == "file"
}

func localAt(root string) location {
	return location{hadoopconf.FileSystem{Scheme: "file"}, path.Clean(root)}
}

// parseLocation reads the `store` setting.
func parseLocation(setting string) (location, error) {
	if setting == "" {
		return location{}, nil
	}
	if path.IsAbs(setting) {
		return localAt(setting), nil
	}
	fileSystem, root := hadoopconf.SplitURI(setting)
	if decoded, err := url.PathUnescape(root); err == nil {
		root = decoded
	}
	var problem string
	switch {
	case holdsCredentials(fileSystem), strings.Contains(setting, "@") && hasPassword(fileSystem.Authority):
		return location{}, errCredentials
	case fileSystem.Scheme == "" || !path.IsAbs(root):
		problem = "it is neither a URI nor an absolute path"
	case path.Clean(root) == "/":
		problem = "it names no directory"
	case fileSystem.Scheme == "file" && fileSystem.Authority != "" && fileSystem.Authority != "localhost":
		problem = "a local path needs three slashes"
	case fileSystem.Scheme == "file":
		return localAt(root), nil
	case strings.ContainsAny(root, specialToSpark):
		problem = fmt.Sprintf("Spark cannot name a path with `%c` in it", root[strings.IndexAny(root, specialToSpark)])
	case strings.ContainsAny(fileSystem.Scheme+fileSystem.Authority, ", #?;="):
		problem = "it must name one file system: for an HA pair, the nameservice"
	default:
		return location{fileSystem, path.Clean(root)}, nil
	}
	// What a URI has before an @, or after a ? or a #, may be a secret.
	if setting = "`" + setting + "`"; strings.ContainsAny(setting, "@?#;=") {
		setting = "that was given"
	}
	return location{}, hint.With(fmt.Errorf("cannot use the store %s: %s", setting, problem),
		"give `--ship-store` a value like `hdfs:///apps/sparkship` or `/data/sparkship`")
}

var errCredentials = hint.With(errors.New("the store's URI holds a password or a key, which would show in Spark's logs"), "put credentials in Hadoop's settings")

// holdsCredentials allows a name before the host only where it is that of a container.
func holdsCredentials(f hadoopconf.FileSystem) bool {
	user, _, found := strings.Cut(f.Authority, "@")
	return found && (strings.Contains(user, ":") || !slices.Contains([]string{"abfs", "abfss", "wasb", "wasbs", "oci"}, f.Scheme))
}

// hasPassword looks for a colon that starts no port. A slash in a password cuts the authority short of its @.
func hasPassword(authority string) bool {
	_, rest, _ := strings.Cut(authority, ":")
	return strings.Trim(rest, "0123456789") != ""
}

// resolve fills in the defaults, and spells the file system as Spark spells the one that it stages on: Spark copies
// an archive from any other.
func (l location) resolve(ctx context.Context, conf *hadoopconf.Conf, stagingDir, user string) location {
	staging, stagingRoot := stagingPlace(conf, stagingDir)
	if l.root == "" {
		l = location{conf.DefaultFS(), path.Join(conf.Home(conf.DefaultFS(), user), defaultRootName)}
		if !conf.Same(ctx, l.FileSystem, staging) {
			l = location{staging, path.Join("/", stagingRoot, user, defaultRootName)}
		}
	}
	if l.FileSystem = conf.Qualify(l.FileSystem); conf.Same(ctx, l.FileSystem, staging) {
		l.FileSystem = staging
	}
	return l
}

// stagingPlace returns where Spark puts what it uploads for a job.
func stagingPlace(conf *hadoopconf.Conf, stagingDir string) (hadoopconf.FileSystem, string) {
	staging, root := hadoopconf.SplitURI(stagingDir)
	return conf.Qualify(staging), root
}
