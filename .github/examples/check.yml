# Copy to .github/workflows. Replace truce-iac/truce@main with your copy of Truce and a tag or commit of it.
name: Truce check
on: pull_request
permissions:
  contents: read
  id-token: write
  pull-requests: write
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: aws-actions/configure-aws-credentials@v6
        with:
          role-to-assume: arn:aws:iam::111122223333:role/preview
          aws-region: us-east-1
      - uses: truce-iac/truce/.github/actions/check@main
        with:
          directory: infra
          stack: prod
        env:
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
