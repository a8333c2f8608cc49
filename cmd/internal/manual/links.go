package manual

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// BrokenLinks returns a fault for each relative link that leads to no file or no heading.
func BrokenLinks(top fs.FS, pages []Page) (faults []error) {
	anchors := map[string][]string{}
	for _, p := range pages {
		anchors[p.Path] = p.Anchors
	}
	for _, p := range pages {
		for _, l := range p.Links {
			if strings.Contains(l.Text, "://") {
				continue
			}
			file, name, named := strings.Cut(l.Text, "#")
			target := p.Path
			if file != "" {
				target = path.Join(path.Dir(p.Path), file)
			}
			if _, err := fs.Stat(top, target); err != nil {
				faults = append(faults, fmt.Errorf("%s: there is no %s", l.Where, target))
			} else if named && !slices.Contains(anchors[target], name) {
				faults = append(faults, fmt.Errorf("%s: %s has no heading #%s", l.Where, target, name))
			}
		}
	}
	return faults
}
