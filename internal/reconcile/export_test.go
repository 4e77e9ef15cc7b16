package reconcile

import "context"

// RunScheduled makes the run that the schedule would, whether or not it is due.
func (r *Reconciler) RunScheduled(ctx context.Context, name string) (Report, error) {
	run, err := r.begin(ctx, Request{Provider: name})
	if err != nil {
		return Report{}, err
	}
	return run.scheduled(ctx)
}
