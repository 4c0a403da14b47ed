package redact

import (
	"net/url"
	"slices"
	"strings"
)

// A shorter value is more likely a version than a secret, and hiding it everywhere would garble the text.
const shortestSecret = 6

// pip takes a proxy without a scheme.
var bareProxy place = lazily(`(^|[\s=])()([^/\s:=@]+:[^/\s]+)(@[\w.-]+)`)

// Redactor hides credentials in a program's output. Its zero value hides all that could be one in a URL.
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
		for _, p := range []place{inWords.user, bareProxy, inWords.condaToken} {
			p.replace(text, func(f find) string {
				secret := f.secret[strings.Index(f.secret, ":")+1:]
				decoded, _ := url.PathUnescape(secret)
				r.Hide(secret)
				r.Hide(decoded)
				return ""
			})
		}
	}
}

// Redact returns text without credentials.
func (r *Redactor) Redact(text string) string {
	for _, secret := range r.secrets {
		text = strings.ReplaceAll(text, secret, masked)
	}
	for _, p := range []place{inWords.user, bareProxy, inWords.condaToken, inWords.query} {
		text = p.replace(text, func(f find) string {
			quotes := f.secret[len(strings.TrimRight(f.secret, "'\"`)")):]
			return f.with(masked + quotes)
		})
	}
	return text
}
