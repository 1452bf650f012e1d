import json
import shutil
import subprocess

import pytest

from tests.support.needs import ROOT, program

UNIT = ROOT / "deploy" / "trapline.service"
RELEASES = [("bookworm", "3.11"), ("trixie", "3.13")]


def flash(prefix, release="bookworm", python="3.11", architecture="arm64"):
    """A Raspberry Pi OS whose Python makes an environment of mocks."""
    prefix.write("etc/os-release", f"ID=debian\nVERSION_CODENAME={release}\n")
    for file in ("etc/rpi-issue", "usr/lib/python3/dist-packages/lgpio.py"):
        prefix.write(file)
    prefix.mock(prefix.mocks / "dpkg", f"echo {architecture}")
    for tool in ("pip", "trapline"):
        prefix.mock(prefix.mocks / "venv" / tool)
    site = f'"$3/lib/python{python}/site-packages"'
    make = f'mkdir -p {site} && cp -r "{prefix.mocks}/venv" "$3/bin"'
    prefix.mock(prefix.root / "usr/bin/python3", make)


def install(prefix, *arguments):
    result = prefix.run("install.sh", *arguments)
    assert result.returncode == 0, result.stderr


def test_a_new_os_release_gets_an_environment_of_its_python_and_keeps_the_settings(prefix):
    root = prefix.root
    for release, python in RELEASES:
        flash(prefix, release, python)
        install(prefix)
        assert (root / f"opt/trapline/venv/lib/python{python}/site-packages/lgpio.py").exists()
        assert (root / "usr/local/bin/trapline").exists()
        assert len(list(root.glob("opt/trapline/release-*"))) == 1
        if release == "bookworm":
            prefix.write("etc/trapline/broker-password", "kept")
    password = root / "etc/trapline/broker-password"
    assert (password.read_text(), password.stat().st_mode & 0o777) == ("kept", 0o600)
    assert (root / "etc/trapline/state").resolve() == root / "var/lib/trapline"
    assert (root / "etc/systemd/system/trapline.service").read_text() == UNIT.read_text()
    assert prefix.calls[-2:] == [
        "systemctl enable trapline.service",
        "systemctl try-restart trapline.service",
    ]


def test_a_failed_upgrade_leaves_the_working_release_alone(prefix):
    flash(prefix)
    install(prefix)
    working = (prefix.root / "opt/trapline/venv").resolve()
    prefix.mock(prefix.mocks / "venv/pip", "exit 1")
    assert prefix.run("install.sh").returncode == 1
    assert list(prefix.root.glob("opt/trapline/release-*")) == [working]
    assert prefix.calls[-1].startswith("pip")


def test_upgrading_the_station_keeps_the_hub_on_the_same_computer(prefix):
    flash(prefix)
    install(prefix, "hub")
    install(prefix)
    assert [call for call in prefix.calls if call.startswith("pip")][-1].endswith("[hub]")
    assert "systemctl try-restart trapline-hub.service" in prefix.calls[-2:]


def test_removal_keeps_the_records_and_only_a_purge_deletes_them(prefix):
    flash(prefix)
    install(prefix)
    prefix.write("var/lib/trapline/journal.db")
    for _ in range(2):
        install(prefix, "remove")
    left = {path.name for path in prefix.root.rglob("*trapline*")}
    assert left == {"trapline"}
    assert (prefix.root / "var/lib/trapline/journal.db").exists()
    assert prefix.calls.count("systemctl disable --now trapline.service") == 1
    install(prefix, "purge")
    assert not list(prefix.root.rglob("*trapline*"))


@pytest.mark.parametrize(
    ("system", "cause"),
    [({"architecture": "armhf"}, "64-bit"), ({"release": "bullseye"}, "Trixie")],
)
def test_an_unfit_system_is_refused_before_anything_changes(prefix, system, cause):
    flash(prefix, **system)
    assert cause in prefix.run("install.sh").stderr
    assert not any(call.startswith("apt-get") for call in prefix.calls)


def test_the_scripts_pass_shellcheck():
    subprocess.run([program("shellcheck"), *ROOT.glob("deploy/*.sh")], check=True)


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / UNIT.name
    unit.write_text(
        UNIT.read_text().replace("/opt/trapline/venv/bin/trapline", shutil.which("env"))
    )
    command = [program("systemd-analyze"), "verify", "--man=no", unit]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (0, "")


def test_the_unit_is_rated_3_or_lower_with_the_devices_still_allowed():
    analyse = [program("systemd-analyze"), "security", "--offline=true", "--json=short"]
    report = subprocess.run([*analyse, "--threshold=30", UNIT], capture_output=True, check=True)
    found = {row["json_field"]: row for row in json.loads(report.stdout)}
    assert not found["PrivateDevices"]["set"]
    for driver in ("video4linux", "media", "dma_heap", "gpiochip", "alsa"):
        assert f"char-{driver}:rw" in found["DeviceAllow"]["description"]
