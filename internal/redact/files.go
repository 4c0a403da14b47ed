package redact

import (
	"path"
	"slices"
	"strings"
)

// IsSecretFile knows the names under which version control, installers and shells keep credentials.
// own adds those that a library may use for its test data, but a person uses for the real thing.
func IsSecretFile(base string, own bool) bool {
	switch base {
	case ".git", ".hg", ".svn", ".git-credentials", ".gitconfig",
		".env", ".envrc", ".netrc", "_netrc", ".pgpass", ".ssh", ".aws", ".gnupg", ".kube", ".docker", ".npmrc",
		".pypirc", "pip.conf", "pip.ini", ".pip", "uv.toml", "poetry.toml", "pdm.toml", ".pydistutils.cfg", "distutils.cfg",
		".condarc", "condarc", "condarc.d", ".mambarc", "mambarc", "conda-meta", "direct_url.json":
		return true
	case "auth.toml", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", ".flaskenv", ".secrets",
		".databrickscfg", ".s3cfg", ".boto", ".my.cnf", ".dockercfg":
		return own
	}
	return strings.HasPrefix(base, ".env.") || own && (strings.HasPrefix(base, ".env-") || strings.HasPrefix(base, ".env_") ||
		strings.HasSuffix(base, ".env") || strings.HasSuffix(base, ".keytab") || base == ".env~")
}

// IsNamedLikeSecret goes by whole words, so that `tokenizer.json` and `tokens.txt` are data.
func IsNamedLikeSecret(base string) bool {
	words := strings.FieldsFunc(strings.ToLower(base), func(r rune) bool { return strings.ContainsRune("._- ", r) })
	isKeyStore := slices.Contains([]string{".key", ".jks", ".jceks"}, path.Ext(strings.ToLower(base)))
	return isKeyStore || !slices.Contains([]string{".py", ".pyc", ".so"}, path.Ext(base)) && slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains(strings.Fields("secret secrets credential credentials creds password passwords token keystore jaas"), word)
	})
}
