#!/bin/sh
# Pin the image's dependencies anew, after a change to those in pyproject.toml. Needs uv.
set -eu
cd "$(dirname "$0")/.."
compile() {
    "${UV:-uv}" pip compile --quiet --no-header --no-annotate --only-binary :all: \
        --python-platform x86_64-manylinux_2_36 "$@"
}
for device in cpu cuda12 cuda13; do
    pins=deploy/pins/$device.txt
    extra=$([ $device = cpu ] || echo "--extra $device")
    compile pyproject.toml --extra distributed $extra --python-version 3.11 --output-file $pins "$@"
    # Each later Python that the Dockerfile allows must find these wheels, and need no others.
    for python in 3.12 3.13 3.14; do
        compile $pins --python-version $python | diff $pins -
    done
done
