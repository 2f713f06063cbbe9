# Show a desktop notification at 80% and at 90%. The command prints nothing, so the model is told nothing.
hooks:
  ContextThreshold:
    - matcher: "80|90"
      hooks:
        # This one is for Linux and macOS.
        - type: command
          timeout: 10
          command: |
            text="Context is $(sed -E 's/.*"usage_percent": ([0-9]+).*/\1/')% full"
            if command -v notify-send >/dev/null; then
              notify-send "Claude Code" "$text"
            else
              osascript -e "display notification \"$text\" with title \"Claude Code\""
            fi
        # On Windows, use this one instead:
        # - {type: command, command: msg.exe, args: ["*", "Claude Code's context is filling up"]}
