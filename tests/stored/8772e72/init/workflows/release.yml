# PyPI's publisher is bound to this file's name and to the environment `pypi`.
name: release

on:
  push:
    tags: ["v*"]
  # To release an existing tag, choose it under "Use workflow from".
  workflow_dispatch:
    inputs:
      dry-run:
        description: Do everything but sign, mint a token and upload
        type: boolean
        default: true
      waive:
        description: Gates to waive, separated by spaces
        type: string
      reason:
        description: Why; this is recorded in the manifest
        type: string

permissions: {}

concurrency:
  group: release-${{ github.ref }}

env:
  PROJECT: "."
  # Where compat-canary comes from, as git+URL@COMMIT.
  CANARY_SOURCE: "git+https://git.invalid/compat-canary@aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"

jobs:
  # This job runs the build backend and today's dependencies, so it has no id-token.
  check:
    name: check
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    outputs:
      # A new name for each attempt: the files of a half-done upload are never overwritten.
      artifact: dist-${{ github.run_attempt }}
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
      - name: Install the oldest and the newest supported Python
        run: uv python install 3.9 3.14
      - name: Build and run the gates
        run: >-
          canary-release check --project "$PROJECT" --out "$RUNNER_TEMP/dist"
          --waive="$WAIVE" --reason="$REASON"
        env:
          WAIVE: ${{ inputs.waive }}
          REASON: ${{ inputs.reason }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: dist-${{ github.run_attempt }}
          path: ${{ runner.temp }}/dist
          overwrite: true
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ failure() }}
        with:
          name: logs-${{ github.run_attempt }}
          path: ${{ runner.temp }}/canary/projects/*/runs
          overwrite: true

  publish:
    name: publish
    needs: check
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    environment: pypi
    permissions:
      contents: read
      id-token: write # For Sigstore and for PyPI.
    outputs:
      latest: ${{ steps.publish.outputs.latest }}
      prerelease: ${{ steps.publish.outputs.prerelease }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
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
          name: ${{ needs.check.outputs.artifact }}
          path: ${{ runner.temp }}/dist
      - name: Verify the files, the index and this job's identity
        run: python -P -m release publish --project "$PROJECT" --out "$RUNNER_TEMP/dist" --dry-run
      - name: Sign
        if: ${{ !inputs.dry-run }}
        run: python -P -m pypi_attestations sign "$RUNNER_TEMP"/dist/*.{whl,tar.gz}
      - name: Publish
        id: publish
        if: ${{ !inputs.dry-run }}
        run: python -P -m release publish --project "$PROJECT" --out "$RUNNER_TEMP/dist"

  announce:
    name: GitHub release
    needs: [check, publish]
    if: ${{ !inputs.dry-run }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write # To create the release.
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: ${{ needs.check.outputs.artifact }}
          path: ${{ runner.temp }}/dist
      # A draft comes first, because an immutable release takes no files once it is published.
      - name: Create the release, or finish its draft
        run: |
          draft=$(gh release view "$TAG" --json isDraft --jq .isDraft) || draft=absent
          if [ "$draft" = false ]; then exit 0; fi
          if [ "$draft" = absent ]; then
            gh release create "$TAG" --draft --verify-tag --generate-notes
          fi
          gh release upload "$TAG" "$RUNNER_TEMP"/dist/* --clobber
          gh release edit "$TAG" --draft=false --latest="$LATEST" --prerelease="$PRERELEASE"
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          TAG: ${{ github.ref_name }}
          LATEST: ${{ needs.publish.outputs.latest }}
          PRERELEASE: ${{ needs.publish.outputs.prerelease }}
