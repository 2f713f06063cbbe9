"""The PowerShell scripts, run by PowerShell 7, with small programs standing in for wsl.exe and wt.exe."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PWSH = shutil.which("pwsh", path=f"{ROOT / '.tools/powershell/bin'}{os.pathsep}{os.environ['PATH']}")
RECORD = f"#!{sys.executable}\nimport json, sys\nprint(json.dumps(sys.argv[1:]))\nsys.exit(3)\n"
REAL_HOME = Path.home()  # pip's configuration may be there

pytestmark = pytest.mark.skipif(
    sys.platform == "win32" or not (PWSH or os.environ.get("REQUIRE_TOOLS")),
    reason="needs pwsh, which .ci/run installs, and scripts as programs",
)


@pytest.fixture
def pwsh(home, project):
    (programs := home / "bin").mkdir()

    def run(command, real_home=False, **stand_ins):
        for name, script in stand_ins.items():
            (programs / name).write_text(script)
            (programs / name).chmod(0o755)
        env = os.environ | {
            "PATH": f"{programs}:{os.environ['PATH']}",
            "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
            "POWERSHELL_TELEMETRY_OPTOUT": "1",
        }
        env |= {"POWERSHELL_UPDATECHECK": "Off"} | ({"HOME": str(REAL_HOME)} if real_home else {})
        if isinstance(command, list):  # as the manual has it
            manual = [PWSH, "-NoProfile", "-ExecutionPolicy", "Bypass", "-File", ROOT / "windows" / command[0]]
            return subprocess.run([*manual, *command[1:]], env=env, capture_output=True, text=True)
        command = re.sub(r"@(?=\w)", f"& {ROOT}/windows/", command) + "; exit $LASTEXITCODE"
        return subprocess.run(
            [PWSH, "-NoProfile", "-NonInteractive", "-Command", command], env=env, capture_output=True, text=True
        )

    return run


def test_install_makes_claude_mean_wrapclaude_and_uninstall_puts_everything_back(pwsh, project):
    (profile := project / "profile.ps1").write_bytes(before := "# naïve\r\n$mine = 1".encode("cp1252"))
    places = f"-Folder \"{project}/it's here\" -ProfilePath '{profile}'"
    for _ in range(2):
        done = pwsh(f"@Install.ps1 -AsClaude -Python {sys.executable} {places}", real_home=True)
        assert done.returncode == 0, done.stderr
    assert profile.read_bytes().count(b"Set-Alias") == 1
    assert "handoff.strategy" in pwsh(f". '{profile}'; claude ctx config").stdout
    assert "handoff.strategy" in pwsh(f'& "{project}/it\'s here/bin/claude" ctx config').stdout
    assert pwsh(f"@Uninstall.ps1 {places}").returncode == 0
    assert profile.read_bytes() == before and not (project / "it's here").exists()


@pytest.mark.parametrize(
    ("policies", "runs"),
    [
        ("", False),
        ("Process = 'Bypass'", False),
        ("CurrentUser = 'RemoteSigned'; LocalMachine = 'Restricted'", True),
        ("MachinePolicy = 'AllSigned'; CurrentUser = 'RemoteSigned'", False),
    ],
)
def test_whether_a_new_window_would_run_a_profile(pwsh, policies, runs):
    stand_in = f"function Get-ExecutionPolicy($Scope) {{ @{{ {policies} }}[$Scope] ?? 'Undefined' }}"
    done = pwsh(f". {ROOT}/windows/Common.ps1; {stand_in}; Test-ProfileRuns")
    assert done.stdout.strip() == str(runs)


def test_a_profile_that_held_only_our_line_is_removed(pwsh, project):
    edit = f". {ROOT}/windows/Common.ps1; Set-ProfileLine '{project}/profile.ps1'"
    assert pwsh(f"{edit} 'x'; ls; {edit} ''").stdout == "profile.ps1\n"
    assert not list(project.iterdir())


def test_a_claude_that_is_not_ours_is_neither_replaced_nor_removed(pwsh, project):
    (project / "bin").mkdir()
    (project / "bin/claude").write_text("the real one")
    places = ["-Folder", project, "-ProfilePath", project / "profile.ps1"]
    assert pwsh(["Install.ps1", "-AsClaude", *places]).returncode == 1
    assert pwsh(["Uninstall.ps1", *places]).returncode == 0
    assert (project / "bin/claude").read_text() == "the real one"


def test_a_program_is_not_taken_from_the_current_folder(pwsh, project):
    (project / "wsl.exe").write_text(RECORD)
    (project / "wsl.exe").chmod(0o755)
    assert "no wsl.exe on PATH" in pwsh("$env:PATH = '.:/usr/bin'; @Start-InWsl.ps1").stderr


def test_a_profile_keeps_its_encoding(pwsh, project):
    (profile := project / "profile.ps1").write_text("# naïve", "utf-16")
    pwsh(f". {ROOT}/windows/Common.ps1; Set-ProfileLine '{profile}' \"Set-Alias claude 'x'\"")
    assert profile.read_text("utf-16").startswith("# naïve\nSet-Alias claude ('x')")


def test_the_wsl_launcher_translates_paths_and_leaves_the_rest_as_typed(pwsh, project, home):
    (home / ".bash_profile").write_text(f"PATH={home}/bin:$PATH")
    stand_ins = {
        "wsl.exe": f'#!/bin/sh\n[ "$1 $2 $3" = "--cd {project} --exec" ] && shift 3 && exec "$@"',
        "wslpath": "#!/bin/sh\nprintf '/mnt/%s' \"$2\" | tr '\\\\' / | tr -d :",
        "wrapclaude": RECORD,
    }
    done = pwsh(
        r"""@Start-InWsl.ps1 --add-dir 'd:\my data\' '--settings=c:\s.json' -p 'say "$(x)" & go' ''""", **stand_ins
    )
    assert json.loads(done.stdout) == [
        "--add-dir",
        "/mnt/d/my data/",
        "--settings=/mnt/c/s.json",
        "-p",
        'say "$(x)" & go',
        "",
    ]
    assert done.returncode == 3
    typed = ["--add-dir", "d:\\my data\\", "--settings=c:\\s.json", "-p", 'say "$(x)" & go', ""]
    assert pwsh(["Start-InWsl.ps1", *typed]).stdout == done.stdout
    assert json.loads(pwsh(["Start-InWsl.ps1"]).stdout) == json.loads(pwsh("@Start-InWsl.ps1").stdout) == []


