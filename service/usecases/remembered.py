"""Answers from the store, kept only until the store changes."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from models_store import Store

Question = TypeVar("Question", bound=Hashable)
Answer = TypeVar("Answer")


class Remembered(Generic[Question, Answer]):
    """Never stale: every use compares the store's generation, which is far cheaper than a query."""

    def __init__(self, store: Store, look_up: Callable[[Question], Answer]) -> None:
        self._store = store
        self._look_up = look_up
        # One attribute, so that no thread can pair a generation with another's answers.
        self._known: tuple[int | None, dict[Question, Answer]] = (None, {})

    def get(self, question: Question) -> Answer:
        # Read before the look-up, so that an answer is at least as new as its generation.
        generation = self._store.generation()
        known = self._known
        if known[0] != generation:
            known = self._known = (generation, {})
        answers = known[1]
        if question not in answers:
            answers[question] = self._look_up(question)
        return answers[question]

    def peek(self, question: Question, generation: int) -> Answer | None:
        """The answer at this generation, if that takes no query."""
        known_at, answers = self._known
        return answers.get(question) if known_at == generation else None
