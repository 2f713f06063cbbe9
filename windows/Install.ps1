<#
.SYNOPSIS
Installs wrapclaude from this checkout, for the current user.

.PARAMETER AsClaude
Also make `claude` mean wrapclaude, by a claude.exe at the front of your PATH and, if profiles can run, an alias in yours.

.PARAMETER Python
The Python to install with. The default is py, or else python.

.EXAMPLE
powershell -ExecutionPolicy Bypass -File .\windows\Install.ps1 -AsClaude
#>
[CmdletBinding()]
param(
    [switch] $AsClaude,
    [string] $Python,
    [string] $Folder = (Join-Path ([Environment]::GetFolderPath('LocalApplicationData')) 'Programs/wrapclaude'),
    [string] $ProfilePath = $PROFILE.CurrentUserAllHosts
)
$ErrorActionPreference = 'Stop'
. (Join-Path $PSScriptRoot 'Common.ps1')

$Folder = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Folder)  # PATH needs it in full
$bin = Join-Path $Folder 'bin'
$launcher = Join-Path $bin "wrapclaude$Exe"
$claude = Join-Path $bin "claude$Exe"
if ($AsClaude -and (Test-Path -LiteralPath $claude) -and -not (Test-Launcher $claude)) {
    throw "$claude is not wrapclaude's, and -AsClaude would replace it. Name another place with -Folder."
}

if (-not $Python) { $Python = Get-Program $(if (Find-Program 'py') { 'py' } else { 'python' }) }
& $Python -c 'import sys; sys.exit(sys.version_info < (3, 15))'
if ($LASTEXITCODE) { throw "wrapclaude needs Python 3.15 or later, and '$Python' is not that. Name one with -Python." }

# Each install has a folder of its own: Windows cannot replace the files of a session that is running.
$environment = Join-Path $Folder "version-$(Get-Date -Format yyyyMMddHHmmssfff)"
$scripts = Join-Path $environment $(if ($OnWindows) { 'Scripts' } else { 'bin' })
# -I keeps Python from importing what is in the current folder.
& $Python -I -m venv $environment
if (-not $LASTEXITCODE) { & (Join-Path $scripts 'python') -I -m pip install --quiet (Split-Path $PSScriptRoot) }
if ($LASTEXITCODE) { throw 'The install failed: see the lines above. Nothing else was changed.' }

# Only the launcher goes on PATH, and not the environment's python. An upgrade keeps an earlier -AsClaude.
$null = [IO.Directory]::CreateDirectory($bin)
foreach ($copy in @($launcher) + @(if ($AsClaude -or (Test-Launcher $claude)) { $claude })) {
    if (Test-Path -LiteralPath $copy) {  # a running one can be moved, but not overwritten
        Move-Item -LiteralPath $copy -Destination (Join-Path $environment "replaced-$(Split-Path $copy -Leaf)")
    }
    Copy-Item -LiteralPath (Join-Path $scripts "wrapclaude$Exe") -Destination $copy
}
Set-OnUserPath $bin $true

# Windows searches the machine's PATH before the user's, so only an alias can come before a claude that is there.
if ($AsClaude -and (Test-ProfileRuns)) { Set-ProfileLine $ProfilePath "Set-Alias claude $(ConvertTo-Literal $launcher)" }
elseif ($AsClaude) {
    Set-ProfileLine $ProfilePath ''
    foreach ($entry in "$([Environment]::GetEnvironmentVariable('Path', 'Machine'))" -split ';' -ne '') {
        if ([IO.File]::Exists("$entry\claude.exe") -or [IO.File]::Exists("$entry\claude.cmd")) {
            Write-Warning "The claude in $entry is on the machine's PATH, which comes before yours. Type wrapclaude instead."
        }
    }
}
Write-Output "Installed $launcher. Open a new terminal, and try: wrapclaude ctx doctor"
