"""Feeding the fork offer, and putting its questions to a small model."""

from collections.abc import Callable

from wrapclaude.core.fork import ForkOffer
from wrapclaude.core.state import State
from wrapclaude.model import events as e
from wrapclaude.model.actions import AskTopic, Outputs
from wrapclaude.model.effects import Log

_AROUND_A_QUESTION = 110  # tokens of Claude Code's own wording, and of the answer


def tell(state: State, news: Callable[[ForkOffer], None]) -> Outputs:
    def work() -> Outputs:
        fork = state.conversation.fork
        fork.can_ask = state.policy.fork_offer == "on" and state.can.ask_topic
        news(fork)
        if not (question := fork.take_question()):
            return []
        log = Log("fork_question", {"turn": question.turn, "uuid": question.prompt_id, "asked": fork.can_ask})
        if not fork.can_ask:
            return [log]
        state.topic_questions += 1
        state.topic_tokens += state.window.gauge.estimate(question.text) + _AROUND_A_QUESTION
        return [log, AskTopic(question.prompt_id, question.text, question.labels)]

    return state.optional("the fork offer", work) if state.offers_forks else []


def judged(state: State, event: e.TopicJudged) -> Outputs:
    return tell(state, lambda fork: fork.answered(event.prompt_id, event.label))
