#!/bin/sh
# Pin the image's dependencies anew, after a change to those in pyproject.toml. Needs uv.
set -eu
cd "$(dirname "$0")/.."
for device in cpu cuda12 cuda13; do
    extra=$([ $device = cpu ] || echo "--extra $device")
    "${UV:-uv}" pip compile --quiet pyproject.toml $extra --no-header --no-annotate \
        --python-version 3.11 --python-platform x86_64-manylinux_2_36 \
        --output-file deploy/pins/$device.txt "$@"
done
