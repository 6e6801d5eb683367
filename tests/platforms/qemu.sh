#!/bin/sh
# Runs pytest, with these arguments, on an emulated 64-bit ARM Linux. A run that was stopped, or that had failures,
# goes on with the tests that have not passed; remove $ARM_ROOT/journal to start again.
# It needs micromamba, and Debian's qemu-user-static and libc6-arm64-cross. The rest is set up in $ARM_ROOT.
set -eu
cd "$(dirname "$0")/../.."
root=${ARM_ROOT:-build/arm}
libc=/usr/aarch64-linux-gnu
version=3.12

if ! command -v qemu-aarch64-static >/dev/null || [ ! -d $libc/lib ] || ! command -v micromamba >/dev/null; then
    echo "This needs micromamba, and: apt-get install qemu-user-static libc6-arm64-cross" >&2
    exit 2
fi
mkdir -p "$root"
root=$(cd "$root" && pwd)

# Each has-* file records a finished step. A native Python of the same version does the installing, which is far quicker.
if [ ! -e "$root/has-python" ]; then
    rm -rf "$root/native" "$root/emulated"
    micromamba create --yes --quiet --prefix "$root/native" --channel conda-forge python=$version pip
    CONDA_OVERRIDE_GLIBC=2.28 micromamba create --yes --quiet --prefix "$root/emulated" --channel conda-forge \
        --platform linux-aarch64 python=$version
    "$root/native/bin/python" -m compileall -qq "$root/emulated/lib/python$version" || true
    touch "$root/has-python"
fi
"$root/native/bin/python" - >"$root/requirements" <<'END'
import tomllib

with open("pyproject.toml", "rb") as file:
    project = tomllib.load(file)["project"]
for requirement in project["dependencies"] + project["optional-dependencies"]["test"]:
    if not requirement.startswith(("mpi", "grpcio-tools", "scikit-image")):
        print(requirement)
END
install() {
    "$root/native/bin/python" -m pip install --quiet --disable-pip-version-check --root-user-action ignore \
        --upgrade --only-binary :all: --requirement "$root/requirements" "$@"
}
if ! cmp -s "$root/requirements" "$root/has-packages"; then
    rm -rf "$root/packages" "$root/has-packages"
    install
    install --target "$root/packages" --platform manylinux2014_aarch64 $(seq --format=--platform=manylinux_2_%g_aarch64 17 34)
    cp "$root/requirements" "$root/has-packages"
fi
echo "import site; site.addsitedir('$root/packages')" >"$root/emulated/lib/python$version/site-packages/packages.pth"

# This script becomes sys.executable, so that child processes are emulated too.
cat >"$root/python" <<END
#!/bin/sh
exec qemu-aarch64-static -L $libc -cpu neoverse-n1 -0 "\$0" "$root/emulated/bin/python$version" "\$@"
END
chmod +x "$root/python"

export GRAPHJIT_CACHE_DIR="$root/kernels" PYTHONPATH="$PWD"
export GRAPHJIT_TEST_NATIVE_PYTHON="$root/native/bin/python"
exec "$root/python" -m pytest -p tests.platforms.native_compiler -p tests.platforms.patience \
    -p tests.platforms.resume --journal="$root/journal" "$@"
