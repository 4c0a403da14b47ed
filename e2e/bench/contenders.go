package main

// The contenders' names in saved results.
const (
	first                 = "first"
	firstVenv             = "first-venv"
	firstTenfold          = "first-tenfold"
	firstLargeFile        = "first-large-file"
	unchanged             = "unchanged"
	unchangedVenv         = "unchanged-venv"
	unchangedTenfold      = "unchanged-tenfold"
	unchangedRequirements = "unchanged-requirements"
	unchangedLock         = "unchanged-lock"
	edited                = "edited"
	missingImport         = "missing-import"
	underRun              = "under-run"
	contextUnchanged      = "context-unchanged"
	jar                   = "jar"
	yarnJob               = "yarn"

	condaPack            = "conda-pack"
	condaPackFast        = "conda-pack-fastest"
	venvPack             = "venv-pack2"
	pex                  = "pex"
	clusterPack          = "cluster-pack"
	clusterPackUnchanged = "cluster-pack-unchanged"
	emptyPut             = "empty-put"
	findPrintf           = "find"
	barePython           = "bare-python"
	standIn              = "stand-in"
	yarnRecipe           = "yarn-recipe"
)

// A contender is one thing that is timed.
type contender struct {
	id, label string
	pace      pace
	// followsSlow is for a quick contender that reuses what a slow one did in the same round.
	followsSlow bool
	// treeName is the environment that e2e/bench/prepare builds for it, if any.
	treeName string
	setUp    setUp
}

// A setUp runs once, and is not timed.
type setUp func(*lab, *tree) (trial, error)

// contenders is in the order of a round.
var contenders = []contender{
	{condaPack, "conda-pack and `-put`", slow, false, "conda", packWithCondaPack()},
	{first, "sparkship, first submit", steady, false, "conda", submitFirst},
	{condaPackFast, "conda-pack `--compress-level 1 -j -1` and `-put`", slow, false, "conda",
		packWithCondaPack("--compress-level", "1", "-j", "-1")},
	{venvPack, "venv-pack2 and `-put`", slow, false, "venv", packWithVenvPack},
	{firstVenv, "sparkship, first submit, venv", steady, false, "venv", submitFirst},
	{pex, "pex and `-put`", slow, false, "", packWithPex},
	{clusterPack, "cluster-pack, to a local directory", slow, false, "", uploadWithClusterPack},
	{emptyPut, "`-put` of an empty file", slow, false, "", putNothing},
	{firstLargeFile, "sparkship, first submit, with a file of 2 GiB", slow, false, "large_file", submitFirst},
	{firstTenfold, "sparkship, first submit, ten times the environment", slow, false, "tenfold", submitFirst},
	{yarnJob, "job on YARN, second run, sparkship", slow, false, "conda", runJobWithSparkship},
	{yarnRecipe, "job on YARN, second run, `--archives`", slow, false, "conda", runJobWithArchives},

	{unchanged, "sparkship, unchanged", quick, false, "conda", submitUnchanged},
	{missingImport, "sparkship, a new script with a missing import", quick, false, "conda", submitMissingImport},
	{findPrintf, "`find -printf`", quick, false, "conda", walkWithFind},
	{edited, "sparkship, one module edited", quick, false, "editable", submitEdited},
	{unchangedVenv, "sparkship, unchanged venv", quick, false, "venv", submitUnchanged},
	{unchangedRequirements, "sparkship, unchanged requirements.txt", quick, false, "", submitSpec("requirements.txt", 1)},
	{unchangedLock, "sparkship, unchanged uv.lock", quick, false, "", submitSpec("uv.lock", 2)},
	{clusterPackUnchanged, "cluster-pack, unchanged requirements.txt, local directory", quick, true, "", checkWithClusterPack},
	{unchangedTenfold, "sparkship, unchanged, ten times the environment", quick, true, "tenfold", submitUnchanged},
	{contextUnchanged, "sparkship, unchanged, asked by a driver under `run`", quick, false, "conda", answerDriver},
	{underRun, "`sparkship run python -c pass`", quick, false, "conda", startPython("sparkship", "run")},
	{barePython, "`python -c pass`", quick, false, "conda", startPython()},
	{jar, "sparkship, a job that is not Python", quick, false, "conda", submitJar(true)},
	{standIn, "the stand-in for spark-submit alone", quick, false, "conda", submitJar(false)},
}
