"""Upload files to a Hub dataset atomically, without exposing any private file."""

import posixpath
import re
from collections import Counter
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import TypeVar

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import validate_repo_id

from tsafta.errors import TsaftaError, UsageError
from tsafta.hub.history import DATASET, CommitMetadata, Content, find_private_file, list_files
from tsafta.hub.retries import call_with_retries
from tsafta.report.card.body import CARD

# A part file may be in the directory of a language label, and then in a numbered one.
DATA_FILE = re.compile(
    r"(kept|train|dev|test)/([\w-]+/){0,2}part-\d{5,}\.[\w.-]+|kept/([\w-]+/)?\.huggingface\.yaml"
)
# https://huggingface.co/docs/hub/storage-limits
MAX_COMMIT_FILES = 100
MAX_DIRECTORY_ENTRIES = 9_900  # below the limit of 10,000, which the user's own files share
SUBDIRECTORY_FILE_COUNT = 1_000

Value = TypeVar("Value")
Changes = list[tuple[str, Content | None]]  # None deletes the path


@dataclass(frozen=True)
class Upload:
    """The contents, destination and visibility of one upload."""

    repo: str
    card: str
    files: dict[str, Path]  # by path in the dataset
    public: bool
    metadata: CommitMetadata

    @property
    def title(self) -> str:
        """The title of the commits and of the pull request."""
        return f"Upload tsafta run {self.metadata.run_id}"


def assign_dataset_paths(files: dict[str, Value]) -> dict[str, Value]:
    """Move the parts to `kept/000/`, `kept/001/` and so on if one directory cannot hold them."""
    if max(Counter(map(posixpath.dirname, files)).values()) <= MAX_DIRECTORY_ENTRIES:
        return files
    names = sorted(name for name in files if "/part-" in name)
    width = max(3, len(str(len(names) // SUBDIRECTORY_FILE_COUNT)))
    new_names = {
        name: name.replace("/part-", f"/{index // SUBDIRECTORY_FILE_COUNT:0{width}}/part-", 1)
        for index, name in enumerate(names)
    }
    return {new_names.get(name, name): path for name, path in files.items()}


def validate_repo_name(repo: str) -> None:
    """Raise `UsageError` unless `repo` is a valid `OWNER/NAME` repository id."""
    try:
        validate_repo_id(repo)
    except HFValidationError as error:
        raise UsageError(f"--repo: {error}") from None
    if "/" not in repo:
        raise UsageError(f"--repo takes OWNER/NAME, such as amina/{repo}.")


def upload_dataset(upload: Upload) -> str:
    """Create or update the dataset, and return its URL.

    Raises:
        UsageError: Access was denied, or the upload would make private files public.
        TsaftaError: A request failed.
    """
    api = HfApi()
    try:
        _upload_files(api, upload)
    except TsaftaError:
        raise
    except Exception as error:  # the HTTP library, and so the error types, vary by version
        status = error.response.status_code if isinstance(error, HfHubHTTPError) else None
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise UsageError(
                f"The Hub refused access to {upload.repo}. Run `hf auth login`, or set HF_TOKEN, "
                f"with a token that may write to {upload.repo.partition('/')[0]}. For more than "
                f"{MAX_COMMIT_FILES} files, it must also be able to open and merge pull requests."
            ) from None
        cause = " ".join(str(error).split()).rstrip(".")
        raise TsaftaError(
            f"The upload to {api.endpoint} failed: {cause}. Repeating it is safe."
        ) from error
    return f"{api.endpoint}/datasets/{upload.repo}"


def _upload_files(api: HfApi, upload: Upload) -> None:
    contents: dict[str, Content] = {**upload.files, CARD: upload.card.encode()}
    is_new = _create_repo(api, upload)
    info = call_with_retries(api.dataset_info, upload.repo, expand=["private", "sha"])
    if not (info.private or upload.public):
        raise UsageError(f"{upload.repo} is public. Add --public, or choose another --repo.")
    becomes_public = info.private and upload.public
    if becomes_public:
        _check_history(api, upload, contents)
    existing_paths = (
        [] if is_new else [file.path for file in list_files(api, upload.repo, info.sha)]
    )
    stale_paths = [
        name for name in existing_paths if DATA_FILE.fullmatch(name) and name not in contents
    ]

    # Deletions come first, so that no commit exceeds the limit on directory entries.
    changes: Changes = [*((name, None) for name in stale_paths), *contents.items()]
    if len(changes) <= MAX_COMMIT_FILES:
        call_with_retries(_commit_changes, api, upload, changes, parent_commit=info.sha)
    else:
        _merge_changes(api, upload, changes)
    if becomes_public:
        call_with_retries(api.update_repo_settings, upload.repo, private=False, repo_type=DATASET)


def _commit_changes(
    api: HfApi,
    upload: Upload,
    changes: Changes,
    revision: str | None = None,
    parent_commit: str | None = None,
) -> None:
    operations = [
        CommitOperationDelete(name) if content is None else CommitOperationAdd(name, content)
        for name, content in changes
    ]
    api.create_commit(
        upload.repo,
        operations,
        commit_message=upload.title,
        commit_description=upload.metadata.format_trailer(),
        repo_type=DATASET,
        revision=revision,
        parent_commit=parent_commit,
    )


def _merge_changes(api: HfApi, upload: Upload, changes: Changes) -> None:
    """Commit to a draft pull request and merge it, so that the main branch changes atomically."""
    request = call_with_retries(
        api.create_pull_request, upload.repo, upload.title, repo_type=DATASET
    )
    for start in range(0, len(changes), MAX_COMMIT_FILES):
        batch = changes[start : start + MAX_COMMIT_FILES]
        call_with_retries(_commit_changes, api, upload, batch, revision=request.git_reference)
    call_with_retries(
        api.change_discussion_status, upload.repo, request.num, "open", repo_type=DATASET
    )
    call_with_retries(api.merge_pull_request, upload.repo, request.num, repo_type=DATASET)


def _create_repo(api: HfApi, upload: Upload) -> bool:
    """Create the dataset, or return False if it exists.

    A token may have permission to write to a dataset but not to create one.
    """
    try:
        call_with_retries(
            api.create_repo, upload.repo, private=not upload.public, repo_type=DATASET
        )
    except HfHubHTTPError as error:
        status = error.response.status_code
        if status == HTTPStatus.CONFLICT or (
            status == HTTPStatus.FORBIDDEN
            and call_with_retries(api.repo_exists, upload.repo, repo_type=DATASET)
        ):
            return False
        raise
    return True


def _check_history(api: HfApi, upload: Upload, contents: dict[str, Content]) -> None:
    """Raise `UsageError` if making the dataset public would expose a private file."""
    if entry := find_private_file(api, upload.repo, upload.metadata.run_id, contents):
        raise UsageError(
            f"Making {upload.repo} public would expose {entry.file.path!r} (commit "
            f"{entry.commit_id[:7]} of {entry.ref}), which is not known to be redistributable. "
            "Choose another --repo."
        )
