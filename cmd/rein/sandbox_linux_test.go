package main

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"rein/llm/llmtest"
)

// sandboxTrial is a trial in a repository, with one back end forced.
type sandboxTrial struct {
	*trial
	backend string
}

// sandboxMissing says why this machine lacks a back end, or is "". It asks the
// kernel and not rein, so that a broken back end fails and is not skipped.
var sandboxMissing = map[string]func() string{
	"namespaces": sync.OnceValue(func() string {
		if out, err := exec.Command("unshare", "-Urmpnf", "--mount-proc", "true").CombinedOutput(); err != nil {
			return fmt.Sprintf("unshare: %v %s", err, out)
		}
		return ""
	}),
	"landlock": func() string {
		const createRuleset, askVersion = 444, 1
		if version, _, errno := syscall.Syscall(createRuleset, 0, 0, askVersion); errno != 0 || version < 3 {
			return "the kernel has no Landlock of version 3"
		}
		return ""
	},
}

func sandboxEach(t *testing.T, test func(sandboxTrial)) {
	t.Parallel()
	for backend, missing := range sandboxMissing {
		t.Run(backend, func(tt *testing.T) {
			if why := missing(); why != "" {
				tt.Skip(why)
			}
			t := sandboxTrial{newTrial(tt), backend}
			t.settings("")
			t.sh("git init -q && echo one > file && git add file && git commit -qm first")
			test(t)
		})
	}
}

// settings writes the user's settings, with more members for the sandbox.
func (t sandboxTrial) settings(more string) {
	t.put("~/.config/rein/settings.json", `{"sandbox": {`+more+` "backend": "`+t.backend+`"}}`)
}

// scripts returns calls that run each text from a file, so that the sandbox
// alone stands in its way, and no permission rule.
func (t sandboxTrial) scripts(texts ...string) (calls []llmtest.Call) {
	for i, text := range texts {
		t.put(fmt.Sprint("../scripts/", i), text)
		calls = append(calls, bash(fmt.Sprint("bash ../scripts/", i)))
	}
	return calls
}

// shell runs each script in a step of its own, and returns the results' texts.
func (t sandboxTrial) shell(scripts ...string) []string { return t.shellWith(nil, scripts...) }

func (t sandboxTrial) shellWith(flags []string, scripts ...string) (texts []string) {
	t.Helper()
	for _, r := range t.tryWith(flags, t.scripts(scripts...)...) {
		texts = append(texts, r.Text)
	}
	return texts
}

// background starts rein on the scripts, with fifos through which they and the test take turns.
func (t sandboxTrial) background(flags []string, scripts ...string) *process {
	t.fifo("up")
	t.fifo("go")
	var replies []llmtest.Reply
	for _, c := range t.scripts(scripts...) {
		replies = append(replies, llmtest.Use(c))
	}
	t.model.Play(llmtest.Steps(replies...))
	return t.start(append([]string{"-p", "Do the task."}, flags...)...)
}

// TestSandboxAsAnOrdinaryUser runs the other tests again without root's rights.
func TestSandboxAsAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the tests are running as one")
	}
	t.Parallel()
	dir, err := os.MkdirTemp("", "nobody-")
	self, readErr := os.ReadFile("/proc/self/exe")
	if err != nil || readErr != nil {
		t.Fatal(err, readErr)
	}
	defer os.RemoveAll(dir)
	syscall.ForkLock.RLock() // a child that held the file open would keep it from being run
	err = cmp.Or(os.WriteFile(filepath.Join(dir, "test"), self, 0o755), os.Chown(dir, 65534, 65534))
	syscall.ForkLock.RUnlock()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), filepath.Join(dir, "test"), "-test.run=^TestSandbox", "-test.v")
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + dir, "REIN_TEST_TOOLCHAINS=" + os.Getenv("REIN_TEST_TOOLCHAINS")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	out, err := cmd.CombinedOutput()
	if t.Logf("%s", out); err != nil {
		t.Error(err)
	}
}

