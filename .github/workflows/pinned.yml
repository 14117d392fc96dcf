name: pinned # `canary init` upgrades this pinned workflow, and keeps your edits.
on: {pull_request: {}}
permissions: {}
concurrency: {group: "pinned-${{ github.ref }}", cancel-in-progress: true}
env: {PROJECT: "tests/pixelagent"}
jobs:
  test:
    name: pinned
    runs-on: ubuntu-24.04
    permissions: {contents: read, actions: read} # To see when the canary last ran.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {fetch-depth: 0, persist-credentials: false}
      - uses: ./.github/actions/canary # zizmor: ignore[self-repository]
        with: {python: "3.11"}
      - run: canary notify --check-schedule canary.yml
        env: {GITHUB_TOKEN: "${{ github.token }}"}
      - uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with: {path: "${{ runner.temp }}/canary", key: "canary.yml-"}
      - run: canary run pinned --project "$PROJECT"
