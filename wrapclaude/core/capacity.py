"""How much the context can hold: what Claude Code declared, or less if the API has refused less."""

from wrapclaude.core.scale import Scale
from wrapclaude.model.events import Limits
from wrapclaude.model.policy import Policy

_MOST_RESERVE = 33_000  # kept free below a window that was learnt from a refusal, for a reply and a summary
_MARGIN = 1.05  # for the error in the size of a request that was never answered
_ALIKE = 0.75


class Capacity:
    """The limits of the model in use. What was learnt of one model is forgotten at a change to another."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.limits = Limits(0, 0, "")
        self.scale: Scale | None = None  # None until Claude Code has said how large the window is
        self._learnt = 0  # the window, if it is less than was declared
        self._refused = 0  # the size of a request that was refused, or that seems to have been

    @property
    def window(self) -> int:
        return self._learnt or self.limits.window

    def declare(self, limits: Limits) -> None:
        if limits.model != self.limits.model:
            self._learnt = self._refused = 0
        self.limits, usable = limits, limits.usable
        if self._learnt:
            usable = min(usable, self._learnt - min(_MOST_RESERVE, self._learnt // 6))
        self.scale = Scale(self.policy, usable, limits.model)

    def learn(self, window: int, refused: int) -> bool:
        """Whether this is news."""
        if not 0 < window < self.window:
            return False
        self._learnt, self._refused = window, refused
        self.declare(self.limits)
        return True

    def suspect(self, refused: int) -> bool:
        """Claude Code compacts early at this size, and does not say why. True if it has done so before."""
        is_again = self._refused * _ALIKE < refused < self._refused / _ALIKE
        self._refused = refused
        return is_again

    def accepted(self, tokens: int) -> None:
        """A request of this size was answered, so the limit is no lower."""
        learnt = self._learnt and max(self._learnt, tokens)
        if tokens > self._refused * _MARGIN:  # then it was not for its size that the other was refused
            learnt = self._refused = 0
        if learnt != self._learnt:
            self._learnt = learnt
            self.declare(self.limits)
