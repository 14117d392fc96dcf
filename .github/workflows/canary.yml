# A file of its own: GitHub disables a scheduled workflow after 60 idle days, with all its triggers.
name: canary

on:
  schedule:
    - cron: "17 4 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  canary:
    name: ${{ matrix.session }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        session: [canary, matrix]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1
        with:
          # This job runs code that is hours old, so it leaves no cache for other jobs.
          enable-cache: false
      - run: uv python install 3.11 3.12
      - run: uvx --python 3.11 nox -s "$SESSION"
        env:
          SESSION: ${{ matrix.session }}
          CANARY_CACHE_DIR: ${{ runner.temp }}/canary
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ !cancelled() }}
        with:
          name: ${{ matrix.session }}
          path: ${{ runner.temp }}/canary/projects/*/runs/
