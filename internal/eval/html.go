package eval

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"rein/internal/config"
	"rein/internal/front/page"
	"rein/internal/front/trace"
)

//go:embed report.css
var reportStyle string

// TraceFolder is where the traces go that the page at path links to.
func TraceFolder(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) + "-traces" }

// WriteHTML writes the report as a page, and a trace of each of rein's trials to its [TraceFolder].
func (l *Lab) WriteHTML(r *Report, path string) (err error) {
	links := map[*Trial]string{}
	for _, t := range r.Trials {
		if t.Log == "" {
			continue
		}
		var text bytes.Buffer
		file := filepath.Join(TraceFolder(path), label(t.Variant), fmt.Sprintf("%s-%d.html", t.Task, t.N))
		failed := trace.WriteHTML(&text, t.Log, l.keys)
		if failed == nil {
			failed = config.WritePrivate(file, text.Bytes())
		}
		if err = cmp.Or(err, failed); failed == nil {
			rel, _ := filepath.Rel(filepath.Dir(path), file) // the one is under the other
			links[t] = (&url.URL{Path: filepath.ToSlash(rel)}).String()
		}
	}
	var text bytes.Buffer
	body := "<main>" + r.summaryHTML() + r.tasksHTML(links) + "</main>"
	return cmp.Or(err, page.Page{Title: "rein eval: " + r.Suite, Style: reportStyle, Body: body}.Write(&text), os.WriteFile(path, text.Bytes(), 0o600))
}

// tags puts each text in an element of its own.
func tags(name string, texts ...string) (html string) {
	for _, text := range texts {
		html += "<" + name + ">" + escape(text) + "</" + name + ">"
	}
	return html
}

func (r *Report) summaryHTML() string {
	html := "<header>" + tags("h1", "rein eval: "+r.Suite) + `<div class="dim">` + tags("p", r.legend()...) + "</div></header>" +
		`<section class="card"><table class="results"><tr>` + tags("th", r.heading("")...) + "</tr><tr><td></td>"
	for _, s := range r.Variants {
		if html += "<td>"; s.PassRate != nil {
			html += fmt.Sprintf(`<svg viewBox="-1 0 202 16" preserveAspectRatio="none" role="img" aria-label="The pass rate and its interval">`+
				`<rect class="track" y="3" width="200" height="10"/><rect class="interval" x="%.1f" y="3" width="%.1f" height="10"/>`+
				`<rect class="rate" x="%.1f" width="2" height="16"/></svg>`, 200*s.PassRate.Low, 200*(s.PassRate.High-s.PassRate.Low), 200*s.PassRate.Value-1)
		}
		html += "</td>"
	}
	html += "</tr>"
	for _, row := range r.figures() {
		html += "<tr>" + tags("td", row...) + "</tr>"
	}
	return html + "</table>" + tags("p", r.findings()...) + `<div class="warn">` + tags("p", r.unscored()...) + "</div></section>"
}

func (r *Report) tasksHTML(links map[*Trial]string) string {
	var html strings.Builder
	html.WriteString(`<section class="card"><table class="results"><tr>` + tags("th", r.heading("task")...) + "</tr>")
	for _, task := range r.Tasks {
		html.WriteString("<tr>" + tags("td", task))
		for _, s := range r.Variants {
			html.WriteString("<td>")
			for _, t := range s.byTask[task] {
				html.WriteString(t.html(links[t]))
			}
			html.WriteString("</td>")
		}
		html.WriteString("</tr>")
	}
	return html.String() + "</table></section>"
}

func (t *Trial) html(link string) string {
	colour := cmp.Or(map[Status]string{Solved: "good", Failed: "bad", Skipped: "dim"}[t.Status], "warn")
	html := fmt.Sprintf(`<details><summary><span class="%s">%s</span>`, colour, t.Status)
	if t.Stop != "" {
		html += fmt.Sprintf(` <span class="dim">%s%s%.1f s</span>`,
			strings.TrimPrefix(known("steps %d · ", t.Steps), "-"), strings.TrimPrefix(known("$%.4f · ", t.USD), "-"), t.Seconds)
	}
	if link != "" {
		html += ` <a href="` + escape(link) + `">trace</a>`
	}
	html += "</summary>"
	for _, part := range [][2]string{
		{"Why", t.Why}, {"How the agent ended", t.Stop}, {"The check's output", t.kept(checkFile)}, {"Changes", t.kept(changeFile)}, {"The agent's output", t.kept(agentFile)},
	} {
		if part[1] != "" {
			html += tags("h2", part[0]) + `<pre class="code">` + escape(part[1]) + "</pre>"
		}
	}
	return html + "</details>"
}
