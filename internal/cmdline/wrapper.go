package cmdline

import (
	"slices"
	"strings"
)

// wrapper walks a command whose job is to run another, and reports whether c is one.
func (w *walker) wrapper(c *invocation) bool {
	switch c.name {
	case "bash", "sh", "dash", "zsh", "ksh", "ash":
		return w.shell(c)
	case "eval":
		w.line.changesDir = true
		return w.code(c, false, word{text: strings.TrimPrefix(strings.TrimPrefix(spell("", c.args, false), " --"), " ")})
	case "trap", "alias":
		w.line.changesDir = true
		for _, arg := range parseArgs(c.args, "", true).operands {
			if _, value, ok := strings.Cut(arg.text, "="); ok && c.name == "alias" {
				arg.text = value
			}
			if w.subshell(func() { w.code(c, true, arg) }); c.name == "trap" {
				break
			}
		}
		return false
	case "env":
		return w.env(c)
	case "xargs":
		return w.xargs(c)
	case "su", "script", "flock", "npx":
		if code := parseArgs(c.args, "-c --command --call", false).values("-c --command --call"); len(code) > 0 && (c.name != "npx" || c.args[0].text == "-c") {
			return w.code(c, true, code[0])
		}
	case "watch":
		w.line.waits = true
		return w.code(c, true, word{text: spell("", parseArgs(c.args, "-n --interval", true).operands, false)})
	}
	inner, opaque := unwrap(c)
	if len(inner) == 0 {
		return false
	}
	w.line.waits = w.line.waits || c.name == "timeout"
	w.wrapped(c.Part, opaque || c.foreign, func() { w.run(inner, c.stdin) })
	return true
}

// unwrap returns the command inside a wrapper, if any, and whether the wrapper
// makes a difference to what it can do.
func unwrap(c *invocation) (inner []word, opaque bool) {
	// skip passes the wrapper's options, and n operands of its own.
	skip := func(valued, plain string, n int) ([]word, bool) {
		a := parseArgs(c.args, valued, true)
		if own := c.args[:len(c.args)-len(a.after(n))]; slices.ContainsFunc(own, func(w word) bool { return w.splits || w.glob }) {
			return append(unknownWord(true), a.after(n)...), true
		}
		return a.after(n), plain == "" || !a.only(plain)
	}
	switch c.name {
	case "command":
		if parseArgs(c.args, "", true).has("-v -V") {
			return nil, false
		}
		return skip("", "-p", 0)
	case "builtin", "nohup":
		return skip("", "--", 0)
	case "exec":
		return skip("-a", "--", 0)
	case "time":
		return skip("-f -o --format --output", "-p -v -l -f", 0)
	case "timeout", "gtimeout":
		return skip("-s -k --signal --kill-after", "-s -k -v --signal --kill-after --foreground --preserve-status", 1)
	case "nice":
		return skip("-n --adjustment", "-n --adjustment", 0)
	case "stdbuf":
		return skip("-i -o -e", "-i -o -e", 0)
	case "sudo", "doas":
		return skip("-u -g -h -p -C -D -R -T -U --user --group --chdir", "", 0)
	case "setsid", "busybox", "caffeinate", "unbuffer", "chronic", "xvfb-run":
		return skip("", "", 0)
	case "ionice":
		return skip("-c -n", "", 0)
	case "strace", "ltrace":
		return skip("-e -o -s -p", "", 0)
	case "flock", "taskset", "chrt", "chroot":
		return skip("-w -E --timeout", "", 1)
	case "npx", "bunx", "pnpx", "uvx":
		return skip("-p --package --from --with --python", "", 0)
	}
	return unwrapRunner(c), true
}

// unwrapRunner knows the tools that run a command in a project's environment.
func unwrapRunner(c *invocation) []word {
	if len(c.args) < 2 {
		return nil
	}
	verb := c.args[0].text
	switch {
	case verb == "run" && among(c.name, "uv poetry pipenv pdm hatch pipx conda devbox"),
		among(verb, "exec dlx") && among(c.name, "bundle npm pnpm yarn"):
		return parseArgs(c.args[1:], "-n -p --name --with --python --project --package --group --extra", true).operands
	case verb == "-m" && strings.HasPrefix(c.name, "python") && among(c.args[1].text, "twine poetry flit hatch"):
		return c.args[1:]
	}
	return nil
}

