package gitdir

import (
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rein/internal/proptest"
)

func TestParseAgreesWithGit(t *testing.T) {
	piece := rapid.SampledFrom([]string{
		"[core]", "[Remote \"O\\\"r\"]", "[a.B]", "\n", "\n", "\r\n", "\nKey = ", "\nk=", " k2", "v", "a b", " ", `"x #y"`, `\n`, "\\\n", `\\`, "# c", ";", "\r#", `"`, "[",
	})
	proptest.Check(t, func(t *rapid.T) {
		text := "[s]" + strings.Join(rapid.SliceOfN(piece, 0, 8).Draw(t, "pieces"), "")
		git := exec.Command("git", "config", "--file", "-", "--list", "-z")
		git.Stdin, git.Dir, git.Env = strings.NewReader(text), "/", []string{"GIT_CONFIG_NOSYSTEM=1"}
		out, err := git.Output()
		entries, ok := parse(text)
		var got strings.Builder
		for _, e := range entries {
			got.WriteString(e.Key + "\n" + e.Value + "\x00")
		}
		// Versions of git differ in the space that they keep inside a value.
		tidy := strings.NewReplacer("\n\x00", "\x00", "\r", " ").Replace
		if ok != (err == nil) || ok && tidy(got.String()) != tidy(string(out)) {
			t.Fatalf("%q: got %q, %v; git says %q, %v", text, got.String(), ok, out, err)
		}
	})
}

func TestInert(t *testing.T) {
	const before = "[core]\npager = mine\n[remote \"origin\"]\nurl = a\n[branch \"x\"]\nremote = origin\n"
	for after, want := range map[string]bool{
		before: true,
		before + "[branch \"a.b\"]\nremote = origin\n[user]\nname = A": true,
		before + "[remote \"other\"]\nurl = b":                         true,
		strings.TrimSuffix(before, "remote = origin\n"):                true,
		before + "[remote \"origin\"]\nurl = b":                        false,
		before + "[remote \"other\"]\nurl = ext::sh":                   false,
		before + "[CORE] FsMonitor = x":                                false,
		before + "[core]\n#\r[user]\npager = x":                        false,
		before + "[include]\npath = x":                                 false,
		before + "[core]\nworktree = hooks":                            false,
		before + "[broken":                                             false,
		strings.Replace(before, "pager = mine", "", 1):                 false,
	} {
		if Inert("/missing", before, after) != want {
			t.Errorf("%q: want %v", after, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("[a \"b\\\"\"]\nc = \"d\\\n\" # e\nf")
	f.Fuzz(func(t *testing.T, text string) {
		if _, ok := parse(text); ok != Inert("/missing", text, text) {
			t.Errorf("%q is not inert beside itself", text)
		}
	})
}
