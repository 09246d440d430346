"""Commits: a line of snapshots, with no merges."""

import hashlib

from tests.fakes.github.clock import timestamp
from tests.fakes.github.shapes import account, fill, links


class Commit:
    def __init__(self, repo, branch, parent, changes, author, message):
        """`changes` maps a path to its new text or bytes, or to None to delete it."""
        self.repo, self.branch, self.parent = repo, branch, parent
        self.changes, self.author, self.message = changes, author, message
        files = (parent.files if parent else {}) | changes
        self.files = {path: content for path, content in files.items() if content is not None}
        self.sha = hashlib.sha1(str(repo.github.next_id()).encode()).hexdigest()
        self.at = repo.github.clock.tick()
        self.pull = None  # the pull request that it was pushed to
        self.event = "push"  # what CI would say that it ran for

    def history(self):
        """This commit and its ancestors, newest first."""
        line, commit = [], self
        while commit:
            line.append(commit)
            commit = commit.parent
        return line

    def merge_base(self, other):
        theirs = set(other.history())
        return next(commit for commit in self.history() if commit in theirs)

    def changes_since(self, ancestor):
        paths = sorted(self.files.keys() | ancestor.files.keys())
        return {path: self.files.get(path) for path in paths if self.files.get(path) != ancestor.files.get(path)}

    def diff_json(self, ancestor):
        return [
            {
                **links(f"{self.repo.html_url}/{self.sha}/{path}", "blob raw contents"),
                **fill("additions deletions changes", 1),
                "sha": self.sha,
                "filename": path,
                "status": "removed" if content is None else "modified" if path in ancestor.files else "added",
            }
            for path, content in self.changes_since(ancestor).items()
        ]

    @property
    def signature(self):
        return {"name": self.author, "email": f"{self.author}@example.com", "date": timestamp(self.at)}

    def summary(self):
        return {
            **fill("id tree_id", self.sha),
            **fill("author committer", self.signature),
            "message": self.message,
            "timestamp": timestamp(self.at),
        }

    def push_json(self):
        before = self.parent.files
        return self.summary() | {
            "url": self.pointer()["html_url"],
            "distinct": True,
            "added": [path for path in self.changes if path in self.files and path not in before],
            "modified": [path for path in self.changes if path in self.files and path in before],
            "removed": [path for path in self.changes if path not in self.files],
        }

    def pointer(self):
        url, html_url = f"{self.repo.url}/commits/{self.sha}", f"{self.repo.html_url}/commit/{self.sha}"
        return {"sha": self.sha, "url": url, "html_url": html_url}

    def json(self):
        pointer = self.pointer()
        return {
            **pointer,
            **links(pointer["url"], "comments"),
            **fill("author committer", account(self.repo.github, self.author)),
            "node_id": f"C_{self.sha}",
            "parents": [self.parent.pointer()] if self.parent else [],
            "commit": {
                **fill("author committer", self.signature),
                "url": pointer["url"],
                "message": self.message,
                "comment_count": 0,
                "tree": {"sha": self.sha, "url": pointer["url"]},
                "verification": {"verified": False, "reason": "unsigned"} | fill("signature payload verified_at", None),
            },
        }
