name: pinned

on:
  pull_request:

permissions: {}

concurrency:
  group: pinned-${{ github.ref }}
  cancel-in-progress: true

env:
  PROJECT: "."
  # Where compat-canary comes from, as git+URL@COMMIT.
  CANARY_SOURCE: "git+https://git.invalid/compat-canary@aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"

jobs:
  test:
    name: fresh
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1
        with:
          enable-cache: false
      - name: Install compat-canary
        run: |
          uv venv --no-config --python 3.11 "$RUNNER_TEMP/tool"
          uv pip install --no-config --python "$RUNNER_TEMP/tool" \
            "${CANARY_SOURCE:?Set the repository variable CANARY_SOURCE to git+URL@COMMIT}"
          echo "$RUNNER_TEMP/tool/bin" >> "$GITHUB_PATH"
          echo "CANARY_CACHE_DIR=$RUNNER_TEMP/canary" >> "$GITHUB_ENV"
      - name: Install the Pythons that the settings name
        run: canary plan fresh --project "$PROJECT" --list-pythons | xargs -r uv python install
        shell: bash
      - name: Test
        run: canary run fresh --project "$PROJECT"

  # GitHub disables a schedule after 60 idle days, and tells nobody who is looking.
  schedule:
    name: schedule
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      actions: read # To see when the canary last ran.
    steps:
      - name: Install compat-canary, pinned by hash
        run: |
          tool=$RUNNER_TEMP/compat-canary
          origin=${CANARY_SOURCE#git+}
          git init --quiet "$tool"
          git -C "$tool" fetch --quiet --depth 1 "${origin%@*}" "${origin##*@}"
          git -C "$tool" checkout --quiet FETCH_HEAD
          python3 -m venv "$RUNNER_TEMP/pinned"
          "$RUNNER_TEMP/pinned/bin/pip" install --quiet --require-hashes --only-binary :all: \
            --requirement "$tool/.github/publish-requirements.txt"
          echo "$RUNNER_TEMP/pinned/bin" >> "$GITHUB_PATH"
          echo "PYTHONPATH=$tool" >> "$GITHUB_ENV"
      - name: Warn if the canary has stopped
        run: python -P -m canary notify --check-schedule canary.yml
        env:
          GITHUB_TOKEN: ${{ github.token }}
