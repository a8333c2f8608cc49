package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rein/internal/fleet"
	"rein/internal/fleet/job"
	"rein/internal/fleet/store"
)

// Whatever needs a Temporal server is tested in scripts/interop.d/fleet.

func TestFaultsAreNamedBeforeAnythingIsDialled(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("PATH", t.TempDir())
	for line, want := range map[string]string{
		"dev":                                    "conda install -c conda-forge temporalio-cli",
		"worker --slots 0":                       "more than 0",
		"submit do it":                           "there is no repo",
		"submit --repo .":                        "there is no prompt",
		"submit --repo . --max-budget-usd 0 p":   `cannot be "0"`,
		"submit --repo . --push b p":             "only push to a URL",
		"submit --repo . --id a/b p":             "cannot be a name",
		"submit --repo . --cron @daily --wait p": "never ends",
		"submit --repo . --concurrency 2 p":      "is for a batch",
		"submit --batch a --repos b":             "give one of",
		"submit --eval tasks p":                  "their own prompts",
		"submit --repo https://a:b@git.test/r p": "holds a login",
		"status --wait":                          "takes one id",
		"fetch":                                  "takes one id",
	} {
		root := rootCommand()
		root.SetArgs(append(strings.Fields(line), "--address", "127.0.0.1:0"))
		if err := root.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestListOfRepositoriesAsPeopleSaveIt(t *testing.T) {
	file := filepath.Join(t.TempDir(), "repos.txt")
	text := "\uFEFF# ours\r\nhttps://git.test/a/API.git\r\n\r\n  git@git.test:api \r\nhttps://git.test/a/API.git\r\nweb.app/\r\nhttps://git.test/中文\r\n"
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	b, err := readRepos(file)
	var got []string
	for _, m := range b.Jobs {
		got = append(got, m.Name+"="+strings.TrimPrefix(m.Repo, filepath.Dir(file)))
	}
	if want := "[API=https://git.test/a/API.git api-2=git@git.test:api web-app=" + filepath.FromSlash("/web.app") + " job=https://git.test/中文]"; fmt.Sprint(got) != want || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestTooManyRepositoriesAreRefused(t *testing.T) {
	var text []byte
	for i := range 100_000 {
		text = fmt.Appendf(text, "git.test:%d/api\n", i)
	}
	file := filepath.Join(t.TempDir(), "repos.txt")
	if err := os.WriteFile(file, text, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := readRepos(file); err == nil || !strings.Contains(err.Error(), "split it") {
		t.Errorf("got %v", err)
	}
}

func TestFetchRemovesOnlyItsOwn(t *testing.T) {
	into := t.TempDir()
	for id, fetchedBefore := range map[string]bool{"tests": false, "job": true} {
		s, inside := fleet.Status{ID: id}, filepath.Join(into, id, sessionFolder, "inside")
		if fetchedBefore {
			if _, err := clearFolder(into, s); err != nil {
				t.Fatal(err)
			}
		}
		if err := os.MkdirAll(inside, 0o700); err != nil {
			t.Fatal(err)
		}
		_, err := clearFolder(into, s)
		if _, gone := os.Stat(inside); (gone != nil) != fetchedBefore || (err == nil) != fetchedBefore {
			t.Errorf("%s: got %v, and then %v", id, err, gone)
		}
	}
}

func TestJSONIsInertToo(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = file
	logs, _, _ := rootCommand().Find([]string{"logs"})
	r, line := &logReader{out: logs.OutOrStdout(), json: true}, "{\"text\":\"\u009b2J\"}\n"
	err = r.show(store.Piece{File: store.LogName, Reader: strings.NewReader(line)})
	if got, _ := os.ReadFile(file.Name()); err != nil || string(got) != `{"text":"\u009b2J"}`+"\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFlagsMakeTheAnswer(t *testing.T) {
	permission := job.Question{Choices: []job.Choice{{Key: "once"}, {Key: "session"}, {Key: "no"}}}
	own := job.Question{Choices: []job.Choice{{Key: "A"}, {Key: "no"}}}
	for _, c := range []struct {
		q    job.Question
		a    job.Answer
		want string
	}{
		{permission, job.Answer{}, "false [once] <nil>"},
		{permission, job.Answer{Text: "go on"}, "false [once] <nil>"},
		{permission, job.Answer{Denied: true}, "true [] <nil>"},
		{permission, job.Answer{Keys: []string{"no"}}, "true [] <nil>"},
		{permission, job.Answer{Keys: []string{"project"}}, "must be one of"},
		{permission, job.Answer{Keys: []string{"once", "no"}}, "takes one"},
		{own, job.Answer{}, "must be one of"},
		{own, job.Answer{Text: "neither"}, "false [] <nil>"},
		{own, job.Answer{Keys: []string{"no"}}, "false [no] <nil>"},
	} {
		if a, err := fit(c.a, c.q); !strings.Contains(fmt.Sprint(a.Denied, a.Keys, err), c.want) {
			t.Errorf("%+v: got %+v, %v", c.a, a, err)
		}
	}
}
