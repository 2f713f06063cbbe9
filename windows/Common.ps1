# What the scripts beside this one share. They are written for Windows PowerShell 5.1 and PowerShell 7.

$OnWindows = [Environment]::OSVersion.Platform -eq 'Win32NT'
$ProfileMark = '# added by wrapclaude'

function ConvertTo-Literal([string] $Text) {
    "'" + [Management.Automation.Language.CodeGeneration]::EscapeSingleQuotedStringContent($Text) + "'"
}

# Replaces our one line of a profile, or with an empty $Line, removes it. Every other byte stays as it was.
function Set-ProfileLine([string] $Path, [string] $Line) {
    # Latin-1 maps bytes to characters one to one, so a profile in UTF-8 or ANSI survives. A byte order mark overrides it.
    $encoding = [Text.Encoding]::GetEncoding(28591)
    $text = ''
    if (Test-Path -LiteralPath $Path) {
        $reader = New-Object IO.StreamReader($Path, $encoding, $true)
        try { $text = $reader.ReadToEnd(); $encoding = $reader.CurrentEncoding } finally { $reader.Dispose() }
    }
    elseif (-not $Line) { return }
    $text = $text -replace "(\r\n)?[^\r\n]* $ProfileMark", ''
    if ($Line) {
        # In ASCII, which means the same in every encoding that the profile may have.
        $ascii = [regex]::Replace($Line, '[^\x00-\x7f]', { param($found) "' + [char]$([int][char]$found.Value) + '" })
        $text += "`r`n$($ascii -replace "'.*'", '($0)') $ProfileMark"
    }
    $null = [IO.Directory]::CreateDirectory((Split-Path $Path))
    [IO.File]::WriteAllText($Path, $text, $encoding)
}

function Set-OnUserPath([string] $Entry, [bool] $Present) {
    if (-not $OnWindows) { return }
    # Through the registry, since [Environment] would expand the %VARIABLES% in the other entries for good.
    $key = [Microsoft.Win32.Registry]::CurrentUser.CreateSubKey('Environment')
    $entries = @($key.GetValue('Path', '', 'DoNotExpandEnvironmentNames') -split ';' | Where-Object { $_ -and $_ -ne $Entry })
    if ($Present) { $entries += $Entry }
    $key.SetValue('Path', $entries -join ';', 'ExpandString')
    [Environment]::SetEnvironmentVariable('WRAPCLAUDE_INSTALLING', $null, 'User')  # this tells Explorer to look again
}

# Runs a program with exactly these arguments. PowerShell 5.1 would drop empty ones and mangle quotes.
function Invoke-Exactly([string] $Program, [string[]] $Arguments) {
    $quoted = foreach ($word in $Arguments) {
        if ($word -match '^[^\s"]+\z') { $word } else { '"' + ($word -replace '(\\*)"', '$1$1\"' -replace '(\\+)\z', '$1$1') + '"' }
    }
    $start = New-Object Diagnostics.ProcessStartInfo(@(Get-Command $Program -CommandType Application)[0].Source, ($quoted -join ' '))
    $start.UseShellExecute = $false
    $process = [Diagnostics.Process]::Start($start)
    $process.WaitForExit()
    $process.ExitCode
}
