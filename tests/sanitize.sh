#!/usr/bin/env bash
# usage: sanitize.sh BUILD_FOLDER [GTEST_FLAG...]
#
# Runs an instrumented suite. Many tests expect cuvet to fail, and would not notice a sanitizer
# ending it. So every process writes its reports to one folder, and any report fails the run.
set -euo pipefail

reports=$(realpath "$1")/reports
rm -rf "$reports"
mkdir "$reports"
export ASAN_OPTIONS=log_path=$reports/asan:detect_stack_use_after_return=1
export UBSAN_OPTIONS=log_path=$reports/ubsan:print_stacktrace=1
export TSAN_OPTIONS=log_path=$reports/tsan:suppressions=$(realpath "$(dirname "$0")")/tsan.supp

# TSan writes a file before main starts, so `ulimit -f 0` kills the program.
[[ $1 != */thread ]] || export GTEST_FILTER='-*.AFullDiskIsAnError*:*.WatchStopsWhenItsLog*'

status=0
"$1/tests/cuvet_tests" --gtest_brief=1 "${@:2}" || status=1
for report in "$reports"/*; do
  [[ -s $report ]] || continue
  cat "$report"
  status=1
done
exit $status
