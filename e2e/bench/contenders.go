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
	added                 = "added"
	smallProject          = "project-2000"
	largeProject          = "project-100000"
	byShell               = "shell"
	yarnJob               = "yarn"
	yarnAdded             = "yarn-added"
	yarnNewNode           = "yarn-new-node"
	bareJob               = "bare"
	bareAdded             = "bare-added"
	firstStart            = "first-start"
	laterStart            = "later-start"
	nodePandas            = "node-pandas"
	nodeOpen              = "node-open"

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
	bareRecipe           = "bare-recipe"
	barePlain            = "bare-plain"
	oldByShell           = "0.1.0-shell"
	oldNewNode           = "0.1.0-new-node"
	hostStart            = "host-start"
	hostPandas           = "host-pandas"
	hostOpen             = "host-open"
)

// A contender is one thing that is timed.
type contender struct {
	id, label string
	pace      pace
	// treeName is the environment that e2e/bench/prepare builds for it, if any.
	treeName string
	setUp    setUp
}

// A setUp runs once, and is not timed.
type setUp func(*lab, *tree) (trial, error)

// contenders is in the order of a round.
var contenders = []contender{
	{condaPack, "conda-pack and `-put`", once, "conda", packWithCondaPack()},
	{first, "sparkship, first submit", steady, "conda", submitFirst},
	{condaPackFast, "conda-pack `--compress-level 1 -j -1` and `-put`", steady, "conda", packWithCondaPack("--compress-level", "1", "-j", "-1")},
	{venvPack, "venv-pack2 and `-put`", once, "venv", packWithVenvPack},
	{firstVenv, "sparkship, first submit, venv", steady, "venv", submitFirst},
	{pex, "pex and `-put`", once, "", packWithPex},
	{clusterPack, "cluster-pack, to a local directory", once, "", uploadWithClusterPack},
	{emptyPut, "`-put` of an empty file", once, "", putNothing},

	{yarnNewNode, "job on YARN, new node, sparkship", steady, "conda", runOnNewNode},
	{oldNewNode, "job on YARN, new node, sparkship 0.1.0", steady, "conda", runFirstReleaseOnNewNode},
	{yarnJob, "job on YARN, unchanged, sparkship", steady, "conda", runUnchanged(siteSpark, pandasJob)},
	{yarnAdded, "job on YARN, one package added, sparkship", steady, "growing", runAdded(siteSpark)},
	{yarnRecipe, "job on YARN, `--archives`", once, "packed", runWithArchives(siteSpark)},
	{bareJob, "job with no jars setting and no pandas, unchanged, sparkship", steady, "conda", runUnchanged(bareSpark, plainJob)},
	{barePlain, "job with no jars setting and no pandas, plain `spark-submit`", steady, "", runWithNoEnvironment},
	{bareAdded, "job with no jars setting, one package added, sparkship", steady, "growing", runAdded(bareSpark)},
	{bareRecipe, "job with no jars setting, `--archives`", once, "packed", runWithArchives(bareSpark)},
	{byShell, "sparkship, unchanged, shell route", once, "conda", submitByShell(current)},
	{oldByShell, "sparkship 0.1.0, unchanged, shell route", once, "conda", submitByShell(firstRelease)},

	{firstLargeFile, "sparkship, first submit, with a file of 2 GiB", once, "large_file", submitFirst},
	{firstTenfold, "sparkship, first submit, ten times the environment", once, "tenfold", submitFirst},

	{unchanged, "sparkship, unchanged", quick, "conda", submitUnchanged},
	{smallProject, "sparkship, unchanged, with a project of 2,000 files", quick, "conda", submitProject("small_project")},
	{largeProject, "sparkship, unchanged, with a project of 100,000 files", quickOnce, "conda", submitProject("large_project")},
	{findPrintf, "`find -printf`", quick, "conda", walkWithFind},
	{unchangedVenv, "sparkship, unchanged venv", quick, "venv", submitUnchanged},
	{unchangedRequirements, "sparkship, unchanged requirements.txt", quick, "", submitSpec("requirements.txt")},
	{unchangedLock, "sparkship, unchanged uv.lock", quick, "", submitSpec("uv.lock")},
	{clusterPackUnchanged, "cluster-pack, unchanged requirements.txt, local directory", quickOnce, "", checkWithClusterPack},
	{unchangedTenfold, "sparkship, unchanged, ten times the environment", quickOnce, "tenfold", submitUnchanged},
	{missingImport, "sparkship, a new script with a missing import", quickOnce, "conda", submitMissingImport},
	{contextUnchanged, "sparkship, unchanged, asked by a driver under `run`", quick, "conda", answerDriver},
	{underRun, "`sparkship run python -c pass`", quick, "conda", startPython("sparkship", "run")},
	{barePython, "`python -c pass`", quick, "conda", startPython()},
	{jar, "sparkship, a job that is not Python", quick, "conda", submitJar(true)},
	{standIn, "the stand-in for spark-submit alone", quick, "conda", submitJar(false)},
	{laterStart, "Python, a later start in a container", quick, "conda", importModule(onNode, "os")},
	{hostStart, "Python, a start on this host", quick, "conda", importModule(onHost, "os")},
	{nodePandas, "`import pandas` in a container", quick, "conda", importModule(onNode, "pandas")},
	{hostPandas, "`import pandas` on this host", quick, "conda", importModule(onHost, "pandas")},
	{nodeOpen, "30,000 calls of `open` in a container", quickOnce, "conda", callOpen(onNode)},
	{hostOpen, "30,000 calls of `open` on this host", quickOnce, "conda", callOpen(onHost)},
	// These come last, as the machine is still writing for a moment after them.
	{edited, "sparkship, one module edited", quick, "editable", submitEdited},
	{added, "sparkship, one package added", quick, "growing", submitAdded},
	{firstStart, "Python, the first start in a container", quick, "conda", startInNewContainer},
}
