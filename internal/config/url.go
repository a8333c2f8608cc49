package config

import (
	"net/url"
	"path"
	"regexp"
	"strings"
)

// MatchesURL reports whether an address fits a pattern from the settings, such
// as https://*.example.com/api/*. A star stays within the scheme, the host or
// the path. A pattern with no path fits any, and one with no query likewise.
func MatchesURL(pattern, address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	scheme, rest, found := strings.Cut(pattern, "://")
	if !found {
		scheme, rest = "*", pattern
	}
	rest, query, hasQuery := strings.Cut(rest, "?")
	host, dir, hasPath := strings.Cut(rest, "/")
	withPort := func(host string) string { // and in the one spelling
		if strings.LastIndex(host, ":") <= strings.LastIndex(host, "]") && host != "*" {
			host += map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
		}
		return strings.Replace(strings.ToLower(host), ".:", ":", 1)
	}
	cleaned := path.Clean("/" + u.Path)
	return fits(strings.ToLower(scheme), u.Scheme) && fits(withPort(host), withPort(u.Host)) &&
		(!hasPath || fits("/"+dir, cleaned) || fits("/"+dir, cleaned+"/")) && (!hasQuery || fits(query, u.RawQuery))
}

// fits matches a pattern in which * stands for any text.
func fits(pattern, text string) bool {
	matched, _ := regexp.MatchString(`(?s)^`+strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")+"$", text) // a pattern that is not UTF-8 fits nothing
	return matched
}
