package fault

import "fmt"

// What can go wrong in building.
const (
	NotASource          Kind = "not a source"
	NoEnvironmentInside Kind = "an archive holds no environment"
	VenvWithoutBase     Kind = "a packed venv lacks its interpreter"
	DataMissing         Kind = "the data is missing"
	NothingToInstall    Kind = "the pip arguments name no package"
	InstallsElsewhere   Kind = "an option installs elsewhere"
	PythonUnused        Kind = "the requested Python is not used"
	NoFittingPython     Kind = "no Python fits"
	NotAPython          Kind = "a name is no Python"
	NoPip               Kind = "pip is missing"
	NoConda             Kind = "conda is missing"
	InstallerMissing    Kind = "an installer is missing"
	InstallerNotAsNamed Kind = "an installer is not where it was said to be"
)

// About is New for a fault whose fix names subject.
func About(kind Kind, subject, format string, args ...any) error {
	return &Error{Kind: kind, Subject: subject, Err: fmt.Errorf(format, args...)}
}
