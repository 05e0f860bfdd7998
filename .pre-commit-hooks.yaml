# A port depends on headers and settings as well as on kernels, so each hook takes its paths from `args`.
- id: hlsport-intel2xilinx
  name: hlsport intel2xilinx
  description: Fail when the committed Xilinx port is not what hlsport would write.
  entry: action/hook intel2xilinx --fail-if-stale
  language: script
  pass_filenames: false
  files: (?i)\.(cl|h|hpp|inc|c|cc|cpp|cfg|toml)$
- id: hlsport-xilinx2intel
  name: hlsport xilinx2intel
  description: Fail when the committed Intel port is not what hlsport would write.
  entry: action/hook xilinx2intel --fail-if-stale
  language: script
  pass_filenames: false
  files: (?i)\.(cl|h|hpp|inc|c|cc|cpp|cfg|toml)$
