name: hlsport
description: Port OpenCL kernels between Intel's and Xilinx's dialects, check each port, and fail on a stale one.
inputs:
  command:
    description: intel2xilinx or xilinx2intel.
    default: intel2xilinx
  paths:
    description: Kernel files and folders, one on each line.
    default: .
  output:
    description: The folder or file of the committed port. If given, the step fails when that is stale.
    default: ""
  arguments:
    description: More arguments, one on each line, such as --target=sdaccel or -DN=4.
    default: ""
  allow-inconclusive:
    description: Pass even if a check is inconclusive.
    default: "false"
outputs:
  status:
    description: hlsport's exit status.
    value: ${{ steps.port.outputs.status }}
  reports:
    description: The folder that holds report.md, report.sarif, report.html and report.json.
    value: ${{ steps.port.outputs.reports }}
runs:
  using: composite
  steps:
    - id: find
      shell: bash
      env:
        ACTION_REF: ${{ github.action_ref }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        GH_TOKEN: ${{ github.token }}
      run: bash "$GITHUB_ACTION_PATH/action/find"
    - id: cache
      if: steps.find.outputs.key != ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/hlsport
        key: ${{ steps.find.outputs.key }}
    - if: steps.find.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/hlsport"
    # The build is saved at once, since a job that finds a stale port fails.
    - if: steps.find.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/hlsport
        key: ${{ steps.find.outputs.key }}
    - id: port
      shell: bash
      # Inputs go through the environment, so that no shell reads them as code.
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_OUTPUT: ${{ inputs.output }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_ALLOW_INCONCLUSIVE: ${{ inputs.allow-inconclusive }}
      run: bash "$GITHUB_ACTION_PATH/action/run"
