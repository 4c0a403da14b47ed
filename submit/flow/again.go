package flow

import (
	"context"

	"sparkship/confgen"
	"sparkship/submit/choose"
	"sparkship/submit/job"
	"sparkship/submit/launch"
	"sparkship/submit/publish"
	"sparkship/submit/restore"
	"sparkship/submit/scan"
	"sparkship/submit/storage"
)

// again is the flow up to the exec, for a job whose image is in the store already.
func again(ctx context.Context, j job.Job) (r Result, err error) {
	// A job on any master finds the images that `ls` shows.
	onCluster := j
	if j.Invocation.SeesHadoop() {
		yarn := *j.Invocation
		yarn.Master.Text, onCluster.Invocation = string(confgen.YARN), &yarn
	}
	store, err := storage.Open(ctx, onCluster)
	if err != nil {
		return r, err
	}
	defer storage.Close(store)
	r.Choice = choose.Choice{Rule: 1, Reason: "it is that of the image named by " + j.Settings.Image.Origin}
	if r.Job, r.Image, err = restore.Restore(ctx, j, store); err != nil {
		return r, err
	}
	if err = scan.CheckSetenv(r.Job, r.Image.Env != nil); err != nil {
		return r, err
	}
	if j.Ships() {
		if j.Invocation.Manager() != confgen.YARN {
			if store, err = storage.Open(ctx, j); err != nil {
				return r, err
			}
			defer storage.Close(store)
		}
		// This records the use, and copies the layers if the job's store is another.
		if r.Stored, err = publish.Publish(ctx, r.Job, store, r.Choice, r.Image); err != nil {
			return r, err
		}
	}
	r.Command, err = launch.Plan(r.Job, r.Image, r.Stored)
	return r, err
}
