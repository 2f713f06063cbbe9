"""The fixed wording for the model. config/wording.yaml has the text, and says where each is used."""

from msgspec import Struct


class Wording(Struct, frozen=True, forbid_unknown_fields=True):
    opening: str
    archive: str
    forked: str
    unsaved: str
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
