version: "2"
run:
  timeout: 10m
linters:
  default: standard
  enable: [depguard, errorlint, forbidigo, misspell, unconvert]
  settings:
    depguard:
      rules:
        confgen:
          files: ["**/confgen/**"]
          deny: [{ pkg: sparkship/envpack }, { pkg: sparkship/hdfsupload }, { pkg: sparkship/submit }]
        envpack:
          # The tests' fixtures borrow submit's hints and its description of Spark.
          files: ["**/envpack/**", "!**/envpack/fixtures_test.go"]
          deny: [{ pkg: sparkship/confgen }, { pkg: sparkship/hdfsupload }, { pkg: sparkship/submit }]
        hdfsupload:
          files: ["**/hdfsupload/**"]
          deny: [{ pkg: sparkship/confgen }, { pkg: sparkship/envpack }, { pkg: sparkship/submit }]
        internal:
          files: ["**/internal/**", "!**/confgen/**", "!**/envpack/**", "!**/hdfsupload/**", "!**/submit/**", "!**/e2e/**"]
          deny: [{ pkg: sparkship/confgen }, { pkg: sparkship/envpack }, { pkg: sparkship/hdfsupload }, { pkg: sparkship/submit }]
        commands:
          files: ["**/submit/*/**"]
          deny: [{ pkg: sparkship/submit/cmd, desc: "only package submit imports a command; move what is shared into a step" }]
        steps:
          files: ["**/submit/{job,choose,scan,publish,launch}/**"]
          deny:
            - { pkg: sparkship/submit/flow, desc: "the flow calls the steps" }
            - { pkg: sparkship/submit/flags, desc: "a step takes a job, not a command's flags" }
    forbidigo:
      forbid:
        - pattern: ^(os\.(Getenv|LookupEnv|Environ|UserHomeDir|UserCacheDir|Stdout|Stdin)|exec\.LookPath|fmt\.Print.*)$
          msg: only submit reads the process environment and writes to stdout
        - pattern: ^(os\.Getwd|filepath\.Abs)$
          msg: envpack reads no working directory
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path: ^(submit|e2e)/|_test\.go$
      - linters: [forbidigo]
        text: reads no working directory
        path-except: ^envpack/
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
