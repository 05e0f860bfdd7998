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
    - shell: bash
      run: |
        if ! command -v hlsport >/dev/null; then
          cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/hlsport"
          echo "$RUNNER_TEMP/hlsport/bin" >>"$GITHUB_PATH"
        fi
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
