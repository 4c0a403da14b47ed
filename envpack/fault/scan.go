package fault

// What can go wrong in finding and scanning.
const (
	NotAnEnvironment    Kind = "not an environment"
	NotData             Kind = "not a data directory"
	FileNeedsLauncher   Kind = "a single file as data needs an environment"
	BadGlob             Kind = "bad glob"
	TooMuch             Kind = "too much to pack"
	ProjectTooLarge     Kind = "the project is too large to travel whole"
	Immovable           Kind = "a file cannot be moved"
	InterpreterExcluded Kind = "the interpreter is excluded"
	BrokenByMove        Kind = "the interpreter fails at another path"
	CacheCannotRun      Kind = "programs cannot run in the cache"
	GlibcTooNew         Kind = "the nodes' glibc is too old"
	VariableWithheld    Kind = "a variable looks like a credential"
	CredentialInData    Kind = "data holds a credential"
)
