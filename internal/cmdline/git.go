package cmdline

import (
	"cmp"
	"slices"
	"strings"
)

// What cannot be taken back.
const (
	pushes   = "pushes to another repository"
	discards = "discards uncommitted work"
	rewrites = "rewrites or deletes history"
)

func (w *walker) git(c *invocation) {
	global := parseArgs(c.args, "-C -c --git-dir --work-tree --namespace --config-env", true)
	for _, dir := range global.values("-C") {
		w.enter(dir)
	}
	c.Indirect = true // a repository's configuration names pagers, filters and monitors
	if len(global.operands) == 0 {
		c.ReadOnly = global.only("--version")
		return
	}
	c.Aliases = append(c.Aliases, spell("git", global.operands, false))
	verb, args := global.operands[0].likely()[0].text, global.operands[1:]
	for _, setting := range global.values("-c") {
		if alias, ok := strings.CutPrefix(setting.text, "alias."+verb+"="); ok {
			code, isShell := strings.CutPrefix(alias, "!")
			if !isShell {
				code = "git " + alias
			}
			w.code(c, true, word{text: spell(code, args, true)})
		}
	}
	valued := ""
	switch verb {
	case "commit", "tag", "stash", "merge":
		valued = "-m -F --message --file --sort --format"
	case "checkout", "switch":
		valued = "-b -c --orphan"
	case "branch":
		valued = "--sort --format"
	case "clean", "restore":
		valued = "-e -s --exclude --source"
	}
	a := parseArgs(args, valued, false)
	c.ReadOnly = global.only("-C -P --no-pager --no-optional-locks") && global.operands[0].known() && gitReads(verb, a)
	c.Risk = gitRisk(verb, a)
	switch verb {
	case "diff", "show", "blame", "cat-file":
		c.prints = fileText
		for _, arg := range a.operands { // as in HEAD:file
			w.touch(c, Mention, arg.from(strings.IndexByte(arg.text, ':')+1))
		}
	case "checkout":
		if !a.has("--ours --theirs") {
			w.touch(c, Revert, a.operands...)
		}
	case "rm", "mv":
		if !a.has("--cached") {
			w.touch(c, Change, a.operands...)
		}
	case "submodule":
		if a.operand(0) == "foreach" {
			w.code(c, true, word{text: spell("", parseArgs(args[1:], "", true).operands, false)})
		}
	}
}

// gitReads reports whether a git command only looks.
func gitReads(verb string, a arguments) bool {
	if !a.lacks("--output --ext-diff --open-files-in-pager -O --help") {
		return false
	}
	const listing = "-l -a -r -v -n -i --list --all --remotes --verbose --show-current --contains --no-contains --merged --no-merged " +
		"--points-at --sort --format --color --no-color --column"
	switch verb {
	case "branch", "tag":
		return a.only(listing) && a.dashes < 0 && (len(a.operands) == 0 || a.has("-l --list --contains --no-contains --merged --no-merged --points-at"))
	case "remote":
		return len(a.operands) == 0 || a.operand(0) == "get-url"
	case "config":
		return a.only("-l --list --get --get-all --get-regexp --global --local --system --show-origin") && a.dashes < 0 &&
			(among(a.operand(0), "get list") || a.has("-l --list --get --get-all --get-regexp") ||
				len(a.operands) == 1 && strings.Contains(a.operand(0), ".") && !a.operands[0].glob)
	case "stash", "worktree", "notes":
		return among(a.operand(0), "list show") && a.dashes != 0 && a.only("-p -v --stat --patch --name-only --porcelain --oneline")
	case "reflog":
		return len(a.operands) == 0 || a.operand(0) == "show"
	case "submodule":
		return len(a.operands) == 0 || a.operand(0) == "status"
	}
	return among(verb, "status log diff show blame annotate grep shortlog describe whatchanged range-diff cherry version "+
		"ls-files ls-tree cat-file rev-parse rev-list name-rev merge-base show-ref show-branch for-each-ref "+
		"diff-tree diff-files diff-index check-ignore check-attr count-objects")
}

// gitRisk says what a git command does that cannot be taken back, if anything.
func gitRisk(verb string, a arguments) string {
	when := func(condition bool, risk string) string {
		if condition {
			return risk
		}
		return ""
	}
	switch verb {
	case "push", "send-pack", "http-push", "send-email":
		return when(!a.has("-n --dry-run") || a.has("--no-dry-run -o"), pushes)
	case "subtree", "lfs", "svn":
		return when(among(a.operand(0), "push dcommit"), pushes)
	case "reset":
		moves := strings.ContainsAny(a.operand(0), "~^@") || strings.HasPrefix(a.operand(0), "origin/") || isHash(a.operand(0)) ||
			a.has("--soft --mixed --keep") && a.operand(0) != "HEAD"
		return cmp.Or(when(a.has("--hard --merge"), discards), when(len(a.operands) == 1 && a.dashes != 0 && moves, rewrites))
	case "checkout":
		paths := a.dashes >= 0 && a.dashes < len(a.operands) || len(a.operands) > 1 || slices.ContainsFunc(a.operands, isPathspec)
		return cmp.Or(when(a.has("-B"), rewrites), when(a.has("-f --force") || paths && !a.has("--ours --theirs"), discards))
	case "switch":
		return cmp.Or(when(a.has("-f --force --discard-changes"), discards), when(a.has("-C --force-create"), rewrites))
	case "restore":
		return when(!a.has("-S --staged") || a.has("-W --worktree"), discards)
	case "clean":
		return when(!a.has("-n --dry-run") || a.has("--no-dry-run"), discards)
	case "stash":
		return when(among(a.operand(0), "drop clear"), discards)
	case "rm", "checkout-index":
		return when(a.has("-f --force") && !a.has("--cached"), discards)
	case "worktree", "submodule":
		return when(among(a.operand(0), "remove deinit update") && a.has("-f --force"), discards)
	case "read-tree":
		return when(a.has("--reset") && a.has("-u"), discards)
	case "commit":
		return when(a.has("--amend"), rewrites)
	case "rebase":
		return when(!a.has("--continue --abort --quit --show-current-patch"), rewrites)
	case "branch":
		return when(a.has("-D -M -C -f --force"), rewrites)
	case "tag":
		return when(a.has("-d -f --delete --force"), rewrites)
	case "reflog":
		return when(among(a.operand(0), "expire delete drop"), rewrites)
	case "gc":
		return when(a.has("--prune"), rewrites)
	}
	return when(among(verb, "filter-branch filter-repo update-ref prune replace"), rewrites)
}

func isHash(s string) bool { return len(s) >= 7 && strings.Trim(s, "0123456789abcdef") == "" }

// isPathspec reports whether the word cannot be the name of a branch.
func isPathspec(w word) bool {
	return strings.HasPrefix(w.text, ".") || strings.HasSuffix(w.text, "/") || strings.ContainsAny(w.text, "*?[:")
}
