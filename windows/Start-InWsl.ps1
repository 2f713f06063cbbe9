<#
.SYNOPSIS
Runs wrapclaude inside WSL, in this folder, with Windows paths among the arguments translated.

.DESCRIPTION
All arguments go to wrapclaude. The distribution is the one that this folder is in, or the one that
$env:WRAPCLAUDE_DISTRO names, or else the default.

.EXAMPLE
powershell -ExecutionPolicy Bypass -File .\windows\Start-InWsl.ps1 --add-dir D:\data --continue
#>
$ErrorActionPreference = 'Stop'
. (Join-Path $PSScriptRoot 'Common.ps1')

$here = (Get-Location).ProviderPath
$distro = if ($here -match '^\\\\wsl(?:\$|\.localhost)\\([^\\]+)') { $Matches[1] } else { $env:WRAPCLAUDE_DISTRO }
$wsl = @(if ($distro) { '--distribution', $distro }) + @('--cd', $here, '--exec')

# wslpath knows where the drives are mounted. The arguments are passed as arguments, and never parsed by the shell.
$script = @'
for word do
  shift
  flag=; case $word in --*=*) flag=${word%%=*}=; word=${word#*=} ;; esac
  case $word in [A-Za-z]:[\\/]*|\\\\wsl*|.\\*|..\\*) word=$(wslpath -u "$word" 2>/dev/null || printf %s "$word") ;; esac
  set -- "$@" "$flag$word"
done
exec wrapclaude "$@"
'@ -replace "`r", ''

# -File would split an argument such as --settings=C:\s.json at its colon, so they are taken from the command line.
$typed = [string[]] $args
$line = [Environment]::GetCommandLineArgs()
for ($n = 1; $n -lt $line.Count -and -not $MyInvocation.Line; $n++) {
    if ($line[$n] -like "*$($MyInvocation.MyCommand.Name)") { $typed = @($line | Select-Object -Skip ($n + 1)); break }
}

exit (Invoke-Exactly 'wsl.exe' ($wsl + @('bash', '-lc', $script, 'wrapclaude') + $typed))
