package sandbox

import (
	"slices"
	"strings"
	"testing"
)

func TestTokensAreTakenOut(t *testing.T) {
	for pair, want := range map[string]string{
		"GITHUB_TOKEN=x": "", "AWS_SECRET_ACCESS_KEY=x": "", "AWS_ACCESS_KEY_ID=x": "", "PGPASSWORD=x": "", "openai_api_key=x": "",
		"SSH_AUTH_SOCK=/run/agent": "", "npm_config__authToken=x": "", "MINE=ghp_0123456789abcdefghij": "",
		"DATABASE_URL=postgres://me:pw@localhost/db":      "DATABASE_URL=postgres://localhost/db",
		"GOPROXY=https://token@a.test,https://b.test|off": "GOPROXY=https://a.test,https://b.test|off",
		"REMOTE=ssh://git@a.test/x":                       "=", "EMAIL=me@example.com": "=", "PWD=/a": "=", "OLDPWD=/a": "=",
		"TOKENIZERS_PARALLELISM=false": "=", "MAX_TOKENS=5": "=", "GIT_CONFIG_KEY_0=a.b": "=", "GIT_AUTHOR_NAME=A": "=",
		"PASSED_TOKEN=x": "=", "MIRROR=https://a.test/@scope": "=",
		"A=postgres://me:p,w@db/x": "A=postgres://db/x", "A=jdbc:mysql://me:pw@db": "A=jdbc:mysql://db", "A=redis://:100%#@db": "A=redis://db",
		`A={"site":"https://a.test","mail":"me@b.test"}`: "=", `A={"db":"db://me:pw@a.test"}`: `A={"db":"db://a.test"}`,
	} {
		if want == "=" {
			want = pair
		}
		if got := strings.Join(withoutTokens([]string{pair}, []string{pair}, []string{"passed_*"}), ""); got != want {
			t.Errorf("%s became %q, want %q", pair, got, want)
		}
	}
	if own := []string{"HOOK_TOKEN=x"}; !slices.Equal(withoutTokens(own, nil, nil), own) {
		t.Error("a variable that was set for this command was taken out")
	}
}

func FuzzWithoutLogins(f *testing.F) {
	f.Add("git+https", "p@ss,word")
	f.Fuzz(func(t *testing.T, before, password string) {
		if strings.ContainsAny(password, "/?\" \t\n") {
			t.Skip("that ends the authority")
		}
		if got := withoutLogins(before + " db://me:" + password + "@host/x"); !strings.HasSuffix(got, " db://host/x") {
			t.Errorf("got %q", got)
		}
	})
}

func TestSectionIsShort(t *testing.T) {
	if len(section) > 350 {
		t.Errorf("it has %d bytes, which go with every request", len(section))
	}
}
