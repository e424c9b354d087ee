"""The site of a URL: its registered domain, or its subdomain on a blog platform."""

from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tsafta.native.dtypes import HashArray
from tsafta.text.tokenizer import scan_texts

URL_PATTERN = (
    r"^\s*(?:[a-zA-Z][\w+.-]*://|//)?(?:[^/?#@\s]*@)?"
    r"(?P<host>[^\s/?#:@<>\\]+\.[^\s/?#:@<>\\]+)(?::\d*)?(?:[/?#]|\s*$)"
)
MAX_HOST_LENGTH = 253

# Platforms that give each user a subdomain and that the Public Suffix List lacks under some or all
# of their top-level domains. They match under any public suffix: blogspot.com, blogspot.co.id.
SUBDOMAIN_PLATFORMS = frozenset(
    """
    ahlamontada altervista ameblo blog blogcu blogfa blogg bloggang blogger bloggersdelight blogia
    blogsky blogspot canalblog cocolog-nifty eklablog exblog exteen fandom fc2 forumactif forumotion
    hatenablog hatenadiary home jimdo jimdofree jimdosite livedoor livejournal medium mihanblog
    mywibes narod ning over-blog overblog persianblog rozblog seesaa skyrock substack tistory tripod
    tumblr typepad ucoz unblog wapka webnode webs weebly wikia wikidot wixsite wordpress xtgem
    yolasite yoo7
    """.split()  # noqa: SIM905
)
# Sites on which unrelated authors share one host name, so that one page says nothing of another.
MULTI_AUTHOR_SITES = frozenset(
    """
    academia.edu ameblo.jp archive.org blogger.com dailymotion.com doi.org facebook.com github.com
    githubusercontent.com google.com huggingface.co instagram.com issuu.com linkedin.com medium.com
    note.com ok.ru pastebin.com pinterest.com quora.com reddit.com scribd.com slideshare.net t.me
    telegra.ph tiktok.com twitter.com vk.com wattpad.com x.com youtu.be youtube.com
    """.split()  # noqa: SIM905
)
# Encyclopedias, broadcasters and Bible publishers, whose pages in many languages people write.
EDITORIAL_SITES = frozenset(
    """
    bbc.co.uk bbc.com bible.com bible.is biblegateway.com dw.com ebible.org globalvoices.org jw.org
    rfi.fr wikibooks.org wikimedia.org wikinews.org wikipedia.org wikiquote.org wikisource.org
    wikiversity.org wikivoyage.org wiktionary.org
    """.split()  # noqa: SIM905
)


def find_sites(urls: pa.Array) -> pa.LargeStringArray:
    """The site of each URL, such as `bbc.co.uk` or `amina.wordpress.com`; null for a non-URL."""
    hosts = pc.extract_regex(urls, URL_PATTERN).flatten()[0]
    encoded = pc.utf8_rtrim(pc.utf8_lower(hosts), ".").dictionary_encode()
    sites = list(map(find_site, encoded.dictionary.to_pylist()))
    return pa.array(sites, pa.large_string()).take(encoded.indices)


def hash_sites(sites: pa.LargeStringArray) -> HashArray:
    """A 64-bit hash of each site. `sites` has no nulls."""
    return scan_texts(sites).keys


@lru_cache(1 << 16)
def find_site(host: str) -> str:
    """The site of a lower-case host name, in Unicode. An IP address is its own site."""
    if host[-1:].isdigit() or len(host) > MAX_HOST_LENGTH:
        return host
    if "xn--" in host:
        with suppress(UnicodeError):
            host = host.encode("ascii").decode("idna")
    domain = _load_public_suffix_list().privatesuffix(host) or host
    if domain.partition(".")[0] in SUBDOMAIN_PLATFORMS:
        user = host.removesuffix(domain).removesuffix(".files.").rstrip(".").rpartition(".")[2]
        if user not in ("", "www", "m"):
            return f"{user}.{domain}"
    return domain


@cache
def _load_public_suffix_list() -> Any:
    from publicsuffixlist import PublicSuffixList

    # Encoding every rule as Punycode is most of the load time, so `find_site` decodes hosts.
    return PublicSuffixList(accept_encoded_idn=False)