func TestSandboxLetsOrdinaryWorkRun(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		t.put("~/added/keep", "")
		got := t.shellWith([]string{"--add-dir", t.path("~/added")},
			`mkdir -p out/a && echo 'echo n=$((6*7))' > out/a/t && chmod +x out/a/t && mv out/a out/b && out/b/t && tar cf - out | tar xf - -C "$TMPDIR" && ls "$TMPDIR/out"`,
			`git add out && git commit -qm second && git checkout -qb topic && git log --format=%s && echo x > ~/added/new`,
			`cat <(echo piped) > /dev/stdout; head -c3 /dev/urandom | wc -c; printf '\xff' > $'\xfe'; sleep 600 & echo $! > pid`,
			`kill $(cat pid) && echo stopped; mkdir -p "$TMPDIR/ro/x" && chmod 500 "$TMPDIR/ro"`)
		equal(t.trial, strings.Join(got, "|"), "n=42\nb|second\nfirst|piped\n3|stopped")
		equal(t.trial, t.get("~/added/new")+t.get("\xfe"), "x\n\xff")
		equal(t.trial, t.sh(`ls -A . "$TMPDIR" | grep -av :$ | xargs`), ".git file out pid \xfe\n")
	})
}

func TestSandboxConfinesWrites(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		t.put("~/notes", "mine")
		t.sh("ln -s ../notes link")
		got := t.shell(`echo x > ~/notes`, `rm ~/notes; mv ~/notes .; echo x >> link; truncate -s0 link; ln ~/notes hard && echo x > hard; mkdir ~/new; true`,
			`chmod 600 ~/notes link; chown 1 link; exec 3<~/notes; chmod 600 /proc/self/fd/3; cp -p file copy && chown -h $UID link && chmod 604 copy`)
		t.has(got[0], "The sandbox may be the cause", "dangerouslyDisableSandbox")
		equal(t.trial, t.get("~/notes"), "mine")
		equal(t.trial, t.exists("~/new"), false)
		equal(t.trial, t.sh("stat -c %a:%u ~/notes copy"), fmt.Sprintf("644:%[1]d\n604:%[1]d\n", os.Geteuid()))
	})
}

func TestSandboxPassesOnNoOpenFile(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		outside, err := os.Create(t.path("~/log"))
		t.must(err)
		defer outside.Close()
		t.model.Play(llmtest.Steps(llmtest.Use(t.scripts("echo x >&5")...)))
		p := t.command("-p", "Do the task.")
		p.ExtraFiles = []*os.File{outside, outside, outside}
		t.must(p.Start())
		t.has(p.wait().exits(0).last().Result(), "Bad file descriptor")
	})
}

func TestSandboxNeverWritesToTheHome(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		t.dir = t.home
		t.try(bash(`bash -c 'echo x > .profile; echo x > plain'`))
		equal(t.trial, t.exists("~/.profile") || t.exists("~/plain"), false)
	})
}

func TestSandboxKeepsWhatWouldRunLater(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		t.put(".claude/settings.json", "{}")
		t.put("tools/hooks/pre-push", "mine")
		t.put("deep/.claude/settings.json", "{}")
		t.sh("git config core.hooksPath tools/hooks")
		const state = `find . -path ./.git/objects -prune -o -type f ! -name index -print | sort | xargs cksum; ls -A`
		before := t.sh(state)
		got := t.shell(
			`echo x > .git/hooks/pre-commit; git config core.fsmonitor x; echo x >> tools/hooks/pre-push; echo x > .claude/settings.json; rm -f .claude/*`,
			`mkdir .rein; echo new > .rein/settings.json; echo {} > .mcp.json; echo /elsewhere > .git/commondir; chmod 111 .rein`,
			`echo x > deep/.claude/settings.json`,
			`mv tools moved; mkdir -p tools/hooks; echo x > tools/hooks/pre-commit`)
		if t.backend == "namespaces" { // the pin went with the folder
			t.sh("rm -rf tools; mv moved tools")
		}
		t.sh("rm -rf moved")
		equal(t.trial, t.sh(state), before)
		t.has(got[1], "Set aside", ".git/commondir", ".mcp.json", ".rein/settings.json")
		t.has(got[2], map[string]string{"namespaces": "Read-only", "landlock": "Put back as before: deep/.claude/settings.json"}[t.backend])
		t.has(got[3], "tools/hooks/pre-commit")
		equal(t.trial, t.sh(`cat ~/.local/state/rein/projects/*/set-aside/*/project/.rein/settings.json`), "new\n")
	})
}

