"""Pull requests: issues with a branch."""

from tests.fakes.github.clock import timestamp
from tests.fakes.github.issues import Issue
from tests.fakes.github.shapes import account, fill, links

RELATIONS = "comments commits statuses html issue review_comments review_comment self"


class Pull(Issue):
    def __init__(self, repo, title, body, author, source, branch, base):
        super().__init__(repo, title, body, author)
        self.source, self.branch, self.base = source, branch, base
        self.head = self.merge_commit = None
        self.draft = False
        self.heavy = False  # stands for a diff that GitHub takes too long to generate
        self._merged_into = None  # the base's head just before the merge

    @property
    def html_url(self):
        return f"{self.repo.html_url}/pull/{self.number}"

    @property
    def pull_url(self):
        return f"{self.repo.url}/pulls/{self.number}"

    @property
    def from_fork(self):
        return self.source is not self.repo

    @property
    def base_commit(self):
        return self._merged_into or self.repo.branches[self.base]

    @property
    def fork_point(self):
        return self.head.merge_base(self.base_commit)

    @property
    def commits(self):
        return self.head.commits_since(self.base_commit)

    def add_commit(self, files, parent, **details):
        files = files or {f"src/change_{self.number}.py": f"revision = {len(self.source.commits)}\n"}
        self.head = self.source.push(files, branch=self.branch, by=self.author, parent=parent, **details)
        self.head.pull, self.head.event = self, "pull_request"

    def push(self, files=None, *, parent=None, **details):
        before = self.head
        self.add_commit(files, parent or before, **details)
        self.announce("synchronize", self.author, before=before.sha, after=self.head.sha)
        return self.head

    def rebase(self):
        """Force-push the same changes as one commit on the base's newest."""
        return self.push(self.head.changes_since(self.fork_point), parent=self.base_commit)

    def enqueue(self):
        """Enter the merge queue, and return the commit that the queue tests."""
        base = self.repo.branches[self.base]
        commit = self._land_on(f"gh-readonly-queue/{self.base}/pr-{self.number}-{base.sha}", "merge-queue[bot]")
        commit.event = "merge_group"
        return commit

    def merge(self, by="maintainer", *, squash=True):
        self._merged_into = self.base_commit
        self.merge_commit = self._land_on(self.base, by, merged=None if squash else self.head)
        self.close(None, by)
        return self.merge_commit

    def _land_on(self, branch, by, merged=None):
        changes, message = self.head.changes_since(self.fork_point), f"{self.title} (#{self.number})"
        return self.repo.push(changes, branch=branch, by=by, message=message, parent=self.base_commit, merged=merged)

    def announce(self, action, by, **fields):
        self.touch()
        pull = self.pull_json()
        self.repo.announce("pull_request", by, action=action, number=self.number, pull_request=pull, **fields)

    def json(self):
        """The pull request as the issues API shows it."""
        addresses = {"url": self.pull_url, "html_url": self.html_url, **links(self.html_url, "diff patch")}
        merged_at = timestamp(self.merge_commit and self.closed_at)
        return super().json() | {"pull_request": addresses | {"merged_at": merged_at}}

    def _ends(self):
        return {
            "head": (self.source, self.branch, self.head),
            "base": (self.repo, self.base, self.base_commit),
        }

    def minimal_json(self):
        ends = {
            end: {"ref": branch, "sha": commit.sha, "repo": {"id": repo.id, "url": repo.url, "name": repo.name}}
            for end, (repo, branch, commit) in self._ends().items()
        }
        return {"id": self.id, "number": self.number, "url": self.pull_url, **ends}

    def pull_json(self):
        issue = self.json()
        ends = {
            end: {
                "label": f"{repo.owner}:{branch}",
                "ref": branch,
                "sha": commit.sha,
                "repo": repo.json(),
                "user": account(self.github, repo.owner),
            }
            for end, (repo, branch, commit) in self._ends().items()
        }
        return {
            **{key: issue[key] for key in issue.keys() - {"pull_request", "reactions", "state_reason"}},
            **issue["pull_request"],
            **ends,
            **links(self.pull_url, "commits review_comments review_comment statuses"),
            **fill("review_comments additions deletions", 0),
            **fill("auto_merge mergeable merged_by", None),
            **fill("requested_reviewers requested_teams", []),
            "_links": fill(RELATIONS, {"href": self.pull_url}),
            "issue_url": self.url,
            "draft": self.draft,
            "merged": self.merge_commit is not None,
            "merge_commit_sha": self.merge_commit and self.merge_commit.sha,
            "mergeable_state": "unknown",
            "maintainer_can_modify": False,
            "commits": len(self.commits),
            "changed_files": len(self.head.changes_since(self.fork_point)),
        }
