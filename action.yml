name: provup check
description: Check the providers of a tree of Terraform or OpenTofu modules
inputs:
  path:
    description: The directories to check, one on each line
    default: .
  args:
    description: More options for `provup check`, parted by spaces
    default: ""
runs:
  using: composite
  steps:
    - id: source
      name: Identify the source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        echo "hash=$(find Cargo.lock src registry-cache -type f | sort | git hash-object --stdin-paths | git hash-object --stdin)" >> "$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/provup
        key: provup-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}
    - name: Build provup
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/provup"
    - name: Check
      shell: bash
      # Inputs reach the script as variables, never as its text.
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_ARGS: ${{ inputs.args }}
      run: |
        read -r -d '' -a args <<< "$INPUT_ARGS" || true
        IFS=$'\n' read -r -d '' -a paths <<< "$INPUT_PATH" || true
        check() { "$RUNNER_TEMP/provup/bin/provup" check --format "$1" "${args[@]}" -- "${paths[@]}"; }
        check markdown >> "$GITHUB_STEP_SUMMARY" || true
        check github
