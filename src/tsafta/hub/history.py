"""Finding files that must stay private in the history of a dataset on the Hub."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
from huggingface_hub import HfApi
from huggingface_hub.hf_api import GitCommitInfo, RepoFile

from tsafta.hub.retries import call_with_retries
from tsafta.report.card.body import CARD

DATASET = "dataset"
GIT_ATTRIBUTES = ".gitattributes"  # the Hub creates it with every repository
TRAILER = "Tsafta-Upload: "
# Uploads that predate `TRAILER` stored their metadata in the commit title.
LEGACY_TITLE = re.compile(r"Publish tsafta run ([0-9a-f]{16})(, which may be passed on)?")

Content = Path | bytes


class CommitMetadata(msgspec.Struct, frozen=True):
    """What a commit's description records about the files that the commit adds."""

    run_id: str
    redistributable: bool

    def format_trailer(self) -> str:
        return TRAILER + msgspec.json.encode(self).decode()


@dataclass(frozen=True)
class HistoryFile:
    ref: str
    commit_id: str  # the oldest commit of `ref` that contains the file
    file: RepoFile
    metadata: CommitMetadata | None  # None if `publish` did not add the file


def parse_commit_metadata(commit: GitCommitInfo) -> CommitMetadata | None:
    """Return the metadata of a commit that `publish` made, and None for any other commit."""
    if (description := commit.message.strip()).startswith(TRAILER):
        try:
            return msgspec.json.decode(description.removeprefix(TRAILER), type=CommitMetadata)
        except msgspec.DecodeError:
            return None
    match = LEGACY_TITLE.fullmatch(commit.title)
    return CommitMetadata(match[1], bool(match[2])) if match else None


def find_private_file(
    api: HfApi, repo: str, run_id: str, contents: dict[str, Content]
) -> HistoryFile | None:
    """Find a file, in any commit of any ref, that is not known to be redistributable.

    A file is redistributable if the commit that added it says so, or if it is part of the current
    upload. Files are identified by git blob id, so a merged pull request keeps its metadata.

    Args:
        run_id: The run of the current upload, whose licences allow redistribution.
        contents: The files of the current upload, by path in the dataset.
    """
    history = list(_iterate_history(api, repo))
    approved_ids = {
        entry.file.blob_id for entry in history if entry.metadata and entry.metadata.redistributable
    }
    for entry in history:
        file = entry.file
        if file.blob_id in approved_ids or file.path == GIT_ATTRIBUTES:
            continue
        is_same_run = entry.metadata is not None and entry.metadata.run_id == run_id
        if file.path not in contents or not _is_same_content(
            file, contents[file.path], is_same_run
        ):
            return entry
        approved_ids.add(file.blob_id)
    return None


def list_files(api: HfApi, repo: str, revision: str | None = None) -> list[RepoFile]:
    """List all files of a revision; the default is the main branch."""
    entries = call_with_retries(
        lambda: list(api.list_repo_tree(repo, recursive=True, revision=revision, repo_type=DATASET))
    )
    return [entry for entry in entries if isinstance(entry, RepoFile)]


def _iterate_history(api: HfApi, repo: str) -> Iterator[HistoryFile]:
    refs = call_with_retries(
        api.list_repo_refs, repo, repo_type=DATASET, include_pull_requests=True
    )
    # The blobs that each commit adds to its ancestors, so that refs reuse the listing.
    added_ids: dict[str, set[str]] = {}
    for ref in (*refs.branches, *refs.tags, *refs.converts, *(refs.pull_requests or ())):
        commits = call_with_retries(
            api.list_repo_commits, repo, repo_type=DATASET, revision=ref.target_commit
        )
        seen_ids: set[str] = set()
        for index, commit in enumerate(reversed(commits)):
            if commit.commit_id not in added_ids:
                # `publish` never makes a root commit; a squash does, and may reuse a message.
                metadata = parse_commit_metadata(commit) if index else None
                tree = list_files(api, repo, commit.commit_id)
                files = [file for file in tree if file.blob_id not in seen_ids]
                added_ids[commit.commit_id] = {file.blob_id for file in files}
                yield from (
                    HistoryFile(ref.ref, commit.commit_id, file, metadata) for file in files
                )
            seen_ids |= added_ids[commit.commit_id]


def _is_same_content(file: RepoFile, content: Content, is_same_run: bool) -> bool:
    if is_same_run and file.path == CARD:  # `--license` and the user's edits change the card
        return True
    content = content.read_bytes() if isinstance(content, Path) else content
    if file.size != len(content):
        return False
    if file.lfs:
        return hashlib.sha256(content).hexdigest() == file.lfs.sha256
    if getattr(file, "xet_hash", None):  # a Xet V2 repository lists no SHA-256
        return is_same_run
    git_object = b"blob %d\0%b" % (len(content), content)
    return hashlib.sha1(git_object, usedforsecurity=False).hexdigest() == file.blob_id
