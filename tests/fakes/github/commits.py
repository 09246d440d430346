"""Commits, each a snapshot of all files."""

import hashlib
from datetime import timedelta, timezone

from tests.fakes.github.clock import timestamp
from tests.fakes.github.shapes import account, fill, links

# Push events give a commit's time in its author's zone.
AUTHORS_ZONE = timezone(timedelta(hours=-4))


class Commit:
    def __init__(self, repo, branch, parent, changes, author, message, merged=None):
        """Make a commit.

        `changes` maps a path to its new text or bytes, or to None to delete it. `merged` is a second parent.
        """
        self.repo, self.branch, self.parent = repo, branch, parent
        self.parents = [commit for commit in (parent, merged) if commit]
        self.changes, self.author, self.message = changes, author, message
        files = (parent.files if parent else {}) | changes
        self.files = {path: content for path, content in files.items() if content is not None}
        self.serial = repo.github.next_id()
        self.sha = hashlib.sha1(str(self.serial).encode()).hexdigest()
        self.at = repo.github.clock.tick()
        self.pull = None  # the pull request that it was pushed to
        self.event = "push"  # what CI would say that it ran for

    def history(self):
        """This commit and its ancestors, newest first."""
        seen, waiting = set(), [self]
        while waiting:
            if (commit := waiting.pop()) not in seen:
                seen.add(commit)
                waiting += commit.parents
        return sorted(seen, key=lambda commit: commit.serial, reverse=True)

    def commits_since(self, other):
        """What `git log other..self` lists, oldest first."""
        theirs = set(other.history() if other else ())
        return [commit for commit in reversed(self.history()) if commit not in theirs]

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
        before = self.parent.files if self.parent else {}
        return self.summary() | {
            "timestamp": self.at.astimezone(AUTHORS_ZONE).isoformat(),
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
            "parents": [parent.pointer() for parent in self.parents],
            "commit": {
                **fill("author committer", self.signature),
                "url": pointer["url"],
                "message": self.message,
                "comment_count": 0,
                "tree": {"sha": self.sha, "url": pointer["url"]},
                "verification": {"verified": False, "reason": "unsigned"} | fill("signature payload verified_at", None),
            },
        }
