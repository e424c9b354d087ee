"""Translation pairs for the tests of `audit`. All sample text here is model-written."""

import random

from support import HAUSA, read_jsonl, write_jsonl

import tsafta

ENGLISH = [
    "Farmers in Kano State said this year's rain came early, and they expect to harvest plenty of crops at the end of the rainy season.",
    "Students and their teachers gathered in the main hall to discuss how to further improve learning in village schools across the country.",
    "Doctors advised mothers to take their children to hospital to be vaccinated before the cold season sets in.",
    "The price of rice and maize has risen in the markets of northern Nigeria, which has made many people reduce the amount of food they buy.",
    "Fishermen on the river bank complained that fish is scarce this year because the river fell sharply during the dry season.",
    "A woman who works as a tailor has opened a school where she teaches girls to support themselves without paying any fees.",
    "The government has begun to repair the road that links Zaria and Kaduna, and the work is expected to end before the close of next year.",
    "Our town's football team won this year's cup after it beat its rival in the final match that was played on Saturday.",
]
PAIRS = list(zip(ENGLISH, HAUSA, strict=True))


def audit_files(out, inputs, target="hau", source="eng", **options):
    """Return the kept records, the removed records and the report."""
    options = {"workers": 1, "overwrite": True, **options}
    report = tsafta.audit(inputs, source, target, out=out, **options)
    return read_jsonl(out / "kept"), read_jsonl(out / "removed"), report


def write_pairs(path, pairs):
    """Write `pairs` as JSONL, with each pair's index as its id."""
    records = [{"id": n, "source": pair[0], "target": pair[1]} for n, pair in enumerate(pairs)]
    return write_jsonl(path, records)


def audit_pairs(directory, pairs, target="hau", **options):
    return audit_files(
        directory / "out", write_pairs(directory / "in.jsonl", pairs), target, **options
    )


def list_reasons(removed):
    return {record["id"]: record["reason"] for record in removed}


def generate_pairs(count, seed=0):
    """Generate word-for-word translations between two invented languages that have no common word."""
    rng = random.Random(seed)

    def generate_word(consonants):
        return "".join(rng.choice(consonants) + rng.choice("aeiou") for _ in range(3))

    words = [(generate_word("bdgklm"), generate_word("nrstwz")) for _ in range(250)]
    sentences = (rng.sample(words, rng.randrange(9, 15)) for _ in range(count))
    return [
        tuple(" ".join(side) + "." for side in zip(*entries, strict=True)) for entries in sentences
    ]
