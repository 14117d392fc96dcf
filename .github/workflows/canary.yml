name: canary # `canary init` upgrades this canary workflow, and keeps your edits.
on: {schedule: [{cron: "17 4 * * *"}], workflow_dispatch: {}}
permissions: {}
concurrency: {group: canary}
env: {PROJECT: "tests/pixelagent"}
jobs:
  plan:
    name: plan
    runs-on: ubuntu-24.04
    permissions: {contents: read}
    outputs: {shards: "${{ steps.plan.outputs.shards }}"}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {fetch-depth: 0, persist-credentials: false}
      - uses: ./.github/actions/canary # zizmor: ignore[self-repository]
        with: {python: "3.11"}
      - run: canary api check --examples --project "$PROJECT" --json "$RUNNER_TEMP/out/examples.json" || true # Judged below.
      - run: canary plan pinned fresh latest matrix --project "$PROJECT" --json "$RUNNER_TEMP/out/plan.json"
        id: plan
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ !cancelled() }}
        with: {name: report-plan, path: "${{ runner.temp }}/out", overwrite: true}
  shard:
    name: shard ${{ matrix.shard }}
    runs-on: ubuntu-24.04
    permissions: {contents: read}
    needs: plan
    if: ${{ needs.plan.outputs.shards != '[]' }}
    strategy: {fail-fast: false, matrix: {shard: "${{ fromJSON(needs.plan.outputs.shards) }}"}}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {fetch-depth: 0, persist-credentials: false}
      - uses: ./.github/actions/canary # zizmor: ignore[self-repository]
        with: {python: "3.11"}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: {name: report-plan, path: "${{ runner.temp }}/in"}
      - uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with: {path: "${{ runner.temp }}/canary", key: "canary.yml-"}
      - run: exec canary run --project "$PROJECT" --plan "$RUNNER_TEMP/in/plan.json" --shard "$SHARD" --commits --json "$OUT.json" --pack "$OUT.tar"
        env: {SHARD: "${{ matrix.shard }}", OUT: "${{ runner.temp }}/out/${{ matrix.shard }}"}
        timeout-minutes: 180 # A job's own time-out would cancel the upload.
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ !cancelled() }}
        with: {name: "report-${{ matrix.shard }}", path: "${{ runner.temp }}/out", overwrite: true}
  report:
    name: report
    runs-on: ubuntu-24.04
    permissions: {contents: read, actions: read, issues: write} # It runs none of your code.
    needs: [plan, shard]
    if: ${{ !cancelled() }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: ./.github/actions/canary # zizmor: ignore[self-repository]
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: {pattern: report-*, merge-multiple: true, path: "${{ runner.temp }}/in"}
      - run: canary cache --unpack "$RUNNER_TEMP/in"
      - uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with: {path: "${{ runner.temp }}/canary", key: "canary.yml-${{ github.run_id }}-${{ github.run_attempt }}"}
      - run: cd "$RUNNER_TEMP" && canary report in --audit in/examples.json --json out/report.json --html out/report.html
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ !cancelled() }}
        with: {name: canary, path: "${{ runner.temp }}/out", overwrite: true}
      - run: canary notify "$RUNNER_TEMP/out/report.json"
        if: ${{ !cancelled() }}
        env: {GITHUB_TOKEN: "${{ github.token }}"}
