#!/usr/bin/env bash
# Runs the unit tests, and a real handoff with claude.exe, as Windows programs under Wine.
#
#   sudo windows/check-under-wine.sh [FOLDER]
#
# Needs Debian, root, npm, pip and micromamba. FOLDER (3 GB) is built once and used again.
# Debian 12's Wine 8 cannot load claude.exe, so Wine 10 is installed in a Debian 13 tree.
set -euo pipefail
repo=$(cd "$(dirname "$0")/.." && pwd)
root=${1:-/var/tmp/wrapclaude-wine}
claude_version=2.1.358

# Commands that run Windows programs get a network of their own, with nothing on it but loopback.
inside() {
  unshare -m ${OFFLINE:+-n} --pid --fork sh -c '
    [ -z "$OFFLINE" ] || ip link set lo up
    mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" &&
    exec chroot "$0" env -i HOME=/root PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 TERM=xterm-256color WINEDEBUG=-all XDG_RUNTIME_DIR=/tmp "$@"' "$root" "$@"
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
[ -e "$c/python/python.exe" ] || micromamba create -q -y -p "$c/python" --platform win-64 -c conda-forge python=3.12
if [ ! -e "$c/claude/claude.exe" ]; then
  mkdir -p "$c/claude"
  (cd "$c/claude" && tar xzf "$(npm pack --silent "@anthropic-ai/claude-code-win32-x64@$claude_version")" --strip-components=1)
fi

# A folder with a space and a letter beyond ASCII, as many Windows users have.
work="$c/wrapclaude café"
rm -rf "$work" && mkdir "$work" && cp -r "$repo"/{tests,docs,examples,config,windows,.github,LICENSE,README.md,pyproject.toml} "$work/"
python3 -m pip wheel -q --no-deps -w "$work/dist" "$repo"
python3 -m pip install -q --upgrade --platform win_amd64 --python-version 3.12 --only-binary :all: \
  --target "$c/python/Lib/site-packages" "$work"/dist/*.whl pytest hypothesis colorama

export OFFLINE=1
[ -p "$root/tmp/no-keys" ] || mkfifo "$root/tmp/no-keys"
windows() {
  # `script` gives it a console. Its input is held open, since the end of it would arrive as a key, which aborts
  # claude.exe under Wine. The status comes through a file, since `script` can lose it.
  rm -f "$root/tmp/status"
  inside WINEPATH='C:\python;C:\python\Library\bin;C:\claude' script -qc \
    "cd '/root/.wine/drive_c/wrapclaude café' && wine ../python/python.exe $*; echo \$? > /tmp/status" /dev/null \
    <> "$root/tmp/no-keys"
  [ "$(cat "$root/tmp/status")" = 0 ] || { echo "Failed under Wine: python $*" >&2; exit 1; }
}
windows -m pytest -q -p no:cacheprovider tests/unit tests/windows
windows -m wrapclaude ctx doctor
echo "link: hooks" > "$work/hooks.yaml"
windows -m wrapclaude ctx doctor --wrap-config hooks.yaml
echo "All of it passed under Wine."
