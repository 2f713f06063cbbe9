name: CI
on: [push, pull_request]
permissions:
  contents: read

jobs:
  posix:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - uses: actions/setup-node@v4
        with:
          node-version: 26
      - run: bash .ci/run

  windows:
    runs-on: windows-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - run: pip install ".[test]"
      - run: pytest tests/unit tests/windows
      - run: wrapclaude ctx demo
      - name: Install and uninstall with Windows PowerShell 5.1
        shell: powershell
        run: |
          .\windows\Install.ps1 -AsClaude -Python python
          . $PROFILE.CurrentUserAllHosts
          claude ctx config
          .\windows\Uninstall.ps1
