// Package workdir gives a job on a node the directories that it had on the submitting host. They lie under Mirror at
// their own absolute paths, so that any relative path between them holds.
package workdir

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"fmt"
	"hash/fnv"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const (
	// Mirror is a directory in the container's.
	Mirror = "sparkship_code"
	// Variable takes a Plan to the launcher. It is no part of an image, so that a new log file uploads nothing.
	Variable = "SPARKSHIP_JOB"
	// planFile, in the assembled tree, takes it on to Python.
	planFile = ".sparkship/job"
)

// A Plan says where the code goes, and what lies around it. Its paths are the submitting host's.
type Plan struct {
	// Slots holds the place of each numbered directory of the code, from 1.
	Slots []string
	// Projects travel whole, and OtherRoots in part.
	Projects, OtherRoots []string
	// Dir is the working directory, and Script the main file as the job names it. Either may be "".
	Dir, Script string
	// ImportDirs are what the job may have on sys.path besides the interpreter's own, the script's directory first.
	ImportDirs []string
	// Links maps a link to its target, and DataLinks a directory to its alias in the container's.
	Links, DataLinks map[string]string
	Placeholders     []Placeholder
	Outside          []Outside
	// Excluded holds paths that the job does without, also where nothing is known of them.
	Excluded []string
	// Times holds those that are known. All else gets the time Older, unless that is 0.
	Times []Time
	Older int64
	// Shipped holds the entries of PYTHONPATH that travel. That variable leaks to containers, where it could shadow them.
	Shipped []string
	// Unlinked holds patterns for the names in the container's directory that the working directory does not get,
	// and Linked the names that it gets nonetheless.
	Unlinked, Linked []string
	// Advice is the fix for reading a placeholder, whose path stands for `{path}`.
	Advice string
}

// A Placeholder stands for what stayed behind.
type Placeholder struct {
	Path   string
	Form   Form
	Reason string
	// Link says that it is one on the submitting host, so that asking where it leads stops the job.
	Link bool
}

// An Outside is a directory that a job can reach by `..`. On a node it is empty but for the way to the roots.
type Outside struct {
	Dir string
	// Names are those in it, with `/` after a directory's and `@` after a link's. Only their hashes travel, as they are none of the job's.
	Names []string
}

func (o Outside) hashes() string {
	hashes := make([]string, len(o.Names))
	for i, name := range o.Names {
		hash := fnv.New32a()
		_, _ = hash.Write([]byte(name))
		hashes[i] = strconv.FormatUint(uint64(hash.Sum32()), 16)
	}
	slices.Sort(hashes)
	return strings.Join(hashes, " ")
}

// A Form is what a placeholder is on a node. It is also the letter of its record.
type Form byte

// The forms.
const (
	// File stops a job that reads it.
	File Form = 'f'
	// Empty is an ordinary file, since an empty one has lost nothing.
	Empty Form = 'e'
	// Dir is an ordinary directory, whose content has placeholders of its own.
	Dir Form = 'd'
	// Unlisted is a directory that stops a job which lists it, or misses something in it.
	Unlisted Form = 'u'
	// Closed is an unlisted directory that is seldom any job's business, so a search by wildcards passes it by.
	Closed Form = 'c'
)

// The letters of the other records. A link and an Outside take two, and a reason holds for the placeholders after it.
const (
	slotRecord, projectRecord, rootRecord    = 'N', 'P', 'R'
	dirRecord, scriptRecord, importRecord    = 'D', 'S', 'I'
	linkRecord, targetRecord, dataRecord     = 'L', 'T', 'A'
	shippedRecord, unlinkedRecord, fixRecord = 'K', 'U', 'F'
	reasonRecord, linkedRecord               = 'W', 'B'
	olderRecord, timeRecord, excludedRecord  = 'O', 'M', 'X'
	leftLinkRecord, sizeRecord               = 'Y', 'Z'
	outsideRecord, hashesRecord              = 'V', 'H'
)

// Encode returns the value of Variable, which is safe in a shell. It is "" for a plan that asks nothing.
func (p Plan) Encode() string {
	if len(p.Slots)+len(p.Shipped) == 0 {
		return ""
	}
	// NUL is part of no path, and Python reads this form with no import.
	var text []byte
	add := func(letter byte, values ...string) {
		for _, value := range values {
			if value != "" {
				text = append(append(append(text, letter), value...), 0)
			}
		}
	}
	add(slotRecord, p.Slots...)
	add(projectRecord, p.Projects...)
	add(rootRecord, p.OtherRoots...)
	add(dirRecord, p.Dir)
	add(scriptRecord, p.Script)
	add(importRecord, p.ImportDirs...)
	add(shippedRecord, p.Shipped...)
	add(unlinkedRecord, p.Unlinked...)
	add(linkedRecord, p.Linked...)
	add(fixRecord, p.Advice)
	add(excludedRecord, p.Excluded...)
	for _, o := range p.Outside {
		add(outsideRecord, o.Dir)
		add(hashesRecord, o.hashes())
	}
	reason := ""
	for _, placeholder := range p.Placeholders {
		if placeholder.Reason != reason {
			reason = placeholder.Reason
			add(reasonRecord, reason)
		}
		add(byte(placeholder.Form), placeholder.Path)
		if placeholder.Link {
			add(leftLinkRecord, placeholder.Path)
		}
	}
	if p.Older != 0 {
		add(olderRecord, Time{Nanoseconds: p.Older}.record())
	}
	for _, t := range p.Times {
		if add(timeRecord, t.record()); t.Size > 0 {
			add(sizeRecord, strconv.FormatInt(t.Size, 10)+t.Path)
		}
	}
	for _, link := range slices.Sorted(maps.Keys(p.Links)) {
		add(linkRecord, link)
		add(targetRecord, p.Links[link])
	}
	for _, link := range slices.Sorted(maps.Keys(p.DataLinks)) {
		add(linkRecord, link)
		add(dataRecord, p.DataLinks[link])
	}
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, flate.DefaultCompression) // Neither the level nor a buffer can fail.
	_, _ = w.Write(text)
	_ = w.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

// SlotsIn returns the Slots of an encoded plan, and none for one that is damaged.
func SlotsIn(value string) (slots []string) {
	text, _ := decode(value)
	for record := range bytes.SplitSeq(text, []byte{0}) {
		if slot, ok := bytes.CutPrefix(record, []byte{slotRecord}); ok {
			slots = append(slots, string(slot))
		}
	}
	return slots
}

func decode(value string) ([]byte, error) {
	text, err := io.ReadAll(flate.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(value))))
	if err != nil {
		return nil, fmt.Errorf("the variable %s is damaged: %w", Variable, err)
	}
	return text, nil
}
