"""Detect e-mail addresses, URLs and IP addresses."""

import ipaddress
import re
from collections.abc import Iterator

from tsafta.pii.context_words import load_word_list
from tsafta.pii.non_personal import THOUSANDS, is_amount
from tsafta.pii.normalization import NormalizedText, PiiKind, Span, get_last_clause

# Latin and Cyrillic letters only: Thai and Chinese put no space between a word and an address.
_LETTERS = r"A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u02af\u0300-\u036f\u0400-\u052f\u1e00-\u1eff"
_LOCAL_CHARACTER = f"[{_LETTERS}0-9_%+-]"
_DOT = r"(?:\.| ?[\[(](?i:dot)[\])] ?)"
_AT = r"(?:[@]| ?[\[(](?i:at|@)[\])] ?| ?@ ?(?=(?i:gmail|yahoo|hotmail|outlook)))"
_LOCAL_PART = re.compile(
    rf"(?<!{_LOCAL_CHARACTER}){_LOCAL_CHARACTER}++(?:(?:{_DOT}|\.\.|(?<=\b[OoDdGg])'){_LOCAL_CHARACTER}++)*\.?\Z"
)
_AT_AND_DOMAIN = re.compile(
    rf"{_AT}(?P<emphasis>\*{{0,3}})(?:(?i:gmail|yahoo|hotmail)(?: \. ?|\. |,)com\b"
    rf"|(?:[{_LETTERS}0-9-]{{1,63}}+{_DOT}){{1,8}}?"
    # An upper-case letter after the last dot starts the next sentence.
    rf"(?:[A-Z]{{2,24}}+|[A-Za-z][a-z]{{1,23}}+|рф)(?:{_DOT}(?:[a-z0-9-]*[a-z]{{2}}|[A-Z]{{2,}}+(?![a-z]))){{0,8}})"
)
_FILE_NAME = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|js|css)\Z", re.I)
MAX_LOCAL_PART_LENGTH = 80
# The user of an scp-style or ssh URL of a repository.
_GIT_REMOTE = re.compile(
    r"git@(?:(?:github|gitlab)\.com\b|bitbucket\.org\b|[\w.-]++[:/][\w~.-]*+(?:/|(?<=\.git)))"
)
# A matrix product such as `a@b.data`. Nobody has an address under these top-level domains.
_MATRIX_OPERAND = re.compile(
    r"@(?:self\.[\w.]+|\w+)\.(?:data|grad|weights?|values|real|imag|shape|reshape|transpose|conj"
    r"|detach|float|numpy|flatten|unsqueeze|permute)"
)

URL = re.compile(
    r"(?:://|www\.|(?<=[a-z0-9])\.(?:com|org|net|gov|edu|info|(?:com?|go)\.[a-z]{2})/)"
    r"[!#-+\--;=?-\[\]-{}~\x00\x01]*+",
    re.I,
)
# A URL with a scheme, a URL that starts at the host, or a bare path.
SINGLE_URL = re.compile(
    r"\s*+(?:\w++://|(?i:www)\.|[a-z][a-z0-9.-]*\.[a-z]{2,6}/|/(?=[a-z]))\S++\s*+"
)
DIAL_LINK = re.compile(
    r"(?:\b(?:tel|sms|callto):(?://)?|\bwa\.me/|\bt\.me/(?=\+)|[?&;](?:phone|tel)=|viber://\w+\?number=)"
    r"(\+?\d(?:[-.]?\d){6,14})(?![-. ]?\d)",
    re.I,
)

_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
IPV4 = re.compile(rf"(?=\d)(?<![0-9A-Za-z])(?<!\d\.){_OCTET}(?:\.{_OCTET}){{3}}(?!\.?\d|[A-Za-z])")
IPV6 = re.compile(r"(?<![0-9A-Za-z])[0-9A-Fa-f]{4}(?::[0-9A-Fa-f]{0,4}){2,7}(?<!:)(?![0-9A-Za-z])")
VERSION_COMPONENT_LIMIT = 32  # version and section numbers rarely reach it
# Listed here because `is_global` differs between Python patch releases. The documentation ranges
# (RFC 5737) are absent: they represent public addresses when users test the masking.
NON_GLOBAL_NETWORKS = tuple(
    ipaddress.IPv4Network(network)
    for network in (
        "0.0.0.0/8",  # this network
        "10.0.0.0/8",  # RFC 1918
        "100.64.0.0/10",  # carrier-grade NAT
        "127.0.0.0/8",  # loopback
        "169.254.0.0/16",  # link-local
        "172.16.0.0/12",  # RFC 1918
        "192.0.0.0/24",  # protocol assignments
        "192.168.0.0/16",  # RFC 1918
        "198.18.0.0/15",  # benchmarking
        "224.0.0.0/3",  # multicast, reserved, broadcast and netmasks
    )
)
GLOBAL_UNICAST = ipaddress.IPv6Network("2000::/3")
# An address without hexadecimal letters: it starts in a block that IANA has allocated, and is not
# a year followed by two-digit groups.
DECIMAL_IPV6 = re.compile(r"2[468]\d\d:|200[123]:(?![\d:]{0,2}(?::\d{0,2})*\Z)")
CALLING_CODE = re.compile(r"\+(?:\d{1,3}\)?[ -])?\Z")
DECIMAL_FRACTION = re.compile(r"\A,\d\d?(?!\d)")


