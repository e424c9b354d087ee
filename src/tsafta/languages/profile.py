"""Language profiles: a TOML file over defaults from ISO 639 and CLDR.

A profile is a settings file with a `[profile]` section, so users pass theirs with `--config`.
"""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import msgspec

from tsafta.errors import UsageError, build_format_error
from tsafta.languages import codes
from tsafta.text.characters import Folding

FORMAT = 1


class Profile(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The properties of one language."""

    format: int = FORMAT  # the version of the file format
    code: str  # ISO 639-3, as in FineWeb-2's labels
    name: str = ""
    aliases: tuple[str, ...] = ()  # other names and codes that mean this language
    scripts: tuple[str, ...] = ()  # ISO 15924, the usual one first
    countries: tuple[str, ...] = ()  # ISO 3166: whose phone and identity numbers to mask
    companions: tuple[str, ...] = ()  # languages that its speakers mix in
    legacy_encodings: tuple[str, ...] = ()  # the code pages used before Unicode
    fold: dict[str, str] = {}  # spelling variants: a character and its replacement in keys

    # Set by `find_profile`, not in a file.
    # The script of a label such as `uzn_Latn`; None accepts all scripts.
    target_script: str | None = None

    def __post_init__(self) -> None:
        if any(
            len(variant) != 1 or len(replacement) > 1 for variant, replacement in self.fold.items()
        ):
            raise ValueError("`fold` maps one character to one character, or to nothing")

    def __hash__(self) -> int:
        return hash((self.code, self.target_script))

    @property
    def label(self) -> str:
        """The language code, followed by the target script if there is one."""
        return f"{self.code}_{self.target_script}" if self.target_script else self.code

    @property
    def folding(self) -> Folding:
        """`fold` in the hashable form that the tokenizer takes."""
        return tuple(sorted(self.fold.items()))


UNKNOWN_PROFILE = Profile(code="und")


def find_profile(language: str, user_profile: dict[str, Any] | None = None) -> Profile:
    """Return the profile of a language.

    Args:
        language: A label (`hau_Latn`), an ISO 639 code or an English name.
        user_profile: The `[profile]` section of the user's settings, if any.

    Raises:
        UsageError: `language` is unknown or ambiguous, or `user_profile` is invalid.
    """
    # Checked first: a newer profile may have keys that would be rejected as unknown.
    if (
        user_profile
        and isinstance(user_profile.get("format"), int)
        and user_profile["format"] > FORMAT
    ):
        raise build_format_error("The [profile] in the settings", user_profile["format"], FORMAT)
    name, script = codes.split_script(language)
    if script is None and not (user_profile and _has_name(user_profile, name)):
        codes.check_not_reserved(name)
    code = _resolve_code(name, user_profile or {})
    if code is None:
        names = [profile["name"] for profile in load_built_in_profiles().values()]
        raise UsageError(f"Unknown language {language!r}. {codes.build_suggestion(name, names)}")
    values = load_built_in_profiles().get(code) or codes.get_profile_defaults(code)
    if user_profile and _resolve_code(str(user_profile.get("code", code)), user_profile) == code:
        values = values | user_profile | {"code": code}
    try:
        profile = msgspec.convert(values | {"target_script": script}, Profile)
    except msgspec.ValidationError as error:
        raise UsageError(f"In [profile]: {error}") from None
    script_fold = _get_script_fold(code, script or next(iter(profile.scripts), ""))
    return profile if "fold" in values else msgspec.structs.replace(profile, fold=script_fold)


def list_profiles(user_profile: Mapping[str, Any]) -> list[Profile]:
    """Return the built-in profiles, and the one that the user's `[profile]` section defines.

    Raises:
        UsageError: `user_profile` is invalid, or has no `code`.
    """
    names = list(load_built_in_profiles())
    if user_profile:
        if "code" not in user_profile:
            raise UsageError("With --lang auto, [profile] needs the `code` of its language.")
        names.append(str(user_profile["code"]))
    return [find_profile(name, dict(user_profile)) for name in dict.fromkeys(names)]


def find_label_profile(label: str, user_profile: Mapping[str, Any]) -> Profile:
    """Return the profile for an identifier's label: an empty one if its code is unknown."""
    return _find_label_profile(label, msgspec.json.encode(user_profile))


@cache
def _find_label_profile(label: str, user_profile_json: bytes) -> Profile:
    code, script = codes.split_script(label)
    try:
        profile = find_profile(label, msgspec.json.decode(user_profile_json))
    except UsageError:
        return Profile(code=code, target_script=script)
    return msgspec.structs.replace(profile, code=code)  # the label may use an alias, such as `swa`


def find_shared_folding(profiles: Sequence[Profile]) -> Folding:
    """Return each language's spelling variants on which all languages of its script agree."""
    scripts = [profile.target_script or next(iter(profile.scripts), None) for profile in profiles]
    shared_pairs = set()
    for profile, script in zip(profiles, scripts, strict=True):
        pairs = set(profile.folding)
        for other, other_script in zip(profiles, scripts, strict=True):
            if script == other_script or not (script and other_script):
                pairs &= set(other.folding)
        shared_pairs |= pairs
    return tuple(sorted(dict(sorted(shared_pairs)).items()))


def merge_foldings(foldings: Iterable[Folding]) -> Folding:
    """Return a folding under which all variants of all `foldings` are equal."""
    merged: dict[str, str] = {}
    for pair in (pair for folding in foldings for pair in folding):
        variant, replacement = (merged.get(character, character) for character in pair)
        if variant and variant != replacement:
            merged = {key: replacement if old == variant else old for key, old in merged.items()}
            merged[variant] = replacement
    return tuple(sorted(merged.items()))


def merge_all_foldings() -> Folding:
    """Return the foldings of all built-in languages, for text of unknown language."""
    folds = [profile.get("fold", {}) for profile in load_built_in_profiles().values()]
    return tuple(sorted({key: value for fold in folds for key, value in fold.items()}.items()))


def get_profile_settings(code: str) -> dict[str, Any]:
    """Return the step defaults in the built-in profile of `code`, by section."""
    return {
        name: values
        for name, values in _load_profile_files().get(code, {}).items()
        if name != "profile"
    }


def _get_script_fold(code: str, script: str) -> dict[str, str]:
    """Return the spelling variants of the language `code` that follow from its `script`."""
    for entry in _load_script_folds().get(script, ()):
        if code in entry.get("languages", code).split():
            return dict(entry["fold"])
    return {}


@cache
def _load_script_folds() -> dict[str, list[dict[str, Any]]]:
    return tomllib.loads((files("tsafta.languages") / "data/script_folds.toml").read_text("utf-8"))


def _resolve_code(name: str, user_profile: dict[str, Any]) -> str | None:
    for profile in load_built_in_profiles().values():
        if _has_name(profile, name):
            return profile["code"]
    code = codes.find_code(name)
    if code and len(name) <= 3 and name.istitle():
        codes.check_unambiguous(name, code)
    return code or (user_profile.get("code") if _has_name(user_profile, name) else None)


def _has_name(profile: dict[str, Any], name: str) -> bool:
    names = [profile.get("code"), profile.get("name"), *profile.get("aliases", ())]
    return name.casefold() in [str(alias).casefold() for alias in names]


def load_built_in_profiles() -> dict[str, dict[str, Any]]:
    return {code: sections["profile"] for code, sections in _load_profile_files().items()}


@cache
def _load_profile_files() -> dict[str, dict[str, Any]]:
    paths = sorted((files("tsafta.languages") / "profiles").iterdir(), key=str)
    return {
        path.name.removesuffix(".toml"): tomllib.loads(path.read_text("utf-8")) for path in paths
    }
