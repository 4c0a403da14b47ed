package redact

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	// A shorter value is more likely a version than a secret, and hiding it everywhere would garble the text.
	shortestSecret = 6
)

// The places in a URL that hold credentials. Each pattern's second group is the secret.
var credentialPatterns = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		regexp.MustCompile(`(://)([^/\s]+)(@)`),
		regexp.MustCompile(`(^|[\s=])([^/\s:=@]+:[^/\s]+)(@[\w.-]+)`), // a proxy without a scheme
		regexp.MustCompile(`(://[^/\s]+/t/)([^/\s]+)()`),              // conda's tokens
		regexp.MustCompile("(://[^\\s?]+\\?)([^\\s#'\"`)]+)()"),
	}
})

// Redactor hides credentials. Its zero value hides those that stand in URLs.
type Redactor struct{ secrets []string }

// Hide has value hidden wherever it appears.
func (r *Redactor) Hide(value string) {
	if len(value) >= shortestSecret && !slices.Contains(r.secrets, value) {
		r.secrets = append(r.secrets, value)
		slices.SortFunc(r.secrets, func(a, b string) int { return len(b) - len(a) })
	}
}

// Learn finds the passwords in texts' URLs, so that they are hidden even when a program prints them alone.
func (r *Redactor) Learn(texts ...string) {
	for _, text := range texts {
		for _, pattern := range credentialPatterns()[:3] {
			for _, match := range pattern.FindAllStringSubmatch(text, -1) {
				secret := match[2][strings.Index(match[2], ":")+1:]
				r.Hide(secret)
				if decoded, err := url.PathUnescape(secret); err == nil {
					r.Hide(decoded)
				}
			}
		}
	}
}

// Redact returns text without credentials.
func (r *Redactor) Redact(text string) string {
	for _, secret := range r.secrets {
		text = strings.ReplaceAll(text, secret, masked)
	}
	if !strings.Contains(text, "://") && !strings.Contains(text, "@") {
		return text
	}
	for _, pattern := range credentialPatterns() {
		text = pattern.ReplaceAllString(text, "${1}"+masked+"${3}")
	}
	return text
}
