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
          files: ["**/envpack/**"]
          deny: [{ pkg: sparkship/confgen }, { pkg: sparkship/hdfsupload }, { pkg: sparkship/submit }]
        hdfsupload:
          files: ["**/hdfsupload/**"]
          deny: [{ pkg: sparkship/confgen }, { pkg: sparkship/envpack }, { pkg: sparkship/submit }]
    forbidigo:
      forbid:
        - pattern: ^(os\.(Getenv|LookupEnv|Environ|UserHomeDir|UserCacheDir|Stdout|Stdin)|exec\.LookPath|fmt\.Print.*)$
          msg: only submit reads the process environment and writes to stdout
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path: ^(submit|e2e)/|_test\.go$
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
