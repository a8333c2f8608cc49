package manual

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/spf13/cobra"
)

func TestFaultsAreFound(t *testing.T) {
	top := fstest.MapFS{"docs/b.md": {Data: []byte("## Keys, and `--more`\n")}, "README.md": {Data: []byte(strings.ReplaceAll(`# A
[1](docs/b.md#keys-and---more) [2](#a) [3](docs/c.md) [4](docs/b.md#gone) ´[5](code)´
´rein undo [--yes]´ ´rein undo --no´ ´rein redo´ ´rein "a prompt" -h´
´´´sh
# [6](comment)
git diff | rein undo -y -- --other
echo "$(rein undo -n)"
´´´
´´´console
$ rein --yes
rein says so
´´´
´´´yaml
- run: rein undo --never
´´´
`, "´", "`"))}}
	pages, err := Pages(top)
	if err != nil {
		t.Fatal(err)
	}
	root, undo := &cobra.Command{Use: "rein", Args: cobra.ArbitraryArgs}, &cobra.Command{Use: "undo"}
	undo.Flags().BoolP("yes", "y", false, "")
	root.AddCommand(undo)
	var got []string
	for _, fault := range append(BrokenLinks(top, pages), WrongCommands(root, pages)...) {
		got = append(got, fmt.Sprint(fault))
	}
	if want := []string{
		"README.md:2: there is no docs/c.md",
		"README.md:2: docs/b.md has no heading #gone",
		`README.md:4: echo "$(rein undo -n)": rein undo has no flag -n`,
		"README.md:9: rein --yes: rein has no flag --yes",
		"README.md:3: rein undo --no: rein undo has no flag --no",
		"README.md:3: rein redo: rein has no command redo",
		"README.md:13: rein undo --never: rein undo has no flag --never",
	}; !slices.Equal(got, want) {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}
