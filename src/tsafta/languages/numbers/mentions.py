"""Find the numbers in a text, each with every value that a translation may give it."""

import re
from decimal import Decimal
from functools import cache, lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from tsafta.languages.numbers.figures import ETHIOPIC, FIGURE, Figure, iter_figures
from tsafta.languages.numbers.grammar import SCALES, build_parts, iter_phrases
from tsafta.languages.numbers.lexicon import CONTEXT_KINDS, Atom, Lexicon, Value

# The groups: a figure, a word with its marks, and punctuation that ends a number.
_TOKEN = re.compile(
    rf"({FIGURE})|([^\s\d!-&(-@\[-_{{-~“”«»–—…،؛؟፡-፨{ETHIOPIC}]+)|([.,;:()%٪–—،፣።/])"
)
_HOUR_AFTER = re.compile(r"\s?(?:[ap]\.?\s?m|h|o.clock)\b", re.IGNORECASE)
_SCALE_AFTER = re.compile(r"\s?(k|m|mn|b|bn|tn|trn)\b", re.IGNORECASE)
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "b": 10**9, "t": 10**12}
_YEAR_BEFORE = re.compile(r"(?<!\d)(\d\d)\d\d\s?[-–/]\s?$")
_CONVERTED_YEAR_BEFORE = re.compile(r"(?<!\d)[12]\d{3} ?\($")  # in another calendar: 1440 (2019)
_NAME_BEFORE = re.compile(r"([A-Za-z]|[A-Z][a-z]*-|(?i:covid)[ –-]{1,3})$")
_CURRENCY_BEFORE = re.compile(r"(?<![A-Za-z])(N|R|K|Sh|Ksh|Tsh|Rs|NGN|USD)$")
_LATIN_LETTER = re.compile("[A-Za-z]")
_LIST_NUMBER = re.compile(r"\(?\d\d?(?:[.)-] +[^\s\d]|[.)][A-Z])")
# Fractions that have names, and "24/7".
_FRACTION = re.compile(r"(?<![\d/])(?=1/[234]|2/3|3/4|24/7)(\d+)/(\d)(?![\d/])")
YEARS = range(1000, 2700)
# The role of a space-delimited word: it starts a numeric passage, continues one, or neither.
STARTS, CONTINUES, NEITHER = "ogn"
_PASSAGE = re.compile(f"{STARTS}[{STARTS}{CONTINUES}]*")
_INTERRUPTED_PASSAGE = re.compile(
    f"{_PASSAGE.pattern}(?:{NEITHER}{{1,2}}{CONTINUES}?{_PASSAGE.pattern}){{1,3}}"
)
MAX_CACHED_WORDS = 1 << 17

# "figure": must occur in the translation.
# "name": may be omitted but not changed, as in COVID-19 or the number of a list item.
# "word": spelled out, and unambiguously a number.
# "maybe": can only match a number on the other side.
MentionKind = Literal["figure", "name", "word", "maybe"]


class Mention(Struct, gc=False):
    """One occurrence of a number in a text."""

    written: str
    values: set[Value]
    kind: MentionKind
    # The mention also matches if all of these do: the hour of a time, the day and month of a date.
    pieces: list[set[Value]] = []
    implied: set[Value] = set()  # further values that it can match on the other side
    is_spelled: bool = False


class Numbers(Struct, gc=False):
    """The mentions of a text, and the context that changes their possible values."""

    mentions: list[Mention] = []
    scales: set[Value] = set()
    units: set[Value] = set()
    has_hour: bool = False
    has_own_month: bool = False


