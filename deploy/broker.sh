#!/bin/bash
# Sets up Debian's Mosquitto for a Trapline network, and gives and takes its logins.
# TRAPLINE_ROOT puts every file under another folder.
set -euo pipefail
umask 077

root=${TRAPLINE_ROOT:-}
shipped=$(cd "$(dirname "$0")/mosquitto" && pwd)
folder=$root/etc/mosquitto/trapline
passwords=$folder/passwords

fail() {
    echo "broker.sh: $*" >&2
    exit 1
}

# A private authority, so that no certificate runs out while a station is alone in the field.
certify() {
    local kind=DNS new=(req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 7300)
    [[ $1 =~ ^[0-9.]+$ ]] && kind=IP
    [[ -e $folder/ca.key ]] ||
        openssl "${new[@]}" -keyout "$folder/ca.key" -out "$folder/ca.crt" \
            -subj "/CN=Trapline authority" -addext keyUsage=critical,keyCertSign
    openssl "${new[@]}" -keyout "$folder/server.key" -out "$folder/server.crt" \
        -CA "$folder/ca.crt" -CAkey "$folder/ca.key" -subj "/CN=Trapline broker" \
        -addext basicConstraints=critical,CA:FALSE -addext extendedKeyUsage=serverAuth \
        -addext "subjectAltName=$kind:$1,DNS:localhost"
}

setup() {
    [[ $1 =~ ^[A-Za-z0-9.-]+$ ]] || fail "'$1' is no host name or IPv4 address"
    command -v mosquitto_passwd >/dev/null || fail "first: apt install mosquitto openssl"
    install -d -m 755 "$folder" "$root/etc/mosquitto/conf.d"
    certify "$1"
    touch "$passwords"
    [[ -e $folder/acl ]] || cp "$shipped/acl" "$folder/acl"
    chown mosquitto:mosquitto "$folder"/{server.key,passwords,acl}
    chmod 644 "$folder"/*.crt
    install -m 644 "$shipped/trapline.conf" "$root/etc/mosquitto/conf.d/"
    systemctl restart mosquitto
    echo "The broker is at mqtts://$1. Each station needs a copy of $folder/ca.crt." >&2
}

require_login_name() {
    [[ $1 =~ ^[A-Za-z0-9][A-Za-z0-9_.-]{0,47}$ ]] ||
        fail "'$1' is no station name: use up to 48 plain letters, digits, '-', '_' and '.'"
    [[ -e $passwords ]] || fail "first: broker.sh setup HOST"
}

has_login() {
    awk -F: -v name="$1" '$1 == name "" { found = 1 } END { exit !found }' "$passwords"
}

# Prints the password, which is kept nowhere, and never appears in the list of processes.
enrol() {
    local password draft
    require_login_name "$1"
    ! has_login "$1" || fail "$1 has a login already: revoke it first"
    password=$(openssl rand -hex 16)
    draft=$(mktemp "$folder/draft-XXXXXX")
    echo "$1:$password" >"$draft"
    mosquitto_passwd -U "$draft" >&2
    cat "$draft" >>"$passwords"
    rm "$draft"
    systemctl reload mosquitto
    echo "$password"
}

revoke() {
    require_login_name "$1"
    has_login "$1" || fail "$1 has no login"
    mosquitto_passwd -D "$passwords" "$1"
    systemctl reload mosquitto
}

[[ $# == 2 && $1 =~ ^(setup|enrol|revoke)$ ]] ||
    fail "usage: broker.sh setup HOST | enrol NAME | revoke NAME"
[[ $(id -u) == 0 ]] || fail "run this with sudo"
"$1" "$2"
