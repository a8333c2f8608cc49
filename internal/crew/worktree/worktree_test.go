package worktree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"rein/internal/config"
	"rein/internal/workspace"
)

// rig is a repository in a throw-away home whose git knows no user.
type rig struct {
	testing.TB
	*Repo
	home, dir string
	env       []string
}

const firstCommit = `seq 1 20 >a; echo b >b; mkdir d; echo c >d/c; printf '*.log\n.env\nout/\nnode_modules\n' >.gitignore; git add .; git commit -qm first`

func newRig(t testing.TB, script, settings string) *rig {
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	home := workspace.Real(t.TempDir())
	r := &rig{TB: t, home: home, dir: filepath.Join(home, "my project"), env: []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}}
	r.must(os.Mkdir(r.dir, 0o755))
	r.sh(r.dir, "git init -q -b main; "+script)
	r.Repo = r.open(settings)
	return r
}

// open is another process's view of the repository.
func (r *rig) open(settings string) *Repo {
	cfg, err := config.Load(config.Options{Dir: r.dir, Env: r.env, Settings: `{"worktree": {` + settings + `}}`})
	r.must(err)
	repo, err := Open(cfg, func(path string) bool { return !strings.Contains(filepath.Base(path), "secret") })
	r.must(err)
	r.Cleanup(func() { repo.Close() })
	return repo
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) sh(dir, script string) string {
	r.Helper()
	cmd := exec.CommandContext(r.Context(), "bash", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(slices.Clip(r.env), "GIT_AUTHOR_NAME=T", "GIT_COMMITTER_NAME=T", "EMAIL=t@example.com")
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (r *rig) is(got, want any) {
	r.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.Errorf("got %q, want %q", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (r *rig) has(got any, part string) {
	r.Helper()
	if !strings.Contains(fmt.Sprint(got), part) {
		r.Errorf("%q is missing from %q", part, fmt.Sprint(got))
	}
}

func (r *rig) text(s string, err error) string {
	r.Helper()
	r.must(err)
	return s
}

// tree makes a worktree of the checkout as it stands, and runs a script in it.
func (r *rig) tree(name, script string) *Tree {
	r.Helper()
	t, err := r.Create(r.Context(), name, r.text(r.Snapshot(r.Context())))
	r.must(err)
	r.sh(t.Dir, script)
	return t
}

func (r *rig) conflict(err error) *Conflict {
	r.Helper()
	c, ok := errors.AsType[*Conflict](err)
	if !ok {
		r.Fatalf("got %v, want a conflict", err)
	}
	return c
}

func (r *rig) apply(base, tip string) error {
	c, err := r.Prepare(r.Context(), base, tip)
	if err != nil {
		return err
	}
	return c.Apply(r.Context())
}

const (
	usersGit = "cksum .git/index .git/HEAD; git for-each-ref refs/heads/main refs/stash"
	files    = `find . -name .git -prune -o -type l -printf '%p -> %l\n' -o -type f -executable -printf '%p x\n' -exec cksum {} + -o -type f -exec cksum {} + | sort`
)

func TestAWorktreeStartsFromTheCheckoutAsItStands(t *testing.T) {
	r := newRig(t, firstCommit+`; echo s >b; git stash -q; echo staged >b; git add b; echo unstaged >>b; rm -r d; ln -s a d
		printf 'x\r\n' >'ü "new"
line'; echo 'exit 0' >run; chmod +x run; echo n >intent; git add -N intent; echo d >./-dash`, "")
	before := r.sh(r.dir, usersGit)
	tree := r.tree("One", "test -z \"$(git status --porcelain)\"")
	r.is(r.sh(tree.Dir, files), r.sh(r.dir, files))
	r.is(r.sh(r.dir, usersGit), before)
	r.is(r.sh(tree.Dir, "git branch --show-current; git rev-parse HEAD~"), "rein/one/work\n"+r.sh(r.dir, "git rev-parse HEAD"))
}

func TestACleanCheckoutIsItsOwnSnapshot(t *testing.T) {
	r := newRig(t, firstCommit+"; touch a; echo x >x.log", "")
	r.is(r.text(r.Snapshot(t.Context())), r.sh(r.dir, "git rev-parse HEAD"))
}

func TestARepositoryWithNoCommit(t *testing.T) {
	r := newRig(t, "echo 1 >a", "")
	tree := r.tree("w", "echo 2 >>a")
	r.must(r.apply(tree.Base, r.text(tree.Commit(t.Context(), "more"))))
	r.is(r.sh(r.dir, "cat a; git status --porcelain; git rev-parse -q --verify HEAD || echo unborn"), "1\n2\n?? a\nunborn")
}

func TestWhatMayNotBeReadStaysBehind(t *testing.T) {
	r := newRig(t, "echo old >secret1; "+firstCommit+`; echo KEY >secret1; echo KEY >secret2; echo KEY >secret.log
		echo e >.env; echo l >d/x.log; echo l >y.log; mkdir -p out/sub .claude; echo o >out/sub/o; echo .claude >>.git/info/exclude; echo h >.claude/hook`,
		`"copy": [" .env ", "out/", "d/*.log", "secret.log", "missing", ""]`)
	tree := r.tree("w", "true")
	r.is(r.sh(tree.Dir, "cat secret*; git ls-files -oi --exclude-standard; git log -p | grep -c KEY || true"), "old\n.claude/hook\n.env\nd/x.log\nout/sub/o\n0")
	r.is(r.text(tree.Remove(t.Context())), "") // copies are no work
}

func TestManyAtOnce(t *testing.T) {
	r := newRig(t, firstCommit, "")
	base := r.text(r.Snapshot(t.Context()))
	var makers sync.WaitGroup
	faults := make([]error, 12)
	for i := range faults {
		repo := r.open("")
		makers.Go(func() { _, faults[i] = repo.Create(t.Context(), fmt.Sprint("w", i/2), base) })
	}
	makers.Wait()
	r.is(len(slices.DeleteFunc(slices.Clone(faults), func(err error) bool { return !errors.Is(err, fs.ErrExist) })), 6)
	r.is(r.sh(r.dir, `git worktree list --porcelain | sed -n 's/^worktree //p' | while read -r d; do cat "$d/b"; done | wc -l`), 7)
}

func TestNames(t *testing.T) {
	r := newRig(t, firstCommit+"; git branch rein/mine/x", "")
	for _, name := range []string{"", "..", "a/b", "-f", "a b", "x.lock", strings.Repeat("a", 65)} {
		_, err := r.Create(t.Context(), name, "HEAD")
		r.has(err, "cannot name a worktree")
	}
	_, err := r.Create(t.Context(), "mine", "HEAD")
	r.has(err, "the branch rein/mine/x")
	_, err = r.Create(t.Context(), "bad", strings.Repeat("1", 40))
	r.has(err, "cannot be made")
	trees, err := r.List()
	r.is(fmt.Sprint(trees, err), "[] <nil>")
}

func FuzzSlug(f *testing.F) {
	f.Add("--Fix the README, 你好")
	f.Fuzz(func(t *testing.T, text string) {
		if name, err := checkName(Slug(text) + "-abcdef"); err != nil || name != Slug(text)+"-abcdef" {
			t.Error(name, err)
		}
	})
}

func TestFindAfterACrash(t *testing.T) {
	r, ctx := newRig(t, firstCommit, ""), t.Context()
	locked := r.tree("locked", `echo work >b; touch "$(git rev-parse --git-dir)/index.lock"`)
	deleted := r.tree("deleted", "echo work >b; git commit -qam work")
	half := r.tree("half", "rm a")
	half.Whole = false
	r.must(errors.Join(half.save(), os.RemoveAll(deleted.Dir), r.Close()))

	next := r.open("")
	for _, tree := range []*Tree{locked, deleted, half} {
		found, err := next.Find(ctx, tree.Name)
		r.must(err)
		r.text(found.Commit(ctx, "all"))
	}
	r.is(r.sh(r.dir, "git show rein/locked/work:b rein/deleted/work:b; git diff main rein/half/work; git worktree list | wc -l"), "work\nwork\n4")
	if _, err := next.Find(ctx, "other"); !errors.Is(err, ErrNotFound) {
		t.Error(err)
	}
}

func TestRebaseAndLand(t *testing.T) {
	r, ctx := newRig(t, firstCommit, ""), t.Context()
	one, two := r.tree("one", "sed -i 1s/.*/one/ a; git mv b moved"), r.tree("two", "sed -i 20s/.*/two/ a; git commit -qam 'Say two'; echo more >>b")
	const landed = "rein/team/landed"
	base := one.Base
	r.must(r.Advance(ctx, landed, "", base))
	first := r.text(one.Rebase(ctx, base))
	r.must(r.Advance(ctx, landed, base, first))
	second := r.text(two.Rebase(ctx, first))
	r.is(r.Advance(ctx, landed, base, second), landed+": the branch has moved")
	r.must(r.Advance(ctx, landed, first, second))
	r.is(r.text(r.Tip(ctx, landed)), second)
	r.is(r.sh(two.Dir, "git status --porcelain; sed -n '1p;$p' a; cat moved; git log --format=%s"), "one\ntwo\nb\nmore\nSay two\nWork in one\nfirst")
	r.is(r.text(two.Rebase(ctx, second)), second)
	r.is(r.text(one.Rebase(ctx, second)), second) // as after a crash that followed its landing
	r.has(r.text(r.Diff(ctx, first, second)), "+two")
	r.has(r.Advance(ctx, "main", base, second), "not one of rein's branches")
	r.must(r.Advance(ctx, landed, second, ""))
	r.is(r.text(r.Tip(ctx, landed)), "")
}

func TestAConflictGoesBackToItsAuthor(t *testing.T) {
	r, ctx := newRig(t, "echo 'b -diff' >.gitattributes; "+firstCommit, ""), t.Context()
	tip := r.text(r.tree("one", "echo one >b; rm d/c").Commit(ctx, "one"))
	two := r.tree("two", "echo two >b; echo two >d/c; echo new >n")
	_, err := two.Rebase(ctx, tip)
	c := r.conflict(err)
	r.is(c.Paths, "[b d/c]")
	r.has(c, "d/c deleted in what has landed and modified in your work")
	r.has(c, "b:1, b:5")
	r.is(r.sh(two.Dir, "sed -n '2,4p' b"), "one\n=======\ntwo")

	two, err = r.open("").Find(ctx, "two")
	r.must(err)
	_, err = two.Rebase(ctx, tip)
	r.is(r.conflict(err).Paths, "[b]")
	r.sh(two.Dir, "echo both >b")
	commit := r.text(two.Rebase(ctx, tip))
	r.is(r.sh(r.dir, fmt.Sprintf("git merge-base --is-ancestor %s %s; git show %[2]s:b %[2]s:n", tip, commit)), "both\nnew")
}

func TestAnUnfinishedMergeIsNotCommitted(t *testing.T) {
	r := newRig(t, firstCommit, "")
	r.tree("one", "echo one >b; git commit -qam one")
	two := r.tree("two", "echo two >b; git commit -qam two; ! git merge rein/one/work")
	_, err := two.Commit(t.Context(), "")
	r.has(r.conflict(err), "git merge --continue")
	r.must(two.Restart(t.Context(), "next", two.Base))
	r.is(r.sh(two.Dir, "git status --porcelain; cat b"), "b")
}

func TestRestartLosesNothing(t *testing.T) {
	r, ctx := newRig(t, firstCommit, ""), t.Context()
	tip := r.text(r.tree("one", "echo one >b").Commit(ctx, "one"))
	two := r.tree("two", "echo draft >n; echo built >x.log")
	r.must(two.Restart(ctx, "task-2", tip))
	r.is(r.sh(two.Dir, "git branch --show-current; cat b x.log; git status --porcelain; git show rein/two/work:n; test ! -e n"), "rein/two/task-2\none\nbuilt\ndraft")
	r.is(r.text(two.Remove(ctx, tip)), "commits on rein/two/work")
	r.must(two.Restart(ctx, "work", tip))
	r.is(r.sh(two.Dir, "cat n b"), "draft\nb")
}

func TestApplyKeepsWhatTheUserDidMeanwhile(t *testing.T) {
	r, ctx := newRig(t, firstCommit+"; echo draft >n", ""), t.Context()
	tree := r.tree("w", "sed -i 1s/.*/team/ a; rm -r d b; echo file >d; mkdir b; echo x >b/x; echo more >>n")
	tip := r.text(tree.Commit(ctx, "work"))
	r.sh(r.dir, "sed -i 10s/.*/committed/ a; git commit -qam user; sed -i 15s/.*/staged/ a; git add a; echo u >u")
	before := r.sh(r.dir, usersGit)
	c, err := r.Prepare(ctx, tree.Base, tip)
	r.must(err)
	r.is(strings.ReplaceAll(strings.Join(c.Paths, " "), r.dir+"/", ""), "a b b/x d d/c n")
	r.sh(r.dir, "sed -i 20s/.*/late/ a")
	r.must(c.Apply(ctx))
	r.is(r.sh(r.dir, "grep '[a-z]' a; cat d b/x n u"), "team\ncommitted\nstaged\nlate\nfile\nx\ndraft\nmore\nu")
	r.is(r.sh(r.dir, usersGit), before)
	c, err = r.Prepare(ctx, tree.Base, tip)
	r.is(fmt.Sprint(c.Paths, err), "[] <nil>")
}

func TestApplyOverwritesNothing(t *testing.T) {
	for name, c := range map[string]struct{ work, user string }{
		"same line":        {"echo w >b", "echo u >b"},
		"deleted":          {"rm b", "echo u >b"},
		"both new":         {"echo w >n", "echo u >n"},
		"ignored":          {"echo w >x.log; git add -f x.log", "echo u >x.log"},
		"ignored above":    {"mkdir x.log; echo w >x.log/f; git add -f x.log", "echo u >x.log"},
		"ignored below":    {"rm -r d; echo w >d", "echo u >d/x.log"},
		"unreadable":       {"echo w >secret", "echo user >secret"},
		"assumed the same": {"echo w >b", "git update-index --assume-unchanged b; echo user >b"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "echo s >secret; "+firstCommit, "")
			tree := r.tree("w", "echo fine >>a; "+c.work)
			before := r.sh(r.dir, c.user+"; "+files)
			_ = r.conflict(r.apply(tree.Base, r.text(tree.Commit(t.Context(), ""))))
			r.is(r.sh(r.dir, files), before)
		})
	}
}

func TestAConflictWithTheUserIsMendedInAWorktree(t *testing.T) {
	r, ctx := newRig(t, firstCommit, ""), t.Context()
	tree := r.tree("w", "echo w >b; echo n >n")
	r.sh(r.dir, "echo u >b")
	base := r.text(r.Rebased(ctx, tree.Base))
	_, err := tree.Rebase(ctx, base)
	r.is(r.conflict(err).Paths, "[b]")
	r.sh(tree.Dir, "echo both >b")
	r.must(r.apply(base, r.text(tree.Rebase(ctx, base))))
	r.is(r.sh(r.dir, "cat b n"), "both\nn")
}

func TestOnlyWhatHasLandedIsRemoved(t *testing.T) {
	const commit = "echo w >b; git commit -qam w"
	for name, c := range map[string]struct{ work, user, kept string }{
		"nothing":       {"true", "true", ""},
		"caches":        {"mkdir -p node_modules/x; touch node_modules/x/y; chmod 500 node_modules/x", "true", ""},
		"untracked":     {"echo w >n", "true", "uncommitted changes to n"},
		"staged":        {"git rm -q b", "true", "uncommitted changes to b"},
		"commit":        {commit, "true", "commits on rein/w/work"},
		"detached":      {"git checkout -q --detach; " + commit, "true", "commits on its HEAD"},
		"ignored":       {"mkdir out; echo w >out/report", "true", "files outside git: out/"},
		"nested":        {"git init -q sub; touch sub/f", "true", "files outside git: sub/"},
		"merged":        {commit, "git merge -q rein/w/work; echo later >b", ""},
		"squashed":      {commit, "git merge -q --squash rein/w/work", ""},
		"copied":        {"echo w >b", "echo w >b", ""},
		"partly copied": {commit + "; echo w >n", "echo w >b", "uncommitted changes to n"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, firstCommit, "")
			tree := r.tree("w", c.work)
			r.sh(r.dir, c.user)
			r.is(r.text(tree.Remove(t.Context())), c.kept)
			if r.is(exists(tree.Dir), c.kept != ""); c.kept == "" {
				r.is(r.sh(r.dir, "git worktree list | wc -l; git branch --list 'rein/*'; git fsck --no-dangling"), 1)
			}
		})
	}
}

