import random
from itertools import combinations

import pytest

from tsafta.provenance.licences import load_licence_table, parse_licences
from tsafta.provenance.rights import compute_rights, get_outbound_licences

SPELLINGS = {
    "CC-BY-SA-4.0": ["CC BY-SA 4.0", "cc_by_sa_4_0", "CC‑BY‑SA 4", "Creative Commons Attribution-ShareAlike 4.0 International License", "https://creativecommons.org/licenses/by-sa/4.0/deed.ha"],
    "CC-BY-NC-ND-4.0": ["Attribution-NonCommercial-NoDerivatives 4.0 International (CC BY-NC-ND 4.0)", "ccbyncnd4.0"],
    "CC-BY-NC-4.0": ["CC BY 4.0 (non-commercial only)", "CC NC BY 4.0"],
    "CC-BY-3.0": ["CC BY 3.0 DE", "CC-BY-3.0-IGO", "creativecommons.org/licenses/by/3.0/us/legalcode"],
    "CC0-1.0": ["cc0 1.0 universal", "https://creativecommons.org/publicdomain/zero/1.0/"],
    "public domain": ["Public-Domain", "https://creativecommons.org/publicdomain/mark/1.0/"],
    "MIT": ["The MIT License", "https://opensource.org/license/mit", "CC-BY-NC-4.0 OR MIT"],
    "Apache-2.0": ["apache2", "Apache License, Version 2.0", "https://www.apache.org/licenses/LICENSE-2.0", "Apache-2.0 WITH LLVM-exception"],
    "GPL-3.0": ["GPLv3", "GPL-3.0-or-later", "https://www.gnu.org/licenses/gpl-3.0.en.html"],
    "GPL-2.0": ["GPLv2", "GPL-2.0-only"],
    "GPL-2.0-or-later": ["GPL-2.0-or-later", "GPLv2+", "GPL-2.0+", "GPL version 2, or (at your option) any later version", "GNU General Public License v2 (GPL-2.0-or-later)"],
    "BSD": ["BSD-3-Clause", "2-clause BSD"],
    "BSD-4-Clause": ["BSD-4-Clause", "4-clause BSD"],
    "ODC-By-1.0": ["odc-by v1.0", "https://opendatacommons.org/licenses/by/1-0/"],
    "all rights reserved": ["© 2020 Labarai", "Proprietary", "CC BY. All rights reserved."],
    "unknown": ["", "free", "Creative Commons", "not CC BY", "CC BY except the news", "UNLICENSED", "MIT WITH Commons-Clause", "CC-BY-SA-ND", "MIT OR", "(("],
}  # fmt: skip


def compute_rights_by_name(*names):
    return compute_rights(licence for name in names for licence in parse_licences(name))


@pytest.mark.parametrize("name", SPELLINGS)
def test_parse_licences_common_spelling_returns_licence(name):
    for spelling in SPELLINGS[name]:
        assert [licence.name for licence in parse_licences(spelling)] == [name], spelling


def test_parse_licences_table_spelling_returns_its_family():
    for family, licence in load_licence_table().licences.items():
        assert set(licence.conditions) <= load_licence_table().conditions.keys()
        for spelling in (family, *licence.spellings):
            assert [result.family for result in parse_licences(spelling)] == [family], spelling


def test_parse_licences_alternatives_selects_by_purpose():
    expression = "CC-BY-NC-4.0 OR CC-BY-ND-4.0"
    assert parse_licences(expression, ("commercial",))[0].name == "CC-BY-ND-4.0"
    assert parse_licences(expression, ("redistribute",))[0].name == "CC-BY-NC-4.0"


def test_parse_licences_malformed_expression_returns_a_licence():
    rng = random.Random(1)
    parts = [
        "MIT",
        "CC BY",
        "AND",
        "OR",
        "WITH",
        "(",
        ")",
        ",",
        "/",
        "+",
        "4.0",
        "ɗ",
        "x-exception",
    ]
    for _ in range(1000):
        assert parse_licences(" ".join(rng.choices(parts, k=rng.randint(1, 6))))


