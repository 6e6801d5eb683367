#!/usr/bin/env bash
# Runs the Windows build of Python under Wine, and sets it up first if need be. It takes `wine` and `micromamba`.
# usage: tests/platforms/wine.sh FOLDER ARGUMENTS-FOR-PYTHON...
set -euo pipefail
cd "$(dirname "$0")/../.."

for program in wine micromamba; do
    command -v $program >/dev/null || { echo "$0 needs $program on PATH; see docs/platforms.md" >&2; exit 1; }
done
mkdir -p "${1:?name a folder for Wine and Python}"
folder=$(realpath "$1")
shift

export LC_ALL=C.UTF-8  # Wine spells file names in the locale's encoding
export WINEPREFIX=$folder/prefix WINEARCH=win64 WINEDEBUG=${WINEDEBUG:--all}
# No downloads of .NET and Gecko, no menu entries and no crash dialog. Python's own C runtime goes before Wine's.
export WINEDLLOVERRIDES="mscoree,mshtml=;winemenubuilder.exe,winedbg.exe=d;ucrtbase,vcruntime140,vcruntime140_1,msvcp140=n,b"

if [ ! -e "$folder/has-python" ]; then
    rm -rf "$folder/python"
    # Python 3.12 copies files with CopyFile2, which Wine 8 lacks.
    micromamba create --yes --quiet --prefix "$folder/python" --platform win-64 --channel conda-forge python=3.11
    wine wineboot --init
    wine winecfg -v win10
    touch "$folder/has-python"
fi

windows_folder=Z:${folder//\//\\}
export WINEPATH="$windows_folder\\python;$windows_folder\\python\\Library\\bin" VENV="$windows_folder\\venv"
export GRAPHJIT_CACHE_DIR="$windows_folder\\kernels"
export PIP_CONSTRAINT=tests/platforms/wine-constraints.txt
unset PYTHONPATH GRAPHJIT_TEST_TF1_PYTHON
# Wine gives Python no valid handle for a stream that is a plain file or is closed, so all three are pipes.
true | wine "$folder/python/python.exe" "$@" 2>&1 | cat
