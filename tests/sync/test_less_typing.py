"""`pair --listen`, and the commands that then work from the other machine."""

import json
import socket
import subprocess

import pytest

from nucleic.api import NucleicError
from nucleic.operations.caller import Caller
from nucleic.store.config.user_config import load_config
from nucleic.store.home import Home
from nucleic.sync import Remotes
from nucleic.sync.pairing import listening
from tests.support.files import write
from tests.support.remote import Laptop, free_port


@pytest.mark.parametrize(
    ("text", "given", "expected"),
    [
        ("", None, "0.0.0.0:7420"),
        ('\ufeff# Mine.\r\napprove = "ask" # Too.\r\n', "7000", "0.0.0.0:7000"),
        ('# Mine.\n[sync]\nlisten = "[::1]:1" # Too.\n[budget]\n', None, "[::1]:1"),
        ('# Mine.\n[sync]\nlisten = "[::1]:1" # Too.\n[budget]\n', "[::]", "[::]:7420"),
        ('# Mine.\nsync.relay = "ws://r" # Too.\n[budget]\n', "box:2", "box:2"),
    ],
)
def test_the_address_is_stored_and_the_comments_stay(tmp_path, text, given, expected):
    dotfile, home = tmp_path / "dotfile", Home.at(tmp_path / "home")
    dotfile.write_bytes(text.encode())
    home.create()
    home.config_file.symlink_to(dotfile)
    with listening.turned_on(Caller.of(home.root, {}, None), given):
        assert load_config(home).sync.listen == expected
    stored = dotfile.read_bytes().decode()
    assert home.config_file.is_symlink() and ("\r\n" in stored) == ("\r\n" in text)
    assert all((comment in stored) == (comment in text) for comment in ("# Mine.", "# Too."))


@pytest.mark.long
def test_an_address_that_cannot_be_used_changes_nothing(unstarted):
    before = (unstarted.home / "config.toml").read_bytes()
    with socket.create_server(("127.0.0.1", free_port())) as busy:
        taken = f"127.0.0.1:{busy.getsockname()[1]}"
        for address, code in (
            ("a b", "bad_address"),
            ("0", "bad_address"),
            (taken, "gateway_failed"),
        ):
            with pytest.raises(NucleicError) as caught:
                Remotes(env=unstarted.env).invite(listen=address)
            assert caught.value.code == code
    assert (unstarted.home / "config.toml").read_bytes() == before


@pytest.mark.long
def test_a_device_is_paired_with_no_editing_and_names_its_host_anywhere(nucleic, closing):
    laptop = Laptop(nucleic, closing)
    argv = nucleic.argv("pair", "--listen", f"127.0.0.1:{free_port()}", "--json")
    with subprocess.Popen(argv, env=nucleic.env, stdout=subprocess.PIPE, cwd="/") as pairing:
        laptop.remotes.add_host("work", json.loads(pairing.stdout.readline())["code"])
    assert pairing.returncode == 0

    session = nucleic.run("RUN: touch made", name="job")
    request = nucleic.approval(session)
    assert (
        f"nucleic --host work approve {request.id}" in laptop.cli("approvals", "--all-hosts").stdout
    )
    assert [(r["host"], r["id"]) for r in laptop.json("approvals", "--all-hosts")] == [
        ("work", request.id)
    ]
    assert laptop.json("approve", "job", "--host", "work")["id"] == request.id
    nucleic.settle(session)

    remote = laptop.connect()
    remote.remove("job", force=True)
    assert remote.restore("job").status == "idle"
    write(nucleic.repo, {"go.mod": ""})
    assert remote.write_settings(remote.propose_settings(repo=nucleic.repo)).trusted
