package pyhook

import "sparkship/envpack/host"

// Metadata writes what an image says of Spark's packages into the cache, for a Session. It returns "" if no version is known.
func Metadata(cacheDir string, spark host.Framework) (string, error) {
	files := map[string]string{}
	for name, version := range spark.Versions {
		dir, text := spark.Metadata(name, version)
		files[dir+"/METADATA"] = text
	}
	if len(files) == 0 {
		return "", nil
	}
	return install(cacheDir, files)
}
