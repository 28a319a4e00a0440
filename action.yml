name: assay
description: Checks Metal compute code on Linux, and shows each finding as an annotation.

inputs:
  run:
    description: The arguments of `assay`, such as `exec -- pytest`. Without any, it is only installed.
    default: ""

runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: echo "digest=$(cd "$GITHUB_ACTION_PATH" && find . -type f -not -path './.git/*' -not -path './target/*' -print0 | sort -z | xargs -0 cat | sha256sum | cut -c -16)" >>"$GITHUB_OUTPUT"
    - id: wheel
      uses: actions/cache/restore@v4
      with:
        path: ~/.cache/assay-wheel
        key: assay-wheel-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - if: steps.wheel.outputs.cache-hit != 'true'
      shell: bash
      run: make -C "$GITHUB_ACTION_PATH" wheel && mkdir -p ~/.cache && cp -rT "$GITHUB_ACTION_PATH/target/wheels" ~/.cache/assay-wheel
    # It is saved at once, since a job that finds an error saves nothing at its end.
    - if: steps.wheel.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ~/.cache/assay-wheel
        key: ${{ steps.wheel.outputs.cache-primary-key }}
    - uses: actions/cache@v4
      with:
        path: ~/.cache/assay
        key: assay-kernels-${{ runner.arch }}-${{ steps.source.outputs.digest }}-${{ github.job }}-${{ github.sha }}
        restore-keys: assay-kernels-${{ runner.arch }}-${{ steps.source.outputs.digest }}-
    - shell: bash
      run: python3 -m pip install --quiet ~/.cache/assay-wheel/*.whl
    - if: inputs.run != ''
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.run }}
      run: |
        # A report that goes to a file keeps its own format.
        [[ $ARGUMENTS == *--report* ]] || export ASSAY_FORMAT=github
        eval "python3 -m metal_assay $ARGUMENTS"