@pytest.mark.parametrize(
    ("names", "train", "redistribute", "commercial"),
    [
        (["CC0", "MIT"], "yes", "yes", "yes"),
        (["CC0", "CC BY-NC"], "non-commercial only", "non-commercial only", "no"),
        (["CC BY-ND"], "yes", "no", "yes"),
        (["CC0", ""], "unknown", "unknown", "unknown"),
        (["MIT; research only"], "unknown", "unknown", "unknown"),
        (["CC BY-NC", ""], "unknown", "unknown", "no"),
        (["ODC-By"], "unknown", "unknown", "unknown"),
        (["", "all rights reserved"], "no", "no", "no"),
    ],
)
def test_rights_several_licences_strictest_decides(names, train, redistribute, commercial):
    result = compute_rights_by_name(*names)
    assert (result["train"], result["redistribute"], result["commercial"]) == (
        train,
        redistribute,
        commercial,
    )


@pytest.mark.parametrize(
    ("names", "has_conflict"),
    [
        (["CC-BY-SA-4.0 AND CC-BY-NC-4.0"], True),
        (["CC BY-SA", "CC BY-NC-SA"], True),
        (["CC BY-SA", "GFDL"], True),
        (["CC BY-SA 3.0", "CC BY-SA 4.0", "CC BY", "CC0"], False),
        (["CC BY-NC-SA", "CC BY-NC"], False),
    ],
)
def test_rights_incompatible_licences_cannot_combine(names, has_conflict):
    assert bool(compute_rights_by_name(*names)["cannot_combine"]) == has_conflict


@pytest.mark.parametrize(
    ("first", "second", "is_compatible"),
    [
        ("GPL-2.0-only", "GPL-3.0", False),
        ("GPL-2.0", "GPL-3.0-or-later", False),
        ("GPL-2.0-or-later", "GPL-3.0", True),
        ("GPL-2.0+", "AGPL-3.0", True),
        ("GPL", "GPL-2.0-only", True),
        ("GPL-2.0-only", "AGPL-3.0", False),
        ("GPL-3.0", "AGPL-3.0", True),
        ("LGPL", "GPL", True),
        ("LGPL-2.1-only", "GPL-2.0-only", True),
        ("LGPL-2.1-only", "GPL-3.0", True),
        ("LGPL-2.1-only", "LGPL-3.0", True),
        ("LGPL-3.0", "GPL-2.0-only", False),
        ("MPL-2.0", "GPL-2.0-only", True),
        ("MPL-1.1", "GPL-3.0", False),
        ("MPL-1.1", "MPL-2.0", True),
        ("GFDL-1.2-only", "GFDL-1.3", False),
        ("GFDL-1.2-or-later", "GFDL-1.3", True),
        ("GFDL-1.3", "GPL-3.0", False),
        ("CC-BY-SA-1.0", "CC-BY-SA-4.0", False),
        ("CC-BY-SA-4.0", "GPL-3.0", True),
        ("CC-BY-SA-4.0", "GPL-2.0-only", False),
        ("CC-BY-NC-SA-2.0", "CC-BY-NC-SA-4.0", True),
        ("CC-BY-NC-4.0", "GPL-3.0", False),
        ("CDLA-Sharing-1.0", "CC-BY-SA-4.0", False),
        ("Apache-2.0", "GPL-2.0-only", False),
        ("Apache-2.0", "GPL-2.0-or-later", True),
        ("Apache-2.0", "LGPL-2.1", True),
        ("Apache-2.0", "CC-BY-SA-4.0", True),
        ("Apache-1.1", "GPL-3.0", False),
        ("BSD-4-Clause", "GPL-3.0", False),
        ("BSD-3-Clause", "GPL-2.0-only", True),
        ("AFL-3.0", "LGPL-3.0", False),
    ],
)
def test_rights_licence_pair_follows_licence_terms(first, second, is_compatible):
    for result in (
        compute_rights_by_name(first, second),
        compute_rights_by_name(f"{second} AND {first}"),
    ):
        assert (not result["cannot_combine"]) == is_compatible


def test_rights_pairwise_compatible_triple_has_common_outbound_licence():
    names = [
        f"{family}-{version}{suffix}"
        for family, versions in load_licence_table().versions.items()
        for version in versions
        for suffix in ("", "-or-later")
    ]
    licences = {licence for name in names for licence in parse_licences(name)}
    assert all(parse_licences(licence.name) == (licence,) for licence in licences)
    for triple in combinations(map(get_outbound_licences, licences), 3):
        if all(first & second for first, second in combinations(triple, 2)):
            assert set.intersection(*triple)


def test_table_share_alike_family_lists_versions():
    families = {
        family for family, licence in load_licence_table().licences.items() if licence.share_alike
    }
    assert families == load_licence_table().versions.keys()
