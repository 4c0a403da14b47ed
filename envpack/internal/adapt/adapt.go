package adapt

import (
	"bytes"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"sparkship/envpack/internal/elffile"
)

// Apply carries out the plan of the tree that now lies in dir, and will lie at the absolute path root. Its files may be
// links into layers, which are never written. It must be called once, before any of the tree's programs runs.
func Apply(dir, root string) error {
	plan, err := readPlan(dir)
	if err != nil {
		return fmt.Errorf("reading `%s`: %w", PlanFile, err)
	}
	env, names := newChanges(dir), &names{root: root}
	if err := writePath(env, plan, names); err != nil {
		return err
	}
	if nodeDir, tooOld := nodeGlibc(plan.Glibc); tooOld {
		if err := switchGlibc(env, plan.Glibc, nodeDir, names); err != nil {
			return err
		}
	}
	if err := env.apply(); err != nil {
		return err
	}
	return names.record(dir)
}

// conda leaves room for 255 bytes, of which a venv's base takes a few.
const longestPrefix = 240

func writePath(env *changes, plan Plan, names *names) error {
	for _, name := range plan.Texts {
		root, err := names.within("", longestPrefix)
		if err != nil {
			return err
		}
		env.rewrite(name, func(text []byte) []byte { return bytes.ReplaceAll(text, []byte(Placeholder), []byte(root)) })
	}
	longest := longestShebang()
	for _, script := range plan.Scripts {
		room := longest - len("#!"+script.Command) + len(Placeholder)
		if script.Optional && !fits(names.root, room) {
			continue
		}
		root, err := names.within("", room)
		if err != nil {
			return err
		}
		env.rewrite(script.Name, func(text []byte) []byte {
			_, body, _ := bytes.Cut(text, []byte("\n"))
			return append([]byte("#!"+strings.ReplaceAll(script.Command, Placeholder, root)+"\n"), body...)
		})
	}
	return fillSpots(env, plan.Binaries, names)
}

// longestShebang is how much of a script's first line this kernel reads.
func longestShebang() int {
	var system unix.Utsname
	_ = unix.Uname(&system) // The older limit is the safe one.
	var major, minor int
	_, _ = fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &major, &minor)
	if elffile.CompareVersions(fmt.Sprintf("%d.%d", major, minor), "5.1") >= 0 {
		return 255
	}
	return 127
}

func fillSpots(env *changes, binaries []Binary, names *names) error {
	for _, binary := range binaries {
		for _, spot := range binary.Spots {
			content, err := spot.content(names)
			if err != nil {
				return fmt.Errorf("writing the environment's path into `%s`: %w", binary.Name, err)
			}
			env.patch(binary.Name, func(file *os.File) error {
				_, err := file.WriteAt(content, spot.At)
				return err
			})
		}
	}
	return nil
}

func (s Spot) content(names *names) ([]byte, error) {
	if s.Text == nil {
		name, err := names.within(s.Dir, s.Room)
		return []byte(name + strings.Repeat("/", s.Room-len(name))), err
	}
	count := max(1, bytes.Count(s.Text, []byte(Placeholder)))
	root, err := names.within("", min(longestPrefix, len(Placeholder)+(s.Room-len(s.Text))/count))
	content := make([]byte, s.Room)
	copy(content, bytes.ReplaceAll(s.Text, []byte(Placeholder), []byte(root)))
	return content, err
}