// code walks shell code that c runs.
func (w *walker) code(c *invocation, opaque bool, code word) bool {
	before := len(w.line.Parts)
	outer := c.Part
	if !opaque && !c.foreign && code.known() {
		outer.Names = nil // its parts are approved one by one
	}
	w.wrapped(outer, opaque || c.foreign, func() {
		w.script(strings.ReplaceAll(code.text, Unknown, "${_}"))
		if !code.known() || code.glob {
			w.anything(c.Text)
		}
	})
	// Rules about the wrapper need a command to hold on to.
	return slices.ContainsFunc(w.line.Parts[before:], func(p Part) bool { return p.Text != "" })
}

func (w *walker) shell(c *invocation) (walked bool) {
	args := slices.Clone(c.args)
	for i, arg := range args { // +e is an option as much as -e
		if strings.HasPrefix(arg.text, "+") {
			args[i].text = "-" + arg.text[1:]
		}
	}
	a := parseArgs(args, "-o -O --rcfile --init-file", true)
	// Other shells have syntax of their own, and other options run start-up files.
	opaque := !among(c.name, "bash sh") || !a.only("-c -e -u -x -o -s") ||
		slices.ContainsFunc(a.values("-o"), func(w word) bool { return !among(w.text, "pipefail errexit nounset") })
	w.subshell(func() {
		switch {
		case a.has("-c") && len(a.operands) > 0:
			walked = w.code(c, opaque, a.operands[0])
		case a.has("--version --help -n"):
		case len(a.operands) > 0 && !a.has("-s") && a.operand(0) != "-" && !isStream(a.operand(0)):
		case c.stdin != nil && len(a.operands) == 0:
			walked = w.code(c, true, *c.stdin)
		default:
			walked = w.code(c, true, unknownWord(false)[0])
		}
	})
	return walked
}

func (w *walker) env(c *invocation) bool {
	a := parseArgs(c.args, "-u -C -S --unset --chdir --split-string", true)
	if split := a.values("-S --split-string"); len(split) > 0 {
		return w.code(c, true, word{text: spell(split[0].text, a.operands, false)})
	}
	inner, opaque := a.operands, len(a.options) > 0 || a.unsure
	for ; len(inner) > 0 && (inner[0].text == "-" || strings.Contains(inner[0].text, "=")); inner = inner[1:] {
		name, _, _ := strings.Cut(inner[0].text, "=")
		opaque = opaque || !harmless(name) || inner[0].splits
	}
	w.subshell(func() {
		for _, dir := range a.values("-C --chdir") {
			w.enter(dir)
		}
		w.wrapped(c.Part, opaque || c.foreign, func() { w.run(inner, c.stdin) })
	})
	return len(inner) > 0
}

func (w *walker) xargs(c *invocation) bool {
	a := parseArgs(c.args, "-I -n -P -L -d -s -E -a --max-args --max-procs --delimiter --arg-file", true)
	if len(a.operands) == 0 {
		return false
	}
	inner := append(slices.Clip(a.operands), word{source: "…", text: Unknown, pattern: Unknown, splits: true})
	if marks := a.values("-I"); len(marks) > 0 && marks[0].text != "" {
		inner = substitute(a.operands, marks[0].text, nil)
	}
	opaque := c.foreign || !a.only("-0 -r -t -I -n -P -L -d --null --no-run-if-empty --max-args --max-procs --delimiter")
	w.wrapped(c.Part, opaque, func() { w.run(inner, nil) })
	return true
}

// substitute returns words with a run-time value wherever they have mark.
func substitute(words []word, mark string, guesses []word) []word {
	words = slices.Clone(words)
	for i, w := range words {
		if w.text == mark {
			words[i].guesses = guesses
		}
		words[i].text, words[i].pattern = strings.ReplaceAll(w.text, mark, Unknown), strings.ReplaceAll(w.pattern, EscapeGlob(mark), Unknown)
	}
	return words
}