func TestAWorktreeInUseStays(t *testing.T) {
	r := newRig(t, firstCommit, "")
	r.tree("w", "true")
	trees, err := r.open("").List()
	r.must(err)
	r.is(r.text(trees[0].Remove(t.Context())), errInUse)
	r.must(r.Close())
	r.is(r.text(trees[0].Remove(t.Context())), "")
}

// The repository is set up as people do, to run scripts from the tree.
func TestGitRunsNothingFromTheTree(t *testing.T) {
	r, ctx := newRig(t, `printf '#!/bin/sh\necho "$0" >>~/ran; cat\n' >tool; chmod +x tool; mkdir hooks
		for h in pre-commit post-checkout post-index-change reference-transaction; do cp tool hooks/$h; done
		echo '* filter=f merge=m diff=d' >.gitattributes; `+firstCommit+`; git init -q ../other
		for k in core.fsmonitor filter.f.clean filter.f.smudge merge.m.driver diff.d.textconv diff.external gpg.program; do git config $k ./tool; done
		git config core.hooksPath hooks; git config commit.gpgSign true; echo dirty >>b`, ""), t.Context()
	tip := r.text(r.tree("one", "sed -i 1s/.*/one/ a").Commit(ctx, ""))
	two := r.tree("two", `sed -i 20s/.*/two/ a; echo "gitdir: $HOME/other/.git" >.git`)
	tip = r.text(two.Rebase(ctx, tip))
	r.has(r.text(r.Diff(ctx, r.sh(r.dir, "git rev-parse HEAD"), tip)), "+two")
	r.must(r.apply(r.sh(r.dir, "git rev-parse "+tip+"~2"), tip))
	r.is(r.text(two.Remove(ctx)), "")
	r.is(r.sh(r.dir, "sed -n '1p;$p' a; test ! -e ~/ran; ls ../other/.git/objects"), "one\ntwo\ninfo\npack")
	r.sh(r.dir, "git hash-object a; test -e ~/ran") // so the scripts do work
}

