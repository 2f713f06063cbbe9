"""Written by `benchmarks/fit_topics.py --write`. Run that again after any change to the features."""

from wrapclaude.core.topics.features import Model

FITTED = Model(
    weights={
        "words_in_last_reply": -1.842,
        "words_in_prompts": -1.184,
        "new_words": 0.426,
        "pause": 0.221,
        "answers": -0.597,
        "asks_to_ship": -0.499,
        "introduces": 0.450,
        "is_paste": -0.369,
        "call_words_known": -2.402,
        "names_known": -1.712,
        "places_known": -1.556,
        "explores": 0.900,
        "edits_known_file": -0.424,
        "ships": -0.495,
        "last_prompt_words": -0.513,
        "last_shipped": 0.402,
        "last_said_done": 0.341,
        "last_left_open": -0.302,
    },
    bias=-1.164,
    ask_from=-2.465,
    offer_from=-0.695,
)
