package cmdline

import (
	"slices"
	"strings"
)

// program fills in what a command does, going by its name and arguments.
func (w *walker) program(c *invocation) {
	switch {
	case w.builtin(c), w.reader(c), w.writer(c):
	case c.name == "git":
		w.subshell(func() { w.git(c) })
	case c.name == "find":
		w.find(c)
	case c.name == "sed" || c.name == "gsed":
		w.sed(c)
	case among(c.name, "awk gawk mawk"):
		w.awk(c)
	default:
		c.Risk = publishes(c.name, c.args)
		c.ReadOnly, c.Indirect = describesItself(c), true
		w.mentions(c)
	}
}

// mentions notes each argument that could be a file, as in --config=x or -d @x.
func (w *walker) mentions(c *invocation) {
	for _, arg := range c.args {
		if i := strings.LastIndexAny(arg.text, "=@"); i >= 0 {
			arg = arg.from(i + 1)
		}
		if !strings.HasPrefix(arg.text, "-") {
			w.touch(c, Mention, arg)
		}
	}
}

func (w *walker) touch(c *invocation, access Access, words ...word) {
	c.Files = append(c.Files, w.files(access, words...)...)
}

// describesItself reports whether the command only asks a common tool for its version.
func describesItself(c *invocation) bool {
	return len(c.args) == 1 && (c.args[0].text == "--version" && among(c.name, "node npm python python3 ruby gcc clang make cmake java bash") ||
		c.name == "go" && c.args[0].text == "version")
}

// builtin knows the shell's own commands, and others that read no file's content.
func (w *walker) builtin(c *invocation) bool {
	a := parseArgs(c.args, "", true)
	switch c.name {
	case "cd", "pushd", "popd":
		dir := word{text: "~", pattern: "~", home: true}
		if len(a.operands) > 0 && !strings.HasPrefix(a.operand(0), "+") {
			dir = a.operands[0]
		} else if c.name != "cd" {
			dir = unknownWord(false)[0]
		}
		w.enter(dir)
		w.line.changesDir, c.ReadOnly, c.prints = true, true, silent
	case "source", ".", "enable", "shopt", "mapfile", "readarray", "fc", "bind", "compgen", "jobs":
		// Each can make this shell run code that the line does not show.
		w.line.changesDir = true
		if c.name == "source" || c.name == "." {
			w.touch(c, Read, a.operands[:min(1, len(a.operands))]...)
			if isStream(a.operand(0)) {
				c.Aliases = append(c.Aliases, Unknown)
			}
		}
	case "sleep", "wait", "inotifywait":
		w.line.waits, c.ReadOnly = true, c.name == "sleep" || c.name == "wait" && a.only("-n")
	case "echo", "true", "false", ":", "exit", "break", "continue":
		c.ReadOnly, c.prints = true, silent
	case "printf":
		c.ReadOnly, c.prints = a.lacks("-v") && !assignsCount(a.operand(0)), silent
	case "test", "[": // -v evaluates a subscript
		c.ReadOnly = !slices.ContainsFunc(c.args, func(w word) bool { return w.splits || w.glob || among(w.text, "-v -R") }) &&
			(len(c.args) < 2 || c.args[0].known() || among(c.args[1].text, "= == != -eq -ne -lt -le -gt -ge ]"))
	case "read":
		for _, name := range a.operands {
			w.set(name.text, unknownWord(false))
		}
		c.ReadOnly = a.only("-r") && !slices.ContainsFunc(a.operands, func(w word) bool { return steers(w.text) || !w.known() || strings.Contains(w.text, "[") })
	case "set":
		a = parseArgs(c.args, "-o", false)
		c.ReadOnly = a.only("-e -u -x -o") && !slices.ContainsFunc(a.values("-o"), func(w word) bool { return !among(w.text, "pipefail errexit nounset") })
		c.Indirect, c.prints = len(c.args) == 0, silent
	case "date":
		a = parseArgs(c.args, "-d -r --date --reference", false)
		c.ReadOnly = a.only("-u -d -r -R -I --utc --date --reference --iso-8601 --rfc-3339") && (len(a.operands) == 0 || strings.HasPrefix(a.operand(0), "+"))
	case "hostname":
		c.ReadOnly = len(c.args) == 0
	case "command":
		c.ReadOnly = a.has("-v -V")
	case "env":
		c.ReadOnly, c.Indirect = len(c.args) == 0, true
	case "printenv", "ps", "pgrep":
		c.ReadOnly, c.Indirect = true, true
	case "ls", "stat", "du":
		c.ReadOnly = true
		w.touch(c, List, parseArgs(c.args, "", false).operands...)
	default:
		c.ReadOnly = among(c.name, "pwd df basename dirname realpath readlink which type whoami id groups uname arch nproc uptime free seq expr tr yes")
		return c.ReadOnly
	}
	return true
}

// assignsCount reports whether a format for printf may have %n, which sets a variable.
func assignsCount(format string) bool {
	for _, directive := range strings.Split(format, "%")[1:] {
		if strings.HasPrefix(strings.TrimLeft(directive, "0123456789.*#'+- hjlLtz"), "n") {
			return true
		}
	}
	return strings.Contains(format, Unknown)
}

