package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"sparkship/submit/pyhook"
)

// startPython times a Python that never starts Spark, and checks that it has the hook exactly if a wrapper started it.
func startPython(wrapper ...string) setUp {
	return func(l *lab, t *tree) (trial, error) {
		u, err := l.newUser()
		if err != nil {
			return nil, err
		}
		u.env = t.dir
		command := slices.Concat(wrapper, []string{"python", "-c", `import sys; print(int("_sparkship_spark" in sys.modules))`})
		return func() (sample, error) {
			s, printed, err := u.run(command...)
			if want := fmt.Sprintln(min(len(wrapper), 1)); err == nil && printed != want {
				err = fmt.Errorf("asked whether it has the hook, Python printed %q", printed)
			}
			return s, err
		}, nil
	}
}

// answerDriver times the call that the hook makes for a context. The time includes that of `run` itself.
func answerDriver(l *lab, t *tree) (trial, error) {
	u, err := l.newUser()
	if err != nil {
		return nil, err
	}
	u.env = t.dir
	question, err := json.Marshal(pyhook.Question{
		Conf:   map[string]string{"spark.master": "yarn", "spark.yarn.jars": "local:/jars/*"},
		Python: filepath.Join(t.dir, "bin", "python"), Dir: u.workDir, Script: filepath.Join(u.workDir, pandasJob),
	})
	if err != nil {
		return nil, err
	}
	file := filepath.Join(u.dir, "question.json")
	ask := func() (sample, error) {
		s, printed, err := u.run("sparkship", "run", "sh", "-c", `exec sparkship "$0" <"$1"`, pyhook.AnswerFlag, file)
		if err == nil && !archiveURI.MatchString(printed) {
			err = fmt.Errorf("the answer names no archive on HDFS:\n%s", printed)
		}
		return s, err
	}
	if err = os.WriteFile(file, question, 0o600); err == nil {
		_, err = ask()
	}
	return ask, err
}