func TestGitDoesNotEnterANestedRepository(t *testing.T) {
	r := newRig(t, firstCommit, "")
	tree := r.tree("w", `git init -q sub; cd sub; echo '* filter=f' >.gitattributes; git add .; git commit -qm s; cd ..; git add sub 2>&1
		git -C sub config filter.f.clean 'touch ~/ran; cat'; touch -d yesterday sub/.gitattributes`)
	r.text(tree.Commit(t.Context(), ""))
	r.has(r.text(tree.Remove(t.Context())), "files outside git: sub/")
	r.sh(tree.Dir, "test ! -e ~/ran; git status; test -e ~/ran")
}

func TestARequiredFilterIsNotSkipped(t *testing.T) {
	r := newRig(t, firstCommit+"; echo 'n filter=f' >.gitattributes; echo plain >n; git config filter.f.clean rev; git config filter.f.required true", "")
	_, err := r.Snapshot(t.Context())
	r.has(err, "rein runs no filter but Git LFS's")
}

func TestTheUsersBranchIsNotMovedThroughAPointer(t *testing.T) {
	r := newRig(t, firstCommit, "")
	before := r.sh(r.dir, "echo mine >~/file; "+usersGit)
	tree := r.tree("w", `echo w >b; git symbolic-ref refs/heads/rein/w/work refs/heads/main; git symbolic-ref HEAD refs/heads/main
		ln -sf ~/file "$(git rev-parse --git-dir)/logs/HEAD"`)
	r.text(tree.Commit(t.Context(), ""))
	r.is(r.sh(r.dir, usersGit), before)
	r.is(r.sh(tree.Dir, "cat ~/file; git branch --show-current; git show HEAD:b"), "mine\nrein/w/work\nw")
}

