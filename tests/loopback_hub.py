"""A mock of the Hugging Face Hub endpoints that `publish` uses, on a loopback port."""

import base64
import hashlib
import json
import posixpath
import re
import threading
import uuid
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePosixPath
from urllib.parse import unquote

import yaml

TOKEN = "hf_made_up_for_tests"
MAIN = "refs/heads/main"
DATE = "2026-01-01T00:00:00.000Z"
REF_PREFIXES = {
    "branches": "refs/heads/",
    "tags": "refs/tags/",
    "converts": "refs/convert/",
    "pullRequests": "refs/pr/",
}


@dataclass
class Commit:
    files: dict
    title: str
    message: str = ""
    parent: "Commit | None" = None
    id: str = field(default_factory=lambda: hashlib.sha1(uuid.uuid4().bytes).hexdigest())

    def list_history(self):
        """Return this commit and its ancestors, newest first."""
        return [self, *(self.parent.list_history() if self.parent else ())]


class Repository:
    def __init__(self, private):
        self.private = private
        self.refs = {MAIN: Commit({".gitattributes": b"*.parquet filter=lfs\n"}, "initial commit")}
        self.pull_request_statuses = {}

    @property
    def files(self):
        return {
            name: content
            for name, content in self.refs[MAIN].files.items()
            if name != ".gitattributes"
        }

    def add_commit(self, changes, title="Edit files", message="", ref=MAIN):
        """Commit `changes`, in which None deletes a path. A new ref starts from main."""
        parent = self.refs.get(ref, self.refs[MAIN])
        files = {name: data for name, data in (parent.files | changes).items() if data is not None}
        self.refs[ref] = Commit(files, title, message, parent)
        return self.refs[ref]

    def squash_history(self, title="Super-squash branch 'main' using huggingface_hub"):
        self.refs[MAIN] = Commit(self.refs[MAIN].files, title)

    def resolve_revision(self, revision):
        commits = {
            commit.id: commit for head in self.refs.values() for commit in head.list_history()
        }
        return (commits | self.refs | {"main": self.refs[MAIN]})[revision]


def describe_file(path, content):
    entry = {"type": "file", "path": path, "size": len(content)}
    if ".parquet" in path:
        sha256 = hashlib.sha256(content).hexdigest()
        entry["lfs"] = {"oid": sha256, "size": len(content), "pointerSize": len(sha256)}
        content = sha256.encode()
    return entry | {"oid": hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()}


def count_largest_directory(files):
    entries = {str(path) for name in files for path in (name, *PurePosixPath(name).parents[:-1])}
    return max(Counter(map(posixpath.dirname, entries)).values())


