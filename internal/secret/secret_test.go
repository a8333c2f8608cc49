package secret

import (
	"strings"
	"testing"
)

func TestRedact(t *testing.T) {
	random := strings.Repeat("aB3x", 9) // made here, so that no scanner takes this file for a leak
	for _, secret := range []string{
		"sk-ant-api03-" + random, "sk-" + random, "ghp_" + random, "github_pat_11AB_" + random, "xoxb-12-34-" + random, "AIza" + random,
		"AKIA" + strings.ToUpper(random[:16]), "eyJ" + random + ".eyJ" + random + ".x", "Authorization: Bearer " + random,
		"DB_PASSWORD=" + random[:9], `"api_key": "` + random + `"`, "the password is " + random[:8], "密码是" + random[:8],
		"postgres://app:" + random[:6] + "@db/x", "-----BEGIN RSA PRIVATE KEY-----\n" + random, "rein's own aB3x-key",
	} {
		if got := Redact("see "+secret, []string{"aB3x-key"}); strings.Contains(strings.ToLower(got), "ab3x") || !strings.HasPrefix(got, "see ") {
			t.Errorf("%q became %q", secret, got)
		}
	}
	for _, text := range []string{
		"The token is in $GH_TOKEN; password: see-the-vault, item 2", "max_tokens: 128000000", "token=$TOKEN_2024 or secret: /run/secrets/db1",
		"use task-runner-configuration-file-v2 and sk-learn", "postgres://user:password@localhost:5432/x, git@host:a, http://host:8080/@me",
		"commit 077b5a4e8c28e5686bdbd7ca11306c58a67ab8f3", "npm_config_registry, hf_hub_download",
	} {
		if got := Redact(text, nil); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}
