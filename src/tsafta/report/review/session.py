"""`Session`: the state of one review, and the view that its page shows."""

from pathlib import Path
from typing import Any, NamedTuple

from tsafta.core.catalog import Catalog
from tsafta.report.html import render_template
from tsafta.report.review.command import Invocation, build_command
from tsafta.report.review.forecast import suggest_limits
from tsafta.report.review.items import Decision, Item, list_items
from tsafta.report.review.labels import LabelStore, get_site_key
from tsafta.report.review.precision import estimate_precisions, list_judgments
from tsafta.report.review.questions import SITE_QUESTION
from tsafta.report.review.sample import SAMPLE_FILE, ReviewSample, join_language_names
from tsafta.steps.labels.files import APPLIED_LABELS_FILE, UNSURE


class _Change(NamedTuple):
    """A saved answer, with what is needed to show it and to undo it."""

    item: Item
    site: str | None  # if the answer is about the item's whole site
    title: str
    previous_answer: str | None


def read_run_version(run_directory: Path) -> str:
    """Return a value that changes when the run is replaced."""
    status = (run_directory / SAMPLE_FILE).stat()
    return f"{status.st_ino}-{status.st_mtime_ns}"


class Session:
    """The items of a run's sample, and the answers so far."""

    def __init__(self, run_directory: Path, sample: ReviewSample, catalog: Catalog) -> None:
        self.run_directory = run_directory
        self.run_version = read_run_version(run_directory)
        self.sample = sample
        self.catalog = catalog
        self.items = list_items(sample, catalog, run_directory)
        self.labels = LabelStore(run_directory)
        self.language_names = list(map(join_language_names, sample.target_languages))
        # Items with equal keys are shown once, and the answer counts for each of them.
        self._item_by_key = {item.key: item for item in reversed(self.items)}
        self._keys = list(dict.fromkeys(item.key for item in self.items))
        self._changes: list[_Change] = []

    def save_answer(self, key: str, answer_name: str) -> None:
        """Save the answer to an item.

        Raises:
            KeyError: No item has `key`, or its question has no such answer.
            OSError: The labels file cannot be written.
        """
        item = self._item_by_key[key]
        answer, previous_answer = (
            item.question.find_answer(answer_name),
            self.labels.answers.get(key),
        )
        if not answer and answer_name != UNSURE:
            raise KeyError(answer_name)
        self.labels.save_answer(item, answer_name)
        title = answer.title if answer else "Not sure"
        self._changes.append(_Change(item, None, title, previous_answer))

    def save_site_answer(self, key: str, answer_name: str) -> None:
        """Like `save_answer`, but for `SITE_QUESTION` and the site of the item."""
        item, answer = self._item_by_key[key], SITE_QUESTION.find_answer(answer_name)
        if not (answer and (site := item.example.site)):
            raise KeyError(answer_name)
        previous_answer = self.labels.answers.get(get_site_key(site))
        self.labels.save_site_answer(site, answer_name)
        self._changes.append(_Change(item, site, answer.title, previous_answer))

    def undo_answer(self) -> str | None:
        """Revert the last answer of this session, if there is one, and return its item's key."""
        if not self._changes:
            return None
        item, site, _, previous_answer = self._changes[-1]
        if previous_answer is None:
            self.labels.delete_answer(get_site_key(site) if site else item.key)
        elif site:
            self.labels.save_site_answer(site, previous_answer)
        else:
            self.labels.save_answer(item, previous_answer)
        return self._changes.pop().item.key

    def build_command(self, *options: str) -> str:
        """Return the command that repeats the run with its labels, the answers and `options`."""
        paths = [self.run_directory / APPLIED_LABELS_FILE, self.labels.path]
        labels = [
            part for path in paths if path.exists() for part in ("--labels", str(path.resolve()))
        ]
        invocation = self.sample.invocation or Invocation()
        return build_command(self.sample.job, invocation, self.run_directory, [*labels, *options])

    def compute_results(self) -> dict[str, Any]:
        """Return the output of `tsafta review --json` for the answers so far."""
        judgments = list_judgments(self.items, self.labels.answers)
        precisions = estimate_precisions(self.sample, self.items, judgments)
        suggestions = suggest_limits(self.sample, self.catalog, judgments)
        return {
            "labels": str(self.labels.path),
            "items": len(self._keys),
            "answered": len(self._item_by_key.keys() & self.labels.answers),
            "precision": [precision._asdict() for precision in precisions],
            "suggestions": [
                suggestion._asdict()
                | {"command": self.build_command("--set", suggestion.assignment)}
                for suggestion in suggestions
            ],
            "command": self.build_command() if self.labels.answers else None,
        }

    def render_view(
        self,
        key: str | None = None,
        offset: int | None = 0,
        decision_name: str | None = None,
        shown_version: str | None = None,
    ) -> str:
        """Render one item and the current estimates as an HTML fragment.

        Args:
            key: The key of the current item.
            offset: The distance from that item, or 0 for the next item that has no answer. None
                shows the current item again.
            decision_name: If given, only the items of this `Decision` are shown.
            shown_version: The `run_version` that the page has shown so far.
        """
        is_replaced = shown_version not in (None, self.run_version)
        if is_replaced:
            key, offset, decision_name = None, 0, None
        selected_keys = {
            item.key
            for item in self.items
            if not decision_name or decision_name in (decision.name for decision in item.decisions)
        }
        keys = [item_key for item_key in self._keys if item_key in selected_keys]
        index = keys.index(key) if key in selected_keys else len(keys) if offset else 0
        if offset is not None:
            index = max(index + offset, 0) if offset else self._find_unanswered(keys, index)
        item = self._item_by_key[keys[index]] if index < len(keys) else None
        site = item.example.site if item else None
        return render_template(
            "review_view.html",
            item=item,
            saved_answer=self.labels.answers.get(item.key) if item else None,
            site_question=SITE_QUESTION,
            saved_site_answer=site and self.labels.answers.get(get_site_key(site)),
            last_change=self._changes[-1] if self._changes else None,
            run_version=self.run_version,
            is_replaced=is_replaced,
            item_index=index,
            item_count=len(keys),
            unanswered_count=len(selected_keys - self.labels.answers.keys()),
            selected_decision=decision_name,
            language_names=self.language_names,
            results=self.compute_results(),
            Decision=Decision,
        )

    def _find_unanswered(self, keys: list[str], start: int) -> int:
        """Search from `start`, wrapping around. Return `len(keys)` if every key has an answer."""
        indices = (*range(start, len(keys)), *range(start))
        return next(
            (index for index in indices if keys[index] not in self.labels.answers), len(keys)
        )
