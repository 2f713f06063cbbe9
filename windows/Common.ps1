# What the scripts beside this one share. They are written for Windows PowerShell 5.1 and PowerShell 7.

$OnWindows = [Environment]::OSVersion.Platform -eq 'Win32NT'
$ProfileMark = '# added by wrapclaude'
$Exe = if ($OnWindows) { '.exe' } else { '' }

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
    if (-not $Line -and -not $text.Contains($ProfileMark)) { return }
    $text = $text -replace "(\r\n)?[^\r\n]* $ProfileMark", ''
    if ($Line) {
        # In ASCII, which means the same in every encoding that the profile may have.
        $ascii = [regex]::Replace($Line, '[^\x00-\x7f]', { param($found) "' + [char]$([int][char]$found.Value) + '" })
        $text += "`r`n$($ascii -replace "'.*'", '($0)') $ProfileMark"
    }
    # Where scripts are not allowed, even an empty profile makes every new window print an error.
    if (-not $text) { Remove-Item -LiteralPath $Path; return }
    $null = [IO.Directory]::CreateDirectory((Split-Path $Path))
    [IO.File]::WriteAllText($Path, $text, $encoding)
}

# Whether a new window would run an unsigned profile. The Process scope is left out, since it ends with this script.
function Test-ProfileRuns {
    foreach ($scope in 'MachinePolicy', 'UserPolicy', 'CurrentUser', 'LocalMachine') {
        $policy = "$(Get-ExecutionPolicy -Scope $scope)"
        if ($policy -ne 'Undefined') { return $policy -in 'RemoteSigned', 'Unrestricted', 'Bypass' }
    }
    $false
}

# Whether a file is a copy of our launcher, and not, say, the real claude.
function Test-Launcher([string] $Path) {
    $file = Get-Item -LiteralPath $Path -ErrorAction Ignore
    $file -and $file.Length -lt 1MB -and [IO.File]::ReadAllText($file.FullName).Contains('from wrapclaude.cli import')
}

function Set-OnUserPath([string] $Entry, [bool] $Present) {
    if (-not $OnWindows) { return }
    # Through the registry, since [Environment] would expand the %VARIABLES% in the other entries for good.
    $key = [Microsoft.Win32.Registry]::CurrentUser.CreateSubKey('Environment')
    $entries = @($key.GetValue('Path', '', 'DoNotExpandEnvironmentNames') -split ';' | Where-Object { $_ -and $_ -ne $Entry })
    if ($Present) { $entries = @($Entry) + $entries }  # first, so that our claude.exe comes before the real one
    $key.SetValue('Path', $entries -join ';', 'ExpandString')
    [Environment]::SetEnvironmentVariable('WRAPCLAUDE_INSTALLING', $null, 'User')  # this tells Explorer to look again
}

# A program's full path, or nothing. Relative entries of PATH are left out, since they lead into the current repository.
function Find-Program([string] $Name) {
    $path, $separator = $env:PATH, [IO.Path]::PathSeparator
    try {
        $env:PATH = $path.Split($separator) -match '^"?([A-Za-z]:[\\/]|\\\\|/)' -join $separator
        Get-Command $Name -CommandType Application -ErrorAction Ignore | Select-Object -First 1 -ExpandProperty Source
    }
    finally { $env:PATH = $path }
}

function Get-Program([string] $Name) {
    $found = Find-Program $Name
    if (-not $found) { throw "There is no $Name on PATH." }
    $found
}

# Runs a program with exactly these arguments. PowerShell 5.1 would drop empty ones and mangle quotes.
function Invoke-Exactly([string] $Program, [string[]] $Arguments) {
    $quoted = foreach ($word in $Arguments) {
        if ($word -match '^[^\s"]+\z') { $word } else { '"' + ($word -replace '(\\*)"', '$1$1\"' -replace '(\\+)\z', '$1$1') + '"' }
    }
    $start = New-Object Diagnostics.ProcessStartInfo((Get-Program $Program), ($quoted -join ' '))
    $start.UseShellExecute = $false
    # -ExecutionPolicy was meant for our script, and would pass through this variable to every shell that follows.
    $start.EnvironmentVariables.Remove('PSExecutionPolicyPreference')
    $process = [Diagnostics.Process]::Start($start)
    $process.WaitForExit()
    $process.ExitCode
}
