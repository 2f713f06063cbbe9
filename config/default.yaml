# This is wrapclaude's policy, with every key and its default. docs/policy.md is the reference.
# The policy is merged from these files, and a later file wins over an earlier one:
#
#   1. this file
#   2. ~/.config/wrapclaude/config.yaml (`wrapclaude ctx config` prints the place on your system)
#   3. .wrapclaude.yaml in the project
#   4. --wrap-config FILE
#
# A threshold is a percentage of the usable context (80, or 80%) or a number of tokens (150k, 150000).
# The usable context is the size at which Claude Code would compact, or with compaction off, refuse to go on.
# A project's file may set the keys marked [trust] only after you have run `wrapclaude ctx trust`.

thresholds:
  yellow: 60   # Show a warning.
  orange: 80   # Show a second warning, save the conversation, and offer a handoff.
  red: 95      # Hand off: save the conversation, and replace the context with a briefing.

# Thresholds for the models whose id contains the given text. If several match, the longest wins.
#   models:
#     opus: {thresholds: {red: 300k}}
models: {}

handoff:
  # What happens at red.
  #   compact  Replace the context with the briefing, and stay in the same session.
  #   restart  Go on in a new session. If that would lose something, such as a /goal, stay in the same one.
  #   ask      Stop the turn, and let you choose.
  #   off      Leave a full context to Claude Code's own compaction.
  strategy: compact
  # A briefing has a summary, the conversation in shortened form (the story), and the latest steps exactly (the tail).
  # Together they never take more than a quarter of the room between an empty session and red.
  # This is the most characters that the summary and the story may have together, from 2000 to 200000.
  summary_chars: 56000
  # The most tokens that the tail may have, from 0 to 200k. Results that the model has not read yet are carried as well.
  tail: 30k
  # Shortly before red, ask the model for a note of its decisions and their reasons, to go in the briefing.
  # This costs one cached read of the conversation each time that the context fills.
  note: on

# How wrapclaude connects to Claude Code. docs/versions.md says what each way can do.
#   auto   Use a mod (a plugin that runs inside Claude Code 2.1.287 and later) if it loads, and otherwise hooks.
#   hooks  Always use hooks.
link: auto

# Replace recognisable secrets in what is stored, and in what `ctx summary` prints. [trust]
redact: on

# Offer a new session when the topic changes.
#   on     For a few prompts, ask a small model on your own account whether the topic has changed.
#   local  Decide on this machine alone, which catches fewer changes.
#   off    Never make the offer.
fork_offer: on

# What happens when the prompt cache has expired on a context of 100k tokens or more.
# The next prompt has to write the cache again anyway, so this is the cheapest time to hand off.
#   offer  Say how many tokens the next prompt will re-read, and offer a handoff.
#   auto   Hand off, in the same session, when the next prompt is sent.
#   off    Do nothing.
cold_cache: offer

plan_and_continue:
  # The threshold at which Claude is told to plan the remaining work for a new session to carry out, or off.
  at: off
  # If you press no key for this many seconds after the plan is ready, the new session starts.
  wait: 15

# The thresholds at which a hook with no matcher runs.
hook_thresholds: [80]

# Commands, prompts and skills to run at a threshold, in Claude Code's own hook shape. [trust]
# The hooks of all the policy files run, so a later file does not replace them.
#   hooks:
#     ContextThreshold:
#       - matcher: "80"
#         hooks:
#           - {type: command, command: ./flush-memory.sh, timeout: 30}
#           - {type: prompt, prompt: /memory-flush}
hooks:
  ContextThreshold: []

# What you and the model are told. [trust]
wording:
  # The two warnings.
  yellow: Context filling. Good time to commit/checkpoint.
  orange: Approaching limit. Auto-save triggered. Consider forking.
  # The prompt that tells Claude to carry on, when a turn had to be stopped for a handoff.
  resume: >-
    The context was full, so the conversation was handed off. Carry on with the request in hand from
    where the briefing leaves off. Do not repeat steps that are done.
  # The instructions that are added to any compaction which Claude Code does itself.
  compaction: >-
    Keep, word for word, every rule, constraint and preference that the user stated, and the request in
    hand. Keep the files modified and what changed in each, decisions with their reasons, approaches ruled
    out, failures not yet resolved, the branch and directory, and the next step.
  # The question that asks the model for its note.
  note: >-
    Your context is about to be replaced by a shortened record. That will have the user's words, your replies and
    the commands run, but not your reasoning. In at most 300 words, add to it: decisions and why they were
    made, approaches ruled out and why, blockers, and the next step. Use no tools.
  # What Claude is told at the plan_and_continue threshold.
  plan: >-
    The context is filling up. Finish the unit of work in hand and start no other. Then have a planning
    subagent plan all the work that remains, giving it everything that it needs from this conversation.
    Do not write the plan to a file and do not begin it: a new session will carry it out.
