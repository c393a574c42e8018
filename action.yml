name: provup check
description: Check the providers of a tree of Terraform or OpenTofu modules
inputs:
  path:
    description: The directories to check, one on each line
    default: .
  args:
    description: More options for `provup check`, parted by spaces
    default: ""
  baseline:
    description: A file of known findings, which are then not reported
    default: ""
  changed-since:
    description: Keep to the roots that a change since this commit can reach. The checkout must have that commit
    default: ""
runs:
  using: composite
  steps:
    - id: source
      name: Identify the source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        echo "hash=$(find Cargo.lock build.rs src registry-cache -type f | sort | git hash-object --stdin-paths | git hash-object --stdin)" >> "$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/provup
        key: provup-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}
    - name: Build provup
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/provup"
    # A cache is never overwritten, so each run saves its own and starts from the latest.
    - uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/provup-cache
        key: provup-cache-${{ runner.os }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: provup-cache-${{ runner.os }}-
    - name: Check
      shell: bash
      # Inputs reach the script as variables, never as its text.
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        PROVUP_CHANGED_SINCE: ${{ inputs.changed-since }}
        PROVUP_CACHE_DIR: ${{ runner.temp }}/provup-cache
      run: |
        read -r -d '' -a args <<< "$INPUT_ARGS" || true
        IFS=$'\n' read -r -d '' -a paths <<< "$INPUT_PATH" || true
        [ -z "$INPUT_BASELINE" ] || args+=("--baseline=$INPUT_BASELINE")
        check() { "$RUNNER_TEMP/provup/bin/provup" check --format "$1" "${args[@]}" -- "${paths[@]}"; }
        check markdown >> "$GITHUB_STEP_SUMMARY" || true
        check github
