name: skilltrack
description: Evaluate the agent skills that a change touches, and fail on a regression.

inputs:
  base:
    description: The git ref to compare with. If it is empty, every skill runs.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  args:
    description: More arguments for `skilltrack eval`, one a line, with no quoting.
    default: ""
  trust-config:
    description: Whether the checked-out config may run programs and redirect keys.
    default: "false"
  version:
    description: The tag of the release to fetch. By default it is the ref after the @ in `uses`.
    default: ""
  working-directory:
    description: The folder to run in.
    default: .

runs:
  using: composite
  steps:
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_TRUST_CONFIG: ${{ inputs.trust-config }}
        INPUT_VERSION: ${{ inputs.version }}
      run: bash "$GITHUB_ACTION_PATH/action/run.sh"
