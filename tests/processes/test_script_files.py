"""The file that keeps a script's whole output."""

import os

from nucleic.processes import output_file
from nucleic.processes.launcher import script_spec
from nucleic.processes.scripts import run_script

ENV = {"PATH": os.defpath}


def test_a_runaway_script_leaves_its_start_and_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(output_file, "SCRIPT_FILE_BYTES_MAX", 1000)
    file = tmp_path / "output"
    run_script(script_spec("setup", "seq 100000", str(tmp_path), ENV), keep_in=file)
    kept = file.read_text()
    assert kept.startswith("1\n2\n") and kept.endswith("\n100000\n")
    assert "[cut: " in kept and len(kept) < 20_000
    for word in ("again", "more"):
        run_script(script_spec("setup", f"echo {word}", str(tmp_path), ENV), keep_in=file)
    assert file.read_text() == "again\nmore\n"


def test_a_file_that_cannot_be_written_does_not_fail_the_script(tmp_path):
    ran = run_script(
        script_spec("setup", "echo fine", str(tmp_path), ENV),
        keep_in=tmp_path / "missing" / "output",
    )
    assert (ran.code, ran.tail) == (0, "fine\n")
