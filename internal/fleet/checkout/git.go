package checkout

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"rein/internal/clip"
	"rein/internal/fleet/job"
	"rein/internal/workspace"
)

// Identity is the author of the commits that the fleet and its jobs make.
var Identity = []string{"GIT_AUTHOR_NAME=rein", "GIT_AUTHOR_EMAIL=rein@localhost", "GIT_COMMITTER_NAME=rein", "GIT_COMMITTER_EMAIL=rein@localhost"}

// unconfigured keeps the machine's filters and line endings away from a job's
// files, so that they are the same on every worker.
var unconfigured = []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_COUNT=0"}

// git runs the program of that name in one place.
type git struct {
	ws  *workspace.Workspace
	dir string
	env []string
}

// onHost returns a git that is not confined. The variables that would point it
// at another repository are left out of env.
func onHost(dir string, env []string) git {
	env = slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"}, name)
	})
	return git{ws: workspace.New(dir, dir, "", env), dir: dir}
}

// remote returns g for reaching a submitter's URL, with the machine's logins.
func (g git) remote() git {
	return g.with("GIT_ALLOW_PROTOCOL="+strings.Join(job.Protocols, ":"), "GIT_TERMINAL_PROMPT=0")
}

// local returns g for work on this machine's files.
func (g git) local() git {
	return g.with(slices.Concat(unconfigured, Identity, []string{"GIT_ALLOW_PROTOCOL=file", "GIT_LITERAL_PATHSPECS=1"})...)
}

func (g git) with(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

// pipe runs git with in, which may be empty, and sends what it prints to out.
func (g git) pipe(ctx context.Context, in string, out io.Writer, args ...string) error {
	return g.command(ctx, workspace.Command{Stdin: []byte(in), Stdout: out}, args)
}

// file is [git.pipe] for output of any size. The caller closes the file.
func (g git) file(ctx context.Context, in, path string, args ...string) (*os.File, error) {
	if err := g.command(ctx, workspace.Command{Args: []string{"sh", "-c", `exec "$@" >"$0"`, path}, Stdin: []byte(in)}, args); err != nil {
		return nil, err
	}
	return os.Open(path)
}

// command runs git after whatever c.Args has.
func (g git) command(ctx context.Context, c workspace.Command, args []string) error {
	var stderr bytes.Buffer
	quiet := []string{"git", "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false"}
	c.Args, c.Dir, c.Env, c.Stderr = slices.Concat(c.Args, quiet, args), g.dir, append(slices.Clip(g.env), "LC_ALL=C"), &stderr
	exit, err := g.ws.Run(ctx, c)
	if err == nil && exit.Code != 0 {
		return fmt.Errorf("git %s: %s", args[0], cmp.Or(clip.Line(stderr.String(), 500), fmt.Sprint("exit status ", exit.Code)))
	}
	return err
}

// text returns what git prints, without the last newline.
func (g git) text(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	err := g.pipe(ctx, "", &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// each runs git once for each list of arguments, up to the first that fails.
func (g git) each(ctx context.Context, commands ...[]string) error {
	for _, args := range commands {
		if err := g.pipe(ctx, "", nil, args...); err != nil {
			return err
		}
	}
	return nil
}

// feed runs git on a stream.
func (g git) feed(ctx context.Context, write func(io.Writer) error, args ...string) error {
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	written := make(chan error, 1)
	go func() { written <- cmp.Or(write(w), w.Close()) }()
	err = g.command(ctx, workspace.Command{Input: r}, args)
	if writeErr := <-written; err != nil && writeErr != nil {
		return fmt.Errorf("%w (%w)", err, writeErr) // either may be the cause of the other
	}
	return err
}

func (g git) resolve(ctx context.Context, name string) (string, error) {
	return g.text(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
}