func TestNoLinkInTheRepositoryLeadsRemovalElsewhere(t *testing.T) {
	r := newRig(t, firstCommit+"; mkdir ~/code; echo mine >~/code/file; ln -s file ~/code/link", "")
	tree := r.tree("code", "echo w >b")
	r.sh(r.dir, "rm -r .git/logs/refs/heads/rein; ln -s ~ .git/logs/refs/heads/rein")
	_, err := tree.Commit(t.Context(), "")
	r.has(err, "symbolic link")
	r.must(tree.Discard(t.Context()))
	r.is(r.sh(r.home, "cat code/*"), "mine\nmine")
}

func TestBadSettings(t *testing.T) {
	r := newRig(t, "true", "")
	for settings, want := range map[string]string{
		`"copy": ["../x"]`: "inside the project", `"copy": ["[a"]`: "inside the project", `"copy": ".env"`: "must be a list",
		`"setup": ["x"]`: "must be a string", `"setupTimeoutSeconds": 0`: "more than 0",
	} {
		cfg, err := config.Load(config.Options{Dir: r.dir, Env: r.env, Settings: `{"worktree": {` + settings + `}}`})
		r.must(err)
		_, err = ReadSettings(cfg)
		r.has(err, want)
	}
}

func BenchmarkWorktree(b *testing.B) {
	r, ctx := newRig(b, "for d in $(seq 20); do mkdir $d.d; for f in $(seq 50); do seq $d $f 999 >$d.d/$f; done; done; "+firstCommit+"; echo dirty >b; sleep 1; git status", ""), b.Context()
	tree := r.tree("w", "true")
	base, n := tree.Base, 0
	for name, do := range map[string]func(){
		"snapshot": func() { r.text(r.Snapshot(ctx)) },
		"create and discard": func() {
			t, err := r.Create(ctx, "x", base)
			r.must(err)
			r.must(t.Discard(ctx))
		},
		"restart and rebase": func() {
			n++
			tip := r.text(r.Tip(ctx, tree.Branch))
			r.must(errors.Join(tree.Restart(ctx, fmt.Sprint(n), base), os.WriteFile(filepath.Join(tree.Dir, fmt.Sprint("n", n)), nil, 0o644)))
			base = tip
			r.text(tree.Rebase(ctx, tip))
		},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				do()
			}
		})
	}
}