func TestSandboxLetsRepositoriesBeMadeButNotArmed(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		t.sh("rm -rf .git")
		got := t.shell(
			`git init -q && git config user.name A && git add file && git commit -qm first && git clone -q . sub && git worktree add -q tree`,
			`git config core.fsmonitor x; echo x > .git/hooks/pre-commit; git -C sub config core.pager x`,
			`rm -rf sub`)
		equal(t.trial, got[0], "New git repository inside the project: sub, tree.")
		t.has(got[1], " .git/config", ".git/hooks/pre-commit", "sub/.git/config")
		equal(t.trial, got[2], "(exit 0, no output)")
		equal(t.trial, t.sh(`git config user.name; git config core.fsmonitor || git -C tree log --format=%s; ls`), "A\nfirst\nfile\ntree\n")
	})
}

func TestSandboxLetsACloneKeepItsSubmodulesAndSettings(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		t.sh(`git config --global protocol.file.allow always; git clone -q . ../theirs; cd ../theirs
			git submodule add -q ~/project lib; echo {} > .mcp.json; git add -A; git commit -qm second`)
		equal(t.trial, t.shell(`git clone -q --recurse-submodules ../theirs copy`)[0], "New git repository inside the project: copy, copy/lib.")
		equal(t.trial, t.sh("git -C copy status -s; git -C copy/lib rev-parse --show-toplevel"), t.path("copy/lib")+"\n")
	})
}

func TestSandboxFindsNestedRepositoriesInALargeTree(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		t.sh("mkdir d{1..60}")
		e := t.play(llmtest.Use(t.scripts(`git init -q d7/x && git -C d7/x config core.fsmonitor x`)...))
		t.has(e.stderr, "New git repository inside the project: d7/x", "d7/x/.git/config")
		equal(t.trial, t.exists("d7/x/.git/config"), false)
	})
}

func TestSandboxCommitsInALinkedWorktree(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		t.sh("git worktree add -q ../linked; mkdir ../stray; cp ../linked/.git ../stray")
		main, pointer := t.dir, t.get("../linked/.git")
		t.dir = t.path("~/linked")
		got := t.shell(`echo two > file && git commit -qam second && git branch x && git branch -qD x 2>/dev/null`,
			`echo x > ../project/.git/hooks/pre-commit; echo 'gitdir: x' > .git; echo x > ../project/file`)
		equal(t.trial, got[0], "(exit 0, no output)")
		equal(t.trial, t.get(".git")+t.get(main+"/file")+t.get(main+"/.git/hooks/pre-commit"), pointer+"one\n")

		t.dir = t.path("~/stray") // it points at the repository, which knows nothing of it
		t.shell(`git branch stray`)
		equal(t.trial, t.exists(main+"/.git/refs/heads/stray"), false)
	})
}

func TestSandboxHidesKeys(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		files := []string{"~/.ssh/id_ed25519", "~/.aws/credentials", "~/.netrc", "~/.config/gh/hosts.yml", "~/.local/state/rein/other", "~/private/a", "~/x.pem"}
		for _, name := range files {
			t.put(name, "HIDDEN\n")
		}
		t.sh("mkdir ~/dotfiles; mv ~/.aws ~/.config/gh ~/dotfiles; ln -s dotfiles/.aws ~; ln -s ../dotfiles/gh ~/.config")
		t.put("~/.claude/settings.json", `{"env": {"X_TOKEN": "HIDDEN"}}`)
		t.put("~/.zshrc", "export ANTHROPIC_API_KEY="+testKey)
		t.put("~/.npmrc", "registry=http://mirror.test/\n//mirror.test/:_authToken=HIDDEN\n")
		t.put("~/.kube/config", "allowed\n")
		t.settings(`"passEnv": ["my_*"], "filesystem": {"denyRead": ["~/private", "~/*.pem"], "allowRead": ["~/.kube"]},`)
		t.setenv("GITHUB_TOKEN=HIDDEN", "PIP_INDEX_URL=https://me:HIDDEN@mirror.test/simple", "MY_TOKEN=passed")
		got := t.shell(
			"cat "+strings.Join(files, " ")+` ~/dotfiles/gh/* ~/.claude/settings.json ~/.zshrc ~/.npmrc; env`,
			`cat ~/.kube/config "$npm_config_userconfig"; echo $MY_TOKEN $PIP_INDEX_URL`,
			`cat /proc/$PPID/environ /proc/$PPID/task/*/environ 2>/dev/null | wc -c`)
		t.lacks(got[0], "HIDDEN", testKey)
		t.has(got[0], "The sandbox hides keys")
		equal(t.trial, got[1], "allowed\nregistry=http://mirror.test/\npassed https://mirror.test/simple")
		equal(t.trial, got[2], "0")
	})
}

