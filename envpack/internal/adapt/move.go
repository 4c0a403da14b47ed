package adapt

import _ "embed"

//go:embed move.py
var moveModule string

// Mover returns the files, by their names in a site directory, with which an archive that has no launcher writes its
// own path. The name of the .pth file sorts before the start-up hook's.
func Mover() map[string]string {
	return map[string]string{
		"_sparkship_move.py":    moveModule,
		"00-sparkship-move.pth": "import _sparkship_move; _sparkship_move.start()\n",
	}
}
