name: floors

on:
  schedule:
    - cron: "43 3 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: floors

jobs:
  floors:
    name: ${{ matrix.command }}
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        command: [run lowest, bounds]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1
      - run: echo "$COMMAND" | xargs uvx --python 3.11 nox -s floors --
        env:
          COMMAND: ${{ matrix.command }}
