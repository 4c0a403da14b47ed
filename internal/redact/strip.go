package redact

import "strings"

var (
	userPart    = lazily(`(://)[^/\s"'<>]+@`)
	tokenPart   = lazily(`(://[^\s"'<>]*?)/t/[\w-]{8,}/`)
	signedQuery = lazily(`(?i)(://[^\s"'<>]*?)\?[^\s"'<>#]*(token|sig|key|secret|passw|credential)[^\s"'<>#=]*=[^\s"'<>#]*`)
)

// StripURLs removes users, passwords, conda's tokens and signed queries from the URLs in text.
func StripURLs(text string) string {
	if strings.Contains(text, "@") {
		text = userPart().ReplaceAllString(text, "$1")
	}
	if strings.Contains(text, "/t/") {
		text = tokenPart().ReplaceAllString(text, "$1/")
	}
	if strings.Contains(text, "?") {
		text = signedQuery().ReplaceAllString(text, "$1")
	}
	return text
}
