<#
.SYNOPSIS
Opens agents in Windows Terminal panes, each in its own git worktree, beside `wrapclaude ctx status --watch`.

.DESCRIPTION
Arguments other than -Count and -Name go to each agent.

.EXAMPLE
powershell -ExecutionPolicy Bypass -File .\windows\Start-Agents.ps1 -Count 3 -Name review --model opus

.EXAMPLE
.\windows\Start-Agents.ps1 -Count 3 -Name review -Arguments '--model', 'opus'
#>
[CmdletBinding(PositionalBinding = $false)]
param(
    [ValidateRange(1, 16)] [int] $Count = 2,
    [ValidatePattern('^[\w-]+$')] [string] $Name = 'agent',
    [Parameter(ValueFromRemainingArguments = $true)] [string[]] $Arguments = @()
)
$ErrorActionPreference = 'Stop'
. (Join-Path $PSScriptRoot 'Common.ps1')

$here = (Get-Location).ProviderPath
$null = & (Get-Program 'git') rev-parse --verify --quiet HEAD
if ($LASTEXITCODE) { throw "$here is not in a git repository with a commit, which worktrees need." }
$shell = (Get-Process -Id $PID).Path

# Encoded, since Windows Terminal splits its command line at every semicolon, quoted or not.
function Get-Pane([string] $Title, [string[]] $Words) {
    $command = "Set-Location -LiteralPath $(ConvertTo-Literal $here); wrapclaude " + (($Words | ForEach-Object { ConvertTo-Literal $_ }) -join ' ')
    '--title', $Title, $shell, '-NoLogo', '-NoExit', '-EncodedCommand', [Convert]::ToBase64String([Text.Encoding]::Unicode.GetBytes($command))
}

function Get-Share([int] $Left) { (($Left - 1) / $Left).ToString('0.00', [Globalization.CultureInfo]::InvariantCulture) }

# Four agents to a tab, side by side, above that tab's status pane. Claude Code makes a named worktree once, and then reuses it.
$line = @()
for ($first = 1; $first -le $Count; $first += 4) {
    $last = [Math]::Min($Count, $first + 3)
    foreach ($number in $first..$last) {
        $agent = Get-Pane "$Name-$number" (@('--worktree', "$Name-$number", '--name', "$Name-$number") + $Arguments)
        if ($number -eq $first) {
            $line += @(';', 'new-tab') + $agent + @(';', 'split-pane', '--horizontal', '--size', '0.25')
            $line += (Get-Pane 'status' 'ctx', 'status', '--watch') + @(';', 'move-focus', 'up')
        }
        else { $line += @(';', 'split-pane', '--vertical', '--size', (Get-Share ($last - $number + 2))) + $agent }
    }
}
exit (Invoke-Exactly 'wt.exe' ($line | Select-Object -Skip 1))
