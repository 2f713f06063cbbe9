"""Writing transcripts in the shape that Claude Code does."""

import json
import re
import uuid
from pathlib import Path


class Transcript:
    def __init__(self, folder, session=None, cwd=None):
        self.session = session or str(uuid.uuid4())
        self.cwd = str(cwd or folder)
        self.path = Path(folder) / f"{self.session}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch()
        self.last = None
        self.tokens = 20_000

    @classmethod
    def of(cls, home, project, session=None):
        """In the place where Claude Code keeps a project's."""
        return cls(home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project)), session, project)

    def row(self, kind, **fields):
        row = {
            "parentUuid": self.last, "uuid": str(uuid.uuid4()), "sessionId": self.session, "cwd": self.cwd,
            "gitBranch": "trunk", "timestamp": "2020-01-01T00:00:00.000Z", "type": kind, **fields,
        }  # fmt: skip
        with self.path.open("a", encoding="utf-8", newline="") as file:
            file.write(json.dumps(row) + "\n")
        self.last = row["uuid"]
        return self.last

    def user(self, content, **fields):
        return self.row("user", message={"role": "user", "content": content}, **fields)

    def reply(self, *content, grows=500, stop_reason=None, **fields):
        self.tokens += grows
        content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in content]
        usage = {"input_tokens": 10, "cache_read_input_tokens": self.tokens - 10, "output_tokens": 50}
        message = {
            "id": f"msg_{uuid.uuid4().hex}",
            "role": "assistant",
            "model": "claude-test",
            "content": content,
            "usage": usage,
            "stop_reason": stop_reason,
        }
        return self.row("assistant", message=message, **fields)

    def tool(self, name, given, result="ok", failed=False, details=None, grows=500, **fields):
        call = f"toolu_{uuid.uuid4().hex}"
        self.reply({"type": "tool_use", "id": call, "name": name, "input": given}, grows=grows, **fields)
        block = {"type": "tool_result", "tool_use_id": call, "content": result, "is_error": failed}
        return self.user([block], toolUseResult=details, **fields)

    def bash(self, command, result="ok", **more):
        return self.tool("Bash", {"command": command}, result, **more)

    def edit(self, name, old="a = 1", new="total = 2", **more):
        return self.tool("Edit", {"file_path": f"{self.cwd}/{name}", "old_string": old, "new_string": new}, **more)
