name: live # `canary init` upgrades this live workflow, and keeps your edits.
on: {schedule: [{cron: "43 5 * * 1"}], workflow_dispatch: {}}
permissions: {}
concurrency: {group: live}
env: {PROJECT: "tests/pixelagent"}
jobs:
  live:
    name: live
    runs-on: ubuntu-24.04
    permissions: {contents: read}
    environment: live # Keep the keys there, so that no other workflow can read them.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {fetch-depth: 0, persist-credentials: false}
      - uses: ./.github/actions/canary # zizmor: ignore[self-repository]
        with: {python: "3.11"}
      - run: canary run live --project "$PROJECT" --json "$RUNNER_TEMP/out/report.json" --html "$RUNNER_TEMP/out/report.html"
        env: {OPENAI_API_KEY: "${{ secrets.OPENAI_API_KEY }}", ANTHROPIC_API_KEY: "${{ secrets.ANTHROPIC_API_KEY }}", GEMINI_API_KEY: "${{ secrets.GEMINI_API_KEY }}", AWS_ACCESS_KEY_ID: "${{ secrets.AWS_ACCESS_KEY_ID }}", AWS_SECRET_ACCESS_KEY: "${{ secrets.AWS_SECRET_ACCESS_KEY }}"}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ !cancelled() }}
        with: {name: canary, path: "${{ runner.temp }}/out", overwrite: true}
  report:
    name: report
    runs-on: ubuntu-24.04
    permissions: {contents: read, actions: read, issues: write} # It runs none of your code.
    needs: live
    if: ${{ !cancelled() }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: ./.github/actions/canary # zizmor: ignore[self-repository]
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: {pattern: canary, path: "${{ runner.temp }}/in"}
      - run: canary notify "$RUNNER_TEMP/in/report.json"
        env: {GITHUB_TOKEN: "${{ github.token }}"}
