package provider

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"rein/llm"
)

var errPlaceholder = errors.New("holds a placeholder, not a key")

// vetKey refuses, before it is sent, a key that a vendor's own server cannot
// accept. Any other server may take anything.
func vetKey(p *Provider, a access) error {
	home := p
	if a.moved {
		home = vendorAt(a.host())
	}
	if home == nil || home.Local || a.key == "" {
		return nil
	}
	if isPlaceholder(a.key) {
		return fmt.Errorf("%s %w: put the one from %s in its place", a.keyName, errPlaceholder, home.Title)
	}
	if home.KeyPrefix != "" && strings.HasPrefix(a.key, home.KeyPrefix) {
		return nil
	}
	if issuer := issuerOf(a.key); issuer != nil && issuer.vendor() != home.vendor() {
		return fmt.Errorf("%s holds a key from %s, so it was not sent to %s. Put a key for that server there, or set this one as %s and use --model %s",
			a.keyName, issuer.Title, a.host(), issuer.KeyEnv, issuer.Name)
	}
	return nil
}

// isPlaceholder reports whether key is what examples have in a key's place.
func isPlaceholder(key string) bool {
	key = strings.ToLower(key)
	return strings.ContainsAny(key, "<>${}") || strings.HasSuffix(key, "...") || slices.ContainsFunc(
		[]string{"your-api", "your_api", "your-key", "your_key", "key-here", "key_here", "xxxxxx", "sk-xxx", "changeme", "placeholder"},
		func(word string) bool { return strings.Contains(key, word) })
}

// issuerOf returns the vendor whose keys start as this one does, or nil.
func issuerOf(key string) *Provider {
	return firstPreset(func(data gjson.Result) bool {
		prefix := data.Get("keyPrefix").Str
		return prefix != "" && strings.HasPrefix(key, prefix)
	})
}

// diagnose adds to a server's refusal of a key what can be seen to be wrong with it.
func diagnose(p *Provider, a access, err error) error {
	failure := llm.AsError(err)
	switch {
	case failure == nil:
	case failure.Kind == llm.BadKey && failure.Status != http.StatusForbidden:
		failure.Fix = cmp.Or(keyFault(p, a), sentences(failure.Fix, otherEndpoints(p)))
	case failure.Kind == llm.OutOfCredit:
		failure.Fix = sentences(failure.Fix, otherEndpoints(p))
	}
	return err
}

func keyFault(p *Provider, a access) string {
	issuer := issuerOf(a.key)
	const shortest = 16
	switch least := cmp.Or(cmp.Or(issuer, p).KeyLength, shortest); {
	case a.key == "" && p.Local && !a.moved:
		return fmt.Sprintf("%s wants a key, which rein sends only to an address that you have named. Run: rein login %s", a.host(), p.Name)
	case a.key == "":
		return fmt.Sprintf("%s wants a key. Set %s, or run: rein login %s", a.host(), cmp.Or(p.KeyEnv, "keyEnv in the provider's settings"), p.Name)
	case isPlaceholder(a.key):
		return fmt.Sprintf("%s %v. Put your own in its place.", a.keyName, errPlaceholder)
	case strings.Contains(a.key, "...") || strings.Contains(a.key, "***"):
		return a.keyName + " holds a key with its middle hidden, as a dashboard shows it. Make a new key, and copy it whole."
	case issuer != nil && hostOf(issuer.BaseURL) != a.host():
		return fmt.Sprintf("%s holds a key from %s, but the server is %s. Check %s, or use a key for that server.", a.keyName, issuer.Title, a.host(), a.urlName)
	case len(a.key) < least && (issuer != nil || p.KeyPrefix == "" && p.Name != anyChatName || len(a.key) < shortest):
		return fmt.Sprintf("%s has only %d characters, so it looks cut short. Copy it again.", a.keyName, len(a.key))
	case issuer == nil && p.KeyPrefix != "" && p.BaseURLEnv != "" && !a.moved:
		return fmt.Sprintf("%s did not accept %s. If that is another vendor's key, set %s too, or run: rein login", a.host(), a.keyName, p.BaseURLEnv)
	default:
		return ""
	}
}

// otherEndpoints names the vendor's other regions and plans, whose keys and
// credit are apart from this one's.
func otherEndpoints(p *Provider) string {
	var others []string
	for name, data := range gjson.Parse(presets).ForEach {
		if name.Str != p.Name && cmp.Or(data.Get("like").Str, name.Str) == p.vendor() && p.BaseURLEnv == "" {
			others = append(others, fmt.Sprintf("--model %s with %s", name.Str, data.Get("keyEnv").Str))
		}
	}
	if len(others) == 0 {
		return ""
	}
	return "For another of this vendor's regions or plans: " + strings.Join(others, ", or ") + "."
}
