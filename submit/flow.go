package submit

import (
	"context"
	"strings"

	"sparkship/confgen"
	"sparkship/submit/settings"
	"sparkship/submit/spark"
)

// submit is the whole flow of a submit line.
func (c *caller) submit(ctx context.Context, words []string) error {
	j, err := c.readLine(ctx, words, confgen.Grammar{Ship: settings.Arity})
	if err != nil {
		return err
	}
	if j.dryRun {
		return j.explain(ctx, false)
	}
	plan, err := j.prepare(ctx)
	if err != nil {
		return err
	}
	c.signals.release()
	return j.spark.Exec(j.programWords(plan.words), plan.vars)
}

// prepare does all that comes between reading a job and starting Spark.
func (j *job) prepare(ctx context.Context) (plan, error) {
	if j.untouched != "" {
		j.console.Log.Debug().Msg("adding nothing: " + j.untouched)
		return plan{words: j.line.Words, vars: j.vars}, nil
	}
	defer j.closeStore()
	choice, err := j.choose(ctx)
	if err != nil {
		return plan{}, err
	}
	j.warn(choice)
	if choice.rule == ruleNone && !j.builds(choice) {
		j.console.Log.Info().Msg("shipping no Python environment: " + choice.reason)
	}
	return j.ship(ctx, choice)
}

// ship puts what the job needs where Spark can reach it, and returns the command that uses it.
func (j *job) ship(ctx context.Context, choice choice) (plan, error) {
	j.console.Log.Debug().Msgf("rule %d: %s", choice.rule, choice.reason)
	cargo, err := j.gather(ctx, choice)
	if err != nil {
		return plan{}, err
	}
	if err := j.publish(ctx, cargo); err != nil {
		return plan{}, err
	}
	return j.plan(cargo)
}

// warn points out the words that will not do what their writer meant.
func (j *job) warn(choice choice) {
	for _, loss := range j.line.Losses() {
		j.console.Log.Warn().Str("hint", "give one `"+loss.Flag+"`, with commas between the items").
			Msgf("Spark keeps only the last `%s`, and drops: %s", loss.Flag, strings.Join(loss.Items, ", "))
	}
	if python := j.layers.Value("python"); python.Source >= confgen.ConfOption && !j.builds(choice) {
		j.console.Log.Warn().Str("hint", "to ship that interpreter, name it with `--ship-env`").
			Msgf("%s has no effect, since no environment is built", python.Origin)
	}
}

// programWords drops the word that bin/pyspark adds by itself.
func (j *job) programWords(words []string) []string {
	if spark.IsShellName(j.name) {
		return words[1:]
	}
	return words
}
