package envpack

import (
	"encoding/hex"
	"encoding/json"
	"path"
	"strings"

	"sparkship/envpack/assembly"
	"sparkship/envpack/internal/tree"
	"sparkship/internal/digest"
	"sparkship/internal/statcache"
)

// A Manifest describes an image. assembly.Parse reads a stored one.
type Manifest = assembly.Manifest

// addManifest names the image. Where an environment ships, one more layer takes the manifest to the launcher.
func (im *Image) addManifest() (err error) {
	if len(im.Archives) == 0 {
		return nil
	}
	m := &im.Manifest
	m.Format, m.Python = assembly.Format, im.Python
	for _, a := range im.Archives {
		m.Layers = append(m.Layers, a.Layer)
	}
	var beside []*tree.Entry
	if im.Python != nil {
		beside = im.describeTree(m)
	}
	m.Start = im.describeStart()
	if im.manifestJSON, err = json.Marshal(m); err != nil {
		return err
	}
	im.digest = digest.Of(im.manifestJSON)
	if im.Python != nil {
		entries := append(beside, textFile(assembly.ManifestFile, string(im.manifestJSON)))
		im.add(ManifestKind, entries).named(assembly.ManifestAlias).Digest = im.digest
	}
	return nil
}

// describeTree returns the files that travel beside the manifest.
func (im *Image) describeTree(m *Manifest) (beside []*tree.Entry) {
	for _, e := range im.env {
		if isProgram(e) {
			m.Programs = append(m.Programs, e.Name)
		} else if im.goesWithManifest(e.Name) {
			beside = append(beside, e)
		}
	}
	m.Beside = tree.Digest(beside)
	for _, e := range im.code {
		if e.Kind == tree.Dir {
			continue
		}
		if e.Exec {
			m.Programs = append(m.Programs, e.Name)
		}
		hash := e.Hash
		if e.Kind == tree.Link {
			hash = digest.Of([]byte(e.Target))
		}
		m.Files = append(m.Files, assembly.File{Name: e.Name[len(assembly.CodeDir)+1:], Hash: hex.EncodeToString(hash[:6])})
	}
	return beside
}

// isProgram passes over shared libraries, which mostly have the exec bit too.
func isProgram(e *tree.Entry) bool {
	if !e.Exec || e.Source.Class == statcache.Plain {
		return false
	}
	base := path.Base(e.Name)
	return !strings.HasSuffix(base, ".so") && !strings.Contains(base, ".so.")
}
