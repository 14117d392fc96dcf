name: live

on:
  schedule:
    - cron: "43 5 * * 1"
  workflow_dispatch:

permissions: {}

concurrency:
  group: live

env:
  PROJECT: "."
  # Where compat-canary comes from, as git+URL@COMMIT.
  CANARY_SOURCE: "git+https://git.invalid/compat-canary@aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"

jobs:
  live:
    name: live
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # Keep the keys in this environment, so that no other workflow can read them.
    environment: live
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
        run: canary plan live --project "$PROJECT" --list-pythons | xargs -r uv python install
        shell: bash
      - name: Test
        run: canary run live --project "$PROJECT" --json "$RUNNER_TEMP/live.json"
        env:
          SHOP_KEY: ${{ secrets.SHOP_KEY }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ !cancelled() }}
        with:
          name: report-live
          path: ${{ runner.temp }}/live.json
          overwrite: true

  # The only job that may write. It runs no code of the project or of an upstream.
  report:
    name: report
    needs: live
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      actions: read # To see how the last runs ended.
      issues: write # To keep one issue per cause.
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
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: report-*
          path: ${{ runner.temp }}/reports
      - name: Merge the reports
        run: >-
          python -P -m canary report "$RUNNER_TEMP/reports"
          --json "$RUNNER_TEMP/merged/report.json" --html "$RUNNER_TEMP/merged/report.html"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ !cancelled() }}
        with:
          name: canary
          path: ${{ runner.temp }}/merged
          overwrite: true
      - name: Update the issues
        if: ${{ !cancelled() }}
        run: python -P -m canary notify "$RUNNER_TEMP/merged/report.json"
        env:
          GITHUB_TOKEN: ${{ github.token }}
