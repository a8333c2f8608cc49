package file

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// The same cases on every run, unless -rapid.seed asks for others.
func init() { must(0, flag.Set("rapid.seed", "1")) }

// atom is a character as the model sees it, and the bytes that stand for it.
type atom struct{ text, raw string }

// scheme is an encoding written out by hand, so that the expected bytes owe
// nothing to the code under test.
type scheme struct {
	name, bom string
	ascii     func(string) string
	typed     []atom // what the model can put in
	found     []atom // what only the file has: invalid bytes, second codes
}

func plain(s string) string { return s }

var schemes = []scheme{
	{"", "", plain, []atom{{"中", "中"}, {"丮", "丮"}, {"😀", "😀"}}, nil},
	{"", "\xef\xbb\xbf", plain, []atom{{"é", "é"}, {"è", "è"}}, []atom{{"\uFFFD", "\xff"}}},
	{"", "\xff\xfe", func(s string) string { return s + "\x00" }, []atom{{"😀", "\x3d\xd8\x00\xde"}, {"ਊ", "\x0a\x0a"}}, nil},
	{"", "\xfe\xff", func(s string) string { return "\x00" + s }, []atom{{"中", "\x4e\x2d"}, {"ഊ", "\x0d\x0a"}}, nil},
	{"gbk", "", plain, []atom{{"中", "\xd6\xd0"}, {"乤", "\x81a"}}, []atom{{"\uFFFD", "\xff"}}},
	{"gb18030", "", plain, []atom{{"😀", "\x94\x39\xfc\x36"}}, nil},
	{"big5", "", plain, []atom{{"功", "\xa5\\"}}, []atom{{"十", "\xa2\xcc"}, {"十", "\xa4\x51"}}},
	{"shift_jis", "", plain, []atom{{"表", "\x95\\"}}, []atom{{"≒", "\x87\x90"}, {"≒", "\x81\xe0"}}},
	{"windows-1252", "", plain, []atom{{"€", "\x80"}, {"é", "\xe9"}}, nil},
}

func (s scheme) letters() []atom {
	return append([]atom{{"a", s.ascii("a")}, {"b", s.ascii("b")}, {" ", s.ascii(" ")}, {`\`, s.ascii(`\`)}}, s.typed...)
}

func (s scheme) ends() []atom {
	return []atom{{"\n", s.ascii("\n")}, {"\n", s.ascii("\r") + s.ascii("\n")}}
}

func join(runs ...[]atom) (all atom) {
	for _, a := range slices.Concat(runs...) {
		all.text, all.raw = all.text+a.text, all.raw+a.raw
	}
	return all
}

func atoms(t *rapid.T, label string, from ...[]atom) []atom {
	return rapid.SliceOfN(rapid.SampledFrom(slices.Concat(from...)), 0, 12).Draw(t, label)
}

func documentOf(t rapid.TB, content, encoding string) *document {
	c, err := charsetOf(&opened{content: []byte(content)}, encoding, knowledge{})
	if err != nil {
		t.Fatal(err)
	}
	d, err := newDocument([]byte(content), c)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// The model changes two words, and quotes any amount of what is around and
// between them. All that it merely quotes keeps its bytes.
func TestEditChangesOnlyTheBytesMeant(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.SampledFrom(schemes).Draw(t, "scheme")
		around := func(label string) []atom { return atoms(t, label, s.letters(), s.ends(), s.found) }
		word := func(label, mark string) []atom {
			edge := []atom{{mark, s.ascii(mark)}}
			return slices.Concat(edge, atoms(t, label, s.letters()), edge)
		}
		head, lead, trail, tail := around("head"), around("lead"), around("trail"), around("tail")
		between := slices.Concat(atoms(t, "between", s.letters(), s.ends()), s.ends()[:1])
		old1, old2, new1, new2 := word("old1", "W"), word("old2", "X"), word("new1", "Y"), word("new2", "Z")
		old, replacement := join(lead, old1, between, old2, trail), join(lead, new1, between, new2, trail)

		d := documentOf(t, s.bom+join(head).raw+old.raw+join(tail).raw, s.name)
		places, err := match(d.text, old.text, false)
		if err != nil {
			t.Fatal(err)
		}
		got, err := d.replace(places, old.text, replacement.text)
		if want := s.bom + join(head).raw + replacement.raw + join(tail).raw; err != nil || string(got) != want {
			t.Fatalf("got %q, %v\nwant %q", got, err, want)
		}
	})
}

// Whatever a Write does to the lines, a file with one kind of line end keeps it.
func TestWriteKeepsTheLineEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.SampledFrom(schemes).Draw(t, "scheme")
		end := []atom{rapid.SampledFrom(s.ends()).Draw(t, "end")}
		before := join(atoms(t, "head", s.letters(), end), end, atoms(t, "tail", s.letters(), end))
		after := join(atoms(t, "after", s.letters(), end, end))
		d := documentOf(t, s.bom+before.raw, s.name)
		if got, err := d.replace([]int{0}, d.text, after.text); err != nil || string(got) != s.bom+after.raw {
			t.Fatalf("got %q, %v\nwant %q", got, err, s.bom+after.raw)
		}
	})
}

// With no encoding named, an edit is refused or does what it would do with the right one.
func TestEditInAnUnnamedEncoding(t *testing.T) {
	made := 0
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.SampledFrom(schemes[4:]).Draw(t, "scheme")
		file := atoms(t, "file", s.letters(), s.ends())
		old := rapid.SampledFrom([]string{"a", `\`, "b", "6", "9", " "}).Draw(t, "old")
		d := documentOf(t, join(file).raw, "")
		places, err := match(d.text, old, true)
		if err != nil || !d.unnamed() {
			return
		}
		if got, err := d.replace(places, old, "new"); err == nil {
			made++
			for i := range file {
				if file[i].text == old {
					file[i].raw = "new"
				}
			}
			if string(got) != join(file).raw {
				t.Fatalf("got %q, want %q", got, join(file).raw)
			}
		}
	})
	if made == 0 {
		t.Error("every edit was refused")
	}
}

func FuzzEdit(f *testing.F) {
	f.Add("a\r\nb\nc\r\n", "a\nb", "x\n\ny", false)
	f.Add("\xef\xbb\xbf\tif é {\n", "    if é", "è", true)
	f.Add("\xff\xfea\x00\r\x00\n\x00\x00\xd8", "a\n", "", true)
	f.Add("aaa\xd6\xd0", "aa", "b\r\n", false)
	f.Fuzz(func(t *testing.T, content, old, replacement string, all bool) {
		if old == "" || len(content) > maxPlaces || !utf8.ValidString(old) || !utf8.ValidString(replacement) {
			t.Skip() // not what the tool passes on
		}
		d := documentOf(t, content, "")
		places, err := match(d.text, old, all)
		first, last := strings.Index(d.text, old), strings.LastIndex(d.text, old)
		if wantMatch := first >= 0 && (all || first == last); wantMatch != (err == nil) {
			t.Fatalf("first at %d, last at %d, but: %v", first, last, err)
		}
		if err != nil {
			return
		}
		got, err := d.replace(places, old, replacement)
		if err != nil {
			if utf8.ValidString(content) {
				t.Fatalf("refused in UTF-8: %v", err)
			}
			return
		}
		after, _ := d.charset.decode(got)
		noCR := strings.NewReplacer("\r", "")
		if want := strings.ReplaceAll(d.text, old, replacement); noCR.Replace(after) != noCR.Replace(want) {
			t.Fatalf("got %q, want %q", after, want)
		}
	})
}
