package workdir

import _ "embed"

var (
	//go:embed _sparkship_job.py
	jobModule string
	//go:embed _sparkship_guard.py
	guardModule string
	//go:embed _sparkship_imports.py
	importsModule string
)

// Modules returns the Python that carries out a plan, by file name. The start-up hook imports it.
func Modules() map[string]string {
	return map[string]string{"_sparkship_job.py": jobModule, "_sparkship_guard.py": guardModule, "_sparkship_imports.py": importsModule}
}
