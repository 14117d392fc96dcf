name: release # `canary init` upgrades this release workflow, and keeps your edits.
on:
  push: {tags: ["v[0-9]*"]}
  workflow_dispatch: # To release an existing tag, choose it under "Use workflow from".
    inputs:
      dry-run: {description: "Do everything but sign, mint a token and upload", type: boolean, default: true}
      waive: {description: "Gates to waive, separated by spaces", type: string}
      reason: {description: "Why; this is recorded in the manifest", type: string}
permissions: {}
concurrency: {group: "release-${{ github.ref }}"}
env: {PROJECT: "."}
jobs:
  check:
    name: check
    runs-on: ubuntu-24.04
    permissions: {contents: read} # No id-token, as it runs today's dependencies.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {fetch-depth: 0, persist-credentials: false}
      - uses: ./.github/actions/canary # zizmor: ignore[self-repository]
        with: {python: "3.11"}
      - run: echo "PyPI's publisher is the repository $GITHUB_REPOSITORY, the workflow $(basename "${GITHUB_WORKFLOW_REF%@*}") and the environment pypi"
      - run: uv python install --no-config 3.11 3.15
      - run: canary-release check --project "$PROJECT" --out "$RUNNER_TEMP/dist" --waive="$WAIVE" --reason="$REASON"
        env: {WAIVE: "${{ inputs.waive }}", REASON: "${{ inputs.reason }}"}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: {name: dist, path: "${{ runner.temp }}/dist"}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ failure() }}
        with: {name: logs, path: "${{ runner.temp }}/canary/projects/*/runs", overwrite: true}
  publish:
    name: publish
    runs-on: ubuntu-24.04
    permissions: {contents: read, id-token: write} # For Sigstore and for PyPI.
    needs: check
    environment: pypi
    outputs: {latest: "${{ steps.publish.outputs.latest }}", prerelease: "${{ steps.publish.outputs.prerelease }}"}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: ./.github/actions/canary # zizmor: ignore[self-repository]
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: {name: dist, path: "${{ runner.temp }}/dist"}
      - run: canary-release publish --project "$PROJECT" --out "$RUNNER_TEMP/dist" --dry-run
      - run: python -P -m pypi_attestations sign "$RUNNER_TEMP"/dist/*.{whl,tar.gz}
        if: ${{ !inputs.dry-run }}
      - run: canary-release publish --project "$PROJECT" --out "$RUNNER_TEMP/dist"
        if: ${{ !inputs.dry-run }}
        id: publish
  announce:
    name: GitHub release
    runs-on: ubuntu-24.04
    permissions: {contents: write} # To create the release.
    needs: publish
    if: ${{ !inputs.dry-run }}
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: {name: dist, path: "${{ runner.temp }}/dist"}
      - run: | # One command makes the release, as a new draft may be invisible to the next.
          set -- "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY"; files=("$RUNNER_TEMP"/dist/*); kind=(--latest="$LATEST" --prerelease="$PRE")
          draft=$(gh release view "$@" --json isDraft --jq .isDraft) || exec gh release create "$@" "${files[@]}" "${kind[@]}" --verify-tag --generate-notes
          if [ "$draft" = true ]; then gh release upload "$@" "${files[@]}" --clobber; gh release edit "$@" "${kind[@]}" --draft=false; fi
        env: {GH_TOKEN: "${{ github.token }}", LATEST: "${{ needs.publish.outputs.latest }}", PRE: "${{ needs.publish.outputs.prerelease }}"}
