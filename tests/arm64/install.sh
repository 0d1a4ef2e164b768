#!/bin/sh
# Unpack qemu, Debian's Python for ARM64 and the pinned wheels into a folder. Needs no root.
# Usage: tests/arm64/install.sh FOLDER PYTHON, where PYTHON has pip.
set -eu
pins=$PWD/deploy/pins/cpu.txt
mkdir -p "$1/apt/lists/partial" "$1/apt/cache/archives/partial"
folder=$(cd "$1" && pwd)
touch "$folder/apt/status"

apt() {
  apt-get --quiet=2 -o Dir::State::Lists="$folder/apt/lists" -o Dir::Cache="$folder/apt/cache" \
    -o Dir::State::status="$folder/apt/status" -o Debug::NoLocking=1 -o APT::Sandbox::User=root \
    -o APT::Architectures::=amd64 -o APT::Architectures::=arm64 "$@"
}
apt update
apt -o APT::Architecture=amd64 install --download-only --no-install-recommends qemu-user-static
for package in "$folder"/apt/cache/archives/*.deb; do
  dpkg --extract "$package" "$folder/qemu" && rm "$package"
done
apt -o APT::Architecture=arm64 install --download-only --no-install-recommends \
  python3 libstdc++6 libgomp1
for package in "$folder"/apt/cache/archives/*.deb; do
  dpkg --extract "$package" "$folder/root"
done
rm -r "$folder/apt"

version=$(readlink "$folder/root/usr/bin/python3")
"$2" -m pip install --quiet --target "$folder/site" --python-version "${version#python}" \
  --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 \
  --platform manylinux2014_aarch64 --only-binary :all: --requirement "$pins" pytest
