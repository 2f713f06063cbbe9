"""The fixed wording for the model. config/wording.yaml has the text, and says where each is used."""

from msgspec import Struct


class Wording(Struct, frozen=True, forbid_unknown_fields=True):
    opening: str
    story: str
    tail: str
    tail_follows: str
    with_recall: str
    without_recall: str
    forked: str
    unsaved: str
    not_stored: str
    skill_in_force: str
    rules_in_force: str
    approved_plan: str
    draft_plan: str
    instructions_left_out: str
    not_carried: str
    plan: str
    pin_added: str
    pin_removed: str
    handoff_granted: str
    handoff_refused: str
    subagents_context: str
    goal: str
    carry_out_plan: str
    after_skill: str
    hook_output: str
    hook_feedback: str
    note_format: str
    late_note: str
    plan_format: str
    spilled: str
    redacted: str