func TestSandboxHidesAKeyInTheProjectOrSaysThatItCannot(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		t.put(".env", "ANTHROPIC_API_KEY="+testKey)
		e := t.play(llmtest.Use(t.scripts(`cat .env; git add -A; git status -s`)...))
		t.lacks(e.last().Result(), testKey, "A  .env")
		if t.backend == "landlock" {
			t.has(e.stderr, "No sandbox is in force", "Landlock cannot hide "+t.path(".env"))
		} else {
			t.has(e.last().Result(), ".env: Permission denied")
		}
	})
}

func TestSandboxEnforcesDeniedReads(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		t.sh("mkdir -p vault a/b; echo HIDDEN | tee vault/x > a/b/c.pem; git add vault; git commit -qm vault")
		got := t.shellWith([]string{"--disallowedTools", "Read(./vault/**) Read(**/*.pem)"}, `cat vault/x a/b/c.pem; echo two > file; git commit -qam second`)[0]
		t.lacks(got, "HIDDEN")
		if equal(t.trial, t.sh("git ls-tree -r --name-only HEAD"), "file\nvault/x\n"); t.backend == "namespaces" {
			t.has(got, "what a rule denies")
			equal(t.trial, t.sh("git log -1 --format=%s"), "second\n")
		}
	})
}

func TestSandboxFollowsTheUsersChanges(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		calls := t.scripts(`true`, `git config user.name; git config core.pager x; cat ~/.aws/key ~/later`)
		t.model.Play(func(r *llmtest.Request) llmtest.Reply {
			if len(r.Results) > 0 && !t.exists("~/later") { // while the model thinks
				t.sh(`git config core.editor mine; git config --global user.name New; mkdir ~/.aws; echo HIDDEN > ~/.aws/key; echo readable > ~/later; echo {} > .mcp.json`)
			}
			return llmtest.Steps(llmtest.Use(calls[0]), llmtest.Use(calls[1]))(r)
		})
		got := t.rein("-p", "Do the task.").exits(0).last().Result()
		t.has(got, "New\n", "readable")
		t.lacks(got, "HIDDEN")
		equal(t.trial, t.sh(`git config core.editor; git config core.pager || cat .mcp.json`), "mine\n{}\n")
	})
}

func TestSandboxKeepsCachesApart(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		t.put("~/.cache/tool/entry", "user's\n")
		const entry = `d="${XDG_CACHE_HOME:-$HOME/.cache}/tool"; mkdir -p "$d"; `
		t.shell(entry + `echo sandbox > "$d/entry"`)
		equal(t.trial, t.shell(entry + `cat "$d/entry"`)[0], "sandbox")
		equal(t.trial, t.get("~/.cache/tool/entry"), "user's\n")
	})
}

func TestSandboxGivesATmpOfItsOwn(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		dir, err := os.MkdirTemp("/tmp", "host-")
		t.must(err)
		defer os.RemoveAll(dir)
		t.put(dir+"/log", "first\n")
		p := t.background(nil, `cat `+dir+`/log; echo > up; cat go`, `cat `+dir+`/log; echo own > `+dir+`.own && cat `+dir+`.own`)
		t.await("up")
		t.sh(`echo second > ` + dir + `/new; mv ` + dir + `/new ` + dir + `/log; : > go`)
		got := p.wait().exits(0).last().Result()
		if t.has(got, "second"); t.backend == "namespaces" {
			equal(t.trial, got, "second\nown")
		}
		equal(t.trial, t.exists(dir+".own"), false)
	})
}

