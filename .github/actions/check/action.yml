name: Truce check
description: Preview a Pulumi stack once, and report policy violations, conflicts with other stacks and access changes.

inputs:
  stack:
    description: The stack to preview.
    required: true
  directory:
    description: The directory of Pulumi.yaml, relative to the workspace.
    default: .
  config:
    description: Truce's configuration file. By default, the nearest truce.json in or above the directory.
    default: ""
  inventory:
    description: The inventory of the other stacks. By default, the one that the configuration names.
    default: ""
  fail-on:
    description: The lowest level that fails the step (mandatory, advisory or never).
    default: mandatory
  refresh:
    description: Whether the preview first reads each resource's current state from the cloud.
    default: "true"
  guard:
    description: Set to true for a stack that is deployed with `truce run`. One that uses `truce init` or Wrap needs no setting.
    default: "false"
  install:
    description: Whether to run `pulumi install` for the program's dependencies and plugins.
    default: "true"
  preview-arguments:
    description: More arguments for `pulumi preview`, one per line.
    default: ""
  comment:
    description: Whether to keep one comment per stack on the pull request. Needs the permission pull-requests write.
    default: "true"
  token:
    description: The token that writes the comment.
    default: ${{ github.token }}

outputs:
  report-directory:
    description: The directory of report.md, report.json, report.sarif and junit.xml.
    value: ${{ steps.check.outputs.report-directory }}

runs:
  using: composite
  steps:
    - uses: $/.github/actions/setup
    - id: tools
      shell: bash
      run: echo "pulumi=$(command -v pulumi)" >> "$GITHUB_OUTPUT"
    - if: steps.tools.outputs.pulumi == ''
      uses: pulumi/actions@v7
    - id: check
      shell: bash
      env:
        INPUT_STACK: ${{ inputs.stack }}
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_INVENTORY: ${{ inputs.inventory }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_REFRESH: ${{ inputs.refresh }}
        INPUT_GUARD: ${{ inputs.guard }}
        INPUT_INSTALL: ${{ inputs.install }}
        INPUT_PREVIEW_ARGUMENTS: ${{ inputs.preview-arguments }}
      run: bash "$GITHUB_ACTION_PATH/check.sh"
    # A step of its own, so that the program under preview does not get the token in its environment.
    - if: ${{ !cancelled() && inputs.comment == 'true' && github.event.pull_request.number && steps.check.outputs.report-directory }}
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        REPORT: ${{ steps.check.outputs.report-directory }}/report.md
        COMMENT_KEY: ${{ inputs.directory }} ${{ inputs.stack }}
      run: bash "$GITHUB_ACTION_PATH/comment.sh"
