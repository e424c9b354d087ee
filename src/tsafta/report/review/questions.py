"""The questions of a review, and the labels that each answer implies."""

from collections.abc import Sequence
from typing import NamedTuple

from tsafta.report.review.sample import Language, join_language_names

MAX_COMPANION_ANSWERS = 3


class Answer(NamedTuple):
    """One choice for a question.

    Attributes:
        is_accepted: The record belongs in the corpus or, for an edit, the edit is correct.
        lang: A label for `tsafta train`, if the answer implies it. So are `variety` and `toxic`.
    """

    name: str
    title: str
    hint: str = ""
    is_accepted: bool = False
    lang: str | None = None
    variety: str | None = None
    toxic: bool | None = None


class Question(NamedTuple):
    """A multiple-choice question. `labels.jsonl` stores its name and that of the answer."""

    name: str
    title: str
    answers: tuple[Answer, ...]

    def find_answer(self, name: str | None) -> Answer | None:
        """Return the answer with that name, if the question has one."""
        return next((answer for answer in self.answers if answer.name == name), None)


SITE_QUESTION = Question(
    "site",
    "The whole site",
    (
        Answer("good", "Trust", "its pages are not spam", True),
        Answer("bad", "Remove", "remove all of its pages"),
    ),
)


def build_questions(target_languages: Sequence[list[Language]]) -> dict[str, Question]:
    """Return the questions by name.

    They ask about the text and not about the decision, so the answers stay valid in later runs.
    """
    languages = target_languages[-1]
    name, primary = join_language_names(languages), languages[0]
    label = primary.label if len(languages) == 1 and primary.label else None
    companion_answers = [
        Answer(companion.label, companion.name, variety=companion.label)
        for companion in primary.companions[:MAX_COMPANION_ANSWERS]
    ]
    questions = [
        Question(
            "text",
            f"Is this good {name}?",
            (
                Answer("good", f"Good {name}", "fit to train on", True, lang=label, toxic=False),
                Answer("other_language", "Another language", "all or most of it"),
                Answer("junk", "Junk", "menus, lists, spam or garbled text"),
                Answer("toxic", "Abusive", "hateful or obscene", toxic=True),
                Answer("machine_translated", "Machine translation", "no speaker writes like this"),
            ),
        ),
        Question(
            "pair",
            "Is this a good translation?",
            (
                Answer("good", "Good", "it says the same", True, lang=label),
                Answer("faulty", "Faulty", "a part is wrong or missing"),
                Answer("unrelated", "Unrelated", "it says something else"),
                Answer("other_language", "Wrong language", "on either side"),
            ),
        ),
        Question(
            "dialect",
            f"Is this {name}?",
            (
                Answer("dialect", name, "all or nearly all", True, variety=primary.label),
                Answer("partly", "In part", "a sentence or more", True),
                *companion_answers,
                Answer("other_language", "Something else", "another dialect or language"),
            ),
        ),
        Question(
            "copy",
            "Are these the same text?",
            (
                Answer("same", "The same", "one is enough"),
                Answer("different", "Different", "both should stay", True),
            ),
        ),
        Question(
            "edit",
            "Are these changes right?",
            (
                Answer("right", "Right", "no useful text was lost", True),
                Answer("wrong", "Wrong", "good text was removed or damaged"),
            ),
        ),
    ]
    return {question.name: question for question in questions}
