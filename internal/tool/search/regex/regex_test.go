package regex

import (
	"bytes"
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line is read later, and wins
	_ = flag.Set("rapid.checks", "3000")
	os.Exit(m.Run())
}

// agree holds the matcher to package regexp, where the two are meant to agree.
func agree(t rapid.TB, expr string, text []byte, o Options) {
	ascii := !bytes.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf || r == '\v' })
	p, err := Compile(expr, o)
	if err != nil || bytes.Contains(text, []byte("\r\n")) || strings.Contains(expr, `\<`) || strings.Contains(expr, `\>`) ||
		!ascii && regexp.MustCompile(`(?i)\\[wdsb]`).MatchString(expr) {
		return
	}
	flags := "(?m)"
	if o.IgnoreCase {
		flags += "(?i)"
	}
	texts := slices.Collect(bytes.Lines(text))
	if o.Multiline {
		flags, texts = flags+"(?s)", [][]byte{text}
	}
	oracle, m := regexp.MustCompile(flags+expr), p.Matcher(context.Background())
	var wantLines, gotLines []string
	for _, line := range texts {
		subject := line
		if !o.Multiline {
			subject = bytes.TrimSuffix(line, []byte("\n"))
		}
		var got [][]int
		for start, end := range m.Spans(subject) {
			got = append(got, []int{start, end})
		}
		want := oracle.FindAllIndex(subject, -1)
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("%q %+v in %q: spans %v, want %v", expr, o, subject, got, want)
		}
		if want != nil && len(line) > 0 && (want[0][0] < len(line) || line[len(line)-1] != '\n') {
			wantLines = append(wantLines, string(line))
		}
	}
	if m.Matches(text) != (wantLines != nil) {
		t.Fatalf("%q %+v in %q: Matches is wrong", expr, o, text)
	}
	for hit := range m.Hits(text) {
		gotLines = append(gotLines, string(text[hit.Start:hit.End]))
	}
	if !o.Multiline && !slices.Equal(gotLines, wantLines) {
		t.Fatalf("%q %+v in %q: lines %q, want %q", expr, o, text, gotLines, wantLines)
	}
}

func TestAgreesWithRegexp(t *testing.T) {
	tokens := strings.Fields(`a b Z Zq QZ k 中 文 é . . | | * + ? *? {2} {0,2} (a|Zq) (?:Z|) (?i:zQ) ^ $ \A \z \b \B \w \W \s \S \d [^a] [QZ] [^\W_] [\S] []\d] [[:upper:]\d] \Q\w\E \n \r`)
	letters := []string{"a", "a", "b", "Z", "z", "Q", "q", "K", " ", "_", "1", "\n", "\n", "\r", `\w`, "]"}
	wide := append([]string{"中", "文", "É", "é", "\u212A", "\xff"}, letters...)
	rapid.Check(t, func(t *rapid.T) {
		expr := strings.Join(rapid.SliceOfN(rapid.SampledFrom(tokens), 0, 5).Draw(t, "pattern"), "")
		alphabet := rapid.SampledFrom([][]string{letters, wide}).Draw(t, "alphabet")
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(alphabet), 0, 60).Draw(t, "text"), "")
		agree(t, expr, []byte(text), Options{rapid.Bool().Draw(t, "-i"), rapid.Bool().Draw(t, "multiline")})
	})
}

func FuzzAgreesWithRegexp(f *testing.F) {
	f.Add(`func \w+\(`, []byte("func main() {\n}"), false, false)
	f.Add(`[^\Wa]k|^$`, []byte("bK\n\n"), true, false)
	f.Add(`中.*?\n文`, []byte("中\n\n文"), false, true)
	f.Fuzz(func(t *testing.T, expr string, text []byte, ignoreCase, multiline bool) {
		agree(t, expr, text, Options{ignoreCase, multiline})
	})
}

func TestOutgrowsItsTables(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var text []byte
	for range 60_000 {
		text = append(text, "aaaaaaaaaabbbbbbbbbb\n"[random.IntN(21)])
	}
	agree(t, `a[ab]{14}b$`, text, Options{}) // more states than are kept

	var words []string
	for r := '一'; r < '一'+300; r++ {
		words = append(words, string([]rune{r, r + 1}))
	}
	agree(t, strings.Join(words, "|"), []byte(strings.Join(words, "\n丂丄\n")), Options{}) // more classes than columns
}

func TestPerlClassesKnowUnicode(t *testing.T) {
	for expr, want := range map[string]string{
		`\w+`: "用户_é٣", `[\w]+`: "用户_é٣", `[^\W]+`: "用户_é٣", `\d`: "٣", `\s`: "\u3000", `[\S]+`: "，用户_é٣", `\b.`: "用", `\<..`: "用户",
	} {
		p, err := Compile(expr, Options{})
		if err != nil {
			t.Fatal(err)
		}
		text, got := "\u3000，用户_é٣", ""
		for start, end := range p.Matcher(t.Context()).Spans([]byte(text)) {
			got += text[start:end]
		}
		if got != want {
			t.Errorf("%s matched %q, want %q", expr, got, want)
		}
	}
}
