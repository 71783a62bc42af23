# Copy to .github/workflows. Replace truce-iac/truce@main with your copy of Truce and a tag or commit of it, and acme
# with your organization. Start baseline.json from `truce audit --format json`.
name: Truce audit
on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:
permissions:
  actions: read
  contents: read
  security-events: write
jobs:
  audit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: truce-iac/truce/.github/actions/setup@main
      - run: >-
          truce audit https://app.pulumi.com/acme --baseline baseline.json --programs .
          --output sarif=truce.sarif --output "markdown=$GITHUB_STEP_SUMMARY"
        env:
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && hashFiles('truce.sarif') != '' }}
        with:
          sarif_file: truce.sarif
