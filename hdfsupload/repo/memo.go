package repo

import (
	"encoding/json"
	"fmt"
	"os"

	"sparkship/internal/digest"
)

// A memo is this host's note of where an image was last found, which lets one look cover its records and its layers.
// It is only a guess: claim checks all of it.
const memoSuffix = ".places"

func (p *publisher) memoFile() string {
	name := fmt.Append(nil, p.image.Digest, sortedDigests(p.image.Layers), p.toShare)
	return p.Leases.File(digest.Of(name).String() + memoSuffix)
}

func (p *publisher) recall() (parts []*part) {
	text, _ := os.ReadFile(p.memoFile())
	if json.Unmarshal(text, &parts) != nil || len(parts) == 0 {
		return nil
	}
	placed := 0
	for _, pt := range parts {
		for d, c := range pt.Copies {
			if _, wanted := p.image.Layers[d]; !wanted || !c.valid() {
				return nil
			}
			placed++
		}
	}
	if placed != len(p.image.Layers) && !parts[len(parts)-1].Area.Shared {
		return nil
	}
	return parts
}

func (p *publisher) remember(parts []*part) {
	text, _ := json.Marshal(parts)
	// A memo that is lost, or torn by two writers, costs the next submit one more look.
	_ = os.WriteFile(p.memoFile(), text, 0o600)
}
