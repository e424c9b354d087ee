"""Check digit algorithms. Each function takes a number without separators."""

from itertools import cycle

VERHOEFF_PERMUTATION = (1, 5, 7, 6, 2, 8, 3, 0, 9, 4)  # of order 8


def is_valid_luhn(number: str) -> bool:
    """Verify the Luhn check digit (ISO/IEC 7812), which payment cards use."""
    digits = [int(digit) for digit in reversed(number)]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def is_valid_mod_97(number: str) -> bool:
    """Verify the check digits of an IBAN (ISO 13616)."""
    return int("".join(str(int(character, 36)) for character in number[4:] + number[:4])) % 97 == 1


def is_valid_mod_11(number: str) -> bool:
    """Verify a modulo 11 check digit with weights that descend to 2, as Thailand uses."""
    total = sum(int(digit) * (len(number) - index) for index, digit in enumerate(number[:-1]))
    return (11 - total % 11) % 10 == int(number[-1])


def is_valid_mod_11_2(number: str) -> bool:
    """Verify an ISO 7064 MOD 11-2 check character, in which X is ten."""
    values = [10 if character == "X" else int(character) for character in reversed(number)]
    return sum(value * 2**index for index, value in enumerate(values)) % 11 == 1


def is_valid_weights_731(number: str) -> bool:
    """Verify an ICAO 9303 check digit, which passports use."""
    total = sum(int(digit) * weight for digit, weight in zip(number[:-1], cycle((7, 3, 1))))
    return total % 10 == int(number[-1])


def is_valid_verhoeff(number: str) -> bool:
    """Verify a Verhoeff check digit.

    The product is taken in the dihedral group D5: 0 to 4 are rotations, and 5 to 9 reflections.
    """
    product = 0
    for index, digit in enumerate(map(int, reversed(number))):
        for _ in range(index % 8):
            digit = VERHOEFF_PERMUTATION[digit]
        rotation = (product + digit if product < 5 else product - digit) % 5
        product = rotation + 5 * ((product < 5) != (digit < 5))
    return product == 0


# By the `checksum` key of identity.toml.
CHECKSUMS = {
    "luhn": is_valid_luhn,
    "mod_11": is_valid_mod_11,
    "mod_11_2": is_valid_mod_11_2,
    "weights_731": is_valid_weights_731,
    "verhoeff": is_valid_verhoeff,
}
