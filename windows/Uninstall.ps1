<#
.SYNOPSIS
Removes what Install.ps1 added. Your policy and your saved conversations stay.

.EXAMPLE
powershell -ExecutionPolicy Bypass -File .\windows\Uninstall.ps1
#>
[CmdletBinding()]
param(
    [string] $Folder = (Join-Path ([Environment]::GetFolderPath('LocalApplicationData')) 'Programs/wrapclaude'),
    [string] $ProfilePath = $PROFILE.CurrentUserAllHosts
)
$ErrorActionPreference = 'Stop'
. (Join-Path $PSScriptRoot 'Common.ps1')

$Folder = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Folder)
Set-ProfileLine $ProfilePath ''
Set-OnUserPath (Join-Path $Folder 'bin') $false
if (Test-Path -LiteralPath $Folder) {
    # Only what the installer made, since -Folder could name any place.
    $claude = Join-Path $Folder "bin/claude$Exe"
    if (Test-Launcher $claude) { Remove-Item -LiteralPath $claude -Force }
    Get-ChildItem -LiteralPath (Join-Path $Folder 'bin') -Filter 'wrapclaude*' -ErrorAction Ignore | Remove-Item -Force
    # Not Remove-Item -Recurse, which can stop halfway with "Directory is not empty".
    Get-ChildItem -LiteralPath $Folder -Directory | Where-Object Name -Match '^version-\d{17}$' | ForEach-Object { $_.Delete($true) }
    foreach ($left in (Join-Path $Folder 'bin'), $Folder) {
        if ((Test-Path -LiteralPath $left) -and -not (Get-ChildItem -LiteralPath $left -Force)) { Remove-Item -LiteralPath $left }
    }
}
Write-Output 'Uninstalled. docs/storage.md says how to remove saved conversations too.'