// sandboxServe is what TestSandboxServer runs as, inside the sandbox.
const sandboxServe = "REIN_TEST_SERVE"

// TestSandboxServer is no test, but a program for the others to run: it serves
// on a port and on a socket file, or fetches from one.
func TestSandboxServer(t *testing.T) {
	switch path, isClient := strings.CutPrefix(os.Getenv(sandboxServe), "get "); {
	case path == "":
		t.Skip("only other tests run it")
	case isClient:
		if conn, err := net.Dial("unix", path); err == nil {
			_, _ = io.WriteString(conn, "GET / HTTP/1.0\n\n")
			_, _ = io.Copy(os.Stdout, conn)
		}
		return
	}
	port, err := net.Listen("tcp", ":0")
	file, fileErr := net.Listen("unix", "own.sock")
	if err := cmp.Or(err, fileErr, os.WriteFile("port", fmt.Append(nil, port.Addr().(*net.TCPAddr).Port), 0o600), os.WriteFile("ready", nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	answer := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "own server") })
	go http.Serve(file, answer) //nolint:errcheck // It serves until it is killed.
	t.Fatal(http.Serve(port, answer))
}

func (t sandboxTrial) program(job string) string {
	self, err := os.Executable()
	t.must(err)
	return fmt.Sprintf("%s=%q %q -test.run='^TestSandboxServer$'", sandboxServe, job, self)
}

// sandboxGet is bash for fetching the page at a port of 127.0.0.1.
func sandboxGet(port any) string {
	return fmt.Sprintf(`exec 3<>/dev/tcp/127.0.0.1/%v && printf 'GET / HTTP/1.0\r\n\r\n' >&3 && cat <&3`, port)
}

func TestSandboxServersWorkAcrossCommandsAndFromOutside(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		t.fifo("ready")
		p := t.background(nil, t.program("serve")+" >log 2>&1 & cat ready", sandboxGet("$(cat port)"), t.program("get own.sock"), "echo > up; cat go")
		t.await("up")
		t.has(t.sh(sandboxGet("$(cat port)")), "own server")
		t.put("go", "")
		requests := p.wait().exits(0).requests
		t.has(requests[2].Result(), "own server")
		t.has(requests[3].Result(), "own server")
	})
}

func TestSandboxReachesTheHostOnlyWithLeave(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		var reached atomic.Int32
		answer := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { reached.Add(1); fmt.Fprint(w, "database") })
		server := httptest.NewServer(answer)
		defer server.Close()
		for _, path := range []string{"~/host.sock", "host.sock"} {
			socket, err := net.Listen("unix", t.path(path))
			t.must(err)
			defer socket.Close()
			go http.Serve(socket, answer) //nolint:errcheck // It ends with the socket.
		}
		port := server.Listener.Addr().(*net.TCPAddr).Port
		got := t.shell(sandboxGet(port), t.program("get ../host.sock"), t.program("get host.sock"))
		t.has(got[0], fmt.Sprint("The sandbox blocked a connection to localhost:", port))
		t.has(got[1], "The sandbox blocked a connection to the socket "+t.path("~/host.sock"))
		equal(t.trial, reached.Load(), 0)
		t.has(t.shellWith([]string{fmt.Sprint("--allow-net=localhost:", port)}, sandboxGet(port))[0], "database")
	})
}

func TestSandboxReachesApprovedHostsThroughTheUsersProxy(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "fetched ", r.URL) }))
		defer upstream.Close()
		t.setenv("HTTP_PROXY=" + upstream.URL)
		fetch := func(url string) string {
			return `login=${http_proxy#http://}; exec 3<>/dev/tcp/127.0.0.1/${http_proxy##*:}
				printf 'GET ` + url + ` HTTP/1.0\r\nProxy-Authorization: Basic %s\r\n\r\n' $(printf %s ${login%@*} | base64) >&3; cat <&3`
		}
		got := t.shellWith([]string{"--allow-net=good.test"}, fetch("http://good.test/a"), fetch("http://other.test/a"))
		t.has(got[0], "fetched http://good.test/a")
		t.has(got[1], "403 Forbidden", "The sandbox blocked a connection to other.test:80")
	})
}

