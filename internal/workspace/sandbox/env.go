package sandbox

import (
	"path"
	"slices"
	"strings"
)

// withoutTokens takes the keys out of those pairs of env that are inherited,
// unless a pattern in pass matches the name.
func withoutTokens(env, inherited, pass []string) []string {
	kept := make([]string, 0, len(env))
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		secret, plain := isToken(name, value), withoutLogins(value)
		switch {
		case !secret && plain == value, !slices.Contains(inherited, pair), passes(pass, name):
			kept = append(kept, pair)
		case !secret: // without the variable, a mirror's clients would turn to the public registry
			kept = append(kept, name+"="+plain)
		}
	}
	return kept
}

func withoutNames(env, names []string) []string {
	return slices.DeleteFunc(env, func(pair string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return hasPrefixFold(pair, name+"=") })
	})
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

func passes(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(strings.ToUpper(strings.TrimSpace(pattern)), strings.ToUpper(name)) // New has checked it
		return matched
	})
}

// isToken goes by the words of the name, and by how well-known keys begin.
func isToken(name, value string) bool {
	name = strings.ToUpper(name)
	for word := range strings.SplitSeq(name, "_") {
		for _, ending := range []string{"TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "CREDENTIAL", "CREDENTIALS"} {
			if strings.HasSuffix(word, ending) {
				return true
			}
		}
	}
	for _, ending := range []string{"_KEY", "_KEY_ID", "_API_KEYS", "_PASS", "_PWD", "_PAT", "_AUTH", "_AUTH_CONFIG", "_AUTH_SOCK", "_COOKIE", "_JWT", "_DSN", "_WEBHOOK_URL", "_CONNECTION_STRING", "BW_SESSION"} {
		if strings.HasSuffix(name, ending) {
			return true
		}
	}
	for _, start := range []string{"sk-", "sk_live_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "AKIA", "AIza", "pypi-"} {
		if len(value) >= 20 && strings.HasPrefix(value, start) {
			return true
		}
	}
	return strings.Contains(value, "PRIVATE KEY-----")
}

// withoutLogins takes the user and the password out of each URL in value. It
// does not parse them: one that is slightly wrong holds a password all the same.
func withoutLogins(value string) string {
	if !strings.Contains(value, "@") {
		return value
	}
	parts := strings.Split(value, "://")
	for i := 1; i < len(parts); i++ {
		authority := parts[i][:strings.IndexAny(parts[i]+"/", "/?\" \t\n")] // a quote ends one in JSON
		at := strings.LastIndexByte(authority, '@')
		// Over HTTP, a token often stands in the user's place.
		overHTTP := strings.HasSuffix(strings.TrimSuffix(strings.ToLower(parts[i-1]), "s"), "http")
		if at >= 0 && (overHTTP || strings.Contains(authority[:at], ":")) {
			parts[i] = parts[i][at+1:]
		}
	}
	return strings.Join(parts, "://")
}
