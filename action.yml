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
  cache-key:
    description: The name of the record in the cache. Give each use of the action in a job its own.
    default: ${{ github.job }}-${{ strategy.job-index }}

runs:
  using: composite
  steps:
    # An entry of the cache cannot be changed, so each attempt saves its own. A rerun takes the last
    # attempt's. A new run takes the newest of its own branch, or else of the branch that it targets.
    - uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/skilltrack-record-${{ inputs.cache-key }}
        key: skilltrack:${{ inputs.cache-key }}:${{ github.run_id }}:${{ github.run_attempt }}
        restore-keys: |
          skilltrack:${{ inputs.cache-key }}:${{ github.run_id }}:
          skilltrack:${{ inputs.cache-key }}:
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_TRUST_CONFIG: ${{ inputs.trust-config }}
        INPUT_CACHE_KEY: ${{ inputs.cache-key }}
        INPUT_VERSION: ${{ inputs.version }}
      run: bash "$GITHUB_ACTION_PATH/action/run.sh"
    - uses: actions/cache/save@v6
      if: always()
      with:
        path: ${{ runner.temp }}/skilltrack-record-${{ inputs.cache-key }}
        key: skilltrack:${{ inputs.cache-key }}:${{ github.run_id }}:${{ github.run_attempt }}
