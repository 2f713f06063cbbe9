"""Installed outside the checkout, it works."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PIP_ENV = dict(os.environ)  # taken before any test has changed HOME, where pip's configuration may be


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_hands_off(mod, tmp_path, source):
    def run(*argv, cwd=tmp_path):
        subprocess.run(argv, cwd=cwd, env=PIP_ENV, check=True)

    shutil.copytree(
        ROOT, copy := tmp_path / "copy", ignore=shutil.ignore_patterns(".venv", ".tools", ".git", ".*_cache")
    )
    run(sys.executable, "-m", "venv", "env")
    pip = tmp_path / "env/bin/pip"
    if source == "wheel":
        run(pip, "wheel", "-q", "--no-deps", copy)
        run(pip, "install", "-q", *tmp_path.glob("*.whl"))
    else:
        run(
            "sh",
            "-c",
            "git init -q && git add . && git -c user.name=T -c user.email=t@example.com commit -qm x",
            cwd=copy,
        )
        run(pip, "install", "-q", f"git+{copy.as_uri()}")
    shutil.rmtree(copy)
    done = subprocess.run(
        [pip.with_name("wrapclaude"), "ctx", "demo"], cwd=mod.project, env=mod.env, capture_output=True, text=True
    )
    assert done.returncode == 0 and "through the mod link" in done.stdout, done.stdout + done.stderr


def test_what_is_slow_to_import_waits_until_claude_has_started():
    script = "import sys; from wrapclaude import cli; cli.launch.run; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout.split()
    assert "wrapclaude.app.launch" in loaded
    assert not {"wrapclaude.core", "wrapclaude.commands", "msgspec", "psutil", "rich", "ctypes"} & set(loaded)


def test_a_session_needs_no_openssl_for_its_server_its_trust_records_or_a_pdf():
    script = """
import base64, io, sys
from wrapclaude.system import memory
memory.do_without_openssl()
import pypdf
from wrapclaude.app.server import Server
from wrapclaude.claude.transcript import media
from wrapclaude.config import trust
writer, file = pypdf.PdfWriter(), io.BytesIO()
writer.add_blank_page(9, 9)
writer.write(file)
print(media.read("application/pdf", base64.b64encode(file.getvalue()).decode()).tokens)
print(Server("s", print).admits("s"), Server("s", print).admits("t"), trust._digest(b"")[:8], "_ssl" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["2300", "True", "False", "e3b0c442", "False"], "")
