package main

import (
	"slices"
	"strings"
	"testing"

	"rein"
)

func FuzzSpreadLists(f *testing.F) {
	f.Add("-p,--allowedTools,Read,Bash(git *),fix it,--tools,,Edit,-,-é,--,Write")
	flags := rootCommand(nil, new(rein.Options)).Flags()
	f.Fuzz(func(t *testing.T, line string) {
		given := strings.Split(line, ",")
		if spread := spreadLists(flags, given); !slices.EqualFunc(spread, given, func(now, was string) bool { return now == was || strings.HasSuffix(now, "="+was) }) {
			t.Errorf("%q has become %q", given, spread)
		}
	})
}
