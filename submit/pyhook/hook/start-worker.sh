# shellcheck shell=bash
# `bash -m MODULE ARGS` reads this file first, and Python takes over. Only the driver's host has SPARKSHIP_HOOK.
unset BASH_ENV
[ -z "${SPARKSHIP_HOOK-}" ] || exec "$SPARKSHIP_WORKER_PYTHON" -m "$0" "$@"
exec ./sparkship_env/bin/python -m "$0" "$@"
