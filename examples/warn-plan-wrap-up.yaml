# Warn Claude at 60%, have it plan the rest at 80%, and if it is still going at 90%, have it wrap up.
plan_and_continue:
  at: 80
hooks:
  ContextThreshold:
    - matcher: "60"
      hooks:
        - type: command
          command: echo "Context is filling. Prefer targeted reads, and commit what already works."
    - matcher: "90"
      hooks:
        - type: prompt
          prompt: Start nothing new. Bring the change in hand to a working state, and say what is left to do.
