package memory

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"rein/internal/clip"
)

const (
	maxQuery    = 500 // bytes
	maxPairs    = 24  // terms of a loose search
	maxHits     = 8   // of notes, and of sessions
	excerptSize = 300 // bytes
)

// Hit is a note, or a passage of a session, that matches.
type Hit struct {
	// Kind is "session", or the scope of a note. Name is what reads the rest.
	Kind, Name string
	Updated    time.Time
	Excerpt    string
}

func (h Hit) String() string {
	return fmt.Sprintf("%s (%s, %s)\n  %s", h.Name, h.Kind, h.Updated.Format(time.DateOnly), h.Excerpt)
}

// unspaced reports whether r is of a script whose words run together, or take
// their endings without a space.
func unspaced(r rune) bool {
	return r >= 0xE00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

// spaced makes each such character a word for SQLite. A word of any length is
// then a phrase to search for, and no dictionary is needed.
func spaced(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range norm.NFKC.String(text) {
		if unspaced(r) {
			out.WriteByte(' ')
			out.WriteRune(r)
			out.WriteByte(' ')
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// terms returns the words of a query. Loose ones are cut into pairs of
// characters where a whole sentence may stand without a space.
func terms(query string) (words, loose []string) {
	inWord := func(r rune) bool { return unicode.In(r, unicode.L, unicode.N) }
	gap := func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune(",、。", r)
	}
	for word := range strings.FieldsFuncSeq(strings.ToLower(norm.NFKC.String(query)), gap) {
		if word = strings.TrimFunc(word, func(r rune) bool { return !inWord(r) && !unicode.IsMark(r) }); !strings.ContainsFunc(word, inWord) {
			continue
		}
		words = append(words, word)
		pieces := strings.Fields(spaced(word))
		for i, piece := range pieces {
			switch {
			case len(pieces) == 1 || !strings.ContainsFunc(piece, unspaced):
				loose = append(loose, piece)
			case i > 0 && strings.ContainsFunc(pieces[i-1], unspaced):
				loose = append(loose, pieces[i-1]+piece)
			}
		}
	}
	return words, loose[:min(len(loose), maxPairs)]
}

// expression joins words with an operator. Each is quoted, so none is syntax.
func expression(words []string, operator string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = `"` + strings.ReplaceAll(spaced(word), `"`, " ") + `"`
	}
	return strings.Join(quoted, " "+operator+" ")
}

// Search returns the notes, then the sessions, that hold all the words of the
// query or, failing that, some of them. The best come first.
func (x *Index) Search(ctx context.Context, query string) (hits []Hit, err error) {
	if len(query) > maxQuery {
		return nil, fmt.Errorf("a query is a few words, at most %d bytes", maxQuery)
	}
	words, loose := terms(query)
	if len(words) == 0 {
		return nil, errors.New("a query needs at least one word")
	}
	err = x.use(ctx, func() error {
		sources, err := x.catchUp(ctx)
		if err != nil {
			return err
		}
		hits, err = x.match(ctx, sources, words, "AND")
		if err == nil && len(hits) == 0 && len(loose) > 1 {
			hits, err = x.match(ctx, sources, loose, "OR")
		}
		return err
	})
	return hits, err
}

// match gives each source one hit at most, from its best passage.
func (x *Index) match(ctx context.Context, sources map[string]source, words []string, operator string) ([]Hit, error) {
	rows, err := x.db.QueryContext(ctx, `
		SELECT id, path, number FROM memory_words JOIN memory_passages ON id = memory_words.rowid
		WHERE memory_words MATCH ? ORDER BY bm25(memory_words), id`, expression(words, operator))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var notes, sessions []Hit
	seen := map[string]bool{}
	for rows.Next() {
		var id, number int
		var path, text string
		if err := rows.Scan(&id, &path, &number); err != nil {
			return nil, err
		}
		s, ok := sources[path]
		hit, list := Hit{Kind: s.kind, Name: s.name, Updated: s.updated}, &notes
		if s.kind == sessionKind {
			hit.Name, list = clip.Head(s.name, 8)+"/"+strconv.Itoa(number), &sessions
		}
		if !ok || seen[path] || len(*list) == maxHits {
			continue
		}
		err := x.db.QueryRowContext(ctx, `SELECT text FROM memory_texts WHERE id = ?`, id).Scan(&text)
		if errors.Is(err, sql.ErrNoRows) {
			continue // another rein has just replaced it
		} else if err != nil {
			return nil, err
		}
		if s.kind != sessionKind && number == 1 {
			text = strings.TrimPrefix(text, s.name+"\n")
		}
		hit.Excerpt = excerpt(text, words)
		seen[path], *list = true, append(*list, hit)
	}
	return append(notes, sessions...), rows.Err()
}

// excerpt returns the part of text around the line that holds most of the words.
func excerpt(text string, words []string) string {
	best, bestScore, offset := 0, 0, 0
	for line := range strings.Lines(text) {
		lower, score, first := strings.ToLower(line), 0, len(line)
		for _, word := range words {
			if at := strings.Index(lower, stem(word)); at >= 0 {
				score, first = score+1, min(first, at)
			}
		}
		if score > bestScore {
			best, bestScore = offset+first-len(clip.Tail(line[:first], excerptSize/3)), score
		}
		offset += len(line)
	}
	if best > 0 && text[best-1] != '\n' {
		return "…" + clip.Line(text[best:], excerptSize)
	}
	return clip.Line(text[best:], excerptSize)
}

// stem roughly undoes the endings that the index looks past.
func stem(word string) string {
	for _, ending := range []string{"ions", "ion", "ing", "ed", "es", "s", "e", "y"} {
		if rest, ok := strings.CutSuffix(word, ending); ok && len(rest) > 3 {
			return rest
		}
	}
	return word
}

// Passage returns the part of a past session that a [Hit] names.
func (x *Index) Passage(name string) (string, error) {
	id, part, _ := strings.Cut(strings.ToLower(strings.TrimSpace(name)), "/")
	sources, err := findSources(x.cfg)
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(sources, func(s source) bool { return s.kind == sessionKind && strings.HasPrefix(s.name, id) })
	if i < 0 || id == "" {
		return "", fmt.Errorf("no session of this project has an id that starts with %q", clip.Line(id, 40))
	}
	passages := sources[i].passages(x.cfg.Secrets())
	number, _ := strconv.Atoi(part) // anything else is out of range
	if number < 1 || number > len(passages) {
		return "", fmt.Errorf("the session %s has the parts 1 to %d", id, len(passages))
	}
	return fmt.Sprintf("Session %s, %s, part %d of %d:\n%s", sources[i].name, sources[i].updated.Format(time.DateOnly), number, len(passages), passages[number-1]), nil
}