func TestLFSFilesStayPointersInCommits(t *testing.T) {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		t.Skip("needs git-lfs")
	}
	r := newRig(t, "git lfs install; git lfs track '*.bin'; echo old >x.bin; "+firstCommit+"; echo draft >y.bin", "")
	tree := r.tree("w", "cat x.bin y.bin >z.bin")
	tip := r.text(tree.Commit(t.Context(), ""))
	r.has(r.sh(r.dir, "git show "+tip+":z.bin"), "oid sha256:")
	r.must(r.apply(tree.Base, tip))
	r.is(r.sh(r.dir, "cat z.bin"), "old\ndraft")
}

func TestApplyThatFailsHalfwayPutsTheFilesBack(t *testing.T) {
	r := newRig(t, firstCommit, "")
	tree := r.tree("w", `echo more >>a; rm b; echo new >c; echo z >z; echo 'z filter=f' >.gitattributes`)
	tip := r.text(tree.Commit(t.Context(), ""))
	before := r.sh(r.dir, "git config filter.f.smudge rev; git config filter.f.required true; "+files) // so the last file cannot be written
	r.sh(r.dir, "ln a ../same")
	r.has(r.apply(tree.Base, tip), "filter")
	r.is(r.sh(r.dir, files), before)
	r.is(r.sh(r.dir, "test a -ef ../same; find .git -name 'rein-*'"), "") // so that took no room on the disk
}