def test_each_agent_gets_a_pane_and_a_worktree_beside_the_status(pwsh):
    assert "not in a git repository" in pwsh("@Start-Agents.ps1", **{"wt.exe": RECORD}).stderr
    subprocess.run(
        "git init -q && git -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m x",
        shell=True,
        check=True,
    )
    line = json.loads(pwsh("@Start-Agents.ps1 -Count 5 -Arguments 'go; now'").stdout)
    commands = [
        base64.b64decode(line[n + 1]).decode("utf-16-le").partition("; wrapclaude ")[2]
        for n, word in enumerate(line)
        if word == "-EncodedCommand"
    ]
    agents = [f"'--worktree' 'agent-{n}' '--name' 'agent-{n}' 'go; now'" for n in range(1, 6)]
    assert sorted(commands) == [*agents, *["'ctx' 'status' '--watch'"] * 2]
    assert line[0] == "new-tab" and line.count("new-tab") == 2
    listed = pwsh("@Start-Agents.ps1 -Count 3 -Arguments '--model', 'opus'").stdout
    assert pwsh(["Start-Agents.ps1", "-Count", "3", "--model", "opus"]).stdout == listed != ""
    policy = {"wt.exe": '#!/bin/sh\necho "[$PSExecutionPolicyPreference]"'}
    assert pwsh("$env:PSExecutionPolicyPreference = 'Bypass'; @Start-Agents.ps1", **policy).stdout == "[]\n"