// reader knows the programs that read files, and the options with which they do more.
func (w *walker) reader(c *invocation) bool {
	var a arguments
	access := Read
	switch c.name {
	case "cat", "nl", "tac", "head", "tail":
		a, c.ReadOnly, c.prints = parseArgs(c.args, "", false), true, fileText
	case "wc", "cut", "paste", "join", "comm", "cmp", "rev", "fold", "column", "expand", "od", "hexdump", "strings",
		"md5sum", "sha1sum", "sha256sum", "sha512sum", "shasum", "cksum":
		a, c.ReadOnly = parseArgs(c.args, "", false), true
		c.Indirect = a.has("--files0-from")
	case "diff":
		a, c.ReadOnly, c.prints, access = parseArgs(c.args, "", false), true, fileText, Search
		w.touch(c, Search, a.values("--from-file --to-file")...)
	case "grep", "egrep", "fgrep", "rg":
		w.grep(c)
		return true
	case "jq":
		a, c.ReadOnly, c.Indirect, access = parseArgs(c.args, "", false), true, true, Mention // it can print the environment
	case "sort", "base64", "tree":
		a = parseArgs(c.args, "-o --output", false)
		c.ReadOnly, c.Indirect = a.lacks("-o --output --compress-program -T --temporary-directory -R"), a.has("--files0-from")
		w.touch(c, Overwrite, a.values("-o --output")...)
	case "uniq", "xxd": // a second operand is written to
		a = parseArgs(c.args, "", false)
		c.ReadOnly = !a.unsure && len(a.operands) < 2 && !slices.ContainsFunc(a.operands, func(w word) bool { return w.glob || w.splits })
	case "file":
		a = parseArgs(c.args, "", false)
		c.ReadOnly = a.only("-b -i -L -h --brief --mime --mime-type --mime-encoding")
	default:
		return false
	}
	w.touch(c, access, a.operands...)
	return true
}

func (w *walker) grep(c *invocation) {
	valued := "-e -f -A -B -C -m --regexp --file --include --exclude --exclude-dir --max-count --context"
	if c.name == "rg" {
		valued += " -g -t -T -r -j -M --glob --type --type-not --replace"
	}
	a := parseArgs(c.args, valued, false)
	c.ReadOnly = c.name != "rg" || a.lacks("--pre --hostname-bin")
	files, access := a.operands, Read
	if !a.has("-e -f --regexp") && len(a.values("--file")) == 0 {
		files = a.after(1)
	}
	if c.name == "rg" || !a.lacks("-r -R -d --recursive --dereference-recursive --directories") {
		if access = Search; len(files) == 0 {
			files = []word{literal(".")}
		}
	}
	c.Indirect = a.has("-R --dereference-recursive --follow") || c.name == "rg" && a.has("-L") // links lead anywhere
	w.touch(c, access, files...)
	w.touch(c, Read, a.values("-f --file")...)
}

// writer knows the programs that only make, change and delete files.
func (w *walker) writer(c *invocation) bool {
	a := parseArgs(c.args, "", false)
	switch c.name {
	case "rm", "unlink", "shred":
		w.touch(c, Remove, a.operands...)
	case "mkdir", "rmdir", "touch":
		a = parseArgs(c.args, "-m -d -t -r", false)
		w.touch(c, Change, a.operands...)
	case "chmod", "chown", "chgrp":
		w.touch(c, Change, a.after(1)...)
		return true
	case "truncate":
		a = parseArgs(c.args, "-s -r --size --reference", false)
		w.touch(c, Overwrite, a.operands...)
	case "tee":
		access := Overwrite
		if a.has("-a --append") {
			access = Change
		}
		w.touch(c, access, a.operands...)
		c.ReadOnly = len(c.Files) == 0
	case "cp", "mv", "ln", "install", "rsync":
		w.copy(c)
		return true
	case "dd":
		for _, arg := range c.args {
			if strings.HasPrefix(arg.text, "if=") {
				w.touch(c, Read, arg.from(len("if=")))
			} else if strings.HasPrefix(arg.text, "of=") {
				w.touch(c, Overwrite, arg.from(len("of=")))
			}
		}
		return true
	default:
		return false
	}
	c.OnlyFiles = !c.Varies
	return true
}

func (w *walker) copy(c *invocation) {
	const target = "-t --target-directory"
	a := parseArgs(c.args, target+" -S -m --suffix --exclude", false)
	if c.name == "rsync" {
		a = parseArgs(c.args, "-e --exclude --include", false)
	}
	sources, targets := a.operands, a.values(target)
	if n := len(sources); (len(targets) == 0 || c.name == "rsync") && n > 1 {
		sources, targets = sources[:n-1], sources[n-1:]
	}
	access := Search
	switch c.name {
	case "mv": // under another name it could be read
		w.touch(c, Change, sources...)
	case "ln":
		access = Mention
	}
	from := w.files(access, sources...)
	c.Files = append(c.Files, from...)
	for _, to := range w.files(Overwrite, targets[max(0, len(targets)-1):]...) {
		if c.name == "rsync" && a.has("--delete --delete-before --delete-after --delete-excluded") {
			c.Files = append(c.Files, File{Path: to.Path, Glob: to.Glob, Access: Remove})
		}
		for i := range from {
			to.From = &from[i]
			c.Files = append(c.Files, to)
		}
	}
	c.OnlyFiles = among(c.name, "cp mv") && !c.Varies && a.only("-r -R -a -p -f -v -n -i -u -t")
}