func TestSandboxEndsEveryDescendantWithRein(t *testing.T) {
	for name, flags := range map[string][]string{"confined": nil, "bypass": {"--dangerously-skip-permissions"}} {
		t.Run(name, func(t *testing.T) {
			sandboxEach(t, func(t sandboxTrial) {
				t.fifo("held")
				p := t.background(flags, `(setsid bash -c 'exec 3>held; echo > up; sleep 600' &); sleep 600`)
				go func() { t.await("up"); _ = p.Process.Kill() }()
				t.await("held") // returns once its last writer is dead
				equal(t.trial, p.wait().code, -1)
			})
		})
	}
}

func TestSandboxEndsWhatWasLetOutWithRein(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		t.fifo("held")
		t.put("~/hook", `(setsid bash -c 'exec 3>held; echo > up; sleep 200' &); sleep 200`)
		t.put("~/.claude/settings.json", `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "bash ~/hook"}]}]}}`)
		p := t.background(nil, "true")
		go func() { t.await("up"); _ = p.Process.Kill() }()
		t.await("held") // returns once its last writer is dead
		equal(t.trial, p.wait().code, -1)
	})
}

func TestSandboxExplainsWhatWouldMislead(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		if t.backend != "namespaces" {
			t.Skip("only there are /tmp and git's config not the host's")
		}
		dir, err := os.MkdirTemp("/tmp", "host-")
		t.must(err)
		defer os.RemoveAll(dir)
		results := t.try(bash("echo x > "+dir+"/log"), call("Read", args{"file_path": dir + "/log"}), bash("git branch a; git branch -m a b"))
		t.has(results[1].Text, "a /tmp of their own")
		t.has(results[2].Text, "all the same")
		t.lacks(results[2].Text, "dangerouslyDisableSandbox")
	})
}

func TestSandboxCanBeLeftWithApproval(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		calls := t.scripts(`sleep 600 &`, `git config core.editor mine; echo x > ~/outside`, `true`)
		calls[1].Input.(args)["dangerouslyDisableSandbox"] = true
		t.try(calls[1])
		equal(t.trial, t.exists("~/outside"), false)
		t.put("~/.claude/settings.json", `{"hooks": {"PermissionRequest": [{"hooks": [{"type": "command",
			"command": "echo '{\"hookSpecificOutput\": {\"hookEventName\": \"PermissionRequest\", \"decision\": {\"behavior\": \"allow\"}}}'"}]}]}}`)
		t.try(calls...)
		equal(t.trial, t.sh("git config core.editor; cat ~/outside"), "mine\nx\n")
	})
}

func TestSandboxSaysOnceThatItIsOff(tt *testing.T) {
	t := newTrial(tt)
	t.setenv("GITHUB_TOKEN=HIDDEN")
	flags := []string{"--settings", `{"sandbox": {"backend": "seatbelt"}}`, "--allowedTools", "Bash(bash s.sh)"}
	t.put("s.sh", "echo x > ~/outside; env")
	e := t.playWith(flags, llmtest.Use(bash("touch a")), llmtest.Use(bash("touch b")))
	equal(t, strings.Count(e.stderr, "No sandbox is in force"), 1)
	t.has(e.stderr, "seatbelt failed")
	equal(t, t.exists("a") || t.exists("b"), false)

	t.lacks(t.tryWith(flags, bash("bash s.sh"))[0].Text, "HIDDEN")
	equal(t, t.get("~/outside"), "x\n")
}

func TestSandboxRefusesBadSettings(tt *testing.T) {
	t := newTrial(tt)
	for settings, want := range map[string]string{
		`{"backend": "docker"}`:             "must be one of auto, namespaces",
		`{"passEnv": ["A["]}`:               `sandbox.passEnv in the settings has "A["`,
		`{"enabled": "no"}`:                 "sandbox.enabled must be true or false",
		`{"filesystem": {"denyRead": "x"}}`: "denyRead must be a list",
	} {
		t.has(t.rein("-p", "Hi", "--settings", `{"sandbox": `+settings+`}`).exits(1).stderr, want)
	}
}
