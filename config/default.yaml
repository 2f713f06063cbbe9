# wrapclaude's policy: every key, with its default. Later files win over earlier ones:
#
#   1. this file
#   2. ~/.config/wrapclaude/config.yaml (`wrapclaude ctx config` prints the place on your system)
#   3. .wrapclaude.yaml in the project
#   4. --wrap-config FILE
#
# A threshold is a percentage of the usable context (80, or 80%) or a number of tokens (150k, 150000).
# The usable context ends where Claude Code would compact, or with compaction off, refuse to go on.
# A project's file may set the keys marked [trust] only after `wrapclaude ctx trust`.

thresholds:
  yellow: 60   # warn
  orange: 80   # warn, save the conversation, and offer a handoff
  red: 95      # hand off

# Thresholds for the models whose id contains the given text. The longest match wins.
#   models:
#     opus: {thresholds: {red: 300k}}
models: {}

handoff:
  # What happens at red.
  #   compact  replace the context, and stay in the same session
  #   restart  go on in a new session, or compact in place where a new session would lose something
  #   ask      stop, and let you choose
  #   off      leave it to Claude Code's own compaction
  strategy: compact
  # The most characters in the summary and the story together, from 2000 to 200000.
  summary_chars: 56000
  # The most tokens of the latest steps that are kept exactly, from 0 to 200k. What the model has not read comes on top.
  # The summary, the story and the tail never take more than a quarter of the room that a handoff frees.
  tail: 30k
  # Shortly before red, ask the working model on the side for its decisions and their reasons.
  # It costs one cached read of the conversation in each window.
  note: on

# How wrapclaude talks to Claude Code.
#   auto   through a mod where one loads (2.1.287 and later), otherwise through hooks
#   hooks  always through hooks
link: auto

# Replace recognisable secrets in what is stored, and in what `ctx summary` prints. [trust]
redact: on

# Offer a new session when the topic changes.
#   on     for a few prompts, a small model is asked on the side whether it has
#   local  decide on this machine alone, which catches fewer
#   off    never
fork_offer: on

# What happens when the prompt cache has lapsed on a context of 100k tokens or more, which is the cheap time to hand off.
#   offer  say what the next prompt will re-read, and offer a handoff
#   auto   hand off in place when the next prompt is sent
#   off    nothing
cold_cache: offer

plan_and_continue:
  # A threshold at which Claude plans the remaining work, to carry it out in a new session; or off.
  at: off
  # Seconds for which the new session is offered. If no key is pressed in that time, it starts.
  wait: 15

# The thresholds at which a hook with no matcher runs.
hook_thresholds: [80]

# Commands, prompts and skills to run at a threshold, in Claude Code's own hook shape. [trust]
# The hooks of all files run: they add up and do not replace each other.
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
  # The prompt that carries on a turn which had to be stopped for a handoff.
  resume: >-
    The context was full, so the conversation was handed off. Carry on with the request in hand from
    where the briefing leaves off. Do not repeat steps that are done.
  # Added to the instructions of any compaction that Claude Code does itself.
  compaction: >-
    Keep, word for word, every rule, constraint and preference that the user stated, and the request in
    hand. Keep the files modified and what changed in each, decisions with their reasons, approaches ruled
    out, failures not yet resolved, the branch and directory, and the next step.
  # The side question that asks for the note.
  note: >-
    Your context is about to be replaced by a shortened record. That will have the user's words, your replies and
    the commands run, but not your reasoning. In at most 300 words, add to it: decisions and why they were
    made, approaches ruled out and why, blockers, and the next step. Use no tools.
  # What Claude is told at the plan_and_continue threshold.
  plan: >-
    The context is filling up. Finish the unit of work in hand and start no other. Then have a planning
    subagent plan all the work that remains, giving it everything that it needs from this conversation.
    Do not write the plan to a file and do not begin it: a new session will carry it out.
