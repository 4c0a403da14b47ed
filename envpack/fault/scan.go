package fault

// What can go wrong in finding and scanning.
const (
	NotAnEnvironment    Kind = "not an environment"
	NotData             Kind = "not a data directory"
	BadGlob             Kind = "bad glob"
	TooMuch             Kind = "too much to pack"
	TooMuchCode         Kind = "too much own code"
	Immovable           Kind = "a file cannot be moved"
	InterpreterExcluded Kind = "the interpreter is excluded"
	BrokenByMove        Kind = "the interpreter fails at another path"
	CacheCannotRun      Kind = "programs cannot run in the cache"
	GlibcTooNew         Kind = "the nodes' glibc is too old"
	VariableWithheld    Kind = "a variable looks like a credential"
	LargeFileLeft       Kind = "a large file stays behind"
	SecretLeft          Kind = "credentials stay behind"
)
