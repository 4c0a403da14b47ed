#!/bin/sh
# Stands in for Python in a new container: kills one start half way through assembly, and then lets four race.
python=./sparkship_env/bin/python
if [ ! -e raced ]; then
  "$python" -c 'import signal; signal.pause()' </dev/null &
  until [ -e .sparkship-tree/lib ] || [ -e sparkship_env/lib ]; do :; done
  kill -9 $!
  for _ in 1 2 3 4; do
    "$python" -c 'import numpy, sys; sys.stdout.write(str(numpy.ones(1, int)[0]))' </dev/null >>raced &
  done
  wait
fi
PROBE_VALUE=$(cat raced) exec "$python" "$@"
