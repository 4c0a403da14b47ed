package redact

import (
	"path"
	"slices"
	"strings"

	"sparkship/internal/lazy"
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
		"kaggle.json", ".databrickscfg", ".s3cfg", ".boto", ".my.cnf", ".dockercfg":
		return own
	}
	if slices.Contains([]string{".example", ".sample", ".template", ".dist"}, path.Ext(base)) {
		return false
	}
	return strings.HasPrefix(base, ".env.") || own && (strings.HasPrefix(base, ".env-") || strings.HasPrefix(base, ".env_") ||
		strings.HasSuffix(base, ".env") || strings.HasSuffix(base, ".keytab") || base == ".env~" ||
		strings.HasPrefix(base, "krb5cc_") || strings.HasSuffix(base, ".tfstate") || strings.HasSuffix(base, ".tfstate.backup"))
}

// IsSecretDirectory knows the names of directories that are kept for credentials.
func IsSecretDirectory(base string) bool {
	return strings.EqualFold(base, "secrets") || strings.EqualFold(base, "credentials")
}

var settingsExtensions = strings.Fields(".json .yaml .yml .toml .ini .cfg .conf .config .properties .txt .csv .pem .pickle .pkl .enc .local .bak")

// IsNamedLikeSecret goes by whole words, in the names of files that hold settings. So `tokenizer.json`, `token_ids.json`
// and `password_resets.sql` are not.
func IsNamedLikeSecret(base string) bool {
	base = strings.TrimLeft(strings.ToLower(base), ".")
	extension := path.Ext(base)
	if slices.Contains(strings.Fields(".key .jks .jceks .keystore .p12 .pfx .token .secret .password"), extension) {
		return true
	}
	if extension != "" && !slices.Contains(settingsExtensions, extension) {
		return false
	}
	for part := range strings.SplitSeq(base, ".") {
		words := strings.FieldsFunc(part, func(r rune) bool { return strings.ContainsRune("_- ", r) })
		for i, word := range words {
			switch word {
			case "secret", "secrets", "credential", "credentials", "creds", "keystore", "jaas":
				return true
			case "token", "password", "passwords": // Data is often about these.
				if i == len(words)-1 {
					return true
				}
			}
		}
	}
	return false
}

// A PEM key, also inside a JSON string, as in a cloud's service account file.
var privateKey = lazy.Regexp(`-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\\[rn]|\s|[A-Z][\w-]+: .*)+[A-Za-z0-9+/]{40}`)

// MayHoldSecret reports whether HoldsSecret is worth asking about a file.
func MayHoldSecret(base string, size int64) bool {
	const largestKeyFile, largestLock = 64 << 10, 16 << 20
	return size > 0 && path.Ext(base) != ".py" && (size <= largestKeyFile || size <= largestLock && isInstallers(base))
}

// HoldsSecret reports whether a file holds a private key, or is an installer's and has a credential in a URL.
func HoldsSecret(base, text string) bool {
	if strings.Contains(text, "PRIVATE KEY") && privateKey().MatchString(text) {
		return true
	}
	if !isInstallers(base) {
		return false
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r <= ' ' || r == '"' || r == '\'' }) {
		// A variable in a URL is the safe way to write it.
		if strings.ContainsAny(word, "@?") || strings.Contains(word, "/t/") {
			if !strings.ContainsAny(word, "${") && URLs(word) != word {
				return true
			}
		}
	}
	return false
}

func isInstallers(base string) bool {
	switch extension := path.Ext(base); {
	case extension == ".txt" || extension == ".in":
		return slices.ContainsFunc(strings.Fields("req constraint base common dev prod test"), func(word string) bool { return strings.Contains(base, word) })
	case extension == ".yml" || extension == ".yaml":
		return strings.HasPrefix(base, "env") || strings.Contains(base, "conda")
	case extension == ".lock" || strings.HasPrefix(base, "pylock."):
		return true
	}
	return slices.Contains([]string{"pyproject.toml", "pixi.toml", "Pipfile", "setup.cfg", "tox.ini"}, base)
}
