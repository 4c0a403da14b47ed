package redact

import (
	"regexp"
	"strings"

	"sparkship/internal/lazy"
)

// A place is where a URL keeps a credential. Its pattern's groups are what leads up to it, its opening mark,
// the credential, and its closing mark.
type place func() *regexp.Regexp

type places struct{ user, condaToken, query place }

// placesBefore describes URLs that end at any of the characters in stop.
func placesBefore(stop string) places {
	return places{
		user:       lazy.Regexp(`(\w*://)()([^/` + stop + `]+)(@)`),
		condaToken: lazy.Regexp(`(://[^` + stop + `]*?)(/t/)([^/` + stop + `]+)(/?)`),
		query:      lazy.Regexp(`(://[^` + stop + `]*?)(\?)([^#` + stop + `]+)()`),
	}
}

var (
	inWords  = placesBefore(`\s`)
	inMarkup = placesBefore(`\s"'<>`)

	signingParameter = lazy.Regexp(`(?i)((?:token|sig|key|secret|passw|credential)[^=]*=)[^&]*`)
	wholeCondaToken  = lazy.Regexp(`^[\w-]{8,}/$`)
)

// A find is one match of a place.
type find struct{ before, opening, secret, closing string }

func (f find) with(secret string) string { return f.before + f.opening + secret + f.closing }

func (f find) maskedIf(isSecret bool) string {
	if isSecret {
		return f.with(masked)
	}
	return f.with(f.secret)
}

func (p place) replace(text string, change func(find) string) string {
	if !strings.Contains(text, "://") && !strings.Contains(text, "@") {
		return text
	}
	return p().ReplaceAllStringFunc(text, func(match string) string {
		groups := p().FindStringSubmatch(match)
		return change(find{groups[1], groups[2], groups[3], groups[4]})
	})
}

// URLs hides the credentials in any URLs within text, and leaves what a reader needs.
func URLs(text string) string {
	text = inWords.user.replace(text, func(f find) string {
		// A name alone before the @ is a token only on the web; for abfs it is a container.
		return f.maskedIf(strings.Contains(f.secret, ":") || strings.Contains(strings.ToLower(f.before), "http"))
	})
	text = inWords.condaToken.replace(text, func(f find) string { return f.with(masked) })
	return inWords.query.replace(text, func(f find) string { return f.with(signingParameter().ReplaceAllString(f.secret, "${1}"+masked)) })
}

// StripURLs removes users, passwords, conda's tokens and signed queries from the URLs in a package's metadata.
// That holds prose and is hashed, so it changes only what is surely a credential.
func StripURLs(text string) string {
	text = inMarkup.user.replace(text, func(f find) string { return f.before })
	text = stripCondaTokens(text)
	return inMarkup.query.replace(text, func(f find) string {
		if signingParameter().MatchString(f.secret) {
			return f.before
		}
		return f.with(f.secret)
	})
}

func stripCondaTokens(text string) string {
	return inMarkup.condaToken.replace(text, func(f find) string {
		if wholeCondaToken().MatchString(f.secret + f.closing) {
			return f.before + "/"
		}
		return f.with(f.secret)
	})
}
