// Package redact knows what counts as a secret, and keeps it out of what we print and store.
package redact

import (
	"regexp"
	"strings"
	"sync"
)

const (
	masked     = "****"
	secretName = `[\w.-]*(?i:secret|passw|passphrase|pwd|token|credential|authorization|(?:access|api|account|private)[._-]?key|[._-]pass\b|[._-]key\b)[\w.-]*`
)

func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	// A name alone before the @ is a token only on the web; for abfs it is a container.
	urlUser      = lazily(`((?i:https?)://)[^/\s]+@|(://)[^/\s:]*:[^/\s]*@`)
	urlToken     = lazily(`(://\S+?/t/)[^/\s]+|([?&](?i:sig|signature|token|key|password)=)[^&\s]+`)
	secretPair   = lazily(`(?s)(` + secretName + `(?:=|['"]\s*:\s*|:\s+)).+`)
	secretOption = lazily(`^--?` + secretName + `$`)
)

// URLs hides the credentials in any URLs within text.
func URLs(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return urlToken().ReplaceAllString(urlUser().ReplaceAllString(text, "${1}${2}"+masked+"@"), "${1}${2}"+masked)
}

// Word hides credentials in URLs, and all that follows a secret-looking name in an assignment, JSON or a header.
func Word(word string) string {
	return secretPair().ReplaceAllString(URLs(word), "${1}"+masked)
}

// Words masks each word of a command, and the value after a secret-looking option.
func Words(words []string) []string {
	result := make([]string, len(words))
	for i, word := range words {
		result[i] = Word(word)
		if i > 0 && secretOption().MatchString(words[i-1]) && !strings.HasPrefix(word, "--") {
			result[i] = masked
		}
	}
	return result
}
