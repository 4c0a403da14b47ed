package publish

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"sparkship/envpack"
	"sparkship/internal/digest"
	"sparkship/submit/console"
	"sparkship/submit/scan"
)

// report writes one line for all uploads. A hit is reported only to a terminal.
func report(c *console.Console, name digest.Digest, image *envpack.Image, stored []Stored, elapsed time.Duration) {
	var uploaded, reused []Stored
	for _, s := range stored {
		if s.Uploaded {
			uploaded = append(uploaded, s)
		} else {
			reused = append(reused, s)
		}
	}
	if len(reused) > 0 {
		c.Phase().Msg("reused " + describe(image, reused))
	}
	if len(uploaded) > 0 {
		last := uploaded[len(uploaded)-1]
		folder := strings.TrimSuffix(last.URI, "/layers/"+path.Base(last.URI))
		readable := ""
		if shared := slices.DeleteFunc(slices.Clone(uploaded), func(s Stored) bool { return !s.Shared }); len(shared) > 0 {
			readable = "; every user can now read " + describeShared(shared)
		}
		c.Log.Info().Stringer("digest", name).Str("uri", last.URI).Str("route", last.Route).
			Msgf("uploaded %s of image %s to %s in %s%s", describe(image, uploaded), name.Short(), folder, console.Seconds(elapsed), readable)
	}
}

// describe sums layers up by their kind. The launcher counts as a part of the environment.
func describe(image *envpack.Image, layers []Stored) string {
	counts, sizes := map[envpack.Kind]int{}, map[envpack.Kind]int64{}
	files := 0
	for _, s := range layers {
		kind := s.Archive.Kind
		if kind == envpack.Launcher {
			kind = envpack.Environment
		}
		counts[kind]++
		if sizes[kind] += s.Size; kind == envpack.Code {
			files += s.Archive.Files
		}
	}
	var parts []string
	for _, kind := range []envpack.Kind{envpack.Environment, envpack.Code, envpack.DataKind, JarsKind} {
		details := console.Size(sizes[kind])
		if counts[kind] > 1 {
			details += fmt.Sprintf(" in %d layers", counts[kind])
		}
		if kind == envpack.Environment && image.Python != nil {
			details += ", " + scan.Requirements(image)
		}
		if kind == envpack.Code {
			details = console.Files(files) + ", " + details
		}
		if counts[kind] > 0 {
			parts = append(parts, fmt.Sprintf("%s (%s)", kind, details))
		}
	}
	if parts == nil {
		return "the manifest"
	}
	return strings.Join(parts, " and ")
}

func describeShared(layers []Stored) string {
	var parts []string
	for _, s := range layers {
		part := "the environment"
		if s.Archive.Local {
			part = "the local packages"
		} else if s.Archive.Kind == envpack.DataKind {
			part = "the data `" + s.Archive.Path + "`"
		}
		if !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, " and ")
}