def find_emails(normalized: NormalizedText) -> Iterator[Span]:
    """Yield e-mail addresses, including obfuscated ones such as "a [at] b [dot] org"."""
    previous_end = 0
    for domain in _AT_AND_DOMAIN.finditer(normalized.text):
        text, limit = normalized.text, max(previous_end, domain.start() - MAX_LOCAL_PART_LENGTH)
        # Markdown emphasis can enclose the local part or the domain.
        local_end = limit + len(text[limit : domain.start()].rstrip("*"))
        emphasis = text[local_end : domain.start()]
        local_part = _LOCAL_PART.search(text, limit, local_end)
        if (
            not local_part
            or not text.endswith(emphasis, limit, local_part.start())
            or _FILE_NAME.search(domain[0])
            or _MATRIX_OPERAND.fullmatch(domain[0])
            or _GIT_REMOTE.match(text, local_part.start())
        ):
            continue
        previous_end = domain.end()
        if text.startswith(domain["emphasis"], previous_end):
            previous_end += len(domain["emphasis"])
        yield local_part.start() - len(emphasis), previous_end, PiiKind.EMAIL


def find_dial_links(normalized: NormalizedText) -> Iterator[Span]:
    """Yield the phone numbers in links such as `tel:` and `wa.me/`."""
    return ((*link.span(1), PiiKind.PHONE) for link in DIAL_LINK.finditer(normalized.text))


def find_urls(normalized: NormalizedText) -> Iterator[Span]:
    """Yield URLs as non-personal spans, so that later detectors skip their digits."""
    return ((*url.span(), None) for url in URL.finditer(normalized.text))


def find_ipv4_addresses(normalized: NormalizedText) -> Iterator[Span]:
    """Yield public IPv4 addresses as personal, and private ones and amounts as non-personal."""
    for address in IPV4.finditer(normalized.text):
        left_context = normalized.get_left_context(address.start())
        octets = [int(octet) for octet in address[0].split(".")]
        has_network_keyword = load_word_list("network").find_matches(get_last_clause(left_context))
        if load_word_list("other").is_label(left_context) or load_word_list("phone").is_label(
            left_context
        ):
            continue
        if not _is_public_ipv4(ipaddress.IPv4Address(bytes(octets))):
            if not CALLING_CODE.search(left_context):  # else a phone candidate
                yield *address.span(), None
        elif _is_dotted_amount(
            address[0], left_context, normalized.get_right_context(address.end())
        ):
            yield *address.span(), None
        elif has_network_keyword or not _is_version_or_amount(octets, left_context):
            yield *address.span(), PiiKind.IP


def _is_public_ipv4(address: ipaddress.IPv4Address) -> bool:
    return not any(address in network for network in NON_GLOBAL_NETWORKS)


def _is_dotted_amount(number: str, left_context: str, right_context: str) -> bool:
    """Return whether the dots in `number` are thousands separators: "125.200.150.250,50 so'm"."""
    return (
        bool(THOUSANDS.fullmatch(number))
        and is_amount(left_context, DECIMAL_FRACTION.sub("", right_context))
        and not load_word_list("network").is_label(left_context)
    )


def _is_version_or_amount(octets: list[int], left_context: str) -> bool:
    """Return whether `octets` are more likely a section (1.2.3.4), a version or an amount."""
    if octets[0] < VERSION_COMPONENT_LIMIT:
        follows_product_name = re.search(r"[A-Z][A-Za-z]+ \Z", left_context)
        has_thousands_groups = octets[0] < 10 and min(octets[1:]) >= 100
        if (
            max(octets) < VERSION_COMPONENT_LIMIT
            or octets[1] < 10
            or 0 in octets
            or follows_product_name
            or has_thousands_groups
        ):
            return True
    return octets[3] == 0 or bool(re.search(r"[A-Za-z][/-]\Z", left_context))


def find_ipv6_addresses(normalized: NormalizedText) -> Iterator[Span]:
    """Yield the IPv6 addresses that can identify a host."""
    for address in IPV6.finditer(normalized.text):
        if _is_identifying_ipv6(address[0]):
            yield *address.span(), PiiKind.IP


def _is_identifying_ipv6(text: str) -> bool:
    """Return whether `text` is an IPv6 address that is public or contains a MAC address."""
    try:
        address = ipaddress.IPv6Address(text)
    except ValueError:
        return False
    if address.ipv4_mapped:
        return _is_public_ipv4(address.ipv4_mapped)
    if address.packed[11:13] == b"\xff\xfe":  # modified EUI-64
        return True
    # Ethiopic text types its full stop as "::", as in "2012::2013". A host has a longer prefix.
    if address not in GLOBAL_UNICAST or text[4:6] == "::":
        return False
    return not text.replace(":", "").isdigit() or bool(DECIMAL_IPV6.match(text))
