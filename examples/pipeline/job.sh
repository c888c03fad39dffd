#!/usr/bin/env bash
# One CI job, run again after each round of answers. Keep $ASSENT_HOME between runs (as an artifact, outside
# the checkout), and check the project out to the same path each time.
#   job.sh SESSION "TASK"    starts the work; name the session after the pipeline run
#   job.sh SESSION           carries on
set -u
session=$1

if [ $# -gt 1 ]; then
  assent -p --defer --session-id "$session" --disallowed-tools 'Bash(git push:*)' -- "$2" </dev/null
else
  assent resume "$session"
fi
status=$?

if [ $status -eq 3 ]; then
  echo "Waiting for a person:"
  assent approvals list --session "$session"
fi
exit $status