class _RoleCache(dict[str, str]):
    """The role of each word in a passage. A dict lookup is several times faster than a call."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon

    def __missing__(self, word: str) -> str:
        if len(self) > MAX_CACHED_WORDS:
            self.clear()
        kinds: set[str] = set()
        for figure, letters, sign in _TOKEN.findall(word):
            if letters:
                kinds.update(atom.kind for atom in self.lexicon.parse_word(letters) if atom)
            elif figure or sign in "%٪":
                kinds.add("digits")
        if word.lower().endswith(("covid", "covid-")):  # its 19 is part of the name
            kinds.add("name")
        continues = kinds or _HOUR_AFTER.match(word) or _SCALE_AFTER.match(word) or word in "-–/"
        self[word] = STARTS if kinds - {"joiner", "minus"} else CONTINUES if continues else NEITHER
        return self[word]


_get_role_cache = cache(_RoleCache)


def find_numbers(text: str, lexicon: Lexicon) -> Numbers:
    """Find the numbers in `text`. Only passages with a number are parsed, and they are cached."""
    words, numbers = text.split(), Numbers()
    roles = "".join(map(_get_role_cache(lexicon).__getitem__, words))
    for passage in _PASSAGE.finditer(roles):
        passage_numbers = _parse_passage(" ".join(words[passage.start() : passage.end()]), lexicon)
        numbers.mentions += passage_numbers.mentions
        numbers.scales |= passage_numbers.scales
        numbers.units |= passage_numbers.units
        numbers.has_hour |= passage_numbers.has_hour
        numbers.has_own_month |= passage_numbers.has_own_month
    if lexicon.words.interrupted:
        _add_interrupted_numbers(numbers, words, roles, lexicon)
    if numbers.mentions and _LIST_NUMBER.match(text):
        numbers.mentions[0] = replace(numbers.mentions[0], kind="name")
    if numbers.scales or numbers.units or numbers.has_hour or lexicon.words.year_offsets:
        numbers.mentions = [
            _add_contextual_values(mention, numbers, lexicon) for mention in numbers.mentions
        ]
    return numbers


def _add_interrupted_numbers(
    numbers: Numbers, words: list[str], roles: str, lexicon: Lexicon
) -> None:
    """Join the passages that a noun separates. Any spelled number may then be a mere part."""
    joined: list[Mention] = []
    for passage in _INTERRUPTED_PASSAGE.finditer(roles):
        parts = [words[index] for index in range(*passage.span()) if roles[index] != NEITHER]
        joined += _parse_passage(" ".join(parts), lexicon).mentions
    if joined:
        numbers.mentions = [
            replace(mention, kind="maybe") if mention.is_spelled else mention
            for mention in numbers.mentions
        ] + [replace(mention, kind="maybe") for mention in joined]


@lru_cache(1 << 14)
def _parse_passage(text: str, lexicon: Lexicon) -> Numbers:
    numbers = Numbers()
    run: list[Atom] = []
    written: list[str] = []
    figures: list[Mention] = []

    def flush_run() -> None:
        _add_run(numbers, run, written, figures, lexicon)
        for buffer in (run, written, figures):
            buffer.clear()

    for token in _TOKEN.finditer(text):
        if token.lastindex == 2:
            atoms = lexicon.parse_word(token[0])
            if run and all(atom and atom.kind in CONTEXT_KINDS for atom in atoms):
                flush_run()
            for atom in atoms:
                if atom is None:
                    if run:
                        flush_run()
                elif atom.kind in ("hint", "unit"):
                    numbers.mentions.append(Mention(token[0], {atom.value}, "maybe"))
                    numbers.units.update([atom.value] * (atom.kind == "unit"))
                elif atom.kind in ("hour", "month"):
                    numbers.has_hour |= atom.kind == "hour"
                    numbers.has_own_month |= atom.kind == "month"
                elif run or atom.kind not in ("joiner", "minus"):
                    run.append(atom)
                    written += [token[0]] if atom.kind in ("cardinal", "other", "piece") else []
        elif token.lastindex == 1:
            for figure in iter_figures(token[0]):
                if run and run[-1].kind == "digits":
                    flush_run()
                run.append(Atom("digits", len(figures)))
                figures.append(_build_mention(figure, text, *token.span(), lexicon))
        elif token[0] in "%٪":
            numbers.mentions.append(Mention(token[0], {100}, "maybe"))
        elif token[0] == "," and _can_continue_after_comma(run):
            run.append(Atom("comma"))
        elif run:
            flush_run()
    flush_run()
    return numbers


def _can_continue_after_comma(run: list[Atom]) -> bool:
    """Return whether `run` has spelled-out thousands, which a comma and hundreds may follow."""
    return any(atom.value >= 1000 for atom in run) and all(atom.kind != "digits" for atom in run)


def _build_mention(figure: Figure, text: str, start: int, end: int, lexicon: Lexicon) -> Mention:
    before = text[max(start - 12, 0) : start]
    is_name = _NAME_BEFORE.search(before) and not _CURRENCY_BEFORE.search(before)
    mention = Mention(figure.written, set(figure.values), "name" if is_name else "figure")
    is_letter = end - start <= 2 and not figure.written.strip(lexicon.words.letter_digits)
    if is_letter and _LATIN_LETTER.search(text, max(start - 1, 0), end + 1):
        mention.kind = "maybe"
        return mention
    mention.pieces = [{piece} for piece in figure.pieces]
    if scale := _SCALE_AFTER.match(text, end):  # or metres
        mention.values |= {value * _SHORT_SCALES[scale[1][0].lower()] for value in figure.values}
    number = int(figure.written) if figure.written.isdecimal() and end - start <= 4 else None
    if number and (idiom := _FRACTION.search(text, max(start - 3, 0), end + 4)):
        fraction = Decimal(idiom[1]) / Decimal(idiom[2])
        mention.values |= {fraction, 100 * fraction}
        mention.kind = "name"
    elif number and number in YEARS and _CONVERTED_YEAR_BEFORE.search(before):
        mention.kind = "name"
    elif figure.time:
        _add_time(mention, *figure.time, lexicon)
    elif number is not None and number <= 24 and _HOUR_AFTER.match(text, end):
        _add_time(mention, number, 0, lexicon)
    elif number and text.startswith(("s", "'s", "’s"), end) and not number % 10:  # a decade
        mention.values |= {number % 100 or number, number + 1900 * (number < 100)}
        mention.implied.add(number + 9)
    elif number and end - start == 2 and (year := _YEAR_BEFORE.search(before)):  # 2018-19
        mention.values.add(int(year[1]) * 100 + number)
    return mention


def _list_equivalent_hours(hour: int, offset: int) -> set[Value]:
    """Return `hour` on the 12-hour and 24-hour clocks, and on a clock shifted by `offset`."""
    hours = {hour % 12, (hour + offset) % 12}
    return {
        equivalent + half for equivalent in hours for half in (0, 12, 24) if equivalent + half <= 24
    }


def _add_time(mention: Mention, hour: int, minutes: int, lexicon: Lexicon) -> None:
    hours = _list_equivalent_hours(hour, lexicon.words.clock_offset)
    mention.values |= {equivalent + Decimal(minutes) / 60 for equivalent in hours}
    mention.values.add(100 * hour + minutes)  # "at 2300"
    if minutes:
        minute_values: set[Value] = {minutes, 60 - minutes}
        minute_values |= {Decimal(minute_value) / 60 for minute_value in minute_values} | (
            {4} if 15 in minute_values else set()
        )
        mention.pieces = [hours | _list_equivalent_hours(hour + (minutes > 30), 0), minute_values]


def _add_run(
    numbers: Numbers, run: list[Atom], written: list[str], figures: list[Mention], lexicon: Lexicon
) -> None:
    if len(run) == len(figures) <= 1:
        numbers.mentions += figures
        return
    parts = build_parts(run, [frozenset(figure.values) for figure in figures])
    in_words = " ".join(dict.fromkeys(written))
    numbers.scales |= {atom.value for atom in run if atom.kind != "digits"} & SCALES
    remaining_figures = iter(figures)
    for start, end, values in iter_phrases(parts, lexicon.words):
        kinds = [part.kind for part in parts[start:end]]
        phrase_figures = [next(remaining_figures) for kind in kinds if kind == "digits"]
        if phrase_figures and len(kinds) == 1:
            numbers.mentions += phrase_figures
        elif phrase_figures:
            label = f"{phrase_figures[0].written} ({in_words})"
            numbers.mentions.append(Mention(label, values, phrase_figures[0].kind))
        else:
            is_plain = set(kinds) == {"cardinal"} and min(values) > 1 and not values & SCALES
            kind: MentionKind = "word" if is_plain else "maybe"
            numbers.mentions.append(Mention(in_words, values, kind, is_spelled=True))


def _add_contextual_values(mention: Mention, numbers: Numbers, lexicon: Lexicon) -> Mention:
    """Add the values that the text's scales and units, or the language's calendar, allow."""
    words, extra_values = lexicon.words, set[Value]()
    for value in mention.values:
        if value < 1000:  # "2 or 3 million"
            extra_values.update(value * scale for scale in numbers.scales if scale > 100)
        if value < 20:
            extra_values.update(value * unit for unit in numbers.units)
        if numbers.has_hour and value <= 12:
            extra_values.update(
                hour + value % 1 for hour in _list_equivalent_hours(int(value), words.clock_offset)
            )
        elif words.year_offsets and value == int(value) and int(value) in YEARS:
            extra_values.update(value + offset for offset in words.year_offsets)
    return replace(mention, values=mention.values | extra_values) if extra_values else mention