class HubRequestHandler(BaseHTTPRequestHandler):
    """`server.get_failure(path)` returns the status and headers of an error to send, or None."""

    def handle_request(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(path := unquote(self.path.partition("?")[0]))
        headers = {}
        if self.headers.get("Authorization") != f"Bearer {TOKEN}" and path[:6] != "/blob/":
            status, content = 401, {"error": "No token"}
        elif failure := self.server.get_failure(path):
            (status, headers), content = failure, {"error": "Injected failure"}
        else:
            status, content = self.route_request(path, body)
        encoded = json.dumps(content).encode()
        self.send_response(status)
        headers = headers | {"Content-Type": "application/json", "Content-Length": len(encoded)}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(encoded)

    do_GET = do_POST = do_PUT = handle_request  # noqa: N815

    def route_request(self, path, body):
        server = self.server
        if path == "/api/repos/create":
            request = json.loads(body)
            name = f"{request['organization']}/{request['name']}"
            if name in server.repos:
                return 409, {"error": "You already created this dataset repo"}
            server.repos[name] = Repository(is_private(request))
            return 200, {"url": f"{server.url}/datasets/{name}"}
        if path == "/api/validate-yaml":
            yaml.safe_load(json.loads(body)["content"].split("---\n")[1])
            return 200, {"errors": [], "warnings": []}
        if path.endswith("/info/lfs/objects/batch"):
            objects = json.loads(body)["objects"]
            for blob in objects:
                blob["actions"] = {"upload": {"href": f"{server.url}/blob/{blob['oid']}"}}
            return 200, {"transfer": "basic", "objects": objects}
        if path.startswith("/blob/"):
            server.blobs[path.removeprefix("/blob/")] = body
            return 200, {}
        match = re.fullmatch(r"/api/datasets/([^/]+/[^/]+)/?(\w*)/?(.*)", path)
        if not match or match[1] not in server.repos:
            return 404, {"error": "Not found"}
        self.name, self.repo = match[1], server.repos[match[1]]
        return getattr(self, f"handle_{match[2] or 'revision'}")(match[3], body)

    def handle_revision(self, revision, body):
        commit = self.repo.resolve_revision(revision or "main")
        siblings = [{"rfilename": name} for name in commit.files]
        return 200, {
            "id": self.name,
            "sha": commit.id,
            "private": self.repo.private,
            "siblings": siblings,
        }

    def handle_settings(self, _, body):
        self.repo.private = is_private(json.loads(body))
        return 200, {}

    def handle_refs(self, _, body):
        return 200, {
            kind: [
                {"name": ref.removeprefix(prefix), "ref": ref, "targetCommit": commit.id}
                for ref, commit in self.repo.refs.items()
                if ref.startswith(prefix)
            ]
            for kind, prefix in REF_PREFIXES.items()
            if kind != "pullRequests" or "include_prs=1" in self.path
        }

    def handle_tree(self, revision, body):
        files = self.repo.resolve_revision(revision).files
        directories = sorted({posixpath.dirname(name) for name in files} - {""})
        return 200, [
            *({"type": "directory", "path": name, "oid": "0"} for name in directories),
            *(describe_file(name, content) for name, content in files.items()),
        ]

    def handle_preupload(self, revision, body):
        present = self.repo.resolve_revision(revision).files
        files = []
        for path in (file["path"] for file in json.loads(body)["files"]):
            mode = "lfs" if ".parquet" in path else "regular"
            files.append({"path": path, "uploadMode": mode, "shouldIgnore": False})
            if path in present:  # the client then skips an unchanged file
                entry = describe_file(path, present[path])
                files[-1]["oid"] = entry.get("lfs", entry)["oid"]
        return 200, {"files": files}

    def handle_commit(self, revision, body):
        header, *operations = map(json.loads, body.splitlines())
        header, parent, changes = header["value"], self.repo.resolve_revision(revision), {}
        if header.get("parentCommit", parent.id) != parent.id:
            return 412, {"error": "A commit has happened since"}
        for operation in operations:
            kind, value = operation["key"], operation["value"]
            if kind == "deletedFile":
                if value["path"] not in parent.files:
                    return 404, {"error": "A file with this name doesn't exist"}
                changes[value["path"]] = None
            elif kind == "lfsFile":
                changes[value["path"]] = self.server.blobs[value["oid"]]
            else:
                changes[value["path"]] = base64.b64decode(value["content"])
        names = [name for name, data in (parent.files | changes).items() if data is not None]
        if count_largest_directory(names) > self.server.max_directory_entries:
            return 400, {"error": "Too many files per directory"}
        ref = MAIN if revision == "main" else revision
        commit = self.repo.add_commit(changes, header["summary"], header["description"], ref)
        url = f"{self.server.url}/datasets/{self.name}/commit/{commit.id}"
        return 200, {"commitUrl": url, "commitOid": commit.id}

    def handle_commits(self, revision, body):
        return 200, [
            {
                "id": commit.id,
                "title": commit.title,
                "message": commit.message,
                "authors": [],
                "date": DATE,
            }
            for commit in self.repo.resolve_revision(revision).list_history()
        ]

    def handle_discussions(self, path, body):
        refs, statuses = self.repo.refs, self.repo.pull_request_statuses
        if not path:
            number = len(statuses) + 1
            statuses[number], refs[f"refs/pr/{number}"] = "draft", refs[MAIN]
            return 200, {"num": number}
        number, action = int(path.partition("/")[0]), path.partition("/")[2]
        if action == "status":
            statuses[number] = json.loads(body)["status"]
            event = {"id": "0", "type": "status-change", "createdAt": DATE}
            return 200, {"newStatus": event | {"data": {"status": statuses[number]}}}
        if action == "merge":
            if statuses[number] != "open":
                return 400, {"error": "The pull request is not open"}
            statuses[number] = "merged"
            refs[MAIN] = Commit(refs[f"refs/pr/{number}"].files, f"(#{number})", "", refs[MAIN])
            return 200, {}
        return 200, {
            "num": number,
            "title": "",
            "status": statuses[number],
            "createdAt": DATE,
            "repo": {"name": self.name, "type": "dataset"},
            "isPullRequest": True,
            "changes": {"base": MAIN},
            "filesWithConflicts": [],
            "events": [],
        }

    def log_message(self, *arguments):
        pass


def is_private(request):
    return bool(request.get("private")) or request.get("visibility") == "private"


@contextmanager
def loopback_hub():
    """Start the mock server, and yield it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), HubRequestHandler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.repos, server.blobs, server.requests = {}, {}, []
        server.get_failure, server.max_directory_entries = lambda path: None, 10_000
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def environment_for(hub, home):
    """Return environment variables that restrict the client to `hub` and a test token."""
    return {
        "HF_ENDPOINT": hub.url,
        "HF_HOME": str(home),
        "HF_TOKEN": TOKEN,
        "HF_HUB_DISABLE_XET": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
