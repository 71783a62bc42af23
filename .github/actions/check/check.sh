#!/usr/bin/env bash
# Runs `truce check` with the action's inputs, and exits with its code. Annotations go to standard output.
set -euo pipefail

if [ "$INPUT_INSTALL" = true ]; then
  pulumi install --cwd "$INPUT_DIRECTORY" --non-interactive
fi

reports=$(mktemp -d "$RUNNER_TEMP/truce-report.XXXXXX")
arguments=(
  --cwd "$INPUT_DIRECTORY" --stack "$INPUT_STACK" --fail-on "$INPUT_FAIL_ON" --refresh="$INPUT_REFRESH"
  --config "$INPUT_CONFIG" --inventory "$INPUT_INVENTORY" --format github
  --output "markdown=$reports/report.md" --output "json=$reports/report.json"
  --output "sarif=$reports/report.sarif" --output "junit=$reports/junit.xml" --
)
while read -r argument; do
  [ -z "$argument" ] || arguments+=("$argument")
done <<< "$INPUT_PREVIEW_ARGUMENTS"

command=(truce check)
if [ "$INPUT_GUARD" = true ]; then
  command=(truce run --config "$INPUT_CONFIG" -- truce check)
fi

code=0
"${command[@]}" "${arguments[@]}" || code=$?
if [ -s "$reports/report.md" ]; then
  cat "$reports/report.md" >> "$GITHUB_STEP_SUMMARY"
  echo "report-directory=$reports" >> "$GITHUB_OUTPUT"
fi
exit "$code"
