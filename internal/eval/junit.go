package eval

import (
	"fmt"
	"html"
	"path/filepath"
	"strings"

	"rein/internal/clip"
	"rein/internal/textfile"
)

// JUnit is the report as XML for CI: a suite for each variant, and a case for
// each trial. One that is broken or unfinished is an error, not a failure.
func (r *Report) JUnit() []byte {
	counts := func(c Counts) string {
		return fmt.Sprintf(`tests="%d" failures="%d" errors="%d" skipped="%d"`, c.Total+c.Broken+c.Skipped+c.Unfinished, c.Total-c.Solved, c.Broken+c.Unfinished, c.Skipped)
	}
	elements := map[Status]string{Failed: "failure", Broken: "error", Unfinished: "error", Skipped: "skipped"}
	xml := fmt.Appendf(nil, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"%s\" %s>\n", escape(r.Suite), counts(r.Counts))
	for _, s := range r.Variants {
		xml = fmt.Appendf(xml, "  <testsuite name=\"%s\" %s>\n", escape(s.Name), counts(s.Counts))
		for _, task := range r.Tasks {
			for _, t := range s.byTask[task] {
				xml = fmt.Appendf(xml, `    <testcase classname="%s" name="%s" time="%.3f">`, escape(s.Name), escape(trialName(t, 1, r.perTask)), t.Seconds)
				if element := elements[t.Status]; element != "" {
					xml = fmt.Appendf(xml, `<%s message="%s">%s</%[1]s>`, element, escape(t.Why), escape(t.kept(checkFile)))
				}
				xml = append(xml, "</testcase>\n"...)
			}
		}
		xml = append(xml, "  </testsuite>\n"...)
	}
	return append(xml, "</testsuites>\n"...)
}

// escape makes any bytes text, in XML and in HTML.
func escape(text string) string {
	return html.EscapeString(strings.NewReplacer("\uFFFE", "\uFFFD", "\uFFFF", "\uFFFD").Replace(clip.Inert(text)))
}

// kept returns the ends of a file in the trial's folder, or "" if it has none.
func (t *Trial) kept(name string) string {
	if t.Folder == "" {
		return ""
	}
	text, _ := textfile.Read(filepath.Join(t.Folder, name))
	return clip.Ends(text, 8<<10, "")
}
