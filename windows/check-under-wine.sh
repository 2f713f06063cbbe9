#!/usr/bin/env bash
# Runs the unit tests, the installer, and real handoffs with claude.exe, as Windows programs under Wine.
#
#   sudo windows/check-under-wine.sh [FOLDER]
#
# Needs Debian, root, npm, pip and micromamba. FOLDER (4 GB) is built once and used again.
# Debian 12's Wine 8 cannot load claude.exe, so Wine 10 is installed in a Debian 13 tree.
set -euo pipefail
repo=$(cd "$(dirname "$0")/.." && pwd)
root=${1:-/var/tmp/wrapclaude-wine}
claude_version=2.1.361
python_version=3.14 # the latest that conda-forge has for Windows

# Commands that run Windows programs get a network of their own, with nothing on it but loopback.
# A shell stays as process 1, to adopt Wine's daemons. If `script` adopts them, it waits for them in a loop and
# stops reading its terminal, so whatever draws there stalls once the terminal's buffer is full.
inside() {
  unshare -m ${OFFLINE:+-n} --pid --fork --kill-child sh -c '
    [ -z "$OFFLINE" ] || ip link set lo up
    mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" &&
    chroot "$0" env -i HOME=/root PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 TERM=xterm-256color WINEDEBUG=-all XDG_RUNTIME_DIR=/tmp "$@"
    exit $?' "$root" "$@"
}
export OFFLINE=

if [ ! -d "$root/usr/lib/wine" ]; then
  command -v debootstrap >/dev/null || { apt-get update -qq && apt-get install -qq -y debootstrap; }
  mirror=$(apt-get indextargets --format '$(REPO_URI)' | grep -v security | grep -m1 '/debian/\?$')
  debootstrap --variant=minbase trixie "$root" "$mirror" | tail -n 3
  cp /etc/resolv.conf /etc/hosts "$root/etc/"
  inside apt-get update -qq
  inside apt-get install -qq -y --no-install-recommends wine wine64 bsdutils >/dev/null
fi
[ -e "$root/root/.wine/system.reg" ] || OFFLINE=1 inside sh -c 'WINEDLLOVERRIDES=mscoree,mshtml= wineboot -i && wineserver -w'

c=$root/root/.wine/drive_c
[ -e "$c/python/python.exe" ] || micromamba create -q -y -p "$c/python" --platform win-64 -c conda-forge "python=$python_version"
if [ ! -e "$c/claude/claude.exe" ]; then
  mkdir -p "$c/claude"
  (cd "$c/claude" && tar xzf "$(npm pack --silent "@anthropic-ai/claude-code-win32-x64@$claude_version")" --strip-components=1)
fi
# Windows PowerShell 5.1 cannot be installed here. PowerShell 7 stands in, under its name and its default policy.
if [ ! -e "$c/powershell/powershell.exe" ]; then
  micromamba create -q -y -p "$c/pwsh-package" --platform win-64 -c conda-forge --no-deps powershell
  mv "$(dirname "$(find "$c/pwsh-package" -name pwsh.dll | head -n 1)")" "$c/powershell"
  echo '{"Microsoft.PowerShell:ExecutionPolicy": "Restricted"}' > "$c/powershell/powershell.config.json"
  mv "$c/powershell/pwsh.exe" "$c/powershell/powershell.exe"
fi

# A folder with a space and a letter beyond ASCII, as many Windows users have. The tests there import the built wheel.
work="$c/wrapclaude café"
rm -rf "$work" && mkdir "$work" && cp -r "$repo"/{tests,docs,examples,config,windows,.github,LICENSE,README.md,pyproject.toml} "$work/"
mkdir "$work/clone" && cp -r "$repo"/{wrapclaude,config,windows,LICENSE,README.md,pyproject.toml} "$work/clone/"
# So that this Python takes the copy, its lazy imports become plain ones and the version that it asks for is lowered.
find "$work/clone" -name '*.py' -exec sed -i 's/^lazy //' {} +
sed -i "s/^requires-python = .*/requires-python = '>=$python_version'/" "$work"/{.,clone}/pyproject.toml
sed -i "s/version_info < ([0-9, ]*)/version_info < (${python_version/./, })/" "$work"/{.,clone}/windows/Install.ps1
python3 -m pip wheel -q --no-deps -w "$work/dist" "$work/clone"
for_windows=(-q --platform win_amd64 --python-version "$python_version" --only-binary :all:)
python3 -m pip download "${for_windows[@]}" -d "$work/dist" "$work"/dist/*.whl pytest hypothesis colorama hatchling
python3 -m pip install "${for_windows[@]}" --no-index --find-links "$work/dist" --upgrade \
  --target "$c/python/Lib/site-packages" wrapclaude pytest hypothesis colorama

export OFFLINE=1
[ -p "$root/tmp/no-keys" ] || mkfifo "$root/tmp/no-keys"
windows() {
  # `script` gives it a console. Its input is held open, since the end of it would arrive as a key, which aborts
  # claude.exe under Wine.
  inside WINEPATH='C:\python;C:\python\Library\bin;C:\claude;C:\powershell' DISPOSABLE_WINDOWS=1 script -qec \
    "stty rows 40 cols 120 && cd '/root/.wine/drive_c/wrapclaude café' && wine ../python/python.exe $*" /dev/null \
    <> "$root/tmp/no-keys" || { echo "Failed under Wine: python $*" >&2; exit 1; }
}
windows -m pytest -q --color=no -p no:cacheprovider tests/unit tests/windows
windows -m wrapclaude ctx doctor
echo "link: hooks" > "$work/hooks.yaml"
windows -m wrapclaude ctx doctor --wrap-config hooks.yaml
windows -m wrapclaude ctx demo
echo "handoff: {strategy: restart}" > "$work/restart.yaml"
windows -m wrapclaude ctx demo --wrap-config restart.yaml
echo "All of it passed under Wine."
