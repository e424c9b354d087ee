"""The number words of a language, from `words/<code>.toml`."""

import re
import tomllib
import unicodedata
from decimal import Decimal
from functools import cache, lru_cache
from importlib.resources import files
from typing import Literal, NamedTuple

import msgspec

from tsafta.languages.profile import find_profile

Value = int | Decimal
MAX_WORD_LENGTH = 40
_ROMAN_UNITS = ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")
ROMAN = {"X" * (number // 10) + _ROMAN_UNITS[number % 10]: number for number in range(2, 40)}
# Accents, Arabic vowel marks and apostrophes, which writers often omit.
_OPTIONAL_MARKS = re.compile("[\u0300-\u036f\u0640\u064b-\u065f'’‘ʻʼ`]")
_WORD_SEPARATORS = re.compile(r"[\s.,;:()“”\"-]+")
_DOUBLED_LETTER = re.compile(r"([a-z])\1+")
_LETTER_FOLDING = {ord(letter): plain for letter, plain in zip("ɗƙɓƴةى", "dkbyهي", strict=True)}


class NumberWords(msgspec.Struct, forbid_unknown_fields=True):
    """The schema of a word file. A string holds several words, separated by spaces."""

    cardinals: dict[str, str] = {}  # by value: words that have no other meaning
    others: dict[str, str] = {}  # ordinals, and words that have another meaning too
    hints: dict[str, str] = {}  # words that a translation may give as that number: dozen, June
    units: dict[str, str] = {}  # hints that multiply a count: three decades are 30 years
    joiners: str = ""  # connectives between the parts of a number
    minus: str = ""
    teens: str = ""  # a joiner that means "ten and" unless a ten precedes it
    prefixes: str = ""
    suffixes: str = ""
    duals: str = ""
    compounds: bool = False  # the parts of a number may be written as one word
    unspaced: bool = False
    scale_first: bool = False  # "thousand two" is 2,000
    units_first: bool = False  # "five and twenty" is 25
    factors: list[int] = []  # the numbers below 100 that can be multiplied
    quinary: bool = False  # "five two" is 7
    interrupted: bool = False  # the counted noun may stand between the parts of a number
    fragments: str = ""  # an unknown word that contains one of these may be a numeral
    tens_take: int = 9  # the maximum that can be added to 20, 30, ...
    sure_up_to: int | None = None  # above this value, the listed words are incomplete
    hour_words: str = ""
    clock_offset: int = 0  # the hours by which the traditional clock differs
    year_offsets: list[int] = []  # from the local calendar's year to the Gregorian
    own_months: str = ""  # months whose days differ from the Gregorian calendar's
    letter_digits: str = ""  # digits that are letters when they touch a Latin letter
    money_unit: int = 0  # prices are counted in this multiple of the official currency unit
    money_words: str = ""  # on either side, these show that a number may be such a price
    same_as: str = ""  # the language whose file to use


Kind = Literal[
    "cardinal",
    "other",
    "piece",
    "digits",
    "joiner",
    "minus",
    "teens",
    "comma",
    "hint",
    "unit",
    "hour",
    "month",
]
CONTEXT_KINDS = ("hint", "unit", "hour", "month")  # not part of a number


class Atom(NamedTuple):
    """The smallest unit of a number expression: a word, an affix-free stem or a figure."""

    kind: Kind
    value: Value = 0


class Lexicon:
    """Looks up the number words of one language, including affixed and compound forms."""

    def __init__(self, words: NumberWords, fold: dict[str, str]) -> None:
        self.words = words
        self._folding = _LETTER_FOLDING | str.maketrans(fold)
        self._parts: dict[str, Atom] = {}
        self._context_atoms: dict[str, tuple[Atom, ...]] = {}
        for word, atom in self._list_entries():
            if atom.kind in CONTEXT_KINDS:
                self._context_atoms[word] = (*self._context_atoms.get(word, ()), atom)
            else:
                self._parts[word] = atom
        self._prefixes, self._suffixes, self._duals = (
            tuple(map(self._to_key, affixes.split()))
            for affixes in (words.prefixes, words.suffixes, words.duals)
        )
        known_words = sorted(
            {*self._parts, *self._context_atoms}, key=lambda word: (-len(word), word)
        )
        self._word_pattern = re.compile(f"({'|'.join(known_words)})" if words.unspaced else "()")
        self.parse_word = lru_cache(1 << 15)(self._parse_word)

    def list_cardinals(self) -> dict[str, int]:
        """Return the value of each cardinal above 1, spelled both with and without diacritics."""
        listed = {
            word: int(value_text)
            for value_text, words in self.words.cardinals.items()
            for word in words.split()
            if _parse_value(value_text) > 1
        }
        return listed | {self._strip_marks(word): value for word, value in listed.items()}

    def has_unknown_numeral(self, text: str) -> bool:
        """Return whether `text` has a word that looks like a numeral, but cannot be parsed."""
        fragments = list(map(self._to_key, self.words.fragments.split()))
        return any(
            any(map(self._to_key(word).__contains__, fragments)) and not any(self.parse_word(word))
            for word in (_WORD_SEPARATORS.split(text) if fragments else ())
        )

    def _list_entries(self) -> list[tuple[str, Atom]]:
        words = self.words
        lists = [
            (words.joiners, Atom("joiner")),
            (words.minus, Atom("minus")),
            (words.teens, Atom("teens")),
            (words.hour_words, Atom("hour")),
            (words.own_months, Atom("month")),
            *(
                (listed, Atom("hint", _parse_value(value_text)))
                for value_text, listed in words.hints.items()
            ),
            *(
                (listed, Atom("unit", _parse_value(value_text)))
                for value_text, listed in words.units.items()
            ),
            *(
                (listed, Atom("other", _parse_value(value_text)))
                for value_text, listed in words.others.items()
            ),
            *(
                (listed, Atom("cardinal", _parse_value(value_text)))
                for value_text, listed in words.cardinals.items()
            ),
        ]
        return [(self._to_key(word), atom) for listed, atom in lists for word in listed.split()]

    def _to_key(self, word: str) -> str:
        return _DOUBLED_LETTER.sub(r"\1", self._strip_marks(word))

    def _strip_marks(self, word: str) -> str:
        unmarked = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", word.casefold()))
        return unmarked.translate(self._folding)

    def _parse_word(self, word: str) -> tuple[Atom | None, ...]:
        """Return the atoms of `word`, with None for each part that is not a number word."""
        if word in ROMAN:
            return (None, Atom("hint", ROMAN[word]))
        word = self._to_key(word)
        if self.words.unspaced:
            pieces = filter(None, self._word_pattern.split(word))
            return tuple(atom for piece in pieces for atom in self._lookup_word(piece) or [None])
        if atoms := self._lookup_word(word):
            return atoms
        has_affix = word.startswith(self._prefixes) or word.endswith(self._suffixes)
        is_decomposable = len(word) <= MAX_WORD_LENGTH and (has_affix or self.words.compounds)
        for prefix in ("", *self._prefixes) if is_decomposable else ():
            for suffix in ("", *self._suffixes) if word.startswith(prefix) else ():
                stem = word[len(prefix) : len(word) - len(suffix)]
                if word.endswith(suffix) and (
                    atoms := self._lookup_word(stem) or self._split_compound(stem)
                ):
                    if all(atom.kind in ("joiner", "minus", "teens") for atom in atoms):
                        continue
                    # With an affix, it may be a different word.
                    return tuple(
                        Atom("other", atom.value) if atom.kind == "cardinal" else atom
                        for atom in atoms
                    )
        return (None, Atom("hint", 2)) if word.endswith(self._duals) else (None,)

    def _lookup_word(self, word: str) -> tuple[Atom, ...]:
        part = (self._parts[word],) if word in self._parts else ()
        return part + self._context_atoms.get(word, ())

    def _split_compound(self, word: str) -> tuple[Atom, ...]:
        if not self.words.compounds:
            return ()
        parses: dict[int, tuple[Atom, ...]] = {0: ()}
        for start in range(len(word)):
            for end in range(start + 1, len(word) + 1) if start in parses else ():
                if word[start:end] in self._parts:
                    parses.setdefault(end, (*parses[start], self._parts[word[start:end]]))
        atoms = parses.get(len(word), ())
        if not (atoms and atoms[0].value and atoms[-1].value):
            return ()
        return tuple(Atom("piece", atom.value) if atom.value else atom for atom in atoms)


def _parse_value(written: str) -> Value:
    return int(written) if written.isdigit() else Decimal(written)


@cache
def load_lexicon(code: str) -> Lexicon:
    """Load the lexicon of the language `code`. It is empty if the language has no file."""
    file = files("tsafta.languages.numbers") / f"words/{code}.toml"
    stored = tomllib.loads(file.read_text("utf-8")) if file.is_file() else {}
    words = msgspec.convert(stored, NumberWords)
    if words.same_as:
        return load_lexicon(words.same_as)
    return Lexicon(words, find_profile(code).fold if stored else {})
