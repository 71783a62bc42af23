#!/usr/bin/env bash
# Creates or updates the pull request comment for COMMENT_KEY. A failure is only a warning: the token of a pull request
# from a fork cannot write, and the report is also in the job summary.
set -euo pipefail

marker="<!-- truce-check $(git hash-object --stdin <<< "$COMMENT_KEY") -->"
issues="repos/$GITHUB_REPOSITORY/issues"

write_comment() {
  local ids
  ids=$(gh api --paginate "$issues/$PULL_REQUEST/comments" --jq ".[] | select(.body | startswith(\"$marker\")) | .id") || return
  { echo "$marker"; cat "$REPORT"; } > "$REPORT.comment"
  if [ -n "$ids" ]; then
    gh api --silent --method PATCH "$issues/comments/${ids%%$'\n'*}" --field "body=@$REPORT.comment"
  else
    gh api --silent --method POST "$issues/$PULL_REQUEST/comments" --field "body=@$REPORT.comment"
  fi
}

write_comment || echo "::warning title=Truce::Cannot comment on the pull request; the job needs the permission pull-requests: write."
