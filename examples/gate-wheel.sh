#!/bin/sh
# Fails if a wheel does not run on the GPUs and drivers in cuvet.toml, or breaks the last release.
#
# usage: gate-wheel.sh NEW.whl [OLD.whl | BASELINE.json]
set -u
summary=${GITHUB_STEP_SUMMARY:-/dev/stdout}
status=0

cuvet check "$1" --strict --fail-on warning --format markdown >>"$summary" || status=$?
if [ $# -gt 1 ]; then
  cuvet diff "$2" "$1" --format markdown >>"$summary" || status=$?
fi
exit $status
