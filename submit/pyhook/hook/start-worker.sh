# shellcheck shell=bash
# The driver's side of `bash -m MODULE ARGS`: bash reads this file first, and Python takes over.
unset BASH_ENV
exec "$SPARKSHIP_WORKER_PYTHON" -m "$0" "$@"
