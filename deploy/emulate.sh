#!/bin/bash
# Checks on an x86 Debian Bookworm, without a Pi, that the base install has aarch64 wheels for
# Python 3.11 and 3.13, and that `simulate` gives the same verdicts under qemu as it does here.
# It needs uv and trapline on the PATH, and downloads into WORK alone.
set -euo pipefail

[[ $# -ge 2 ]] || {
    echo "usage: emulate.sh WORK ARGUMENTS-OF-SIMULATE..." >&2
    exit 1
}
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(realpath -m "$1")
shift
pi=(--python-platform aarch64-manylinux_2_36 --only-binary :all: --quiet)

fetch_system() {
    mkdir -p "$work"/{lists/partial,cache/archives/partial}
    touch "$work/status"
    local deb core apt=(
        apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache"
        -o "Dir::State::status=$work/status" -o APT::Architecture=arm64
        -o APT::Architectures::=arm64 -o APT::Architectures::=amd64
    )
    "${apt[@]}" update
    "${apt[@]}" --download-only --no-install-recommends install python3.11 libstdc++6
    (cd "$work/cache/archives" && "${apt[@]}" download qemu-user-static:amd64)
    for deb in "$work"/cache/archives/*.deb; do
        dpkg-deb -x "$deb" "$work/root"
    done
    # XNNPACK picks its kernels by these files, and crashes on the host's. This is a Pi 4.
    mkdir -p "$work"/root/{proc,sys/devices/system/cpu}
    echo 0-3 | tee "$work"/root/sys/devices/system/cpu/{possible,present,online} >/dev/null
    for core in 0 1 2 3; do
        printf '%s\t: %s\n' processor "$core" Features "fp asimd evtstrm crc32 cpuid" \
            "CPU implementer" 0x41 "CPU architecture" 8 "CPU variant" 0x0 "CPU part" 0xd08 \
            "CPU revision" 3
        echo
    done >"$work/root/proc/cpuinfo"
}

[[ -e $work/root/proc/cpuinfo ]] || fetch_system
for python in 3.11 3.13; do
    uv pip compile "${pi[@]}" --python-version $python "$checkout/pyproject.toml" >"$work/$python.txt"
    echo "Python $python: $(grep -c == "$work/$python.txt") packages, all as wheels"
done
uv pip install "${pi[@]}" --python-version 3.11 --target "$work/site" -r "$work/3.11.txt"

trapline simulate --json "$@" >"$work/x86.jsonl"
PYTHONPATH=$work/site:$checkout/edge "$work/root/usr/bin/qemu-aarch64-static" -cpu cortex-a72 \
    -L "$work/root" "$work/root/usr/bin/python3.11" -m trapline simulate --json "$@" \
    >"$work/aarch64.jsonl"

python3 - "$work"/{x86,aarch64}.jsonl <<'PYTHON'
import json, sys
here, there = ([json.loads(line) for line in open(path)] for path in sys.argv[1:])
pairs = list(zip(here, there, strict=True))
same = sum((a["label"], a["level"]) == (b["label"], b["level"]) for a, b in pairs)
drift = max(abs(a["confidence"] - b["confidence"]) for a, b in pairs)
print(f"{same} of {len(pairs)} verdicts are the same; confidences differ by {drift:.3f} at most")
sys.exit(same < len(pairs))
PYTHON
