package shell

import (
	"os"
	"path/filepath"
	"strings"
)

// script is a command in the form that bash is started with.
type script struct {
	args   []string
	folder string // holds its files, if it needs any
}

// maxArgument is safely below the longest argument that any platform takes.
const maxArgument = 16 << 10

// prepare keeps to plain bash -c where it can, since bash then runs a simple
// command without a fork.
func (s *shell) prepare(command string, trackDir bool) (script, error) {
	if !trackDir && len(command) <= maxArgument {
		return script{args: []string{"bash", "-c", "--", command}}, nil
	}
	temp, err := s.ws.Temp()
	if err != nil {
		return script{}, err
	}
	folder, err := os.MkdirTemp(temp, "bash-")
	if err != nil {
		return script{}, err
	}
	// The trap sees an exit in the command; the last line, a trap of the command's own.
	const wrapper = `__rein=$1; shift; __rein_pwd() { { builtin pwd -W || builtin pwd -P; } >|"$__rein/cwd" 2>/dev/null; }; ` +
		`trap __rein_pwd EXIT; eval -- "$(<"$__rein/command")"; { set -- $?; set +x; } 2>/dev/null; __rein_pwd; exit $1`
	sc := script{[]string{"bash", "-c", wrapper, "bash", filepath.ToSlash(folder)}, folder}
	return sc, os.WriteFile(filepath.Join(folder, "command"), []byte(command), 0o600)
}

// endDir returns the directory that the script ended in, or "".
func (sc script) endDir() string {
	if sc.folder == "" {
		return ""
	}
	// The command could have put anything there, such as a pipe or a link.
	path := filepath.Join(sc.folder, "cwd")
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxArgument {
		return ""
	}
	text, _ := os.ReadFile(path) // unreadable is as good as unchanged
	dir := filepath.Clean(strings.TrimSuffix(string(text), "\n"))
	if info, err := os.Stat(dir); err != nil || !info.IsDir() || !filepath.IsAbs(dir) {
		return ""
	}
	return dir
}

func (sc script) remove() {
	if sc.folder != "" {
		_ = os.RemoveAll(sc.folder) // or else it goes with the workspace's temporary folder
	}
}
