name: compat-canary
description: Install compat-canary with its locked dependencies. `canary init --source` moves the pin.
inputs: {python: {description: "Without it, a job gets only what reporting and publishing import."}}
runs:
  using: composite
  steps:
    - shell: bash
      env: {PYTHON: "${{ inputs.python }}"}
      run: bash .github/install.sh "$RUNNER_TEMP/tool" "$PYTHON"
