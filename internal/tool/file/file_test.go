package file

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rein/agent"
	"rein/internal/jsonx"
	"rein/internal/workspace"
	"rein/llm"
	"rein/session"
)

// idleModel is never asked anything.
type idleModel struct{ llm.Model }

func (idleModel) Info() llm.Info { return llm.Lookup(llm.DefaultModel) }

func testAgent(t testing.TB, dir, backupDir string) *agent.Agent {
	log := must(session.Store(t.TempDir()).Create(dir))
	a := must(agent.New(agent.Config{Model: idleModel{}, Log: log, Mechanisms: []agent.Mechanism{New(workspace.New(dir, dir, dir, nil), backupDir)}}))
	t.Cleanup(func() { a.Close() })
	return a
}

func testFiles(t testing.TB, dir string) (*files, *agent.Agent) {
	return &files{ws: workspace.New(dir, dir, dir, nil), backups: backups{t.TempDir()}}, testAgent(t, dir, t.TempDir())
}

func TestPromptStaysSmall(t *testing.T) {
	size := 0
	for _, tool := range New(nil, "").Tools {
		size += len(jsonx.Encode(tool.Spec()))
	}
	if t.Log(size, "bytes"); size > 1400 {
		t.Error("the descriptions and schemas are too long")
	}
}

func TestLinkSwappedAfterTheDecision(t *testing.T) {
	for _, swapped := range []string{"sub", "sub/f.txt"} {
		dir, elsewhere := workspace.Real(t.TempDir()), put(t, "private")
		f, a := testFiles(t, dir)
		must(0, create(filepath.Join(dir, "sub", "f.txt"), []byte("private")))
		read, edit := readInput{Path: "sub/f.txt"}, editInput{Path: "sub/f.txt", Old: "private", New: "x"}
		write := writeInput{Path: "sub/new/g.txt"}
		reading, editing, writing := f.readEffects(read), f.editEffects(edit), f.writeEffects(write)

		target := filepath.Join(filepath.Dir(elsewhere), strings.TrimPrefix(swapped, "sub"))
		must(0, errors.Join(os.RemoveAll(filepath.Join(dir, swapped)), os.Symlink(target, filepath.Join(dir, swapped))))

		if result, err := f.read(t.Context(), &agent.Call{Agent: a, Effects: reading}, read); !errors.Is(err, errLink) {
			t.Errorf("Read through %s: %v, %v", swapped, result, err)
		}
		if result, err := f.edit(t.Context(), &agent.Call{Effects: editing}, edit); !errors.Is(err, errLink) {
			t.Errorf("Edit through %s: %v, %v", swapped, result, err)
		}
		_, _ = f.write(t.Context(), &agent.Call{Effects: writing}, write) // sound if only the file was swapped
		if len(must(os.ReadDir(filepath.Dir(elsewhere)))) != 1 || string(must(os.ReadFile(elsewhere))) != "private" {
			t.Errorf("a write went through %s", swapped)
		}
	}
}

func TestWhatLeavesTheWindowIsShownAgain(t *testing.T) {
	text := put(t, "some text\n")
	picture := put(t, "GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\xff\xff\xff,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;")
	f, a := testFiles(t, filepath.Dir(text))
	shown := func(path string) bool {
		in := readInput{Path: path}
		result := must(f.read(t.Context(), &agent.Call{Agent: a, Effects: f.readEffects(in)}, in))
		for _, r := range result.Records {
			f.seen.observe(r)
		}
		return llm.JoinText(result.Content) != unchanged
	}
	for i, c := range []struct {
		epoch         session.Epoch
		text, picture bool
	}{
		{session.Epoch{}, true, true},
		{session.Epoch{Reason: "model"}, false, false},
		{session.Epoch{DropMedia: true}, false, true},
		{session.Epoch{Drop: 1}, true, true},
	} {
		f.seen.observe(&session.Record{Type: session.EpochType, Epoch: &c.epoch})
		if !f.seen.of(text).whole && i > 0 {
			t.Errorf("epoch %d: the file no longer counts as read", i)
		}
		if text, picture := shown(text), shown(picture); text != c.text || picture != c.picture {
			t.Errorf("epoch %d: text shown %v, picture shown %v", i, text, picture)
		}
	}
}

// However it is paged, a file's every line is shown once, under its own number.
func FuzzExcerpt(f *testing.F) {
	f.Add("a\r\nb\n\n\n\nsix\r", uint8(2))
	f.Fuzz(func(t *testing.T, text string, limit uint8) {
		var got, want strings.Builder
		var starts []int
		for e := (excerpt{more: true}); e.more; {
			e = must(excerptOf(t.Context(), strings.NewReader(text), e.last+1, budget{int(limit) + 1, 100, len(text), false}))
			got.Write(e.text)
			starts = append(starts, e.first)
		}
		n := 0
		for line := range strings.Lines(toLF(text)) {
			n++
			first := len(starts) > 0 && starts[0] == n
			if first {
				starts = starts[1:]
			}
			if first || n%5 == 0 {
				fmt.Fprintf(&want, "%d→", n)
			}
			want.WriteString(strings.TrimSuffix(line, "\n") + "\n")
		}
		if got.String() != want.String() {
			t.Fatalf("got %q, want %q", &got, &want)
		}
	})
}

func FuzzNotebook(f *testing.F) {
	f.Add(`{"cells":[{"cell_type":"code","source":["a\n","b"],"outputs":[{"text":"\u001b[1mx"},{"data":{"image/png":"AA=="}}]}]}`)
	f.Fuzz(func(t *testing.T, data string) {
		n, _ := parseNotebook(strings.NewReader(data))
		text, figures := n.render()
		for _, f := range figures {
			if line := strings.Split(string(text), "\n")[f.line-1]; line != "[Output: an image]" {
				t.Fatalf("the line of an image is %q", line)
			}
		}
	})
}

func source(lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "\tresult%d := compute(input, %d) // some words\n", i, i*7)
	}
	return text.String()
}

func BenchmarkRead(b *testing.B) {
	in := readInput{Path: put(b, source(200))}
	f, a := testFiles(b, filepath.Dir(in.Path))
	for b.Loop() {
		must(f.read(b.Context(), &agent.Call{Agent: a, Effects: f.readEffects(in)}, in))
	}
}

func BenchmarkEdit(b *testing.B) {
	for _, lines := range []int{200, 40_000, 400_000} {
		b.Run(fmt.Sprint(lines, " lines"), func(b *testing.B) {
			in := editInput{Path: put(b, source(lines)), Old: "result100 :=", New: "other :="}
			f, _ := testFiles(b, filepath.Dir(in.Path))
			for b.Loop() {
				if result := must(f.edit(b.Context(), &agent.Call{Effects: f.editEffects(in)}, in)); result.IsError {
					b.Fatal(result)
				}
				in.Old, in.New = in.New, in.Old
			}
		})
	}
}

func BenchmarkNearest(b *testing.B) {
	for _, lines := range []int{4_000, 40_000} {
		b.Run(fmt.Sprint(lines, " lines"), func(b *testing.B) {
			text, old := source(lines), strings.ToUpper(source(10))
			for b.Loop() {
				_ = missing(text, old)
			}
		})
	}
}

func BenchmarkDiffOfAllLines(b *testing.B) {
	f, _ := testFiles(b, b.TempDir())
	before := source(40_000)
	after := strings.ReplaceAll(before, "compute", "work")
	for b.Loop() {
		f.describe("f", before, after)
	}
}

func BenchmarkStart(b *testing.B) {
	backups := backups{b.TempDir()}
	for b.Loop() {
		must(0, backups.report(b.Context(), nil))
	}
}
