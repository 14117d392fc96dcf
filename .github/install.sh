#!/usr/bin/env bash
# Usage: install.sh FOLDER [PYTHON]
#
# Make FOLDER a venv that runs this checkout, for a CI job on Linux. Nothing is built, and every
# wheel is pinned by hash. With a version as PYTHON, the job can run tests: it also gets the Pythons
# that the settings in $PROJECT name. Without, it gets only what reporting and publishing import.
set -euo pipefail
code=$(cd "$(dirname "$0")/.." && pwd)
folder=$1 python=${2-}
locked=(--quiet --require-hashes --only-binary :all:)

if [ -z "$python" ]; then
    python3 -m venv "$folder"
    "$folder/bin/pip" install "${locked[@]}" -r "$code/.github/publish-requirements.txt"
else
    # uv comes from the lock too, because the tool reads its messages.
    sed -n '/^uv==/,/[^\\]$/p' "$code/.github/requirements.txt" > "$folder-uv.txt"
    python3 -m pip install "${locked[@]}" --upgrade --target "$folder-uv" -r "$folder-uv.txt"
    # The project's own settings may require another version of uv.
    uv=("$folder-uv/bin/uv" --no-config)
    "${uv[@]}" venv --quiet --no-project --allow-existing --python "$python" "$folder"
    "${uv[@]}" pip sync "${locked[@]}" --python "$folder" "$code/.github/requirements.txt"
fi

site=$("$folder/bin/python" -I -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
echo "$code" > "$site/compat-canary.pth"
for program in canary:canary canary-release:release; do
    printf '#!/usr/bin/env bash\nexec %q -P -m %s "$@"\n' "$folder/bin/python" "${program#*:}" \
        > "$folder/bin/${program%:*}"
    chmod +x "$folder/bin/${program%:*}"
done

if [ -n "$python" ]; then
    lanes=(pinned fresh latest lowest matrix published live)
    versions=$("$folder/bin/canary" plan "${lanes[@]}" --project "${PROJECT:-.}" --list-pythons)
    for version in $versions; do
        "${uv[@]}" python find --no-project --system "$version" 2> /dev/null ||
            "${uv[@]}" python install "$version"
    done
fi
if [ -n "${GITHUB_ACTIONS-}" ]; then
    echo "$folder/bin" >> "$GITHUB_PATH"
    echo "CANARY_CACHE_DIR=$RUNNER_TEMP/canary" >> "$GITHUB_ENV"
fi
