#!/bin/bash
# Installs, upgrades or removes Trapline on 64-bit Raspberry Pi OS, or Debian, Bookworm or Trixie.
# TRAPLINE_ROOT puts every file under another folder.
set -euo pipefail
shopt -s nullglob
umask 022

root=${TRAPLINE_ROOT:-}
checkout=$(cd "$(dirname "$0")/.." && pwd)
home=$root/opt/trapline
settings=$root/etc/trapline
state=$root/var/lib/trapline
units=$root/etc/systemd/system
watchdog=$root/etc/systemd/system.conf.d/trapline.conf

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

require_platform() {
    local architecture release
    architecture=$(dpkg --print-architecture)
    release=$(sed -n 's/^VERSION_CODENAME=//p' "$root/etc/os-release")
    [[ $architecture =~ ^(arm64|amd64)$ ]] ||
        fail "this system is $architecture: flash the 64-bit Raspberry Pi OS"
    [[ $release =~ ^(bookworm|trixie)$ ]] || fail "this is '$release', not Bookworm or Trixie"
}

install_packages() {
    local packages=(python3-venv)
    [[ $1 == station ]] && packages+=(libportaudio2)
    if [[ $1 == station && -e $root/etc/rpi-issue ]]; then
        packages+=(python3-lgpio)
        command -v rpicam-vid >/dev/null || packages+=(rpicam-apps-lite)
    fi
    apt-get update
    apt-get install --yes --no-install-recommends "${packages[@]}"
}

# The new environment takes over only once it works, so a failed upgrade changes nothing.
install_program() {
    local extras="" site module old
    [[ $1 == hub || -e $units/trapline-hub.service ]] && extras="[hub]"
    mkdir -p "$home"
    release=$(mktemp -d "$home/release-XXXXXX")
    trap 'rm -rf "$release"' EXIT
    chmod 755 "$release"
    "$root/usr/bin/python3" -m venv "$release"
    "$release/bin/pip" install --no-cache-dir --only-binary=:all: "$checkout$extras"
    # PyPI has no lgpio for Python 3.13. Only this is taken from apt, whose numpy is too old.
    for site in "$release"/lib/python3*/site-packages; do
        for module in "$root"/usr/lib/python3/dist-packages/{lgpio.p[y],_lgpio*.so}; do
            ln -s "$module" "$site/"
        done
    done
    "$release/bin/trapline" run --help >/dev/null
    sync -f "$release"
    ln -sfn "$(basename "$release")" "$home/venv"
    trap - EXIT
    mkdir -p "$root/usr/local/bin"
    ln -sfn "$home/venv/bin/trapline" "$root/usr/local/bin/trapline"
    for old in "$home"/release-*; do
        [[ $old == "$release" ]] || rm -rf "$old"
    done
}

prepare_folders() {
    local group
    getent passwd trapline >/dev/null ||
        useradd --system --user-group --home-dir /var/lib/trapline --shell /usr/sbin/nologin trapline
    for group in video audio gpio; do
        groupadd --system --force "$group"
    done
    mkdir -p "$settings" "$state"
    chown root:trapline "$settings"
    chown trapline:trapline "$state"
    chmod 2750 "$settings"
    chmod 750 "$state"
    ln -sfn "$state" "$settings/state"
    touch "$settings"/{broker,hub}-password
    chmod 600 "$settings"/{broker,hub}-password
}

install_unit() {
    local unit=trapline.service
    [[ $1 == hub ]] && unit=trapline-hub.service
    install -D -m 644 "$checkout/deploy/$unit" "$units/$unit"
    if [[ $1 == station ]]; then
        # The board's own watchdog reboots a frozen kernel.
        mkdir -p "$(dirname "$watchdog")"
        printf '[Manager]\nRuntimeWatchdogSec=15\n' >"$watchdog"
    fi
    systemctl daemon-reload
    systemctl enable "$unit"
    for unit in "$units"/trapline*.service; do
        systemctl try-restart "$(basename "$unit")"
    done
}

remove() {
    local unit
    for unit in "$units"/trapline*.service; do
        systemctl disable --now "$(basename "$unit")"
    done
    rm -rf "$units"/trapline*.service "$watchdog" "$home" "$root/usr/local/bin/trapline"
    systemctl daemon-reload
}

[[ $(id -u) == 0 ]] || fail "run this with sudo"
case ${1:-station} in
station | hub)
    role=${1:-station}
    require_platform
    install_packages "$role"
    install_program "$role"
    prepare_folders
    install_unit "$role"
    echo "Installed. docs/deploying.md says how to configure and start it."
    ;;
remove)
    remove
    echo "Removed. The settings in $settings and the records in $state are kept."
    ;;
purge)
    remove
    rm -rf "$settings" "$state"
    if getent passwd trapline >/dev/null; then userdel trapline; fi
    echo "Removed, with the station's settings and records."
    ;;
*) fail "usage: install.sh [station | hub | remove | purge]" ;;
esac
