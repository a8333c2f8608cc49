package main

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"rein/cmd/internal/manual"
)

const repository = "../.."

func manualPages(t *testing.T) []manual.Page {
	pages, err := manual.Pages(os.DirFS(repository))
	if err != nil || len(pages) == 0 {
		t.Fatalf("%d pages, %v", len(pages), err)
	}
	return pages
}

func TestManualNamesRealCommandsAndFlags(t *testing.T) {
	for _, fault := range manual.WrongCommands(commandFor(nil), manualPages(t)) {
		t.Error(fault)
	}
}

func TestManualLinksResolve(t *testing.T) {
	for _, fault := range manual.BrokenLinks(os.DirFS(repository), manualPages(t)) {
		t.Error(fault)
	}
}

func TestManualIsInTheREADMEsTable(t *testing.T) {
	readme, err := os.ReadFile(repository + "/README.md")
	rows := slices.DeleteFunc(strings.Split(string(readme), "\n"), func(line string) bool { return !strings.HasPrefix(line, "| ") })
	for _, page := range manualPages(t) {
		if strings.HasPrefix(page.Path, "docs/") && !strings.Contains(strings.Join(rows, "\n"), "]("+page.Path+")") {
			t.Errorf("README.md has no row for %s (%v)", page.Path, err)
		}
	}
}

var manPageFile = flag.String("manpage", "", "write the man page to this `file`")

// TestManPage is also what makes the page for a release, since only a test can
// reach the command tree without being linked into the program.
func TestManPage(t *testing.T) {
	more, err := os.ReadFile("testdata/man-ending.1")
	if err != nil {
		t.Fatal(err)
	}
	page := manual.Man(commandFor(nil), string(more))
	for text, wanted := range map[string]bool{
		`.SS \&rein cron \&add \(aqSCHEDULE\(aq`: true,
		`\fB\-r\fR, \fB\&\-\-resume\fR \fI\&id`:  true,
		`allow\-net\fR[=`:                        true,
		`permission\-prompt\-tool`:               false, // it is hidden
	} {
		if strings.Contains(page, text) != wanted {
			t.Errorf("is %s in the page? Want %v", text, wanted)
		}
	}
	if *manPageFile != "" {
		if err := os.WriteFile(*manPageFile, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
