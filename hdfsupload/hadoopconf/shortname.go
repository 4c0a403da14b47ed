package hadoopconf

import (
	"regexp"
	"strconv"
	"strings"
)

// ShortName maps a Kerberos principal to the user that HDFS sees, by `hadoop.security.auth_to_local`. Where no rule
// applies it is the principal's first part, as under the rule DEFAULT.
func (c *Conf) ShortName(principal, defaultRealm string) string {
	name, realm, qualified := strings.Cut(principal, "@")
	parts := strings.Split(name, "/")
	if !qualified {
		return parts[0]
	}
	rules := regexp.MustCompile(`DEFAULT|RULE:\[(\d*):([^\]]*)\](?:\(([^)]*)\))?(?:s/([^/]*)/([^/]*)/(g)?)?/?(L)?`)
	for _, fields := range rules.FindAllStringSubmatch(c.Get("hadoop.security.auth_to_local"), -1) {
		if fields[0] == "DEFAULT" && realm == defaultRealm {
			break
		}
		r := rule{
			parts: fields[1], format: fields[2], match: fields[3], from: fields[4], to: fields[5],
			global: fields[6] != "", lower: fields[7] != "",
		}
		if short, ok := r.apply(realm, parts); ok {
			return short
		}
	}
	return parts[0]
}

// rule is RULE:[parts:format](match)s/from/to/g/L.
type rule struct {
	parts, format, match, from, to string
	global, lower                  bool
}

func (r rule) apply(realm string, parts []string) (string, bool) {
	if r.parts != strconv.Itoa(len(parts)) {
		return "", false
	}
	parameters := []string{"$0", realm}
	for i, part := range parts {
		parameters = append(parameters, "$"+strconv.Itoa(i+1), part)
	}
	name := strings.NewReplacer(parameters...).Replace(r.format)
	if matched, _ := regexp.MatchString("^(?:"+r.match+")$", name); r.match != "" && !matched {
		return "", false
	}
	if r.from != "" {
		from, err := regexp.Compile(r.from)
		if err != nil {
			return "", false
		}
		// Java ends a group's number at the first other character; Go would read on.
		to := regexp.MustCompile(`\$(\d)`).ReplaceAllString(r.to, "$${$1}")
		if r.global {
			name = from.ReplaceAllString(name, to)
		} else if at := from.FindStringSubmatchIndex(name); at != nil {
			name = name[:at[0]] + string(from.ExpandString(nil, to, name, at)) + name[at[1]:]
		}
	}
	if r.lower {
		name = strings.ToLower(name)
	}
	return name, true
}
