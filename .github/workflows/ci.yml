name: CI
on: [push, pull_request]
permissions:
  contents: read

jobs:
  posix:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11" }
          - { os: ubuntu-latest, python: "3.13" }
          - { os: macos-latest, python: "3.12" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: bash .ci/run

  windows:
    runs-on: windows-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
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