func TestApplyKeepsTheCheckoutsLineEndings(t *testing.T) {
	r := newRig(t, `git config core.autocrlf true; printf 'a\r\nb\r\n' >crlf; `+firstCommit, "")
	tree := r.tree("w", `printf 'c\r\n' >>crlf`)
	r.must(r.apply(tree.Base, r.text(tree.Commit(t.Context(), ""))))
	r.is(r.sh(r.dir, "cat crlf"), "a\r\nb\r\nc")
}

func TestInACheckoutThatIsASparseWorktree(t *testing.T) {
	r := newRig(t, firstCommit+"; git worktree add -q ../linked; cd ../linked; git sparse-checkout set none; echo u >b", "")
	r.dir = filepath.Join(r.home, "linked")
	r.Repo = r.open("")
	tree := r.tree("w", "echo w >>b")
	r.must(r.apply(tree.Base, r.text(tree.Commit(t.Context(), ""))))
	r.is(r.sh(r.dir, "cat b; git show rein/w/work:d/c; git status --porcelain; test ! -e d"), "u\nw\nc\n M b")
}

// Whatever the two sides do, each file ends as the side that changed it has it,
// or else nothing is written.
func TestApplyIsAllOrNothing(t *testing.T) {
	r, ctx := newRig(t, "for f in 0 1 2; do echo old >$f; done; git add .; git commit -qm first", ""), t.Context()
	tree := r.tree("w", "true")
	outcomes := map[bool]bool{}
	type pair struct{ work, user string }
	set := func(dir string, file int, content string) {
		path := filepath.Join(dir, fmt.Sprint(file))
		if r.must(os.RemoveAll(path)); content != "" {
			r.must(os.WriteFile(path, []byte(content), 0o644))
		}
	}
	for seed := range 8 { // each runs a score of programs, so not rapid's hundred
		var before, want []string
		clash := false
		for file, base := range []string{"old\n", "old\n", "old\n", ""} {
			state := rapid.SampledFrom([]string{base, base, "", "one\n", "two\x00"})
			p := pair{state.Example(100*seed + 2*file), state.Example(100*seed + 2*file + 1)}
			set(tree.Dir, file, p.work)
			set(r.dir, file, p.user)
			if before, want = append(before, p.user), append(want, p.user); p.user == base {
				want[file] = p.work
			}
			clash = clash || p.work != base && p.user != base && p.work != p.user
		}
		err := r.apply(tree.Base, r.text(tree.Commit(ctx, "")))
		if _, conflict := errors.AsType[*Conflict](err); conflict {
			want = before
		} else if err != nil || clash {
			t.Fatalf("clash: %v, error: %v", clash, err)
		}
		for file, content := range want {
			if got, _ := os.ReadFile(filepath.Join(r.dir, fmt.Sprint(file))); string(got) != content {
				t.Fatalf("file %d is %q, want %q", file, got, content)
			}
		}
		outcomes[clash] = true
	}
	r.is(len(outcomes), 2)
}

func FuzzConflictMessages(f *testing.F) {
	f.Add("1\x00a\x00Auto-merging\x00Auto-merging a\n\x001\x00a\x00CONFLICT (contents)\x00CONFLICT (content): in a\n")
	f.Fuzz(func(t *testing.T, output string) {
		if conflictMessages(fields(output)) != "" && !strings.Contains(output, "CONFLICT") {
			t.Error("a conflict from nowhere")
		}
	})
}
