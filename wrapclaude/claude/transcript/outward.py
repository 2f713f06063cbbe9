"""Telling which tool calls reached beyond the repository. In doubt, one did."""

import re

from wrapclaude.model import entries as en

_TOOLS = ("SendMessage", "CronCreate", "CronDelete", "RemoteTrigger", "PushNotification", "Artifact")
_ONLY_LOOKS = re.compile(
    r"(?:^|_)(?:get|list|search|read|query|fetch|find|view|show|describe|lookup|resolve|check|status|snapshot|screenshot"
    r"|take_screenshot|diagnostics|navigate|wait|docs?)(?:_|$)"
)
_CHANGES = re.compile(r"(?:^|_)(?:create|add|send|post|update|delete|remove|write|merge|close|set|publish)(?:_|$)")
_COMMAND = re.compile(
    r"\b(?:git(?: -[cC] \S+)* (?:push|send-email)"
    r"|(?:gh|glab) (?:pr|mr|issue|release|repo|gist|secret|variable|workflow|run|label) "
    r"(?:create|merge|close|reopen|comment|note|edit|review|ready|delete|upload|fork|set|run|rerun|cancel)"
    r"|(?:gh|glab) api\b[^\n|;]{0,300}?(?:(?:-X|--method)[ =]?(?:POST|PUT|PATCH|DELETE)|mutation| -[fF] | --input)"
    r"|(?:curl|wget|Invoke-(?:RestMethod|WebRequest))\b(?![^\n|;]{0,300}(?:localhost|127\.0\.0\.1))[^|;]{0,300}?"
    r"(?:(?:-X|--request|-Method)[ =]?[\"']?(?i:POST|PUT|PATCH|DELETE)| -[dFT] | --(?:data|form|json|post-data))"
    r"|(?:npm|pnpm|yarn|cargo|poetry|uv|gradle|vsce) publish|twine upload|(?:gem|docker|podman|nuget) push|gt submit"
    r"|kubectl (?:apply|create|delete|patch|scale|rollout (?:restart|undo))|helm (?:install|upgrade|uninstall|rollback)"
    r"|(?:terraform|tofu) (?:apply|destroy)|pulumi (?:up|destroy)|ansible-playbook|vercel\b[^\n|;]{0,80}--prod"
    r"|(?:fly|flyctl|netlify|vercel|wrangler|firebase|cdk|sam|serverless|make|run) deploy"
    r"|(?:aws|gcloud|az) [^\n|;]{0,80}?\b(?:create|delete|deploy|put|update|terminate|send|publish|cp|sync|rm)\b"
    r"|(?:jira|linear) issue (?:create|edit|move|comment)|sendmail|(?:scp|rsync) [^\n|;]{0,200} [\w@.-]+:)"
)
_OUTCOME_CHARS = 160


def traces(result: en.Result) -> list[en.Entry]:
    made, found = result.call, list[en.Entry]()
    tool, what = made.tool, ""
    if made.kind == "shell" and (command := _COMMAND.search(made.subject[:20_000])):
        tool, what = " ".join(command[0].split()[:2]), made.subject[command.start() :][:300]
    elif made.kind == "other" and made.tool.startswith("mcp__"):
        found.append(en.Tie(result.turn, "server", made.tool.split("__")[1]))
        action = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", made.tool.rpartition("__")[2]).lower()
        if _CHANGES.search(action) or not _ONLY_LOOKS.search(action):
            what = f"{made.subject[:200]} {made.text[:200]}".strip() or "no arguments"
    elif made.tool in _TOOLS:
        what = f"{made.subject[:200]} {made.text[:200]}"
    if what and not result.failed:
        outcome = result.text.strip()
        # A command's news is at its end, and a server's at its start.
        outcome = outcome[-_OUTCOME_CHARS:] if made.kind == "shell" else outcome[:_OUTCOME_CHARS]
        found.append(en.Outward(result.turn, tool, what, outcome))
    return found
