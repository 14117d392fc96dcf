#!/bin/sh
# The release check as a maintainer would script it. Usage: release.sh SMOKE_SCRIPT [EXTRAS]
set -eu
work=$(mktemp -d)
chmod 755 "$work"
trap 'rm -rf "$work"' EXIT
uv build --quiet --out-dir "$work/dist"
twine check --strict "$work"/dist/*
uv venv --quiet "$work/venv"
uv pip install --quiet --python "$work/venv" "$(echo "$work"/dist/*.whl)${2:-}"
"$work/venv/bin/python" "$1"
