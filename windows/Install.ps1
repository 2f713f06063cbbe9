<#
.SYNOPSIS
Installs wrapclaude from this checkout, for the current user.

.PARAMETER AsClaude
Also make `claude` mean wrapclaude in PowerShell, by an alias in your profile.

.EXAMPLE
.\windows\Install.ps1 -AsClaude
#>
[CmdletBinding()]
param(
    [switch] $AsClaude,
    [string] $Python = $(if (Get-Command py -ErrorAction Ignore) { 'py' } else { 'python' }),
    [string] $Folder = (Join-Path ([Environment]::GetFolderPath('LocalApplicationData')) 'Programs/wrapclaude'),
    [string] $ProfilePath = $PROFILE.CurrentUserAllHosts
)
$ErrorActionPreference = 'Stop'
. (Join-Path $PSScriptRoot 'Common.ps1')

& $Python -c 'import sys; sys.exit(sys.version_info < (3, 11))'
if ($LASTEXITCODE) { throw "wrapclaude needs Python 3.11 or later, and '$Python' is not that. Name one with -Python." }

# Each install has a folder of its own: Windows cannot replace the files of a session that is running.
$environment = Join-Path $Folder "version-$(Get-Date -Format yyyyMMddHHmmssfff)"
$scripts = Join-Path $environment $(if ($OnWindows) { 'Scripts' } else { 'bin' })
& $Python -m venv $environment
if (-not $LASTEXITCODE) { & (Join-Path $scripts 'python') -m pip install --quiet (Split-Path $PSScriptRoot) }
if ($LASTEXITCODE) { throw 'The install failed: see the lines above. Nothing else was changed.' }

# Only the launcher goes on PATH, and not the environment's python.
$bin = Join-Path $Folder 'bin'
$name = if ($OnWindows) { 'wrapclaude.exe' } else { 'wrapclaude' }
$launcher = Join-Path $bin $name
$null = [IO.Directory]::CreateDirectory($bin)
if (Test-Path -LiteralPath $launcher) {
    Move-Item -LiteralPath $launcher -Destination (Join-Path $environment 'replaced-launcher')  # a running one can be moved
}
Copy-Item -LiteralPath (Join-Path $scripts $name) -Destination $launcher
Set-OnUserPath $bin $true

if ($AsClaude) { Set-ProfileLine $ProfilePath "Set-Alias claude $(ConvertTo-Literal $launcher)" }
Write-Output "Installed $launcher. Open a new terminal, and try: wrapclaude ctx doctor"
