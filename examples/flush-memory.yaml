# At 80%, Claude stops when its current tool calls have ended, writes down what it has learnt, and goes on.
# If you have a skill for this, name it instead:  - {type: prompt, prompt: /memory-flush}
hooks:
  ContextThreshold:
    - matcher: "80"
      hooks:
        - type: prompt
          prompt: >-
            Save to your memory what a later session on this project should know and could not find in the
            code: the user's preferences, decisions with their reasons, and traps. Keep it short.
