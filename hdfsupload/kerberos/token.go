package kerberos

import (
	"path/filepath"
	"strings"

	"github.com/colinmarc/hdfs/v2"
)

// TokenOwner returns for whom the HDFS delegation token in HADOOP_TOKEN_FILE_LOCATION's files was made, or "".
func TokenOwner(files string) (owner string) {
	for file := range strings.SplitSeq(files, ",") {
		// Whether the token is any good is for Hadoop's client to say.
		_ = guard("", func() error {
			token, err := hdfs.LoadDelegationTokenFile(filepath.Clean(strings.TrimSpace(file)))
			if err == nil && owner == "" {
				// An identifier starts with a version and the owner's name, after its length.
				owner = string(token.Identifier[2:][:int8(token.Identifier[1])])
			}
			return err
		})
	}
	return owner
}
